/** AMD's arithmetic instructions, by their names without `v_` or `s_`. */
import { bitsOf, joined, resized, split } from '../../ir/bits';
import type { Builder } from '../../ir/builder';
import { convertFloat, float, fromInteger, kindOf, toInteger } from '../../ir/floats';
import { decoderOf, type FloatFormat, isFloatFormat, type Rounding } from '../../ir/formats';
import { dotProduct, integer, type IntegerOperator, ones } from '../../ir/integers';
import { Unsupported, type Value } from '../../ir/ir';
import type { Scalars } from '../../ir/lanes';
import { MATHS, type MathsName } from '../../ir/maths';
import type { Amd } from './context';

type Operation = (b: Builder, operands: Value[]) => Value;

const REALS: Record<string, MathsName> = {
  add: 'add',
  sub: 'sub',
  mul: 'mul',
  fma: 'fma',
  mad: 'fma',
  fmac: 'fma',
  mac: 'fma',
  min: 'fmin',
  max: 'fmax',
  exp: 'exp2',
  log: 'log2',
  rcp: 'rcp',
  rsq: 'rsqrt',
  sqrt: 'sqrt',
  floor: 'floor',
  ceil: 'ceil',
  trunc: 'trunc',
  rndne: 'rint',
};

/** Sines take whole turns. */
const OWN_REALS: Record<string, Scalars> = {
  sin: (x) => MATHS.sinpi(2 * x),
  cos: (x) => MATHS.cospi(2 * x),
  fract: (x) => Math.min(x - Math.floor(x), 1 - 2 ** -24),
  subrev: (x, y) => y - x,
  min3: (x, y, z) => MATHS.fmin(MATHS.fmin(x, y), z),
  max3: (x, y, z) => MATHS.fmax(MATHS.fmax(x, y), z),
  med3: (x, y, z) =>
    Number.isNaN(x + y + z) ? MATHS.fmin(MATHS.fmin(x, y), z) : Math.max(Math.min(x, y), Math.min(Math.max(x, y), z)),
};

export function realOperation(b: Builder, name: string, format: FloatFormat, operands: Value[]): Value {
  if (Object.hasOwn(REALS, name)) return float(b, REALS[name]!, format, operands);
  if (!Object.hasOwn(OWN_REALS, name)) throw new Unsupported();
  return b.compute(
    `amd ${name}`,
    `${kindOf(format).repeat(operands.length)}>${kindOf(format)}`,
    OWN_REALS[name]!,
    ...operands,
  );
}

/** gfx942's 8-bit floats have no negative zero and another bias. */
export function fp8Format({ target }: Amd, name: string): FloatFormat {
  return `${name === 'fp8' ? 'e4m3' : 'e5m2'}${target.version === 942 ? 'fnuz' : ''}`;
}

export function fromFp8(amd: Amd, name: string, word: Value, byte: number): Value {
  return convertFloat(amd.b, bitsOf(amd.b, word, 8 * byte, 8), fp8Format(amd, name), 'f32');
}

export function toFp8(amd: Amd, name: string, floats: Value[]): Value {
  return joined(
    amd.b,
    floats.slice(0, 2).map((x) => convertFloat(amd.b, x, 'f32', fp8Format(amd, name))),
    8,
  );
}

/** Takes as many words as `apply` has parameters. */
const words =
  (name: string, apply: Scalars): Operation =>
  (b, operands) =>
    b.compute(
      `amd ${name}`,
      `${'i'.repeat(apply.length)}>i`,
      apply,
      ...operands.slice(0, apply.length).map((value) => value[0]!),
    );

const signed24 = (word: number) => (word << 8) >> 8;

/** Selectors 8 to 11 spread the signs of the odd bytes, 12 is 0, and the rest are all ones. */
function permute(high: number, low: number, selectors: number): number {
  const byteAt = (at: number) => ((at < 4 ? low : high) >>> (8 * (at & 3))) & 0xff;
  let result = 0;
  for (let at = 0; at < 32; at += 8) {
    const selector = (selectors >>> at) & 0xff;
    result |=
      (selector < 8
        ? byteAt(selector)
        : selector < 12
          ? (byteAt(2 * selector - 15) >> 7) * 0xff
          : selector === 12
            ? 0
            : 0xff) << at;
  }
  return result;
}

const WORDS: Record<string, Scalars> = {
  not_b32: (x) => ~x,
  lshl_b32: (x, by) => x << by,
  lshr_b32: (x, by) => x >>> by,
  ashr_i32: (x, by) => x >> by,
  lshlrev_b32: (by, x) => x << by,
  lshrrev_b32: (by, x) => x >>> by,
  ashrrev_i32: (by, x) => x >> by,
  subrev_u32: (x, y) => y - x,
  lshl_add_u32: (x, by, y) => (x << by) + y,
  add_lshl_u32: (x, y, by) => (x + y) << by,
  lshl_or_b32: (x, by, y) => (x << by) | y,
  and_or_b32: (x, y, z) => (x & y) | z,
  or3_b32: (x, y, z) => x | y | z,
  add3_u32: (x, y, z) => x + y + z,
  xad_u32: (x, y, z) => (x ^ y) + z,
  mul_u32_u24: (x, y) => Math.imul(x & 0xff_ffff, y & 0xff_ffff),
  mul_i32_i24: (x, y) => Math.imul(signed24(x), signed24(y)),
  mad_u32_u24: (x, y, z) => Math.imul(x & 0xff_ffff, y & 0xff_ffff) + z,
  mad_i32_i24: (x, y, z) => Math.imul(signed24(x), signed24(y)) + z,
  bfe_u32: (x, start, length) => (x >>> start) & ~(-1 << length),
  bfe_i32: (x, start, length) => (length & 31 ? ((x >> start) << (32 - (length & 31))) >> (32 - (length & 31)) : 0),
  bfi_b32: (mask, x, y) => (mask & x) | (~mask & y),
  bcnt_u32_b32: (x, y) => ones(x) + y,
  alignbit_b32: (high, low, by) => (by & 31 ? (low >>> by) | (high << -by) : low),
  alignbyte_b32: (high, low, by) => (by & 3 ? (low >>> (8 * by)) | (high << (-8 * by)) : low),
  pack_b32_f16: (x, y) => (x & 0xffff) | (y << 16),
  perm_b32: permute,
};

