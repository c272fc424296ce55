import type { RunReport, RunResult } from '../../server/src/protocol/run';

/** Made-up results, for testing what shows them. */
export function resultWith(changes: Partial<RunResult> = {}, median = 100): RunResult {
  const output = {
    buffer: 'C',
    type: 'f32',
    shape: [4, 4],
    elements: 16,
    wrong: 0,
    nans: 0,
    unwritten: 0,
    differing: 0,
  };
  const error = { max: 2e-6, mean: 1e-7, rtol: 1e-4, atol: 1e-3, worst: { index: [1, 2], got: 1.5, want: 1.5 } };
  const figures = { median, min: median - 2, q1: median - 1, q3: median + 1, uncertainty: 0.1 };
  return {
    kernel: 'gemm',
    role: 'subject',
    label: 'gemm',
    sizes: { M: 4 },
    comparisons: [],
    history: [],
    launch: { grid: [1, 1, 1], block: [32, 1, 1], sharedBytes: 0 },
    check: {
      verdict: 'passed',
      reference: 'naive',
      problems: [],
      warnings: [],
      runs: 5,
      outputs: [{ ...output, error }],
    },
    timing: {
      ...figures,
      count: 3,
      samples: [median - 2, median, median + 1],
      overhead: 1,
      launchesPerSample: 1,
      throttled: 0,
      settled: true,
    },
    rates: {
      flops: 1e9,
      bytes: 1e7,
      bytesAssumed: true,
      tflops: 1e3 / median,
      gbps: 1e4 / median,
      unit: 'f32',
      peakTflops: 60,
      peakGbps: 3000,
    },
    ...changes,
  };
}

export function reportWith(results: RunResult[], changes: Partial<RunReport> = {}): RunReport {
  return {
    path: '/a.cu',
    kernel: 'gemm',
    dialect: 'cuda',
    time: '2026-01-02T03:04:05.000Z',
    cache: 'cold',
    command: 'wavelint run /a.cu',
    device: { name: 'A card', architecture: 'sm_90', driver: '1', memoryBytes: 1, sharedLimit: 1 },
    swept: [],
    results,
    skipped: [],
    notes: [],
    output: '',
    ...changes,
  };
}
