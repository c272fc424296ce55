/**
 * amd-layouts.json has what AMD's Matrix Instruction Calculator prints with `-M` for A, B and D: the results that a
 * lane holds, and a digest of the elements' places in the order of `Fragment.places`.
 */
import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { bitsOfElement } from '../../server/src/ir/matrices';
import { mfma, wmma } from '../../server/src/readers/amd/matrices';
import recorded from './amd-layouts.json';

const TYPES = { i32: 's32', i8: 's8', iu8: 's8', iu4: 's4', fp8: 'e4m3', xf32: 'tf32' };

test.for(Object.entries(recorded))('%s', ([key, [results, digest]]) => {
  const [, family, lanes, result, m, k, operand] =
    /(\w+) (\d+) [a-z]+_(\w+?)_(\d+)x\d+x(\d+)_?(?:\d+b_)?([a-z]+\d+)/.exec(key);
  const [a, d] = [operand, result].map((type) => TYPES[type] ?? type);
  const named = { m: Number(m), k: Number(k), a, b: a, d };
  const product = () =>
    family.startsWith('cdna')
      ? mfma(named, (results * bitsOfElement(d)) / 32)
      : wmma(named, Number(lanes), family === 'rdna3');
  const places = ['a', 'b', 'd'].flatMap((matrix) => [...product()[matrix].places]);
  expect(createHash('sha1').update(places.join()).digest('hex').slice(0, 8)).toBe(digest);
});
