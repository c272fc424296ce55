/** What `--fix` may do with nobody looking. */
import { expect, test } from 'vitest';
import { applyFixes } from '../../server/src/rules/edits';
import { lint } from '../support/check';

async function alarms(source) {
  return (await lint('sm_80', source)).report.findings.filter(({ severity }) => severity !== 'information');
}

const guarded = (setup, above = '') => `${above}
__global__ void __launch_bounds__(256) k(float* x, int n) {
  __shared__ float s[256];
  ${setup}
  if (i < n) {
    s[threadIdx.x] = x[threadIdx.x];
    x[threadIdx.x] = s[threadIdx.x ^ 64];
  }
}`;

test.for([
  ['int i; asm("mov.u32 %0, %%tid.x;" : "=r"(i));'],
  ['int i = 0; place(i);', '__device__ void place(int& i) { i = threadIdx.x; }'],
  ['int i = 0; place(&i);', '__device__ void place(int* i) { *i = threadIdx.x; }'],
  ['int i = 0; int& same = i; same = threadIdx.x;'],
  ['int i = 0; auto place = [](int& to) { to = threadIdx.x; }; place(i);'],
  ['auto [i, j] = make_int2(threadIdx.x, 0);'],
  ['Place p; int i = p.i;', 'struct Place { int i = threadIdx.x; };'],
  ['Place p{}; int i = p.i;', 'struct Place { int i = threadIdx.x; };'],
])('no barrier goes under a condition on %s', async ([setup, above]) => {
  const [{ fixes }] = await alarms(guarded(setup, above));
  expect(fixes.filter(({ safe }) => safe)).toEqual([]);
});

test('one does under a condition that is the same for the block', async () => {
  const [{ fixes }] = await alarms(guarded('int i = blockIdx.x; use(i);', '__device__ void use(int) {}'));
  expect(fixes[0].safe).toBe(true);
});

test('a partly checked kernel is not edited', async () => {
  const [{ fixes }] = await alarms(guarded('int i = 0; elsewhere(s);'));
  expect(fixes.map(({ safe }) => safe)).toEqual([false]);
});

test('a launch of one warp does not make a warp barrier enough', async () => {
  const [{ fixes }] = await alarms(`__global__ void k(float* x) {
    extern __shared__ float s[];
    s[threadIdx.x] = x[threadIdx.x];
    x[threadIdx.x] = s[blockDim.x - 1 - threadIdx.x];
  }
  void go(float* p) { k<<<1, 32, 128>>>(p); }`);
  expect(fixes.map(({ title }) => title)).toEqual(['Insert __syncthreads()']);
});

test("a lost drain is put back after the loop, and the mainloop's wait stays", async () => {
  const source = `__global__ void __launch_bounds__(128) k(const float4* in, float* out) {
  __shared__ float4 s[8][128];
  const int t = threadIdx.x;
  for (int i = 0; i < 8; i++) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((unsigned)__cvta_generic_to_shared(&s[i][t])), "l"(in + t) : "memory");
    asm volatile("cp.async.commit_group;" ::: "memory");
    asm volatile("cp.async.wait_group 2;" ::: "memory");
    __syncthreads();
    if (i >= 2) out[t] += s[i - 2][127 - t].x;
  }
  out[t] += s[7][127 - t].x;
}`;
  const [{ path, fixes, message }] = await alarms(source);
  const { text } = applyFixes(
    source,
    path,
    fixes.filter(({ safe }) => safe),
  );
  expect(message).toContain('after the loop');
  expect(text).toMatch(/wait_group 2[^]*\n {2}\}\n.*wait_group 0.*\n {2}__syncthreads\(\);\n {2}out/);
  expect(await alarms(text)).toEqual([]);
});
