/**
 * Holds Wavelint's timing against the profilers and Triton's do_bench, and times a click. Needs an NVIDIA GPU, a build,
 * ncu, and a Python with PyTorch, Triton and CuPy. Usage: bench-timing [REPEATS]
 */
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { median } from '../server/src/bench/timing/statistics';
import { withScratch } from '../server/src/compile/scratch';
import { RUN, type RunReport, type RunResponse } from '../server/src/protocol/run';
import { shippedFile } from '../server/src/shipped';
import { CLI } from '../test/run/bench';
import { startServer } from '../test/support/lsp';

const REPEATS = Number(process.argv[2] ?? 20);
const PROFILED = 15;
const FILE = shippedFile('scripts/timing/kernels.cu');

const chain = (work: number) => ({
  kernel: 'chain',
  work,
  symbol: `_Z5chainILi${work}EEvPKfPf`,
  blocks: 264,
  floats: 264 * 256,
});
const stream = (work: number, room = Math.floor(work * 1.04)) => ({
  ...{ kernel: 'stream', work, symbol: `_Z6streamILi${work}EEvPK6float4PS0_` },
  ...{ blocks: Math.ceil(room / 256), floats: 4 * room },
});
const CASES = [chain(900), stream(1_000_000), chain(20_000), chain(200_000), chain(1_500_000)];

const output = (command: string, ...args: string[]) =>
  execFileSync(command, args, { encoding: 'utf8', maxBuffer: 1 << 26 });
const spread = (values: number[]) =>
  `${((100 * (Math.max(...values) - Math.min(...values))) / median(values)).toFixed(2)}%`;

function ours({ kernel, work }: (typeof CASES)[number]): RunReport[] {
  const args = [
    '--kernel',
    kernel,
    '--set',
    `WORK=${work}`,
    '--against',
    kernel,
    '--against',
    `${kernel}<${(work * 103) / 100}>`,
  ];
  return Array.from(
    { length: REPEATS },
    () => JSON.parse(output(process.execPath, CLI, 'run', FILE, ...args, '--format', 'json')).runs[0] as RunReport,
  );
}

function theirs(folder: string, architecture: string): { doBench: number[]; cupti: number; ncu: number }[] {
  const [source, cubin] = [join(folder, 'all.cu'), join(folder, 'all.cubin')];
  const uses = CASES.map(({ kernel, work }, i) => `__device__ auto use${i} = &${kernel}<${work}>;\n`);
  writeFileSync(source, readFileSync(FILE, 'utf8') + uses.join(''));
  output('nvcc', '-cubin', `-arch=${architecture}`, source, '-o', cubin);
  const script = (mode: string) => [
    shippedFile('scripts/timing/baseline.py'),
    mode,
    cubin,
    JSON.stringify(CASES.map((one) => ({ ...one, profiled: PROFILED }))),
  ];
  const measured = JSON.parse(
    output('python3', ...script('measure'))
      .trim()
      .split('\n')
      .at(-1) ?? '',
  ) as { doBench: number[]; cupti: number }[];
  const flags = [
    '--clock-control',
    'none',
    '--metrics',
    'gpu__time_duration.sum',
    '--csv',
    '--print-units',
    'base',
    '-k',
    'regex:chain|stream',
  ];
  const rows = output('ncu', ...flags, 'python3', ...script('launch')).matchAll(/"([\d,.]+)"$/gm);
  const durations = [...rows].map(([, nanoseconds = '']) => Number(nanoseconds.replaceAll(',', '')) / 1e3);
  return measured.map((one, i) => ({ ...one, ncu: median(durations.slice(i * PROFILED, (i + 1) * PROFILED)) }));
}

async function clickSeconds(elements: number): Promise<number[]> {
  const server = await startServer({ trusted: true, extension: true });
  const uri = await server.open(shippedFile('kernels/cuda/saxpy.cu'));
  const seconds: number[] = [];
  for (let edit = 0; edit < 5; edit++) {
    server.edit(uri, '__global__', `/* edit ${edit} */ __global__`);
    const began = performance.now();
    const response = await server.request<RunResponse>(RUN, {
      uri,
      line: 0,
      kernels: ['saxpy'],
      set: [`n=${elements}`],
    });
    seconds.push((performance.now() - began) / 1e3);
    if (response.kind !== 'report' || response.report.results[0]?.check.verdict !== 'passed')
      throw new Error('saxpy did not pass.');
  }
  await server.stop();
  return seconds;
}

async function main(): Promise<void> {
  const reports = CASES.map(ours);
  const device = reports[0]?.[0]?.device;
  const baselines = await withScratch((folder) => Promise.resolve(theirs(folder, device?.architecture ?? '')));
  console.log(`${device?.name}, cold cache, times in us; spreads are (max - min) / median over 10 repeats`);
  console.table(
    CASES.map(({ kernel, work }, i) => {
      const runs = reports[i] ?? [];
      const { doBench = [], cupti = NaN, ncu = NaN } = baselines[i] ?? {};
      const medians = runs.slice(0, 10).map(({ results }) => results[0]?.timing.median ?? NaN);
      const judged = (rival: number, verdict: string) =>
        `${runs.filter(({ results }) => results[0]?.comparisons[rival]?.verdict === verdict).length}/${runs.length}`;
      const times = { ours: median(medians), ncu, CUPTI: cupti, do_bench: median(doBench) };
      return {
        kernel: `${kernel}<${work}>`,
        ...Object.fromEntries(Object.entries(times).map(([tool, time]) => [tool, Number(time.toFixed(2))])),
        'our spread': spread(medians),
        "do_bench's": spread(doBench),
        'self: noise': judged(0, 'within noise'),
        '+3%: slower': judged(1, 'faster'),
        'timer overhead': Number(median(runs.map(({ results }) => results[0]?.timing.overhead ?? NaN)).toFixed(2)),
      };
    }),
  );
  for (const power of [20, 24]) {
    const seconds = (await clickSeconds(2 ** power)).map((time) => time.toFixed(2));
    console.log(`From request to result for an edited saxpy of 2^${power} floats: ${seconds.join(', ')} s`);
  }
}

void main();
