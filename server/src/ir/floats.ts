/** Float arithmetic and conversions, in each format and rounding. */
import { resized } from './bits';
import type { Builder } from './builder';
import {
  decoderOf,
  doubleOf,
  encoderOf,
  type FloatFormat,
  type Rounding,
  roundToWhole,
  widthOf,
  wordsOf,
} from './formats';
import { integer } from './integers';
import { type Register, Unsupported, type Value } from './ir';
import { type Kind, laneFunction, type LaneFunction, pairOf, type Scalars, signedOf } from './lanes';
import { MATHS, type MathsName, productError, sumError } from './maths';

export interface FloatOptions {
  rounding?: Rounding;
  /** Operands and results below the least normal float count as 0. */
  flushes?: boolean;
  /** The result is kept to [0, 1], to the positive numbers, or to the finite ones. */
  clamps?: 'unit' | 'positive';
  saturates?: boolean;
}

type Reals = (...values: number[]) => number;

const KINDS: Partial<Record<FloatFormat, Kind>> = { f64: 'd', f32: 'f', f16: 'h', bf16: 'b' };

export function kindOf(format: FloatFormat): Kind {
  const kind = KINDS[format];
  if (!kind) throw new Unsupported();
  return kind;
}

/** The sign of what computing in doubles took from the true result. */
const ERRORS: Partial<Record<MathsName, Reals>> = {
  add: sumError,
  sub: (a, b) => sumError(a, -b),
  mul: productError,
  div: (a, b) => (a - (a / b) * b - productError(a / b, b)) / b,
  rcp: (b) => (1 - (1 / b) * b - productError(1 / b, b)) / b,
  sqrt: (a) => a - Math.sqrt(a) * Math.sqrt(a) - productError(Math.sqrt(a), Math.sqrt(a)),
  fma: (a, b, c) => sumError(a * b, c),
};

function fusedDoubles(a: number, b: number, c: number): number {
  const rest = sumError(a * b, c) + productError(a, b);
  return rest ? a * b + c + rest : a * b + c;
}

const fusedError: Reals = (a, b, c) => sumError(a * b + c, sumError(a * b, c) + productError(a, b));

/** The next double toward the sign of `toward`. */
function nudged(value: number, toward: number): number {
  if (!toward || !Number.isFinite(value)) return value;
  if (value === 0) return Math.sign(toward) * Number.MIN_VALUE;
  const [low, high] = wordsOf(value);
  const next = signedOf(low!, high!) + (value > 0 === toward > 0 ? 1n : -1n);
  return doubleOf(Number(next & 0xffff_ffffn), Number(next >> 32n));
}

/** A double that rounds to the format as the true result would. `error` is the true result less `value`. */
function toRound(value: number, error: number, format: FloatFormat, rounding: Rounding): number {
  if (format !== 'f64') return (wordsOf(value)[0]! & 1) === 0 ? nudged(value, error) : value;
  const toward = { up: 1, down: -1, zero: -Math.sign(value), nearest: 0, away: 0 }[rounding];
  return toward * error > 0 ? nudged(value, toward) : value;
}

const flushed = (value: number) => (Math.abs(value) < 2 ** -126 ? (value < 0 || Object.is(value, -0) ? -0 : 0) : value);

function giving(name: string, takes: string, format: FloatFormat, exact: Reals, options: FloatOptions): LaneFunction {
  const { rounding = 'nearest', flushes = false, clamps, saturates = false } = options;
  const key = [name, format, rounding, flushes, clamps, saturates].join();
  const flushing: Reals = flushes ? (a, b, c) => flushed(exact(flushed(a), flushed(b), flushed(c))) : exact;
  const top = clamps === 'unit' ? 1 : Infinity;
  const apply: Reals = !clamps
    ? flushing
    : (a, b, c) => {
        const value = Math.max(0, Math.min(flushing(a, b, c), top));
        return clamps === 'unit' ? value || 0 : value;
      };
  const kind = KINDS[format];
  if (format === 'f64' || (kind && rounding === 'nearest' && !saturates)) return laneFunction(key, takes, kind!, apply);
  const encode = encoderOf(format, rounding, saturates);
  return laneFunction(key, takes, 'i', (a, b, c) => encode(apply(a, b, c)));
}

