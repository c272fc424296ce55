/** The reader and the check, held against what clang itself does. */
import { expect, test } from 'vitest';
import { readAmdAssembly } from '../../server/src/assembly/amd-listing';
import { checkFunction } from '../../server/src/assembly/check';
import { framesOf } from '../../server/src/assembly/listing';
import { findTarget } from '../../server/src/targets/architectures';
import { needTool } from '../support/tools';
import { assemblyOf, needClang } from './clang';
import { deleteEachWait } from './deletions';
import { ASM_PRELUDE, ORDINARY_PRELUDE, ordinaryKernel } from './generate';

const kernels = (first: number, count: number) =>
  ORDINARY_PRELUDE + Array.from({ length: count }, (_, at) => ordinaryKernel(first + at)).join('');

test.for(['gfx90a', 'gfx942', 'gfx950', 'gfx1100', 'gfx1201'])(
  "on %s, clang's waits draw no alarm, and deleting a needed one does",
  async (target, context) => {
    const family = findTarget(target)!.family!;
    const { functions } = readAmdAssembly((await assemblyOf(needClang(context), target, kernels(0, 16))).text);
    expect(functions.length).toBeGreaterThan(16);
    for (const compiled of functions)
      expect(checkFunction(compiled, family), compiled.symbol).toMatchObject({ touches: [], reasons: [] });
    const deleted = functions.slice(0, 9).flatMap((compiled) => deleteEachWait(compiled, family, true));
    expect(deleted.length).toBeGreaterThan(15);
    expect(deleted.filter(({ caught }) => !caught)).toEqual([]);
  },
);

test('the inlined calls read from DWARF are those that clang 22 prints in comments', async (context) => {
  const { text } = await assemblyOf(needClang(context), 'gfx942', kernels(20, 6));
  const raw = text.split('\n');
  let inlined = 0;
  for (const { text: shown, origin, rawLine } of readAmdAssembly(text).lines) {
    if (!origin?.line || !/^\t[a-z]/.test(shown)) continue;
    const comment = raw.slice(0, rawLine).findLast((line) => line.startsWith('\t.loc'))!;
    const expected = [...comment.matchAll(/:(\d+)(?::\d+)?(?= |$)/g)].map(([, line]) => Number(line)).reverse();
    expect(
      framesOf(origin).map(({ line }) => line),
      `${rawLine}: ${shown}`,
    ).toEqual(expected);
    if (origin.caller) inlined++;
  }
  expect(inlined).toBeGreaterThan(20);
});

test('inlining is read from an older clang too, which prints no such comments', async (context) => {
  const source = `${ASM_PRELUDE}__global__ void k(float* out) {\n  out[0] = 2 * fetch<0>(threadIdx.x);\n}`;
  const { text } = await assemblyOf(needTool(context, 'clang-19'), 'gfx942', source);
  const [touch] = checkFunction(readAmdAssembly(text).functions[0]!, 'gfx9').touches;
  const lineOf = (words: string) => source.split('\n').findIndex((line) => line.includes(words)) + 1;
  expect(framesOf(touch!.load.line.origin).map(({ line }) => line)).toEqual([lineOf('out[0]'), lineOf('ds_read')]);
});
