import type { SourceFile } from '../file';
import { isDigit, isWordCode, type Lexer } from '../lexer';
import type { Macro, Token } from './macros';

/**
 * The preprocessed text of one file between two includes. It has no comments and no blank lines, and keeps line breaks
 * and indentation, from which a half-typed declaration is told from its neighbours.
 */
export interface Chunk {
  readonly file: SourceFile;
  readonly text: string;
  /** How many more braces it opens than it closes. */
  readonly braces: number;
  /** `STRIDE` numbers for each run of the text: where it starts, then `from`, `to` and `at` as in a `Token`. */
  readonly runs: Int32Array;
  /** Of each run. A run of the file's own text maps character for character, and has no use for `to`. */
  readonly origins: readonly (Macro | undefined | null)[];
}

export const STRIDE = 4;

const JOINS = /[-+*/%&|^<>=!.:#]/;

/** Whether two tokens that were not neighbours would read as one. */
function wouldMerge(left: string, right: string): boolean {
  const last = left.at(-1) ?? ' ';
  const first = right[0]!;
  const wordLike = (character: string) => isWordCode(character.charCodeAt(0)) || character === '"' || character === "'";
  if (wordLike(last) && wordLike(first)) return true;
  if (isDigit(left.charCodeAt(left[0] === '.' ? 1 : 0))) return first === '.' || /^[eEpP][-+]$/.test(last + first);
  return JOINS.test(last) && (JOINS.test(first) || (last === '.' && isDigit(right.charCodeAt(0))));
}

/** Collects one file's output. Plain text is not copied token by token: a run of it is sliced out once. */
export class ChunkWriter {
  private readonly parts: string[] = [];
  private readonly runs: number[] = [];
  private readonly origins: Chunk['origins'][number][] = [];
  private length = 0;
  private braces = 0;
  /** The slice of the file that is written but not yet in `parts`, and where its last token starts. */
  private sliceStart = -1;
  private sliceEnd = -1;
  private sliceLast = -1;
  private last: Token | undefined;
  private lastText = '';
  /** The white space that is owed to the next token. */
  private owed = '';

  constructor(private readonly file: SourceFile) {}

  get size(): number {
    return this.length;
  }

  /** Writes the lexer's token. */
  copy(lexer: Lexer): void {
    if (lexer.gap !== this.sliceEnd || !isPlainGap(lexer)) {
      this.keepGap(lexer);
      this.separate(lexer.text);
      this.beginRun(undefined, lexer.start, lexer.end, lexer.start);
      this.sliceStart = lexer.start;
      this.last = undefined;
    }
    this.count(lexer.source[lexer.start]);
    this.sliceLast = lexer.start;
    this.sliceEnd = lexer.end;
  }

  /** Keeps the white space before the lexer's token for whatever is written next. */
  keepGap({ source, gap, start, lineStart }: Lexer): void {
    this.endSlice();
    if (lineStart >= 0) {
      let end = lineStart;
      while (source[end] === ' ' || source[end] === '\t') end++;
      this.owed = `\n${source.slice(lineStart, end)}`;
    } else if (start > gap) this.owed ||= ' ';
  }

  write(token: Token): void {
    const { last } = this;
    const { text, origin, from, to, at } = token;
    if (token.space) this.owed ||= ' ';
    const continues =
      last !== undefined &&
      origin !== null &&
      last.origin === origin &&
      last.at + last.text.length + this.owed.length === at &&
      (!origin || (last.from === from && last.to === to));
    if (continues) this.append(this.owed);
    else {
      this.separate(text);
      this.beginRun(origin, from, to, at);
    }
    this.owed = '';
    this.append((this.lastText = text));
    this.last = token;
    this.count(text);
  }

  /** Undefined when nothing was written. */
  finish(): Chunk | undefined {
    this.endSlice();
    const { file, parts, braces, runs, origins } = this;
    return this.length ? { file, text: parts.join(''), braces, runs: new Int32Array(runs), origins } : undefined;
  }

  private count(symbol: string | undefined): void {
    if (symbol === '{') this.braces++;
    else if (symbol === '}') this.braces--;
  }

  private separate(text: string): void {
    if (!this.length && !this.owed.startsWith('\n')) this.owed = '\n';
    else if (!this.owed && wouldMerge(this.lastText, text)) this.owed = ' ';
    this.append(this.owed);
    this.owed = '';
  }

  private beginRun(origin: Token['origin'], from: number, to: number, at: number): void {
    this.runs.push(this.length, from, to, at);
    this.origins.push(origin);
  }

  private endSlice(): void {
    if (this.sliceEnd < 0) return;
    this.append(this.file.joined.slice(this.sliceStart, this.sliceEnd));
    this.lastText = this.file.joined.slice(this.sliceLast, this.sliceEnd);
    this.sliceEnd = -1;
  }

  private append(text: string): void {
    if (text) this.parts.push(text);
    this.length += text.length;
  }
}

/** Whether the white space before a token is already as a chunk has it. */
function isPlainGap({ source, gap, start, lineStart }: Lexer): boolean {
  if (lineStart < 0) return start === gap || (start === gap + 1 && source[gap] === ' ');
  if (lineStart !== gap + 1 || source[gap] !== '\n') return false;
  for (let at = lineStart; at < start; at++) if (source[at] !== ' ' && source[at] !== '\t') return false;
  return true;
}
