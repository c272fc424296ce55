/** Integer arithmetic. 32 and 64 bits have functions of their own, and other widths are widened to those. */
import { bitsOf, resized, select, withBits } from './bits';
import type { Builder } from './builder';
import { type Register, Unsupported, type Value } from './ir';
import { laneFunction, type LaneFunction, pair, pairOf, type Scalars, signedOf, unsignedOf } from './lanes';

const WORD = 2 ** 32;

function highProduct(a: number, b: number): number {
  const middle = Math.imul(a >>> 16, b & 0xffff) + (Math.imul(a & 0xffff, b & 0xffff) >>> 16);
  const other = Math.imul(a & 0xffff, b >>> 16) + (middle & 0xffff);
  return (Math.imul(a >>> 16, b >>> 16) + (middle >>> 16) + (other >>> 16)) | 0;
}

const isBelow = (a: number, ah: number, b: number, bh: number) => (ah === bh ? a >>> 0 < b >>> 0 : ah >>> 0 < bh >>> 0);
const isLess = (a: number, ah: number, b: number, bh: number) => (ah === bh ? a >>> 0 < b >>> 0 : ah < bh);

/** Both vendors give all ones for a division by 0, or something as arbitrary. */
function dividing(signed: boolean, remainder: boolean): Scalars {
  const whole = signed ? signedOf : unsignedOf;
  return (a, ah, b, bh) => {
    if ((b | bh) === 0) return pair(-1, -1);
    if ((ah | bh) === 0) return pair(remainder ? (a >>> 0) % (b >>> 0) : (a >>> 0) / (b >>> 0), 0);
    return pairOf(remainder ? whole(a, ah) % whole(b, bh) : whole(a, ah) / whole(b, bh));
  };
}

/** A shift by the width or more leaves only zeros, or copies of the sign. */
const BINARY = {
  add: [(a, b) => a + b, (a, ah, b, bh) => pair(a + b, ah + bh + ((a + b) >>> 0 < a >>> 0 ? 1 : 0))],
  sub: [(a, b) => a - b, (a, ah, b, bh) => pair(a - b, ah - bh - (a >>> 0 < b >>> 0 ? 1 : 0))],
  mul: [Math.imul, (a, ah, b, bh) => pair(Math.imul(a, b), highProduct(a, b) + Math.imul(a, bh) + Math.imul(ah, b))],
  umulhi: [highProduct, (a, ah, b, bh) => pairOf((unsignedOf(a, ah) * unsignedOf(b, bh)) >> 64n)],
  smulhi: [
    (a, b) => highProduct(a, b) - (a < 0 ? b : 0) - (b < 0 ? a : 0),
    (a, ah, b, bh) => pairOf((signedOf(a, ah) * signedOf(b, bh)) >> 64n),
  ],
  udiv: [(a, b) => (b ? (a >>> 0) / (b >>> 0) : -1), dividing(false, false)],
  sdiv: [(a, b) => (b ? a / b : -1), dividing(true, false)],
  urem: [(a, b) => (b ? (a >>> 0) % (b >>> 0) : -1), dividing(false, true)],
  srem: [(a, b) => (b ? a % b : -1), dividing(true, true)],
  shl: [
    (a, b) => (b >>> 0 < 32 ? a << b : 0),
    (a, ah, b) =>
      b >>> 0 < 32 ? pair(a << b, (ah << b) | ((a >>> 1) >>> (31 - b))) : pair(0, b >>> 0 < 64 ? a << b : 0),
  ],
  lshr: [
    (a, b) => (b >>> 0 < 32 ? a >>> b : 0),
    (a, ah, b) =>
      b >>> 0 < 32 ? pair((a >>> b) | ((ah << 1) << (31 - b)), ah >>> b) : pair(b >>> 0 < 64 ? ah >>> b : 0, 0),
  ],
  ashr: [
    (a, b) => a >> (b >>> 0 < 32 ? b : 31),
    (a, ah, b) =>
      b >>> 0 < 32 ? pair((a >>> b) | ((ah << 1) << (31 - b)), ah >> b) : pair(ah >> (b >>> 0 < 64 ? b : 31), ah >> 31),
  ],
  and: [(a, b) => a & b, (a, ah, b, bh) => pair(a & b, ah & bh)],
  or: [(a, b) => a | b, (a, ah, b, bh) => pair(a | b, ah | bh)],
  xor: [(a, b) => a ^ b, (a, ah, b, bh) => pair(a ^ b, ah ^ bh)],
  nand: [(a, b) => ~(a & b), (a, ah, b, bh) => pair(~(a & b), ~(ah & bh))],
  umin: [(a, b) => (a >>> 0 < b >>> 0 ? a : b), (a, ah, b, bh) => (isBelow(a, ah, b, bh) ? pair(a, ah) : pair(b, bh))],
  umax: [(a, b) => (a >>> 0 < b >>> 0 ? b : a), (a, ah, b, bh) => (isBelow(a, ah, b, bh) ? pair(b, bh) : pair(a, ah))],
  smin: [(a, b) => (a < b ? a : b), (a, ah, b, bh) => (isLess(a, ah, b, bh) ? pair(a, ah) : pair(b, bh))],
  smax: [(a, b) => (a < b ? b : a), (a, ah, b, bh) => (isLess(a, ah, b, bh) ? pair(b, bh) : pair(a, ah))],
  exchange: [(_, b) => b, (_, _h, b, bh) => pair(b, bh)],
  increment: [
    (a, b) => (a >>> 0 >= b >>> 0 ? 0 : a + 1),
    (a, ah, b, bh) => pairOf(isBelow(a, ah, b, bh) ? signedOf(a, ah) + 1n : 0n),
  ],
  decrement: [
    (a, b) => (a === 0 || a >>> 0 > b >>> 0 ? b : a - 1),
    (a, ah, b, bh) => ((a | ah) === 0 || isBelow(b, bh, a, ah) ? pair(b, bh) : pairOf(signedOf(a, ah) - 1n)),
  ],
} satisfies Record<string, [word: Scalars, pair: Scalars]>;