/** A sum that lies half way between two narrow floats may be there only because it was rounded to a double. */
function fusedNarrow(a: number, b: number, c: number): number {
  const sum = a * b + c;
  return (wordsOf(sum)[0]! & 0x0fff_ffff) === 0 ? nudged(sum, sumError(a * b, c)) : sum;
}

/** The same for singles, where only one pattern of the dropped bits is a tie. This is the inner loop of most kernels. */
function fusedSingles(a: number, b: number, c: number): number {
  const sum = a * b + c;
  if (Math.abs(sum) < 2 ** -126) return fusedNarrow(a, b, c);
  // Veltkamp's split, which keeps the first 25 bits.
  const spread = sum * (2 ** 28 + 1);
  return spread - (spread - sum) === sum && Math.fround(sum) !== sum ? nudged(sum, sumError(a * b, c)) : sum;
}

function exactly(name: MathsName, format: FloatFormat, rounding: Rounding): Reals {
  const wide = name === 'fma' && format === 'f64';
  const plain: Reals = wide ? fusedDoubles : MATHS[name];
  const error = wide ? fusedError : ERRORS[name];
  if (rounding === 'nearest' || !error)
    return name !== 'fma' || wide ? plain : format === 'f32' ? fusedSingles : fusedNarrow;
  const rounded: Reals = (a, b, c) => toRound(plain(a, b, c), error(a, b, c), format, rounding);
  if (rounding !== 'down' || (name !== 'add' && name !== 'sub' && name !== 'fma')) return rounded;
  // Rounding down, terms that cancel give the negative zero.
  return (a, b, c) => rounded(a, b, c) || -plain(-a, name === 'fma' ? b : -b, -c);
}

export function floatFunction(name: MathsName, format: FloatFormat, options: FloatOptions = {}): LaneFunction {
  const takes = kindOf(format).repeat(MATHS[name].length);
  return giving(name, takes, format, exactly(name, format, options.rounding ?? 'nearest'), options);
}

export function float(
  b: Builder,
  name: MathsName,
  format: FloatFormat,
  operands: Value[],
  options?: FloatOptions,
): Value {
  const bits = widthOf(format);
  // These two keep a NaN's bits, and are how compilers write some integer masks.
  const sign = b.constant(1n << BigInt(bits - 1), bits);
  const size = () => integer(b, 'and', bits, operands[0]!, b.constant((1n << BigInt(bits - 1)) - 1n, bits));
  if (name === 'fabs') return size();
  if (name === 'copysign') return integer(b, 'or', bits, size(), integer(b, 'and', bits, operands[1]!, sign));
  return b.apply(floatFunction(name, format, options), ...operands);
}

export function negated(b: Builder, format: FloatFormat, x: Value): Value {
  const bits = widthOf(format);
  return integer(b, 'xor', bits, x, b.constant(1n << BigInt(bits - 1), bits));
}

/** What an atomic does to `count` floats that are packed in a word, or to one of any size. */
export function floatUpdate(name: MathsName, format: FloatFormat, count = 1): LaneFunction {
  if (count === 1) return floatFunction(name, format);
  if (format !== 'f16' && format !== 'bf16') throw new Unsupported();
  const [read, write, apply] = [decoderOf(format), encoderOf(format), MATHS[name] as Reals];
  const half = (x: number, y: number) => write(apply(read(x), read(y)));
  return laneFunction(`${name} ${format} pair`, 'ii', 'i', (x, y) => half(x, y) | (half(x >>> 16, y >>> 16) << 16));
}

export function convertFloat(
  b: Builder,
  x: Value,
  from: FloatFormat,
  to: FloatFormat,
  options: FloatOptions = {},
): Value {
  const kind = KINDS[from];
  const read = kind || from === 'f64' ? MATHS.same : decoderOf(from);
  return b.apply(giving(`from ${from}`, kind ?? 'i', to, read, options), x);
}

