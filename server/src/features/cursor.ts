/** What surrounds a point of half-typed text. It reads only the nearby text, so it answers at once and needs no analysis. */

export interface OpenCall {
  /** `f` of `a::f<1>(`; with a leading `.` for a member. */
  name: string;
  /** The name before it: the `T` of `T f(` and of `T::f(`. */
  before?: string;
  /** How many arguments are complete. */
  argument: number;
}

export interface Cursor {
  /** `asm` is the template of an asm statement, and `string` any other string. */
  within: 'code' | 'attribute' | 'comment' | 'string' | 'asm';
  /** The calls that are still open, innermost first. */
  calls: OpenCall[];
  /** In a string: its text up to the point, joined to that of the strings just before it. */
  literal: string;
}

interface Bracket {
  call?: OpenCall;
  attribute?: boolean;
  /** The operands of an asm statement have begun. */
  operands?: boolean;
}

const TOKEN = new RegExp(
  [
    /\/\/.*|\/\*[^]*?(?:\*\/|$)/,
    /R"(\w*)\([^]*?(?:\)\1"|$)|"(?:\\[^]?|[^"\\\n])*"?/,
    /'(?:\\.|[^'\\\n])'|\d[\w']*/,
    // A name takes its template arguments with it, so that their commas are not counted.
    /(?:\.|->)?[A-Za-z_]\w*(?:<[\w\s:,*+/<>-]{0,200}>(?=\s*[({]|::))?/,
    /\[\[|::|[^\s\w]/,
  ]
    .map((part) => part.source)
    .join('|'),
  'g',
);
const LONGEST_COMMENT = 20_000;
const ASM = /^(?:__)?asm(?:__)?$/;
const ASM_QUALIFIER = /^(?:__)?(?:volatile|inline|goto)(?:__)?$/;

/** A closing brace in the first column ends a declaration, unless a comment holds it. */
function nearbyStart(text: string, offset: number): number {
  const brace = Math.max(text.lastIndexOf('\n}', offset - 2), 0);
  const from = Math.max(brace - LONGEST_COMMENT, 0);
  const above = text.slice(from, brace);
  const opened = above.lastIndexOf('/*');
  return opened > above.lastIndexOf('*/') ? text.lastIndexOf('\n', from + opened) + 1 : brace;
}

export function cursorAt(text: string, offset: number): Cursor {
  const near = text.slice(nearbyStart(text, offset), offset);
  const open: Bracket[] = [];
  let names: string[] = [];
  let literal = '';
  let unfinished: 'comment' | 'string' | undefined;

  for (const match of near.matchAll(TOKEN)) {
    const [token, delimiter] = match;
    const last = match.index + token.length === near.length;
    const top = open.at(-1);
    if (/^\/[/*]/.test(token)) {
      if (last && !/^\/\*[^]*\*\/$/.test(token)) unfinished = 'comment';
    } else if (/^R?"/.test(token)) {
      const [start, end] = delimiter === undefined ? ['"', '"'] : [`R"${delimiter}(`, `)${delimiter}"`];
      const body = token.slice(start.length);
      const closed = (delimiter === undefined ? body.replace(/\\[^]/g, ' ') : body).endsWith(end);
      literal += closed ? body.slice(0, -end.length) : body;
      if (last && !closed) unfinished = 'string';
    } else if (/^(?:\.|->)?[A-Za-z_]/.test(token)) {
      if (!ASM_QUALIFIER.test(token)) names = [token.replace('->', '.').replace(/<[^]*/, ''), ...names.slice(0, 1)];
    } else if (token !== '::' && token !== '\\') {
      if (token === '(' && names[0]) open.push({ call: { name: names[0], before: names[1], argument: 0 } });
      else if (token === '[[') open.push({ attribute: true }, { attribute: true });
      else if ('([{'.includes(token)) open.push({});
      else if (')]}'.includes(token)) open.pop();
      else if (token === ',' && top?.call) top.call.argument++;
      else if (token === ':' && top) top.operands = true;
      // A statement's end closes the calls that a half-typed line above left open.
      else if (token === ';') while (open.at(-1)?.call) open.pop();
      names = [];
      literal = '';
    } else if (token === '::' && top && names.length === 0) top.operands = true;
  }

  const top = open.at(-1);
  const calls = open.flatMap(({ call }) => call ?? []).reverse();
  const template = unfinished === 'string' && ASM.test(top?.call?.name ?? '') && !top?.operands;
  return { within: template ? 'asm' : (unfinished ?? (top?.attribute ? 'attribute' : 'code')), calls, literal };
}

/** The run of `characters` around an offset. */
export function wordAt(text: string, offset: number, characters: RegExp): { start: number; end: number } {
  let [start, end] = [offset, offset];
  // The `t` of a `\t` in a string is no part of the word after it.
  while (start > 0 && characters.test(text[start - 1]!) && text[start - 2] !== '\\') start--;
  while (end < text.length && characters.test(text[end]!)) end++;
  return { start, end };
}

/** The instruction that an asm template's text ends in. In PTX a semicolon separates them; AMD's starts a comment. */
export function lastInstruction(literal: string, ptx: boolean): string {
  const line = literal.split(ptx ? /\\n|\n|;/ : /\\n|\n/).at(-1) ?? '';
  return line.replaceAll('\\t', ' ').replace(/^[\s{}]*(?:[\w$%=.]+:(?!:)\s*)?(?:@!?%?\w+\s+)?/, '');
}
