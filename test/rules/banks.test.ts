import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findTarget } from '../../server/src/targets/architectures';
import { bankConflict, suggestPadding } from '../../server/src/targets/banks';

const gcd = (a: number, b: number): number => (b ? gcd(b, a % b) : a);

function access(name: string, bytes: number, offsetOf: (lane: number) => number, writes = false) {
  const target = findTarget(name)!;
  return [
    target,
    { writes, bytes, offsets: Array.from({ length: target.waveSize }, (_, lane) => offsetOf(lane)) },
  ] as const;
}

test('a stride of s words has the degree gcd(s, 32)', () => {
  fc.assert(
    fc.property(
      fc.constantFrom('sm_80', 'gfx942', 'gfx950', 'gfx1100'),
      fc.integer({ min: 1, max: 200 }),
      (name, stride) => {
        expect(bankConflict(...access(name, 4, (lane) => 4 * stride * lane)).degree).toBe(gcd(stride, 32));
      },
    ),
  );
});

test('lanes that share a word, and lanes that take no part, do not conflict', () => {
  expect(bankConflict(...access('sm_80', 1, (lane) => lane % 4)).degree).toBe(1);
  expect(bankConflict(...access('sm_80', 4, (lane) => (lane < 3 ? 128 * lane : -1)))).toMatchObject({
    degree: 3,
    bank: 0,
    lanes: [0, 1, 2],
  });
});

test.for([
  ['sm_80', 8, 2],
  ['sm_80', 16, 4],
  ['gfx942', 8, 4],
  ['gfx942', 16, 8],
  ['gfx950', 8, 2],
  ['gfx950', 16, 4],
] as const)('on %s a dense read of %i bytes a lane takes %i passes and no more', ([name, bytes, passes]) => {
  expect(bankConflict(...access(name, bytes, (lane) => bytes * lane))).toMatchObject({
    degree: 1,
    passes,
    fewestPasses: passes,
  });
});

test('NVIDIA halves the passes of a wide load whose lanes pair up', () => {
  expect(bankConflict(...access('sm_80', 16, (lane) => 16 * (lane >> 1))).passes).toBe(2);
});

test("lanes 0 and 20 share a phase of AMD's 16-byte read, but not of its write", () => {
  const two = (lane: number) => (lane === 0 ? 0 : lane === 20 ? 256 : -1);
  expect(bankConflict(...access('gfx942', 16, two)).degree).toBe(2);
  expect(bankConflict(...access('gfx942', 16, two, true)).degree).toBe(1);
});

test("padding respects the alignment of the array's other accesses", () => {
  const [target, column] = access('sm_80', 4, (lane) => 128 * lane);
  const [, vectors] = access('sm_80', 16, (lane) => 16 * lane, true);
  const row = { bytes: 128, elementBytes: 4 };
  expect(suggestPadding(target, column, row)).toEqual({ elements: 1, degree: 1 });
  expect(suggestPadding(target, column, row, [vectors])).toEqual({ elements: 4, degree: 4 });
});

test('no padding helps a conflict within one row', () => {
  expect(suggestPadding(...access('sm_80', 4, (lane) => 8 * lane), { bytes: 512, elementBytes: 4 })).toBeUndefined();
});
