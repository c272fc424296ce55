/** The tracer against the arithmetic of a ring: for each order of a round, exactly the wrong rings draw a hazard. */
import { expect, test } from 'vitest';
import { faultsOf } from './traces';

const STEPS = {
  I: 'if (k + AHEAD < n) fetch(k + AHEAD); __pipeline_commit();',
  W: '__pipeline_wait_prior(LEFT);',
  B: '__syncthreads();',
  R: 'sum += ring[k % STAGES][63 - threadIdx.x];',
};

function ring(order: string, stages: number, ahead: number, left: number) {
  return `
    constexpr int STAGES = ${stages}, AHEAD = ${ahead}, LEFT = ${left};
    __global__ void __launch_bounds__(64) k(const float* in, float* out, int n) {
      __shared__ float ring[STAGES][64];
      auto fetch = [&](int k) { __pipeline_memcpy_async(&ring[k % STAGES][threadIdx.x], in + k * 64, 4); };
      float sum = 0;
      for (int k = 0; k < AHEAD; k++) { if (k < n) fetch(k); __pipeline_commit(); }
      for (int k = 0; k < n; k++) { ${order.replace(/./g, (step) => STEPS[step])} }
      out[threadIdx.x] = sum;
    }`;
}

test.each([
  ['WBIR', (stages, ahead, left) => left <= ahead - 1 && stages >= ahead + 1],
  ['WBRI', (stages, ahead, left) => left <= ahead - 1 && stages >= ahead + 1],
  ['IWBR', (stages, ahead, left) => left <= ahead && stages >= ahead + 2],
  ['IWBRB', (stages, ahead, left) => left <= ahead && stages >= ahead + 1],
  ['WBRBI', (stages, ahead, left) => left <= ahead - 1 && stages >= ahead],
])('a round of issue, wait, barrier and read in the order %s', (order, isRight) => {
  for (const stages of [1, 2, 3, 4, 5]) {
    for (const ahead of [1, 2, 3, 4]) {
      for (const left of [0, 1, 2, 3, 4]) {
        const clean = faultsOf(ring(order, stages, ahead, left)).length === 0;
        expect({ stages, ahead, left, clean }).toEqual({ stages, ahead, left, clean: isRight(stages, ahead, left) });
      }
    }
  }
});
