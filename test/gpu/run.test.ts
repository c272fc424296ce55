import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { RUN, type RunResponse } from '../../server/src/protocol/run';
import { headline } from '../../server/src/protocol/run-text';
import { type Bench, openBench, ROOT } from '../run/bench';
import { SCENARIOS } from '../run/scenarios';
import { startServer } from '../support/lsp';
import { EXTENSIONS, findGpu } from './harness';

const SLOW = `
// @launch grid=1 block=1
// @buffer done[1] out
__global__ void slow(int* done) {
  // Some seconds at any clock, and never for ever.
  for (const long long start = clock64(); clock64() - start < 6'000'000'000;) {}
  *done = 1;
}`;

for (const dialect of ['cuda', 'hip', 'metal'] as const) {
  const { device, skip } = findGpu(dialect);
  const onBench = (work: (bench: Bench) => Promise<void>) => () => {
    const bench = openBench(dialect);
    return work(bench).finally(bench.close);
  };

  void describe(`${dialect} on ${device?.name ?? 'no GPU'}`, { skip }, () => {
    for (const { name, dialects, hopper, run } of SCENARIOS) {
      const old = hopper && Number(device?.architecture.slice('sm_'.length)) < 90;
      if (dialects.includes(dialect)) void test(name, { skip: old && 'it needs sm_90' }, onBench(run));
    }

    void test("the lens's own request gives a passed check and a time", async (context) => {
      const server = await startServer({ root: ROOT, trusted: true, extension: true });
      context.after(() => server.stop());
      const gemm = { cuda: 'gemm_ring', hip: 'gemm_prefetch', metal: 'gemm_double_buffer' }[dialect];
      const uri = await server.open(join(ROOT, 'kernels', dialect, `${gemm}.${EXTENSIONS[dialect]}`));
      type Lens = { command: { title: string; command: string; arguments: [{ kernels: string[] }] } };
      const lenses = async () =>
        (await server.request<Lens[]>('textDocument/codeLens', { textDocument: { uri } })).map((lens) => lens.command);
      const lens = (await lenses()).find(
        (one) => one.command === 'wavelint.run' && one.arguments[0].kernels.includes(gemm),
      );
      const response = await server.request<RunResponse>(RUN, lens!.arguments[0]);
      assert.ok(response.kind === 'report');
      const [{ check, timing, rates }] = response.report.results as [(typeof response.report.results)[number]];
      context.diagnostic(
        `${headline(response.report)}; max error ${check.outputs[0]?.error?.max}, ${timing.count} samples`,
      );
      assert.equal(check.verdict, 'passed');
      assert.ok(timing.median > 0 && rates.tflops! > 0 && (rates.shareOfPeakTflops ?? 0) < 1);
      assert.ok((await lenses()).some(({ title }) => title === headline(response.report)));
    });

    if (dialect === 'metal') return;
    void test(
      'a kernel that outlasts the time limit is stopped, and the next run works',
      onBench(async (bench) => {
        bench.write('slow.cu', SLOW);
        const { code, stderr } = await bench.run('slow.cu', '--timeout', '0.5');
        assert.equal(code, 2);
        assert.match(stderr, /still running `slow` after 0.5 s/);
        assert.equal((await bench.run('faults.cu', '--kernel', 'twice')).code, 0);
      }),
    );
  });
}
