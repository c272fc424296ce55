/** PTX's arithmetic and comparisons. */
import { bitsOf, joined, resized, select, split } from '../../ir/bits';
import { CLASSES, compareFloats, float, type FloatOptions, isOfClass, negated } from '../../ir/floats';
import { encoderOf, type FloatFormat, isFloatFormat, type Rounding } from '../../ir/formats';
import {
  absolute,
  compare,
  dotProduct,
  integer,
  type IntegerOperator,
  not,
  saturating,
  wideProduct,
} from '../../ir/integers';
import { type Register, Unsupported, type Value } from '../../ir/ir';
import type { MathsName } from '../../ir/maths';
import type { Handlers, Statement } from './statement';
import { bitsOfType } from './syntax';

const ROUNDINGS: Record<string, Rounding> = { rn: 'nearest', rna: 'away', rz: 'zero', rm: 'down', rp: 'up' };

/** `suffix` is `i` for the roundings to a whole number. */
export function roundingOf({ parts }: Statement, suffix = ''): Rounding | undefined {
  return Object.entries(ROUNDINGS).find(([name]) => parts.includes(name + suffix))?.[1];
}

export function optionsOf(s: Statement): FloatOptions {
  const clamps = s.has('sat') ? 'unit' : s.has('relu') ? 'positive' : undefined;
  return { rounding: roundingOf(s), flushes: s.has('ftz'), clamps, saturates: s.has('satfinite') };
}

export function formatOf(type: string): FloatFormat | undefined {
  const name = type.replace(/x\d$/, '');
  return isFloatFormat(name) ? name : undefined;
}

/** Applies `one` to each element of a packed type, such as `f16x2`. */
function eachElement(s: Statement, one: (operands: Value[], bits: number) => Value): void {
  const count = s.type.endsWith('x2') ? 2 : 1;
  const bits = s.bits / count;
  const operands = s.sources().map((value) => split(s.b, value, bits, count));
  const results = Array.from({ length: count }, (_, at) =>
    one(
      operands.map((elements) => elements[at]!),
      bits,
    ),
  );
  s.write(joined(s.b, results, bits));
}

const maths = (name: MathsName) => (s: Statement) => {
  const format = formatOf(s.type);
  if (!format || s.types.length > 1 || s.among('xorsign', 'oob')) throw new Unsupported();
  eachElement(s, (operands) => float(s.b, name, format, operands, optionsOf(s)));
};

const either = (name: MathsName, whole: (s: Statement) => void) => (s: Statement) =>
  formatOf(s.type) ? maths(name)(s) : whole(s);

const operatorOf = (s: Statement, name: string) => `${s.signed ? 's' : 'u'}${name}` as IntegerOperator;

/** With `.cc` it sets the carry, and `addc` and its kin take it in. */
function sum(s: Statement, operator: 'add' | 'sub', x: Value, y: Value, bits: number): Value {
  const { b } = s;
  if (s.has('sat')) return saturating(b, operator, s.signed, bits, x, y);
  const carries = s.parts[0]!.endsWith('c');
  if (!s.has('cc') && !carries) return integer(b, operator, bits, x, y);
  const wide = (value: Value, from = bits) => resized(b, value, from, bits + 1);
  const whole = integer(
    b,
    operator,
    bits + 1,
    integer(b, operator, bits + 1, wide(x), wide(y)),
    wide([carries ? s.carry : b.word(0)], 1),
  );
  if (s.has('cc')) b.assign([s.carry], bitsOf(b, whole, bits, 1));
  return bitsOf(b, whole, 0, bits);
}

const adding = (operator: 'add' | 'sub') =>
  either(operator, (s) => eachElement(s, ([x, y], bits) => sum(s, operator, x!, y!, bits)));

function multiply(s: Statement): void {
  const { b, signed } = s;
  const [x, y] = [s.read(1), s.read(2)];
  const bits = s.has('wide') ? 2 * s.bits : s.bits;
  const exact = (from: number) =>
    wideProduct(
      b,
      signed,
      resized(b, bitsOf(b, x, 0, from), from, 32, signed),
      resized(b, bitsOf(b, y, 0, from), from, 32, signed),
    );
  let product: Value;
  if (s.parts[0]!.endsWith('24')) product = bitsOf(b, exact(24), s.has('hi') ? 16 : 0, 32);
  else if (s.has('wide')) product = bitsOf(b, exact(s.bits), 0, bits);
  else product = integer(b, s.has('hi') ? operatorOf(s, 'mulhi') : 'mul', bits, x, y);
  s.write(s.operands.length > 3 ? sum(s, 'add', product, s.read(3, `b${bits}`), bits) : product, `b${bits}`);
}

const extreme = (name: 'min' | 'max') => (s: Statement) => {
  const { b } = s;
  if (formatOf(s.type)) return maths(s.has('NaN') ? `${name}imum` : `f${name}`)(s);
  eachElement(s, ([x, y], bits) => {
    const result = integer(b, operatorOf(s, name), bits, x!, y!);
    return s.has('relu') ? integer(b, 'smax', bits, result, b.constant(0, bits)) : result;
  });
};

const UNSIGNED_NAMES: Record<string, string> = { lo: 'lt', ls: 'le', hi: 'gt', hs: 'ge' };

