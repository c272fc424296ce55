/** PTX as text: declarations, statements and operands. */
import { wordOf, wordsOf, doubleOf, singleOf } from '../../ir/formats';
import { Unsupported } from '../../ir/ir';
import { unsignedOf } from '../../ir/lanes';
import { constantOf } from '../../targets/amd-asm';
import { Tokens } from '../tokens';

const TOKEN = /\/\/.*|\/\*[^]*?\*\/|"(?:\\.|[^"\\])*"|\d+\.\d*e[-+]\d+|(?:[\w$%.]|::)+|\S/g;

/** Directives that are written together, as in `.reg.b32`, are parted. */
export function tokensOf(text: string): string[] {
  const tokens: string[] = [];
  for (const token of text.match(TOKEN) ?? []) {
    if (token[0] === '.') tokens.push(...token.split(/(?=\.)/));
    else if (token[0] !== '/' || token.length === 1) tokens.push(token);
  }
  return tokens;
}

const TYPE = /^(?:pred|(?:[bsuf]|bf|tf)(\d+)(?:x(\d))?|u?e(\d)m(\d)(?:x(\d))?)$/;

export function isType(word: string): boolean {
  return TYPE.test(word);
}

export function bitsOfType(type: string): number {
  const [, bits, count, exponent, mantissa, pack] = TYPE.exec(type) ?? [];
  if (bits) return Number(bits) * Number(count ?? 1);
  // Six bits take a byte.
  return exponent ? (Number(exponent) + Number(mantissa) > 3 ? 8 : 4) * Number(pack ?? 1) : 1;
}

export interface Declaration {
  name: string;
  /** `reg`, `shared`, `param` and so on. */
  space: string;
  type: string;
  bytes: number;
  align: number;
  /** It has no length, as dynamic shared memory has none. */
  open: boolean;
  /** `%r<8>` declares that many. */
  range: boolean;
  initialiser: string[];
}

export const SPACES = new Set(['.reg', '.shared', '.local', '.global', '.const', '.param']);

/** Reads from the state space on. `list` allows several names. */
export function declarations(tokens: Tokens, list: boolean): Declaration[] {
  const space = tokens.next().slice(1);
  let [type, align, lanes] = ['b8', 0, 1];
  while (tokens.peek()[0] === '.') {
    const word = tokens.next().slice(1);
    if (word === 'align') align = Number(tokens.next());
    // What follows is about the memory that a parameter points to.
    else if (word === 'ptr') while (/^[.\d]/.test(tokens.peek())) tokens.next();
    else if (word === 'attribute') tokens.at = tokens.all.indexOf(')', tokens.at) + 1;
    else if (/^v\d$/.test(word)) lanes = Number(word[1]);
    else type = word;
  }
  const found: Declaration[] = [];
  do {
    const name = tokens.next();
    const range = tokens.take('<');
    if (range) tokens.at += 2;
    const element = (lanes * bitsOfType(type)) / 8;
    let bytes = element;
    for (; tokens.take('['); tokens.next()) bytes *= Number(tokens.until(']').join(''));
    const initialiser = tokens.take('=') ? tokens.until(';', ',') : [];
    found.push({ name, space, type, bytes, align: align || element, open: bytes === 0, range, initialiser });
  } while (list && tokens.take(','));
  return found;
}

export type Operand =
  /** `second` is the `p` of `d|p`. */
  | { kind: 'name'; name: string; negated: boolean; offset: number; second?: string }
  | { kind: 'number'; text: string }
  | { kind: 'list'; items: Operand[] }
  | { kind: 'address'; base: Operand; rest: Operand[] };

const NAME = /^[a-z_$%]/i;

function wholeOf(tokens: readonly string[]): number {
  const value = constantOf(tokens.join('').replace(/(?<=[\da-f])u\b/gi, ''));
  if (value === undefined) throw new Unsupported();
  return value;
}

export function operand(tokens: Tokens): Operand {
  if (tokens.take('{')) return { kind: 'list', items: tokens.list('}', () => operand(tokens)) };
  if (tokens.take('[')) {
    const [base, ...rest] = tokens.list(']', () => operand(tokens));
    return { kind: 'address', base: base!, rest };
  }
  if (tokens.peek() === '(' && (NAME.test(tokens.peek(1)) || tokens.peek(1) === ')')) {
    tokens.next();
    return { kind: 'list', items: tokens.list(')', () => operand(tokens)) };
  }
  const negated = tokens.take('!');
  const words = tokens.until(',', ']', '}', ')');
  const [name = '', sign, second] = words;
  if (!NAME.test(name))
    return {
      kind: 'number',
      text: /^-?[\w.+-]+$/.test(words.join('')) && words.length <= 2 ? words.join('') : String(wholeOf(words)),
    };
  if (sign === '|') return { kind: 'name', name, negated, offset: 0, second: second! };
  return { kind: 'name', name, negated, offset: sign ? wholeOf(words.slice(1)) : 0 };
}

/** The bits of a number, as an operand of this type. */
export function literal(text: string, type: string): bigint {
  const [, minus, base, digits] = /^(-?)0([fd])([\da-f]{8,})$/i.exec(text) ?? [];
  const float = type === 'f32' || type === 'f64';
  if (!digits && !float && !text.includes('.')) {
    const plain = text.replace(/^-|u$/gi, '').replace(/^0(?=\d)/, '0o');
    if (!/^(?:0x[\da-f]+|0b[01]+|0o[0-7]+|\d+)$/i.test(plain)) throw new Unsupported();
    return text[0] === '-' ? -BigInt(plain) : BigInt(plain);
  }
  const bits = digits ? BigInt(`0x${digits}`) : 0n;
  const [single, wide] = [base?.toLowerCase() === 'f', bitsOfType(type) === 64];
  if (digits && !minus && single !== wide) return bits;
  const size = !digits
    ? Number(text)
    : single
      ? singleOf(Number(bits))
      : doubleOf(Number(bits & 0xffff_ffffn), Number(bits >> 32n));
  const value = minus ? -size : size;
  return wide ? unsignedOf(wordsOf(value)[0]!, wordsOf(value)[1]!) : BigInt(wordOf(value));
}
