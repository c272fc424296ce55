/** Ways in which a wrong kernel could pass `wavelint run`, or go unchecked without a word, on the CUDA stand-in. */
import { mkdirSync, readdirSync, renameSync } from 'node:fs';
import { split } from 'shlex';
import { expect, test, vi } from 'vitest';
import { formatNpy } from '../../server/src/bench/check/npy';
import type { RunReport } from '../../server/src/protocol/run';
import { standInBench } from './stand-ins';

vi.setConfig({ testTimeout: 240_000 });

const told = ({ results }: RunReport) => results.map(({ check }) => [check.verdict, check.warnings.join()]);
const warned = (verdict: string, words: string) => [verdict, expect.stringContaining(words)];

test('an output that the tolerance cannot judge is not excused by another; one of zeros is', async (context) => {
  const bench = await standInBench(context, 'cuda');
  bench.write(
    'k.cu',
    `// @sweep  scale=0.001,0
// @launch grid=1 block=1
// @buffer big[1] out
// @buffer small[1] out
// @check  right atol=0.01
__global__ void k(float* big, float* small, float scale) { *big = 100; *small = 0; }
__global__ void right(float* big, float* small, float scale) { *big = 100; *small = scale; }`,
  );
  expect(told(await bench.report('k.cu'))).toEqual([
    warned('unchecked', 'zeros would pass for `small`'),
    warned('passed', 'only zeros'),
  ]);
});

test('a kernel that does nothing cannot pass an update that is within the tolerance', async (context) => {
  const bench = await standInBench(context, 'cuda');
  bench.write(
    'k.cu',
    `// @sweep  rate=0,1e-6,1
// @launch grid=1 block=64
// @buffer w[64] inout normal
// @check  step
__global__ void k(float* w, float rate) {}
__global__ void step(float* w, float rate) { w[threadIdx.x] -= rate; }`,
  );
  expect(told(await bench.report('k.cu'))).toEqual([
    warned('unchecked', 'leaves `w` as it was'),
    warned('unchecked', 'a kernel that did nothing would pass'),
    ['failed', ''],
  ]);
});

test('a mask does not hide the other values behind the default tolerance', async (context) => {
  const bench = await standInBench(context, 'cuda');
  bench.write(
    'k.cu',
    `// @launch grid=1 block=64
// @buffer x[64] normal
// @buffer y[64] out
// @check  masked
__global__ void k(float* x, float* y) { y[threadIdx.x] = threadIdx.x > 8 ? -1e9f : 0; }
__global__ void masked(float* x, float* y) { y[threadIdx.x] = threadIdx.x > 8 ? -1e9f : x[threadIdx.x]; }`,
  );
  expect(told(await bench.report('k.cu'))).toEqual([warned('unchecked', 'Give `atol=`')]);
  bench.edit('k.cu', '@check  masked', '@check  masked atol=1e-4');
  expect(told(await bench.report('k.cu'))).toEqual([['failed', '']]);
});

test('the point of a sweep that is the reference itself is unchecked', async (context) => {
  const bench = await standInBench(context, 'cuda');
  bench.write(
    'k.cu',
    `// @sweep  STAGES=1,2
// @launch grid=1 block=1
// @buffer y[1] out
// @check  k<1>
template <int STAGES> __global__ void k(float* y) { *y = 1; }`,
  );
  const report = await bench.report('k.cu');
  expect(told(report)).toEqual([warned('unchecked', 'its own reference'), ['passed', '']]);
});

test('the low bits of an unsigned 64-bit output count against a signed reference', async (context) => {
  const bench = await standInBench(context, 'cuda');
  const data = Buffer.from(BigInt64Array.of(1n << 60n).buffer);
  bench.write('want.npy', Buffer.concat(formatNpy({ scalar: 'i64', shape: [1], data })));
  bench.write(
    'k.cu',
    `// @sweep  off=0,1
// @launch grid=1 block=1
// @buffer y[1] out
// @check  want.npy
__global__ void k(unsigned long* y, int off) { *y = (1ul << 60) + off; }`,
  );
  expect(told(await bench.report('k.cu')).map(([verdict]) => verdict)).toEqual(['passed', 'failed']);
});

