import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { shippedFile } from '../../server/src/shipped';
import { isSourceName } from '../../server/src/source/dialect';
import { filesBelow } from '../../server/src/workspace/folders';
import { Workspace } from '../../server/src/workspace/workspace';
import { folderOf } from '../support/folder';

/** Prefixes end at each line end and at every 29th character. PREFIX_STEP=1 tries them all, which takes minutes. */
const PREFIX_STEP = Number(process.env.PREFIX_STEP ?? 29);

describe('typing a shipped kernel from the top draws no crash and no error', () => {
  test.for(filesBelow(shippedFile('kernels'), isSourceName))('%s', { timeout: 600_000 }, async (kernel) => {
    const text = readFileSync(kernel, 'utf8');
    const path = folderOf({}).path(basename(kernel));
    const workspace = await Workspace.open();
    const faultsOf = (typed: string) => {
      workspace.setBuffer(path, typed);
      const { skipped, findings } = workspace.analyse(path, { depth: 'typing' }).report;
      const faults = findings.filter(({ severity, rule }) => severity === 'error' || rule === 'internal-error');
      return [...(skipped ? [skipped] : []), ...faults.map(({ line, rule, message }) => `${line} ${rule}: ${message}`)];
    };
    for (let end = 0; end <= text.length; end++) {
      if (end % PREFIX_STEP && text[end] !== '\n') continue;
      const typed = text.slice(0, end);
      const faults = faultsOf(typed);
      if (faults.length) expect(faults, `after …${typed.slice(-200)}`).toEqual([]);
    }
  });
});

const FILES = {
  'config.cuh': `#pragma once
#ifndef THREADS
#define THREADS 128
#endif
#define SYNC() __syncthreads()
constexpr int STEP = 64;
`,
  'steps.cuh': `#include "config.cuh"
namespace lib {
__device__ inline void publish() {
  SYNC();
}
template <int N> __device__ float neighbour(const float* tile) {
  return tile[(threadIdx.x + STEP) % N];
}
}
template <int N> __global__ void rotate(float* out) {
  __shared__ float tile[N];
  tile[threadIdx.x] = out[threadIdx.x];
  lib::publish();
  out[threadIdx.x] = lib::neighbour<N>(tile);
}
`,
  'main.cu': `#define THREADS 128
#include "steps.cuh"
using namespace lib;
__global__ void __launch_bounds__(THREADS) twice(float* out) {
  __shared__ float tile[THREADS];
  for (int k = 0; k < 2; k++) {
    tile[threadIdx.x] = out[threadIdx.x];
    publish();
    out[threadIdx.x] = neighbour<THREADS>(tile);
    SYNC();
  }
}
void launch(float* out) {
  rotate<THREADS><<<1, 128>>>(out);
}
`,
};

/** Changes one line; most of these leave code that still means something. */
const EDITS: ((line: string, original: string) => string)[] = [
  (line) => (line.endsWith(';') ? `// ${line}` : line),
  (line) => line.replace(/\b(128|64)\b/, (size) => String(192 - Number(size))),
  (line) => line.replace('__syncthreads()', '__syncwarp()'),
  (line) => `${line} /* wider */`,
  (line) => line.slice(0, line.length >> 1),
  () => '',
  (_, original) => original,
];

test('after any run of edits, the findings are those of a fresh start', { timeout: 600_000 }, async () => {
  const names = Object.keys(FILES);
  const edit = fc.tuple(fc.constantFrom(...names), fc.nat(20), fc.nat(EDITS.length - 1), fc.nat(2), fc.boolean());
  const seen = new Set<string>();
  const property = fc.asyncProperty(fc.array(edit, { minLength: 4, maxLength: 8 }), async (edits) => {
    const { path, write } = folderOf(FILES);
    const workspace = await Workspace.open();
    const lines = Object.fromEntries(names.map((name) => [name, FILES[name].split('\n')]));
    for (const name of names) workspace.setBuffer(path(name), FILES[name]);
    for (const name of names) workspace.analyse(path(name));
    for (const [name, pick, kind, blanks, typing] of edits) {
      const at = pick % lines[name].length;
      lines[name][at] = EDITS[kind](lines[name][at], FILES[name].split('\n')[at]);
      const text = '\n'.repeat(blanks) + lines[name].join('\n');
      workspace.setBuffer(path(name), text);
      write(name, text);
      const fresh = await Workspace.open();
      for (const one of ['steps.cuh', 'main.cu']) {
        const options = { depth: typing ? 'typing' : 'full' };
        const { report } = workspace.analyse(path(one), options);
        expect(report).toEqual(fresh.analyse(path(one), options).report);
        for (const { rule } of report.findings) seen.add(rule);
      }
    }
  });
  await fc.assert(property, { seed: 6, numRuns: Number(process.env.FUZZ_RUNS ?? 70) });
  expect([...seen]).toContain('shared-memory-race');
});