/** The test for each element, and what `setp` gives its second result. Both are combined with the last operand. */
function tests(s: Statement): { each: Register[]; second: () => Register } {
  const { b } = s;
  const [name, format, count] = [s.parts[1]!, formatOf(s.type), s.type.endsWith('x2') ? 2 : 1];
  const bits = s.bits / count;
  const [xs, ys] = [1, 2].map((at) => split(b, s.read(at), bits, count));
  const raw = xs!.map((x, at) => {
    if (!format)
      return compare(
        b,
        /^(?:eq|ne)$/.test(name) ? name : (s.signed ? 's' : 'u') + (UNSIGNED_NAMES[name] ?? name),
        bits,
        x,
        ys![at]!,
      );
    const [left, right] = [x, ys![at]!].map((value) =>
      s.has('ftz') ? float(b, 'same', format, [value], { flushes: true }) : value,
    );
    const predicate =
      name === 'num' ? 'ord' : name === 'nan' ? 'uno' : (name.length > 2 ? 'u' : 'o') + name.slice(0, 2);
    return compareFloats(b, predicate, format, left!, right!);
  });
  const operator = s.among('and', 'or', 'xor');
  const last = operator && s.read(3, 'pred');
  const combined = (test: Register) => (operator && last ? integer(b, operator, 1, [test], last)[0]! : test);
  return { each: raw.map(combined), second: () => combined(raw[1] ?? not(b, raw[0]!)) };
}

const TESTED_CLASSES: Record<string, number> = {
  finite: CLASSES.finite,
  infinite: CLASSES.infinite,
  number: CLASSES.finite | CLASSES.infinite,
  notanumber: CLASSES.nan,
  normal: CLASSES.normal | CLASSES.zero,
  subnormal: CLASSES.subnormal,
};

export const ARITHMETIC: Handlers = {
  add: adding('add'),
  addc: adding('add'),
  sub: adding('sub'),
  subc: adding('sub'),
  mul: either('mul', multiply),
  mad: either('fma', multiply),
  madc: multiply,
  mul24: multiply,
  mad24: multiply,
  div: either('div', (s) => s.write(integer(s.b, operatorOf(s, 'div'), s.bits, s.read(1), s.read(2)))),
  rem: (s) => s.write(integer(s.b, operatorOf(s, 'rem'), s.bits, s.read(1), s.read(2))),
  abs: either('fabs', (s) => s.write(absolute(s.b, s.bits, s.read(1)))),
  neg: (s) => {
    const format = formatOf(s.type);
    eachElement(s, ([x], bits) =>
      format ? negated(s.b, format, x!) : integer(s.b, 'sub', bits, s.b.constant(0, bits), x!),
    );
  },
  min: extreme('min'),
  max: extreme('max'),
  sad: (s) => {
    const [least, most] = ['min', 'max'].map((name) => integer(s.b, operatorOf(s, name), s.bits, s.read(1), s.read(2)));
    s.write(integer(s.b, 'add', s.bits, integer(s.b, 'sub', s.bits, most!, least!), s.read(3)));
  },
  dp4a: (s) =>
    s.write(
      dotProduct(
        s.b,
        8,
        s.types.map((type) => type[0] === 's'),
        false,
        ...s.sources(),
      ),
    ),
  dp2a: (s) => {
    const { b, signed } = s;
    const bytes = split(b, bitsOf(b, s.read(2), s.has('hi') ? 16 : 0, 16), 8, 2).map((byte) =>
      resized(b, byte, 8, 16, signed),
    );
    s.write(
      dotProduct(
        b,
        16,
        s.types.map((type) => type[0] === 's'),
        false,
        s.read(1),
        joined(b, bytes, 16),
        s.read(3),
      ),
    );
  },
  fma: maths('fma'),
  rcp: maths('rcp'),
  sqrt: maths('sqrt'),
  rsqrt: maths('rsqrt'),
  sin: maths('sin'),
  cos: maths('cos'),
  lg2: maths('log2'),
  ex2: maths('exp2'),
  tanh: maths('tanh'),
  copysign: (s) => s.write(float(s.b, 'copysign', formatOf(s.type)!, s.sources().reverse())),
  testp: (s) => s.write(isOfClass(s.b, formatOf(s.type)!, s.read(1), s.b.word(TESTED_CLASSES[s.parts[1]!]!)), 'pred'),
  setp: (s) => {
    const { each, second } = tests(s);
    s.writeSecond(second);
    s.write([each[0]!], 'pred');
  },
  set: (s) => {
    const { b } = s;
    const { each } = tests(s);
    const [type, format] = [s.types[0]!, formatOf(s.types[0]!)];
    const bits = bitsOfType(type) / each.length;
    const truth = b.constant(format && format !== 'f64' ? encoderOf(format)(1) : -1, bits);
    s.write(
      joined(
        b,
        each.map((test) => select(b, test, truth, b.constant(0, bits))),
        bits,
      ),
      type,
    );
  },
  selp: (s) => s.write(select(s.b, s.word(3, 'pred'), s.read(1), s.read(2))),
  slct: (s) => {
    const [b, type, zero] = [s.b, s.types[0]!, [s.b.word(0)]];
    const test = s.signed ? compare(b, 'sge', 32, s.read(3), zero) : compareFloats(b, 'oge', 'f32', s.read(3), zero);
    s.write(select(b, test, s.read(1, type), s.read(2, type)), type);
  },
};