export type IntegerOperator = keyof typeof BINARY;

const HUGE: Partial<Record<IntegerOperator, (a: bigint, b: bigint) => bigint>> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  udiv: (a, b) => (b ? a / b : -1n),
  sdiv: (a, b) => (b ? a / b : -1n),
  urem: (a, b) => (b ? a % b : -1n),
  srem: (a, b) => (b ? a % b : -1n),
  shl: (a, b) => a << (b & 127n),
  lshr: (a, b) => a >> (b & 127n),
  ashr: (a, b) => a >> (b & 127n),
};

const isSigned = (operator: string) => /^(?:s(?!ub|hl)|ashr)/.test(operator);

export function isIntegerOperator(name: string): name is IntegerOperator {
  return Object.hasOwn(BINARY, name);
}

/** For one word or two. Packing and unpacking are made of the operators that count as moves. */
export function integerFunction(operator: IntegerOperator, words: number): LaneFunction {
  const moves = /^(?:and|or|shl|lshr|exchange)$/.test(operator);
  const [narrow, wide] = BINARY[operator];
  return words === 1
    ? laneFunction(operator, 'ii', 'i', narrow, moves)
    : laneFunction(operator, 'iiii', 'w', wide, moves);
}

/** What an atomic does to a value of `bits`, which is read with zeros above it. */
export function integerUpdate(operator: IntegerOperator, bits: number): LaneFunction {
  if (bits > 64) throw new Unsupported();
  if (bits >= 32 || !isSigned(operator)) return integerFunction(operator, Math.ceil(bits / 32));
  const [spare, apply] = [32 - bits, BINARY[operator][0] as Scalars];
  return laneFunction(`${operator} ${bits}`, 'ii', 'i', (a, b) => apply((a << spare) >> spare, (b << spare) >> spare));
}

/** Takes the old value, the one expected and the new one. */
export function compareAndSwap(bits: number): LaneFunction {
  if (bits <= 32) return laneFunction('swap', 'iii', 'i', (old, seen, next) => (old === seen ? next : old));
  return laneFunction('swap', 'iiiiii', 'w', (a, ah, b, bh, c, ch) =>
    a === b && ah === bh ? pair(c, ch) : pair(a, ah),
  );
}

