import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compute, INT32, INT64, parseInteger, UINT32, UINT64, wrap } from '../../server/src/source/integers';
import { computeNum, laneOf, Lanes } from '../../server/src/trace/values/lanes';

const EXACT = {
  '+': (a, b) => a + b,
  '-': (a, b) => a - b,
  '*': (a, b) => a * b,
  '/': (a, b) => (b ? a / b : undefined),
  '%': (a, b) => (b ? a % b : undefined),
  '&': (a, b) => a & b,
  '|': (a, b) => a | b,
  '^': (a, b) => a ^ b,
  '<': (a, b) => BigInt(a < b),
  '==': (a, b) => BigInt(a === b),
};
const widths = fc.constantFrom(INT32, UINT32, INT64, UINT64);
const wide = fc.oneof(
  fc.bigInt(-40n, 40n),
  fc.bigInt(-(2n ** 33n), 2n ** 33n),
  fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
);
const cut = (value, { bits, signed }) => (signed ? BigInt.asIntN(bits, value) : BigInt.asUintN(bits, value));

test('arithmetic agrees with exact integers cut to the width', () => {
  const agrees = fc.property(fc.constantFrom(...Object.keys(EXACT)), wide, wide, widths, (operator, a, b, width) => {
    const exact = EXACT[operator](cut(a, width), cut(b, width));
    const found = compute(operator, wrap(a, INT64), wrap(b, INT64), width);
    expect(found === undefined ? found : BigInt(found)).toBe(exact === undefined ? exact : cut(exact, width));
  });
  fc.assert(agrees, { seed: 1, numRuns: 5000 });
});

test('shifts agree too, and one past the width is undefined', () => {
  const agrees = fc.property(wide, fc.nat(63), widths, (a, by, width) => {
    const own = cut(a, width);
    const [left, right] = ['<<', '>>'].map((operator) => compute(operator, wrap(a, INT64), by, width));
    if (by >= width.bits) expect([left, right]).toEqual([undefined, undefined]);
    else expect([BigInt(left), BigInt(right)]).toEqual([cut(own << BigInt(by), width), own >> BigInt(by)]);
  });
  fc.assert(agrees, { seed: 2, numRuns: 3000 });
});

test.each([
  ['2147483647', 2147483647, INT32],
  ['2147483648', 2147483648, INT64],
  ['0x80000000', 2147483648, UINT32],
  ["1'024u", 1024, UINT32],
  ['010', 8, INT32],
  ['1ull', 1, UINT64],
  ['0xffffffffffffffff', 2n ** 64n - 1n, UINT64],
])('the literal %s has its value and type', (text, value, width) => {
  expect(parseInteger(text)).toEqual({ value, width });
});

test('the quick and remembered paths over lanes agree with one thread at a time', () => {
  const number = fc.oneof(fc.nat(70), fc.integer({ min: -(2 ** 31), max: 2 ** 31 - 1 }));
  const lanes = fc.array(number, { minLength: 4, maxLength: 4 });
  const step = fc.tuple(
    fc.constantFrom(...Object.keys(EXACT), '<<', '>>'),
    fc.oneof(number, lanes),
    fc.boolean(),
    widths,
  );
  const agrees = fc.property(lanes, fc.array(step, { maxLength: 12 }), (values, steps) => {
    const pool = { work: 0, room: 1000 };
    const own = Lanes.of(values, pool);
    for (const [operator, given, swapped, width] of steps) {
      const other = Array.isArray(given) ? Lanes.of(given, pool) : given;
      const [a, b] = swapped ? [other, own] : [own, other];
      const found = computeNum(operator, a, b, width);
      for (const thread of [0, 1, 2, 3]) {
        expect(laneOf(found, thread)).toBe(compute(operator, laneOf(a, thread), laneOf(b, thread), width) ?? NaN);
      }
    }
  });
  fc.assert(agrees, { seed: 3, numRuns: 2000 });
});
