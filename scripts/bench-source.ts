// How reading and linting grow with the input, what input past a limit costs, and memory over 2,000 edits.
//   node scripts/run-ts.mjs scripts/bench-source.ts [growth] [limits] [edits]
// Each lint is a fresh process with a 1 GB heap. Times are processor time, beside that of a one-line kernel.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { shippedFile } from '../server/src/shipped';
import { Workspace } from '../server/src/workspace/workspace';
import { ENDLESS_KERNELS, OVERSIZED } from '../test/support/oversized';

const scratch = mkdtempSync(join(tmpdir(), 'wavelint-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
const dist = join(scratch, 'dist');
execFileSync(process.execPath, [shippedFile('scripts/build.mjs'), '--out', dist, '--only', 'cli']);
const usage = join(scratch, 'usage.cjs');
writeFileSync(usage, "process.on('exit', () => console.error(JSON.stringify(process.resourceUsage())));");

function folderWith(files: Record<string, string>): string {
  const folder = mkdtempSync(join(scratch, 'project-'));
  mkdirSync(join(folder, '.git'));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}

function lint(files: Record<string, string>) {
  const args = [
    '--max-old-space-size=1024',
    '--require',
    usage,
    join(dist, 'cli.js'),
    'lint',
    '--format',
    'json',
    'k.cu',
  ];
  const { stdout, stderr } = spawnSync(process.execPath, args, {
    cwd: folderWith(files),
    encoding: 'utf8',
    maxBuffer: 1 << 28,
  });
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr);
  const skipped: string | undefined = JSON.parse(stdout).files[0].skipped;
  return { seconds: (userCPUTime + systemCPUTime) / 1e6, megabytes: maxRSS / 1000, skipped };
}

const each = (count: number, text: (n: number) => string) =>
  Array.from({ length: count }, (_, n) => text(n)).join('\n');
const GEMM = readFileSync(shippedFile('kernels/cuda/gemm_ring.cu'), 'utf8');
const SMALL = '__global__ void k(int* p) { p[0] = 1; }\n';
const gemms = (count: number) => each(count, (n) => `namespace copy${n} {\n${GEMM}\n}`);
const helpers = (count: number, prefix: string) =>
  each(count, (n) => `template <int N> __device__ inline int ${prefix}_${n}(int x) {\n  return x * N + ${n};\n}`);
const baseline = lint({ 'k.cu': SMALL });
const cost = ({ seconds, megabytes }: typeof baseline) => `${seconds.toFixed(2)} s, ${megabytes.toFixed(0)} MB`;
console.log(`  ${'a one-line kernel'.padEnd(44)} ${cost(baseline)}`);

/** Each at about the size of a large real file when `scale` is 1. */
const GROWING: Record<string, (scale: number) => Record<string, string>> = {
  'pipelined GEMMs in one file': (scale) => ({ 'k.cu': gemms(8 * scale) }),
  'statements in one kernel': (scale) => ({
    'k.cu': `__global__ void k(int* p) {\n${each(1500 * scale, (n) => `  p[${n}] = p[${n} + threadIdx.x] * 3;`)}\n}`,
  }),
  'included headers': (scale) => ({
    'k.cu': `${each(50 * scale, (n) => `#include "${n}.cuh"`)}\n${GEMM}`,
    ...Object.fromEntries(
      Array.from({ length: 50 * scale }, (_, n) => [`${n}.cuh`, `#pragma once\n${helpers(60, `h${n}`)}`]),
    ),
  }),
  'instantiations made by macros': (scale) => ({
    'k.cu': `template <int N, class T> __global__ void k(T* p) { p[N] = 1; }
#define ONE(n, T) template __global__ void k<n, T>(T*);
#define ALL(n) ONE(n, float) ONE(n, half) ONE(n, int) ONE(n, char)
${each(500 * scale, (n) => `ALL(${n})`)}`,
  }),
};

function growth(): void {
  for (const [name, files] of Object.entries(GROWING)) {
    const [usual, large] = [1, 10].map((scale) => ({
      ...lint(files(scale)),
      size: Object.values(files(scale)).join('').length,
    }));
    const ratio = (key: 'seconds' | 'megabytes') =>
      ((large![key] - baseline[key]) / (usual![key] - baseline[key])).toFixed(1);
    const steps = [usual!, large!]
      .map((one) => `${(one.size / 1000).toFixed(0)} KB: ${one.skipped ?? cost(one)}`)
      .join(';  ');
    console.log(
      `  ${name.padEnd(44)} ${steps}  (over the baseline: time x${ratio('seconds')}, memory x${ratio('megabytes')})`,
    );
  }
}

function limits(): void {
  for (const { name, files, because } of [...OVERSIZED, ENDLESS_KERNELS]) {
    const result = lint(files());
    const right = because ? result.skipped?.includes(because) : !result.skipped;
    const verdict = right && result.seconds < 5 ? 'meets' : 'MISSES';
    console.log(
      `  ${name.padEnd(44)} ${cost(result).padEnd(16)} ${result.skipped ? 'refused' : 'checked'}  [${verdict} 5 s]`,
    );
  }
}

async function edits(): Promise<void> {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc') as () => void;
  const path = join(folderWith({ 'lib.cuh': helpers(200, 'h') }), 'k.cu');
  const workspace = await Workspace.open();
  const kernel = readFileSync(shippedFile('examples/loose-wait.cu'), 'utf8');
  const at = kernel.indexOf('__syncthreads();');
  const samples: string[] = [];
  for (let edit = 0; edit <= 2000; edit++) {
    // No two are alike, and three in four are half-typed.
    const typed = `int typed${edit} = h_${edit % 200}<2>(1);`;
    workspace.setBuffer(
      path,
      `#include "lib.cuh"\n${kernel.slice(0, at)}${typed.slice(0, typed.length - (edit % 4) * 3)}\n${kernel.slice(at)}`,
    );
    workspace.analyse(path, { depth: 'typing' });
    if (edit % 400) continue;
    collect();
    const { heapUsed, external } = process.memoryUsage();
    samples.push(`${edit}: ${((heapUsed + external) / 1e6).toFixed(1)} MB`);
  }
  console.log(`  ${'heap and wasm memory, by edit'.padEnd(44)} ${samples.join(', ')}`);
}

const asked = process.argv.slice(2).filter((word) => /^(?:growth|limits|edits)$/.test(word));
const wanted = (part: string) => !asked.length || asked.includes(part);
if (wanted('growth')) growth();
if (wanted('limits')) limits();
if (wanted('edits')) await edits();