function huge(b: Builder, operator: IntegerOperator, x: Value, y: Value): Value {
  const apply = HUGE[operator];
  if (!apply || x.length > 4) throw new Unsupported();
  const top = isSigned(operator) ? signedOf : unsignedOf;
  const whole = (words: number[], at: number) =>
    (top(words[at + 2]!, words[at + 3]!) << 64n) | unsignedOf(words[at]!, words[at + 1]!);
  return [0n, 64n].flatMap((shift) =>
    b.compute(
      `${operator} ${shift}`,
      'iiiiiiii>w',
      (...words) => pairOf(apply(whole(words, 0), whole(words, 4)) >> shift),
      x,
      y,
    ),
  );
}

export function integer(b: Builder, operator: IntegerOperator, bits: number, x: Value, y: Value): Value {
  if (operator === 'and' || operator === 'or' || operator === 'xor') {
    const neutral = operator === 'and' ? -1 : 0;
    return x.map((word, at) => {
      const [left, right] = [b.known(word), b.known(y[at])];
      if (left === neutral || right === neutral) return left === neutral ? y[at]! : word;
      return b.apply(integerFunction(operator, 1), word, y[at]!)[0]!;
    });
  }
  if ((operator === 'add' || operator === 'sub') && y.every((word) => b.known(word) === 0)) return x;
  const by = b.known(y[0]) ?? -1;
  if (bits > 32 && by >= 0 && by < bits && (bits > 64 || by === 32)) {
    if (operator === 'lshr') return resized(b, bitsOf(b, x, by, bits - by), bits - by, bits);
    if (operator === 'shl') return withBits(b, b.constant(0, bits), by, bits - by, x);
  }
  const width = bits <= 32 ? 32 : bits <= 64 ? 64 : Math.max(bits, 128);
  const signed = isSigned(operator);
  const [left, right] = [resized(b, x, bits, width, signed), resized(b, y, bits, width, signed && operator !== 'ashr')];
  if (bits < 32 && operator.endsWith('mulhi')) return bitsOf(b, integer(b, 'mul', 32, left, right), bits, bits);
  const result =
    width > 64 ? huge(b, operator, left, right) : b.apply(integerFunction(operator, width / 32), left, right);
  return resized(b, result, width, bits);
}

export function plus(b: Builder, x: Register, y: Register | undefined, constant = 0): Register {
  return integer(b, 'add', 32, y === undefined ? [x] : integer(b, 'add', 32, [x], [y]), [b.word(constant)])[0]!;
}

/** The whole product of two words. */
export function wideProduct(b: Builder, signed: boolean, x: Value, y: Value): Value {
  return signed
    ? b.compute(
        'wide',
        'ii>w',
        (p, q) => pair(Math.imul(p, q), highProduct(p, q) - (p < 0 ? q : 0) - (q < 0 ? p : 0)),
        x,
        y,
      )
    : b.compute('wide unsigned', 'ii>w', (p, q) => pair(Math.imul(p, q), highProduct(p, q)), x, y);
}

/** `base + index * scale` on 64 bits, for a signed word `index` and a `scale` under 2^20. */
export function indexed(b: Builder, base: Value, index: Register, scale: number): Value {
  const apply: Scalars = (low, high, i, by) => {
    const sum = (low >>> 0) + i * by;
    return pair(sum, high + Math.floor(sum / WORD));
  };
  return b.compute('indexed', 'iiii>w', apply, base, index, b.word(scale));
}

const COMPARISONS = {
  eq: [(a, b) => a === b, (a, ah, b, bh) => a === b && ah === bh],
  ne: [(a, b) => a !== b, (a, ah, b, bh) => a !== b || ah !== bh],
  ult: [(a, b) => a >>> 0 < b >>> 0, isBelow],
  ule: [(a, b) => a >>> 0 <= b >>> 0, (a, ah, b, bh) => !isBelow(b, bh, a, ah)],
  slt: [(a, b) => a < b, isLess],
  sle: [(a, b) => a <= b, (a, ah, b, bh) => !isLess(b, bh, a, ah)],
} satisfies Record<string, [word: Scalars, pair: Scalars]>;