export function fromInteger(
  b: Builder,
  x: Value,
  bits: number,
  signed: boolean,
  to: FloatFormat,
  options: FloatOptions = {},
): Value {
  if (bits <= 32)
    return b.apply(giving('whole', signed ? 'i' : 'u', to, MATHS.same, options), resized(b, x, bits, 32, signed));
  if (bits > 64) throw new Unsupported();
  const exact: Reals = (low, high) =>
    toRound(high * 2 ** 32 + low, sumError(high * 2 ** 32, low), to, options.rounding ?? 'nearest');
  return b.apply(
    giving('whole', signed ? 'ui' : 'uu', to, exact, { ...options, flushes: false }),
    resized(b, x, bits, 64, signed),
  );
}

/** Out of range gives the nearest integer of the type, and a NaN gives `nan`. */
export function toInteger(
  b: Builder,
  x: Value,
  from: FloatFormat,
  bits: number,
  signed: boolean,
  rounding: Rounding,
  nan = 0n,
): Value {
  if (bits > 64) throw new Unsupported();
  const top = 2 ** (signed ? bits - 1 : bits);
  const least = signed ? -top : 0;
  const apply: Scalars = (value) => {
    const whole = Math.max(least, roundToWhole(value, rounding));
    if (bits <= 32) return Number.isNaN(whole) ? Number(nan) : Math.min(whole, top - 1);
    return pairOf(Number.isNaN(whole) ? nan : whole >= top ? BigInt(top) - 1n : BigInt(whole));
  };
  const name = `to ${bits} ${signed} ${rounding} ${nan}`;
  return resized(b, b.compute(name, `${kindOf(from)}>${bits <= 32 ? 'i' : 'w'}`, apply, x), bits <= 32 ? 32 : 64, bits);
}

const COMPARISONS: Record<string, Scalars> = {
  oeq: (a, b) => a === b,
  one: (a, b) => Math.abs(a - b) > 0,
  olt: (a, b) => a < b,
  ole: (a, b) => a <= b,
  ogt: (a, b) => a > b,
  oge: (a, b) => a >= b,
  ord: (a, b) => a <= b || a > b,
  ueq: (a, b) => !(Math.abs(a - b) > 0),
  une: (a, b) => a !== b,
  ult: (a, b) => !(a >= b),
  ule: (a, b) => !(a > b),
  ugt: (a, b) => !(a <= b),
  uge: (a, b) => !(a < b),
  uno: (a, b) => !(a <= b || a > b),
};

/** `predicate` starts with `u` if it holds for a NaN, and with `o` if not. */
export function compareFloats(b: Builder, predicate: string, format: FloatFormat, x: Value, y: Value): Register {
  if (!Object.hasOwn(COMPARISONS, predicate)) throw new Unsupported();
  const kind = kindOf(format);
  return b.compute(predicate, `${kind}${kind}>i`, COMPARISONS[predicate]!, x, y)[0]!;
}

/** The classes of IEEE 754 as bits, in the order that LLVM and AMD give them. Both kinds of NaN count as one. */
export const CLASSES = { nan: 0x3, infinite: 0x204, normal: 0x108, subnormal: 0x90, zero: 0x60, finite: 0x1f8 };

export function isOfClass(b: Builder, format: FloatFormat, x: Value, classes: Register): Value {
  const normal = 2 ** (format === 'f64' ? -1022 : format === 'f16' ? -14 : -126);
  const apply: Scalars = (value, mask) => {
    if (Number.isNaN(value)) return (mask & CLASSES.nan) !== 0;
    const size = Math.abs(value);
    const rank = size === Infinity ? 3 : size >= normal ? 2 : size > 0 ? 1 : 0;
    return (mask >> (value < 0 || Object.is(value, -0) ? 5 - rank : 6 + rank)) & 1;
  };
  return b.compute('class', `${kindOf(format)}i>i`, apply, x, classes);
}
