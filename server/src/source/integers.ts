/** C's integer arithmetic, shared by `#if`, constants, launch expressions and tracing. */

/** A `number` whenever that is exact, and a `bigint` only beyond 2^53. */
export type Integer = number | bigint;

export interface Width {
  /** 1 for `bool`. */
  readonly bits: number;
  readonly signed: boolean;
}

export type Comparison = '<' | '>' | '<=' | '>=' | '==' | '!=';
export type IntegerOperator = '+' | '-' | '*' | '/' | '%' | '<<' | '>>' | '&' | '|' | '^' | Comparison;

export const INT32: Width = { bits: 32, signed: true };
export const UINT32: Width = { bits: 32, signed: false };
export const INT64: Width = { bits: 64, signed: true };
export const UINT64: Width = { bits: 64, signed: false };

const SAFE = BigInt(Number.MAX_SAFE_INTEGER);

export function isComparison(operator: string): operator is Comparison {
  return operator === '<' || operator === '>' || (operator.length === 2 && operator[1] === '=');
}

/** Converts to a type of the given width. */
export function wrap(value: Integer, { bits, signed }: Width): Integer {
  if (bits === 1) return value ? 1 : 0;
  if (typeof value === 'number') {
    if (bits <= 32) return signed ? (value << (32 - bits)) >> (32 - bits) : (value << (32 - bits)) >>> (32 - bits);
    if (signed || value >= 0) return value;
  }
  const wide = signed ? BigInt.asIntN(bits, BigInt(value)) : BigInt.asUintN(bits, BigInt(value));
  return wide <= SAFE && wide >= -SAFE ? Number(wide) : wide;
}

/** The type in which a binary operator works, by the usual arithmetic conversions. */
export function commonWidth(operator: IntegerOperator, left: Width, right: Width): Width {
  if (operator === '<<' || operator === '>>') right = INT32;
  const bits = Math.max(left.bits, right.bits, 32);
  const unsigned = (left.bits === bits && !left.signed) || (right.bits === bits && !right.signed);
  return bits === 32 ? (unsigned ? UINT32 : INT32) : unsigned ? UINT64 : INT64;
}

/** Applies an operator in `width`. Undefined where C leaves the result undefined: a zero divisor or a bad shift. */
export function compute(operator: IntegerOperator, left: Integer, right: Integer, width: Width): Integer | undefined {
  const shift = operator === '<<' || operator === '>>';
  if (shift && (right < 0 || right >= width.bits)) return undefined;
  const a = wrap(left, width);
  const b = shift ? right : wrap(right, width);
  switch (operator) {
    case '<':
      return a < b ? 1 : 0;
    case '>':
      return a > b ? 1 : 0;
    case '<=':
      return a <= b ? 1 : 0;
    case '>=':
      return a >= b ? 1 : 0;
    case '==':
      return a === b ? 1 : 0;
    case '!=':
      return a !== b ? 1 : 0;
  }
  if (b === 0 && (operator === '/' || operator === '%')) return undefined;
  if (typeof a === 'number' && typeof b === 'number') {
    const exact = inDoubles(operator, a, b, width);
    if (Number.isSafeInteger(exact)) return wrap(exact + 0, width);
  }
  return wrap(inBigints(operator, BigInt(a), BigInt(b)), width);
}

type Arithmetic = Exclude<IntegerOperator, Comparison>;

/** NaN, or a number beyond 2^53, where doubles do not give the exact result. */
function inDoubles(operator: Arithmetic, a: number, b: number, width: Width): number {
  switch (operator) {
    case '+':
      return a + b;
    case '-':
      return a - b;
    case '*':
      return width.bits <= 32 ? Math.imul(a, b) : a * b;
    case '/':
      return (a - (a % b)) / b;
    case '%':
      return a % b;
    case '<<':
      return width.bits <= 32 ? a << b : a * 2 ** b;
    case '>>':
      return Math.floor(a / 2 ** b);
  }
  if (width.bits > 32 && ((a | 0) !== a || (b | 0) !== b)) return NaN;
  return operator === '&' ? a & b : operator === '|' ? a | b : a ^ b;
}

function inBigints(operator: Arithmetic, a: bigint, b: bigint): bigint {
  switch (operator) {
    case '+':
      return a + b;
    case '-':
      return a - b;
    case '*':
      return a * b;
    case '/':
      return a / b;
    case '%':
      return a % b;
    case '<<':
      return a << b;
    case '>>':
      return a >> b;
    case '&':
      return a & b;
    case '|':
      return a | b;
    case '^':
      return a ^ b;
  }
}

const LITERAL = /^(0x[\da-f]+|0b[01]+|0[0-7]*|[1-9]\d*)(u?(?:l{0,2}|z)|(?:l{1,2}|z)u)$/;

/** The value and type of an integer literal; undefined for any other spelling. */
export function parseInteger(text: string): { value: Integer; width: Width } | undefined {
  const [, digits, suffix] = LITERAL.exec(text.toLowerCase().replaceAll("'", '')) ?? [];
  if (digits === undefined || suffix === undefined) return undefined;
  const value = BigInt(/^0\d/.test(digits) ? `0o${digits}` : digits);
  const unsigned = suffix.includes('u');
  const width = [INT32, UINT32, INT64].find(
    ({ bits, signed }) =>
      (bits === 64 || !/[lz]/.test(suffix)) &&
      (signed ? !unsigned : unsigned || digits.startsWith('0')) &&
      value < 1n << BigInt(signed ? bits - 1 : bits),
  );
  return { value: wrap(value, width ?? UINT64), width: width ?? UINT64 };
}