/** `predicate` is `eq`, `ne`, or `s` or `u` and then `lt`, `le`, `gt` or `ge`. */
export function compare(b: Builder, predicate: string, bits: number, x: Value, y: Value): Register {
  if (predicate[1] === 'g') return compare(b, predicate.replace('g', 'l'), bits, y, x);
  if (!Object.hasOwn(COMPARISONS, predicate)) throw new Unsupported();
  if (bits > 64) {
    const [xs, ys] = [x.slice(2), y.slice(2)];
    const low = compare(b, predicate.replace(/^s/, 'u'), 64, x.slice(0, 2), y.slice(0, 2));
    return select(b, compare(b, 'eq', bits - 64, xs, ys), [low], [compare(b, predicate, bits - 64, xs, ys)])[0]!;
  }
  const [narrow, wide] = COMPARISONS[predicate as keyof typeof COMPARISONS];
  const operands = [x, y].map((value) => resized(b, value, bits, bits <= 32 ? 32 : 64, predicate[0] === 's'));
  return (
    bits <= 32 ? b.compute(predicate, 'ii>i', narrow, ...operands) : b.compute(predicate, 'iiii>i', wide, ...operands)
  )[0]!;
}

export function not(b: Builder, test: Register): Register {
  return b.compute('not', 'i>i', (word) => word === 0, test)[0]!;
}

export function absolute(b: Builder, bits: number, x: Value): Value {
  return integer(b, 'smax', bits, x, integer(b, 'sub', bits, b.constant(0, bits), x));
}

/** Adds or subtracts, and keeps the result within the type's range. */
export function saturating(
  b: Builder,
  operator: 'add' | 'sub',
  signed: boolean,
  bits: number,
  x: Value,
  y: Value,
): Value {
  const wide = bits + 2;
  const exact = integer(b, operator, wide, resized(b, x, bits, wide, signed), resized(b, y, bits, wide, signed));
  return clamped(b, exact, wide, true, bits, signed);
}

/** Changes an integer's type, to the nearest value that the new one has. */
export function clamped(b: Builder, x: Value, from: number, fromSigned: boolean, to: number, toSigned: boolean): Value {
  const wide = Math.max(from, to) + 1;
  const top = 1n << BigInt(toSigned ? to - 1 : to);
  const [value, least, most] = [
    resized(b, x, from, wide, fromSigned),
    b.constant(toSigned ? -top : 0, wide),
    b.constant(top - 1n, wide),
  ];
  const raised = select(b, compare(b, 'slt', wide, value, least), least, value);
  return resized(b, select(b, compare(b, 'sgt', wide, value, most), most, raised), wide, to);
}

export function ones(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

export function trailingZeros(word: number): number {
  return word === 0 ? 32 : 31 - Math.clz32(word & -word);
}

const COUNTS = {
  ones: (low, high) => ones(low) + ones(high),
  leadingZeros: (low, high, bits) => (high ? Math.clz32(high) : 32 + Math.clz32(low)) - (64 - bits),
  trailingZeros: (low, high, bits) => Math.min(bits, low ? trailingZeros(low) : 32 + trailingZeros(high)),
} satisfies Record<string, Scalars>;

/** One word. */
export function countBits(b: Builder, what: keyof typeof COUNTS, bits: number, x: Value): Value {
  return b.compute(what, 'iii>i', COUNTS[what], resized(b, x, bits, Math.max(bits, 64)), b.word(bits));
}

export function reversed(b: Builder, bits: number, x: Value): Value {
  const reverse: Scalars = (word) => {
    let result = 0;
    for (let bit = 0; bit < 32; bit++) result = (result << 1) | ((word >>> bit) & 1);
    return result;
  };
  const words = x.map((word) => b.compute('reverse', 'i>i', reverse, word)[0]!).reverse();
  return bitsOf(b, words, 32 * x.length - bits, bits);
}

/** The sum of the products of the `bits`-wide parts of two words, plus a third. */
export function dotProduct(b: Builder, bits: number, signs: boolean[], clamps: boolean, ...operands: Value[]): Value {
  const part = (word: number, at: number, signed = false) =>
    signed ? (word << (32 - bits - at)) >> (32 - bits) : (word << (32 - bits - at)) >>> (32 - bits);
  const signed = signs.includes(true);
  const apply: Scalars = (x, y, start) => {
    let sum = signed ? start : start >>> 0;
    for (let at = 0; at < 32; at += bits) sum += part(x, at, signs[0]) * part(y, at, signs[1]);
    return clamps ? Math.max(signed ? -WORD / 2 : 0, Math.min(sum, (signed ? WORD / 2 : WORD) - 1)) : sum;
  };
  return b.compute(`dot ${bits} ${signs.join()} ${clamps}`, 'iii>i', apply, ...operands);
}
