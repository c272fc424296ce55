/** Offsets into a comment's text; the end is exclusive. */
export interface Range {
  start: number;
  end: number;
}

export interface Word extends Range {
  text: string;
}

/** A mistake in a launch comment, at the text that causes it. */
export class LaunchError extends Error {
  readonly range: Range;

  constructor(message: string, { start, end }: Range) {
    super(message);
    this.range = { start, end };
  }
}

const NAME = /[A-Za-z_]\w*/y;
const CLOSERS: Record<string, string> = { '(': ')', '[': ']', '{': '}', '<': '>' };

/** Reads the text of one tag. */
export class Scanner {
  position: number;
  private readonly text: string;

  constructor(comment: string, { start, end }: Range) {
    this.text = comment.slice(0, end);
    this.position = start;
  }

  /** Where the next token starts. */
  get next(): number {
    let at = this.position;
    while (/\s/.test(this.text[at] ?? '')) at++;
    return at;
  }

  get done(): boolean {
    return this.next >= this.text.length;
  }

  since(start: number): Word {
    return { start, end: this.position, text: this.text.slice(start, this.position) };
  }

  /** `pattern` is a literal or a sticky regular expression. */
  peek(pattern: string | RegExp): Word | undefined {
    const start = this.next;
    if (typeof pattern === 'string') {
      return this.text.startsWith(pattern, start) ? { start, end: start + pattern.length, text: pattern } : undefined;
    }
    pattern.lastIndex = start;
    const text = pattern.exec(this.text)?.[0];
    return text ? { start, end: start + text.length, text } : undefined;
  }

  take(pattern: string | RegExp): Word | undefined {
    const word = this.peek(pattern);
    if (word) this.position = word.end;
    return word;
  }

  expect(pattern: string | RegExp, what = `\`${String(pattern)}\``): Word {
    return this.take(pattern) ?? this.fail(what);
  }

  name(what: string): Word {
    return this.expect(NAME, what);
  }

  /** The contents of a quoted string. Backslashes stand for themselves, as in a Windows path. */
  string(): Word | undefined {
    const word = this.take(/"[^"\n]*"/y);
    return word && { ...word, text: word.text.slice(1, -1) };
  }

  /** A bracketed run of C++, brackets included; undefined if it does not start here or never closes. */
  bracketed(opener: string): Word | undefined {
    const start = this.peek(opener)?.start;
    if (start === undefined) return undefined;
    for (let at = start, depth = 0; at < this.text.length; at++) {
      if (this.text[at] === opener) depth++;
      if (this.text[at] !== CLOSERS[opener] || --depth > 0) continue;
      this.position = at + 1;
      return this.since(start);
    }
    return undefined;
  }

  rest(what: string): Word {
    if (this.done) this.fail(what);
    const start = this.next;
    this.position = this.text.trimEnd().length;
    return this.since(start);
  }

  /** Items between brackets, with commas between them. */
  list<Item>(opener: string, item: () => Item): Item[] {
    const closer = CLOSERS[opener] ?? '';
    const items: Item[] = [];
    this.expect(opener);
    while (!this.take(closer)) {
      items.push(item());
      if (!this.peek(closer)) this.expect(',', `\`,\` or \`${closer}\``);
    }
    return items;
  }

  fail(what: string): never {
    const found = this.peek(/\w{1,40}|\S/y);
    if (found) throw new LaunchError(`Expected ${what}, but found \`${found.text}\`.`, found);
    throw new LaunchError(`Expected ${what} before the end of the line.`, {
      start: Math.max(0, this.position - 1),
      end: this.position,
    });
  }
}
