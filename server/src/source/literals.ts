import { INT32, parseInteger, wrap, type Integer, type Width } from './integers';

const ESCAPE = /\\(?:x([\da-fA-F]+)|([0-7]{1,3})|u([\da-fA-F]{4})|U([\da-fA-F]{8})|([^]))/g;
const NAMED: Record<string, string> = { a: '\x07', b: '\b', e: '\x1b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };
const CHAR: Width = { bits: 8, signed: true };

/** What a string or character literal holds. */
export function decodeLiteral(literal: string): string {
  const opening = literal.search(/["']/);
  const inside = literal.slice(opening + 1, literal.lastIndexOf(literal[opening]!));
  if (literal[opening - 1] === 'R')
    return inside.slice(inside.indexOf('(') + 1, inside.lastIndexOf(')')).replaceAll('\r\n', '\n');
  return inside.replace(ESCAPE, (_, hex?: string, octal?: string, short?: string, long?: string, other = '') => {
    const digits = hex ?? short ?? long ?? octal;
    if (digits === undefined) return NAMED[other as string] ?? (other as string);
    return String.fromCodePoint(Math.min(Number.parseInt(digits, octal ? 8 : 16), 0x10ffff));
  });
}

/** The value of an integer or character literal; undefined for any other token. */
export function integerLiteral(literal: string): { value: Integer; width: Width } | undefined {
  if (literal.length < 10 && /^(?:0|[1-9]\d*)$/.test(literal)) return { value: Number(literal), width: INT32 };
  if (!literal.endsWith("'")) return literal.length > 100 ? undefined : parseInteger(literal);
  const codes = Array.from(decodeLiteral(literal), (character) => character.codePointAt(0)!);
  const width = codes.length === 1 && literal.startsWith("'") ? CHAR : INT32;
  const value = codes.reduce((sum, code) => (sum << 8) | code, 0);
  return { value: wrap(value, width), width };
}
