/** Floats of up to 32 bits, as bits. */
export type NarrowFormat = keyof typeof FORMATS;
export type FloatFormat = NarrowFormat | 'f64';

/** `nearest` takes a tie to the even neighbour, and `away` to the larger. */
export type Rounding = 'nearest' | 'away' | 'zero' | 'down' | 'up';

/** What is not a finite number: as in IEEE 754; all ones; the negative zero; or nothing. */
type Specials = 'ieee' | 'ones' | 'zero' | 'none';

function describe(bits: number, mantissa: number, bias: number, specials: Specials) {
  const sign = 2 ** (bits - 1);
  const one = 2 ** mantissa;
  const largest = sign - 1 - { ieee: one, ones: 1, zero: 0, none: 0 }[specials];
  return { bits, mantissa, bias, specials, sign, one, largest, nan: specials === 'zero' ? sign : sign - 1 };
}

const FORMATS = {
  f32: describe(32, 23, 127, 'ieee'),
  tf32: describe(19, 10, 127, 'ieee'),
  f16: describe(16, 10, 15, 'ieee'),
  bf16: describe(16, 7, 127, 'ieee'),
  e4m3: describe(8, 3, 7, 'ones'),
  e5m2: describe(8, 2, 15, 'ieee'),
  e4m3fnuz: describe(8, 3, 8, 'zero'),
  e5m2fnuz: describe(8, 2, 16, 'zero'),
  e2m3: describe(6, 3, 1, 'none'),
  e3m2: describe(6, 2, 3, 'none'),
  e2m1: describe(4, 1, 1, 'none'),
};

export function isFloatFormat(name: string): name is FloatFormat {
  return name === 'f64' || Object.hasOwn(FORMATS, name);
}

export function widthOf(format: FloatFormat): number {
  return format === 'f64' ? 64 : FORMATS[format].bits;
}

const LOWEST_POWER = -300;
const POWERS = Float64Array.from({ length: 601 }, (_, index) => 2 ** (index + LOWEST_POWER));
const power = (exponent: number) => POWERS[exponent - LOWEST_POWER]!;

const double = new Float64Array(1);
const doubleWords = new Int32Array(double.buffer);
const single = new Float32Array(1);
const singleWord = new Int32Array(single.buffer);

export function singleOf(word: number): number {
  singleWord[0] = word;
  return single[0]!;
}

export function wordOf(value: number): number {
  single[0] = value;
  return singleWord[0]!;
}

export function doubleOf(low: number, high: number): number {
  doubleWords[0] = low;
  doubleWords[1] = high;
  return double[0]!;
}

/** The array is used again by the next call. */
export function wordsOf(value: number): Int32Array {
  double[0] = value;
  return doubleWords;
}

export function roundToWhole(value: number, rounding: Rounding): number {
  if (rounding === 'down') return Math.floor(value);
  if (rounding === 'up') return Math.ceil(value);
  if (rounding === 'zero') return Math.trunc(value);
  const size = Math.abs(value);
  const whole = Math.round(size);
  return Math.sign(value) * (rounding === 'nearest' && whole - size === 0.5 && whole % 2 === 1 ? whole - 1 : whole);
}

function decode(format: NarrowFormat, bits: number): number {
  const { mantissa, bias, specials, sign, one, largest, nan } = FORMATS[format];
  const magnitude = bits % sign;
  const exponent = Math.floor(magnitude / one);
  let size = ((magnitude % one) + (exponent ? one : 0)) * power(Math.max(exponent, 1) - bias - mantissa);
  if (magnitude > largest) size = specials === 'ieee' && magnitude === largest + 1 ? Infinity : NaN;
  if (specials === 'zero' && bits === nan) return NaN;
  return bits >= sign ? -size : size;
}

const tables = new Map<NarrowFormat, Float32Array>();

/** Reads the low bits of a word. */
export function decoderOf(format: NarrowFormat): (word: number) => number {
  if (format === 'f32') return singleOf;
  if (format === 'tf32') return (word) => singleOf(word << 13);
  if (format === 'bf16') return (word) => singleOf(word << 16);
  const length = 2 ** FORMATS[format].bits;
  const table = tables.get(format) ?? new Float32Array(length).map((_, bits) => decode(format, bits));
  tables.set(format, table);
  return (word) => table[word & (length - 1)]!;
}

/** With `saturates`, what is too large becomes the largest finite number, an infinity too. */
export function encoderOf(format: NarrowFormat, rounding: Rounding = 'nearest', saturates = false) {
  const { mantissa, bias, specials, sign, one, largest, nan } = FORMATS[format];
  return (value: number): number => {
    if (Number.isNaN(value)) return nan;
    const size = Math.min(Math.abs(value), 1e60);
    const negative = wordsOf(value)[1]! < 0;
    const exponent = Math.max((wordsOf(size)[1]! >> 20) - 1023, 1 - bias);
    const steps = Math.abs(roundToWhole((negative ? -size : size) * power(mantissa - exponent), rounding));
    // A mantissa that rounds up to the next power of two carries into the exponent by itself.
    let bits = steps + (exponent + bias - 1) * one;
    if (bits > largest) {
      const inward = rounding === 'zero' || rounding === (negative ? 'up' : 'down');
      if (saturates || specials === 'none' || (inward && Number.isFinite(value))) bits = largest;
      else if (specials === 'ieee') bits = largest + 1;
      else return nan;
    }
    return negative && (bits > 0 || specials !== 'zero') ? bits + sign : bits;
  };
}
