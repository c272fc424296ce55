/** The syntax of AMD assembly, for inline asm templates and compiler output alike. Nothing here throws. */

export interface AmdInstruction {
  /** In lower case. */
  mnemonic: string;
  /** As written, without blanks: `%0`, `%[name]`, `v[4:7]`, `off`, `lgkmcnt(0)`. */
  operands: string[];
  /** `offset:16` gives `offset` -> `16`; a flag such as `lds` gives an empty string. */
  modifiers: Map<string, string>;
  /** Offsets in the parsed text. */
  start: number;
  end: number;
}

export type AmdStatement =
  | { type: 'label'; name: string }
  | { type: 'directive'; name: string; rest: string }
  | { type: 'instruction'; instruction: AmdInstruction };

// A semicolon starts a comment; it does not separate instructions.
const COMMENT = /"[^"\n]*"|(?:;|\/\/)[^\n]*|\/\*[^]*?(?:\*\/|$)|^[ \t]*#[^\n]*/gm;
const LABEL = /\s*((?:[\w.$]|%=)+):(?!:)/y;
const HEAD = /\s*([^\s,(]+)/y;
const MODIFIER = /^([a-z_]\w*):(.*)$/i;
const FLAGS = new Set(
  'lds gds glc slc dlc scc sc0 sc1 nt nv tfe lwe offen idxen addr64 unorm da a16 d16 r128 clamp high done compr vm row_mirror row_half_mirror scale_offset'.split(
    ' ',
  ),
);

export function parseAmdAsm(text: string): AmdInstruction[] {
  return parseAmdStatements(text).flatMap((one) => (one.type === 'instruction' ? [one.instruction] : []));
}

/** As `parseAmdAsm`, with the labels and directives. */
export function parseAmdStatements(text: string): AmdStatement[] {
  const code = text.replace(COMMENT, (found) => (found[0] === '"' ? found : ' '.repeat(found.length)));
  const statements: AmdStatement[] = [];
  let start = 0;
  for (const line of code.split('\n')) {
    // `::` joins the two halves of a dual-issue instruction.
    for (const part of line.split('::')) {
      readStatement(part, start, statements);
      start += part.length + 2;
    }
    start--;
  }
  return statements;
}

function readStatement(text: string, offset: number, into: AmdStatement[]): void {
  let at = (LABEL.lastIndex = 0);
  for (let label; (label = LABEL.exec(text)); at = LABEL.lastIndex) into.push({ type: 'label', name: label[1]! });
  HEAD.lastIndex = at;
  const head = HEAD.exec(text)?.[1];
  if (head === undefined) return;
  const start = offset + HEAD.lastIndex - head.length;
  const rest = text.slice(HEAD.lastIndex).trim();
  if (head[0] === '.') into.push({ type: 'directive', name: head.toLowerCase(), rest });
  else if (rest[0] === '=') into.push({ type: 'directive', name: '.set', rest: `${head},${rest.slice(1)}` });
  else {
    const operands: string[] = [];
    const modifiers = new Map<string, string>();
    for (const word of wordsOf(rest)) {
      const modifier = MODIFIER.exec(word);
      if (modifier) modifiers.set(modifier[1]!.toLowerCase(), modifier[2]!);
      else if (FLAGS.has(word)) modifiers.set(word, '');
      else operands.push(word);
    }
    const end = offset + text.trimEnd().length;
    into.push({ type: 'instruction', instruction: { mnemonic: head.toLowerCase(), operands, modifiers, start, end } });
  }
}

/** How the compiler spells nearly every line, which a split can take apart. */
const AS_COMPILED = /^(?:[\w.]+(?:\[\d+:\d+\]|:\w+|\(\d+\))?(?:,? (?=.)|$))+$/;
const ENDS_OPEN = /(?:[-+*/:&<>^~]|^\|)$/;
const CONTINUES = /^(?:[+*/:&<>^(]|[-|]$)/;

/** Splits at commas and blanks, except inside brackets and around the operators of an expression. */
function wordsOf(text: string): string[] {
  if (text.length < 200 && AS_COMPILED.test(text)) return text.split(/,? /);
  const words: string[] = [];
  let previous = '';
  let depth = 0;
  for (const piece of text.match(/[^\s,]+|,/g) ?? []) {
    if (depth <= 0 && piece === ',') {
      previous = '';
      continue;
    }
    if (previous && (depth > 0 || ENDS_OPEN.test(previous) || CONTINUES.test(piece))) words[words.length - 1] += piece;
    else words.push(piece);
    for (const char of piece) {
      if (char === '(' || char === '[') depth++;
      else if (char === ')' || char === ']') depth--;
    }
    previous = piece;
  }
  return words;
}

const PLACEHOLDER = /%%|%[a-z]?(?:(\d+)|\[(\w+)\])/g;

/** The asm operands that a text names: `0` for `%0` or `%c0`, `name` for `%[name]`. */
export function placeholdersOf(text: string): string[] {
  if (!text.includes('%')) return [];
  if (/^%\d+$/.test(text)) return [text.slice(1)];
  return [...text.matchAll(PLACEHOLDER)].flatMap((found) => found[1] ?? found[2] ?? []);
}

/** Gives the value of an asm operand, named as by `placeholdersOf`, when it is a constant. */
export type OperandValues = (placeholder: string) => number | undefined;

// The assembler's precedence, not C's: bitwise operators bind tighter than sums.
const OPERATORS: Record<string, [precedence: number, apply: (a: bigint, b: bigint) => bigint | undefined]> = {
  '+': [1, (a, b) => a + b],
  '-': [1, (a, b) => a - b],
  '|': [2, (a, b) => a | b],
  '&': [2, (a, b) => a & b],
  '^': [2, (a, b) => a ^ b],
  '*': [3, (a, b) => a * b],
  '/': [3, (a, b) => (b ? a / b : undefined)],
  '%': [3, (a, b) => (b ? a % b : undefined)],
  '<<': [3, (a, b) => (b >= 0n && b < 64n ? a << b : undefined)],
  '>>': [3, (a, b) => (b >= 0n && b < 64n ? a >> b : undefined)],
};
const MAX_EXPRESSION = 256;

/** The value of a small integer expression; undefined when it names anything that `values` does not know. */
export function constantOf(text: string, values?: OperandValues): number | undefined {
  if (/^(?:0|[1-9]\d{0,9})$/.test(text)) return Number(text);
  if (text.length > MAX_EXPRESSION) return undefined;
  const filled = text.replace(PLACEHOLDER, (found, index?: string, name?: string) =>
    found === '%%' ? '%' : `(${found[1] === 'n' ? '-' : ''}${values?.(index ?? name!)})`,
  );
  const tokens = (filled.match(/\w+|<<|>>|\S/g) ?? []).reverse();

  function operand(): bigint | undefined {
    const token = tokens.pop() ?? '';
    if (/^(?:0x[\da-f]+|0b[01]+|[1-9]\d*)$/i.test(token)) return BigInt(token);
    if (/^0[0-7]*$/.test(token)) return BigInt(`0o${token}`);
    if (token === '(') {
      const inner = expression(1);
      return tokens.pop() === ')' ? inner : undefined;
    }
    const value = token === '-' || token === '+' || token === '~' ? operand() : undefined;
    return value === undefined || token === '+' ? value : token === '-' ? -value : ~value;
  }

  function expression(lowest: number): bigint | undefined {
    let left = operand();
    while (left !== undefined && Object.hasOwn(OPERATORS, tokens.at(-1) ?? '')) {
      const [precedence, apply] = OPERATORS[tokens.at(-1)!]!;
      if (precedence < lowest) break;
      tokens.pop();
      const right = expression(precedence + 1);
      left = right === undefined ? undefined : apply(left, right);
    }
    return left;
  }

  const value = expression(1);
  const result = value === undefined || tokens.length ? NaN : Number(BigInt.asIntN(64, value));
  return Number.isSafeInteger(result) ? result : undefined;
}

export interface RegisterRange {
  file: 'v' | 'a' | 's';
  first: number;
  last: number;
  /** `v1.l` and `v1.h` name 16 bits. */
  half?: 'l' | 'h';
}

const REGISTER = /(?<![\w.$%@])(v|acc|a|s)(?:(\d{1,4})|\[([^\]:]{1,64})(?::([^\]]{1,64}))?\])(?:\.([lh]))?(?![\w$@])/g;
const MAX_REGISTER = 1023;

/** The numbered registers in an operand, through signs, `|x|`, `sext(x)` and lists. */
export function registersOf(operand: string, values?: OperandValues): RegisterRange[] {
  const ranges: RegisterRange[] = [];
  for (let found; (found = REGISTER.exec(operand));) {
    const first = constantOf(found[2] ?? found[3]!, values);
    const last = found[4] === undefined ? first : constantOf(found[4], values);
    if (first === undefined || last === undefined || first < 0 || last < first || last > MAX_REGISTER) continue;
    const range: RegisterRange = { file: found[1]![0] as RegisterRange['file'], first, last };
    if (found[5]) range.half = found[5] as 'l' | 'h';
    ranges.push(range);
  }
  return ranges;
}
