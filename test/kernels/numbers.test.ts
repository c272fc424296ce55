import { describe, expect, test } from 'vitest';
import { evaluate } from '../../server/src/launch/evaluate';
import { needTool } from '../support/tools';
import { edgeSizes, kernelsIn, scopeWith, sizesOf } from './launches';
import { runOnCpu } from './on-cpu';
import { insertedInFile, kernelAt, KERNELS, otherTile } from './shipped';

const run = (context, text, sizes) => runOnCpu(needTool(context, 'clang++-22', 'clang++'), text, sizes);
const isRight = ({ error, missing }) => error < 1e-5 && missing === 0;

async function expectRight(context, text, sizes) {
  const { race, results } = await run(context, text, sizes);
  expect(race).toBe(false);
  expect(results.map(isRight)).toEqual(sizes.map(() => true));
}

describe('Metal on the CPU, under ThreadSanitizer', { timeout: 240_000 }, () => {
  for (const kernel of KERNELS.filter(({ dialect }) => dialect === 'metal')) {
    test(`${kernel.path} matches its reference`, async (context) => {
      const sizes = edgeSizes(kernel.text, [1, 2, 7]);
      const odd = kernel.mainloop ? [{ ...sizes[0], N: sizes[0].N + 16 }] : [];
      const { race, results } = await run(context, kernel.text, [...sizes, ...odd]);
      expect(race).toBe(false);
      expect(results.slice(0, sizes.length).map(isRight)).toEqual(sizes.map(() => true));
      // Launched on a size that it does not support, it writes nothing rather than something wrong.
      expect(results.slice(sizes.length).map(({ missing }) => missing)).toEqual(odd.map(() => 1));

      if (!kernel.text.includes('@bytes')) return;
      const { comment } = kernelsIn(kernel.text).kernel;
      const { M, N, K, BM, BN } = { ...sizesOf(kernel.text), ...sizes[2] };
      const element = (_, index) => BigInt(results[2].counters[index]);
      const bytes = evaluate(comment.bytes, { ...scopeWith(comment, sizes[2]), element });
      expect(Number(bytes)).toBe(2 * (M * K * (N / BN) + K * N * (M / BM)) + 4 * M * N);
    });

    if (!kernel.mainloop || kernel.mainloop.stages) continue;
    test(`${kernel.path} stays right with another tile and the other choices`, async (context) => {
      const text = insertedInFile(kernel, undefined, otherTile);
      expect(sizesOf(text)).not.toEqual(sizesOf(kernel.text));
      await expectRight(context, text, edgeSizes(text, [3]));
    });
  }

  test.for([
    ['metal/gemm_async_copy.metal', 'events(2, events)', 'events(1, events)'],
    ['metal/row_sum.metal', /threadgroup_barrier.*(?=\n.*end snippet)/, ''],
  ])('%s fails there without its %s', async ([path, right, wrong], context) => {
    const { text } = kernelAt(path);
    const { race, results } = await run(context, text.replace(right, wrong), edgeSizes(text, [3]));
    expect(race || !results.every(isRight)).toBe(true);
  });
});