const INTEGERS: Record<string, IntegerOperator> = {
  add_u32: 'add',
  add_i32: 'add',
  sub_u32: 'sub',
  sub_i32: 'sub',
  mul_lo_u32: 'mul',
  mul_i32: 'mul',
  mul_hi_u32: 'umulhi',
  mul_hi_i32: 'smulhi',
  and_b32: 'and',
  or_b32: 'or',
  xor_b32: 'xor',
  min_u32: 'umin',
  max_u32: 'umax',
  min_i32: 'smin',
  max_i32: 'smax',
};

const packing =
  (format: FloatFormat, rounding?: Rounding): Operation =>
  (b, operands) =>
    joined(
      b,
      operands.map((x) => convertFloat(b, x, 'f32', format, { rounding })),
      16,
    );

function floatDot(format: 'f16' | 'bf16'): Operation {
  const read = decoderOf(format);
  const apply: Scalars = (x, y, start) => read(x) * read(y) + read(x >>> 16) * read(y >>> 16) + start;
  return (b, operands) => b.compute(`dot ${format}`, 'iif>f', apply, ...operands.slice(0, 3));
}

const integerDot =
  (bits: number, signed: boolean): Operation =>
  (b, operands) =>
    dotProduct(b, bits, [signed, signed], false, ...operands.slice(0, 3));

/** The lanes below this one that are in one half of a mask. */
const countBelow =
  (first: number): Operation =>
  (b, [mask, start]) =>
    b.compute(
      'mbcnt',
      'iiii>i',
      (bits, sum, lane, from) => sum + ones(lane - from >= 32 ? bits : lane < from ? 0 : bits & ~(-1 << lane)),
      mask!,
      start!,
      b.special('lane'),
      b.word(first),
    );

const move: Operation = (_, [x]) => x!;

export const VECTOR_OPERATIONS: Record<string, Operation> = {
  ...Object.fromEntries(Object.entries(WORDS).map(([name, apply]) => [name, words(name, apply)])),
  ...Object.fromEntries(
    Object.entries(INTEGERS).map(([name, operator]): [string, Operation] => [
      name,
      (b, [x, y]) => integer(b, operator, 32, x!, y!),
    ]),
  ),
  mov_b32: move,
  mov_b64: move,
  accvgpr_read_b32: move,
  accvgpr_write_b32: move,
  accvgpr_mov_b32: move,
  accvgpr_read: move,
  accvgpr_write: move,
  cvt_pk_bf16_f32: packing('bf16'),
  cvt_pk_f16_f32: packing('f16'),
  cvt_pkrtz_f16_f32: packing('f16', 'zero'),
  cvt_pk_rtz_f16_f32: packing('f16', 'zero'),
  dot2_f32_f16: floatDot('f16'),
  dot2c_f32_f16: floatDot('f16'),
  dot2_f32_bf16: floatDot('bf16'),
  dot2c_f32_bf16: floatDot('bf16'),
  dot4_i32_i8: integerDot(8, true),
  dot4c_i32_i8: integerDot(8, true),
  dot4_u32_u8: integerDot(8, false),
  dot8_i32_i4: integerDot(4, true),
  dot8_u32_u4: integerDot(4, false),
  dot2_i32_i16: integerDot(16, true),
  mbcnt_lo_u32_b32: countBelow(0),
  mbcnt_hi_u32_b32: countBelow(32),
};

/** `cvt_TO_FROM`. */
function conversion(b: Builder, to: string, from: string, x: Value): Value {
  const [toBits, fromBits] = [to, from].map((type) => Number(/\d+/.exec(type)![0])) as [number, number];
  if (from.startsWith('ubyte')) return fromInteger(b, bitsOf(b, x, 8 * fromBits, 8), 8, false, 'f32');
  const given = bitsOf(b, x, 0, fromBits);
  if (isFloatFormat(from))
    return isFloatFormat(to)
      ? convertFloat(b, given, from, to)
      : toInteger(b, given, from, toBits, to[0] === 'i', 'zero');
  return isFloatFormat(to)
    ? fromInteger(b, given, fromBits, from[0] === 'i', to)
    : resized(b, given, fromBits, toBits, from[0] === 'i');
}

export function arithmetic(b: Builder, name: string, operands: Value[]): Value {
  if (Object.hasOwn(VECTOR_OPERATIONS, name)) return VECTOR_OPERATIONS[name]!(b, operands);
  const [, to, from] = /^cvt_([fiu]\d+)_((?:[fiu]|bf|ubyte)\d+)$/.exec(name) ?? [];
  if (to && from) return conversion(b, to, from, operands[0]!);
  const [, packed, verb = '', format = ''] = /^(pk_)?(\w+?)(?:_num)?_(f16|f32|f64)$/.exec(name) ?? [];
  if (!isFloatFormat(format)) throw new Unsupported();
  const [bits, count] = [Number(format.slice(1)), packed ? 2 : 1];
  const all = operands.map((value) => split(b, value, bits, count));
  return joined(
    b,
    Array.from({ length: count }, (_, at) =>
      realOperation(
        b,
        verb,
        format,
        all.map((elements) => elements[at]!),
      ),
    ),
    bits,
  );
}