test('an input that only a later run changes is noticed', async (context) => {
  const bench = await standInBench(context, 'cuda');
  bench.write(
    'k.cu',
    `// @launch grid=1 block=1
// @buffer x[1] ones
// @buffer y[1] out
__global__ void k(float* x, float* y) { static int runs; *y = 1; if (++runs == 3) *x = 0; }`,
  );
  const { first } = await bench.report('k.cu');
  expect(first.check.problems).toEqual([expect.stringContaining('It changed the input `x`')]);
});

test('each kernel of one name, and each commented instantiation, is run and pinned by itself', async (context) => {
  const bench = await standInBench(context, 'cuda');
  const comment = (size: string) =>
    `// @size ${size}\n// @launch grid=1 block=1\n// @buffer y[1] out\n// @check pinned\n`;
  bench.write(
    'k.cu',
    `namespace a {\n${comment('v=1')}__global__ void k(float* y, int v) { *y = v; }\n}
namespace b {\n${comment('v=1')}__global__ void k(float* y, int v) { *y = 2 * v; }\n}
// @kernel t<1>\n${comment('v=3')}template <int N> __global__ void t(float* y, int v) { *y = N * v; }
// @kernel t<2>\n${comment('v=4')}template __global__ void t<2>(float*, int);`,
  );
  expect((await bench.run('k.cu', '--pins', 'pins', '--pin')).code).toBe(0);
  expect(readdirSync(bench.path('pins'))).toHaveLength(4);
  bench.edit('k.cu', '2 * v', '3 * v');
  const { code, stdout } = await bench.report('k.cu', '--pins', 'pins');
  const runs: RunReport[] = JSON.parse(stdout).runs;
  expect(code).toBe(1);
  expect(runs.map(({ results: [first] }) => [first!.kernel, first!.sizes.v, first!.check.verdict])).toEqual([
    ['k', 1, 'passed'],
    ['k', 1, 'failed'],
    ['t<1>', 3, 'passed'],
    ['t<2>', 4, 'passed'],
  ]);
  expect(runs[1]!.command).toContain('--kernel b::k');
});

test('files of one name share a pins folder, which serves another checkout too', async (context) => {
  const bench = await standInBench(context, 'cuda');
  const kernel = (value: number) =>
    `// @launch grid=1 block=1\n// @buffer y[1] out\n// @check pinned\n__global__ void k(float* y) { *y = ${value}; }`;
  for (const folder of ['.git', 'v1', 'v2']) mkdirSync(bench.path(`one/${folder}`), { recursive: true });
  for (const value of [1, 2]) {
    bench.write(`one/v${value}/k.cu`, kernel(value));
    await bench.report(`one/v${value}/k.cu`, '--pins', 'pins', '--pin');
  }
  renameSync(bench.path('one'), bench.path('two'));
  for (const name of ['two/v1/k.cu', 'two/v2/k.cu'])
    expect((await bench.report(name, '--pins', 'pins')).first.check.verdict).toBe('passed');
});

test("a report's command repeats the flags that made its build", async (context) => {
  const bench = await standInBench(context, 'cuda');
  bench.write('k.cu', '// @launch grid=1 block=1\n// @buffer y[1] out\n__global__ void k(float* y) { *y = VALUE; }');
  const { command } = await bench.report('k.cu', '-D', 'VALUE=3', '-I', '.', '--pins', 'pins');
  const flags = split(command).slice(3);
  expect(flags).toEqual(['--kernel', 'k', '--include-path', '.', '--define', 'VALUE=...', '--pins', 'pins']);
  expect((await bench.report('k.cu', ...flags.with(5, 'VALUE=3'))).command).toBe(command);
});

test('a history that cannot be kept does not cost the result', async (context) => {
  const bench = await standInBench(context, 'cuda');
  mkdirSync(bench.path('cache'));
  bench.write('cache/history', '');
  const args = ['--kernel', 'twice', '--max-time', '0.05'];
  const { code, stdout } = await bench.start('faults.cu', args, { WAVELINT_CACHE_DIR: bench.path('cache') }).outcome;
  expect([code, stdout]).toEqual([0, expect.stringMatching(/twice: passed[^]*Cannot use .*history as a cache/)]);
});
