/** What must hold on every GPU. `npm test` runs these on stand-ins, and `npm run test:gpu` on the real thing. */
import assert from 'node:assert/strict';
import type { Dialect } from '../../server/src/protocol/findings';
import type { Bench } from './bench';

export interface Scenario {
  name: string;
  dialects: Dialect[];
  /** It needs a card with clusters and tensor maps. */
  hopper?: boolean;
  /** It asks for no time, and holds on the CPU too. */
  onCpu?: boolean;
  run: (bench: Bench) => Promise<void>;
}

const BOTH: Dialect[] = ['cuda', 'hip'];
const TWICE = ['--kernel', 'twice'];

export const SCENARIOS: Scenario[] = [
  {
    name: 'a right kernel passes, and each way of being wrong is named',
    dialects: BOTH,
    async run(bench) {
      const { code, results } = await bench.report('faults.cu', ...TWICE, '--set', 'fault=0,1,2,3,4,5,6');
      const [right, off, skips, nans] = results.map(({ check }) => check.outputs[0]!);
      assert.equal(code, 1);
      assert.deepEqual(
        results.map(({ check }) => check.verdict),
        ['passed', ...Array(6).fill('failed')],
      );
      assert.deepEqual([right!.wrong, right!.error!.max, right!.differing, right!.map], [0, 0, 0, undefined]);
      assert.ok(results[0]!.timing.median > 0 && results[0]!.timing.median < 1000);

      assert.deepEqual([off!.wrong, off!.nans, off!.unwritten, off!.error!.worst.index[0]], [8, 0, 0, 5]);
      assert.ok(Math.abs(off!.error!.max - 8) < 1e-4 && Math.abs(off!.error!.mean - 36 / 2048) < 1e-6);
      assert.deepEqual(
        off!.map!.wrong.flatMap((wrong, cell) => (wrong ? [cell - 5 * 64] : [])),
        [16, 17, 18, 19, 20, 21, 22, 23],
      );
      assert.deepEqual([skips!.wrong, skips!.unwritten, skips!.nans, skips!.error!.worst.index], [64, 64, 0, [31, 0]]);
      assert.deepEqual([nans!.wrong, nans!.unwritten, nans!.nans, nans!.error!.worst.got], [1, 0, 1, 'NaN']);
      assert.deepEqual(
        results.slice(4).map(({ check }) => check.problems),
        [
          ['It wrote past the end of `y`, which has 2,048 elements, up to index 2,050.'],
          ['It wrote before the start of `y`, back to index -3.'],
          ['It changed the input `x`. If that is meant, mark the buffer `inout` or `scratch`.'],
        ],
      );
    },
  },
  {
    name: 'runs that differ are a race, even with no reference',
    dialects: ['cuda'],
    async run(bench) {
      const { code, first } = await bench.report('faults.cu', '--kernel', 'racy');
      assert.equal(code, 1);
      assert.match(first.check.problems.join(), /Repeated runs differ .* means a race/);
    },
  },
  {
    name: 'a template in a PyTorch file runs in half and bfloat16, in place, with 64 KB of dynamic shared memory',
    onCpu: true,
    dialects: BOTH,
    async run(bench) {
      const types = bench.dialect === 'hip' ? ['--set', 'T=half'] : [];
      const { code, results } = await bench.report('shapes.cu', '--kernel', 'staged', ...types);
      assert.equal(code, 0);
      assert.deepEqual(
        results.map(({ check }) => check.outputs[0]!.type),
        types.length > 0 ? ['f16'] : ['f16', 'bf16'],
      );
      for (const { check, launch } of results) {
        assert.equal(check.verdict, 'passed');
        // The reference works in float, so rounding must show.
        assert.ok(check.outputs[0]!.error!.max > 1e-4);
        assert.deepEqual([launch.grid, launch.block, launch.sharedBytes], [[8, 1, 1], [128, 1, 1], 65536]);
      }
    },
  },
  {
    name: 'a kernel that a macro makes runs, on vectors',
    onCpu: true,
    dialects: BOTH,
    async run(bench) {
      const { first } = await bench.report('shapes.cu', '--kernel', 'reversed');
      assert.deepEqual([first.check.verdict, first.check.outputs[0]!.shape], ['passed', [64, 4]]);
    },
  },
  {
    name: 'host code builds a struct argument, and @bytes reads what the kernel counted',
    dialects: ['cuda'],
    async run(bench) {
      const { first } = await bench.report('shapes.cu', '--kernel', 'with_struct');
      assert.deepEqual([first.check.verdict, first.rates.bytes], ['passed', 64 * 12]);
    },
  },
  {
    name: 'a cluster launch gets a tensor map',
    onCpu: true,
    dialects: ['cuda'],
    hopper: true,
    async run(bench) {
      const { first } = await bench.report('hopper.cu');
      assert.deepEqual([first.check.verdict, first.launch.cluster], ['passed', [2, 1, 1]]);
    },
  },
  {
    name: 'an illegal address, too much memory and a compile error are told, and the next run works',
    dialects: ['cuda'],
    async run(bench) {
      const wild = await bench.run('faults.cu', ...TWICE, '--set', 'fault=7');
      assert.equal(wild.code, 2);
      assert.match(wild.stderr, /^wavelint: An illegal address was touched while running `twice`/);
      const huge = await bench.run('faults.cu', ...TWICE, '--set', 'R=1<<30', '--set', 'C=1024');
      assert.equal(huge.code, 2);
      assert.match(huge.stderr, /^wavelint: The GPU ran out of memory while allocating 4096.0 GB for `x`/);
      bench.edit('faults.cu', '2 * x[i]', '2 * z[i]');
      const broken = await bench.run('faults.cu', ...TWICE);
      assert.equal(broken.code, 2);
      assert.match(
        broken.stderr,
        /^wavelint: The kernel does not compile\.\n.*\) \w+\/faults\.cu:12: identifier "z" is undefined\n$/,
      );
      bench.edit('faults.cu', '2 * z[i]', '2 * x[i]');
      assert.equal((await bench.run('faults.cu', ...TWICE)).code, 0);
    },
  },
  {
    name: 'a pinned build is the reference and the baseline of later ones',
    dialects: ['cuda'],
    async run(bench) {
      const pins = [...TWICE, '--pins', 'pins'];
      bench.edit('faults.cu', '@check  twice_reference', '@check  pinned');
      assert.equal((await bench.report('faults.cu', ...pins, '--pin')).first.check.verdict, 'unchecked');
      bench.edit('faults.cu', '2 * x[i]', 'x[i] + x[i]');
      const same = await bench.report('faults.cu', ...pins);
      assert.deepEqual(
        same.results.map(({ role, check }) => [role, check.verdict]),
        [
          ['subject', 'passed'],
          ['pinned', 'passed'],
        ],
      );
      assert.deepEqual(
        same.first.comparisons.map(({ kind }) => kind),
        ['pinned', 'history'],
      );
      bench.edit('faults.cu', 'value = x[i] + x[i]', 'value = 3 * x[i]');
      assert.equal((await bench.report('faults.cu', ...pins)).first.check.verdict, 'failed');
    },
  },
  {
    name: 'a Metal template runs with its header, function constant, struct and threadgroup argument',
    dialects: ['metal'],
    async run(bench) {
      const { results } = await bench.report('affine.metal', '--set', 'GAIN=1,3', '--set', 'negate=false');
      assert.deepEqual(
        results.map(({ kernel, check }) => [kernel, check.verdict]),
        [
          ['affine<1>', 'passed'],
          ['affine<3>', 'failed'],
        ],
      );
      assert.deepEqual([results[0]!.launch.grid, results[0]!.launch.sharedBytes], [[16, 1, 1], 256]);
      assert.ok(results[0]!.timing.median > 0);
    },
  },
  {
    name: 'a Metal kernel is found by its host name, and a compile error in a header by its line',
    dialects: ['metal'],
    async run(bench) {
      const { first } = await bench.report('affine.metal', '--kernel', 'affine_doubled', '--set', 'SCALE=0');
      assert.deepEqual([first.kernel, first.check.verdict], ['affine<2>', 'passed']);
      bench.edit('affine.h', 'struct Terms', '#error not yet\nstruct Terms');
      const { code, stderr } = await bench.run('affine.metal');
      assert.equal(code, 2);
      assert.match(stderr, /does not compile\.\n.*affine\.h:6: .*not yet/);
    },
  },
];
