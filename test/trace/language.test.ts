import { expect, test } from 'vitest';
import { tracesOf } from './traces';

/** The size of a shared array shows what the program layer made of an expression. */
function constantIn(declarations: string, expression: string, target = 'sm_80') {
  const kernel = target.startsWith('metal')
    ? `kernel void k() { threadgroup char a[${expression}]; }`
    : `__global__ void k() { __shared__ char a[${expression}]; }`;
  return tracesOf(`${declarations}\n${kernel}`, target)[0].shared[0].bytes;
}

test.each([
  ['padding', 'struct S { char c; double d; short s; };', 'sizeof(S)', 24],
  ['a union', 'union U { float f[3]; char c[13]; };', 'sizeof(U)', 16],
  ['alignas and an empty base', 'struct E {}; struct alignas(32) S : E { int i; };', 'sizeof(S)', 32],
  ['a constexpr loop', 'constexpr int lg(int n) { int r = 0; while (n > 1) n /= 2, r++; return r; }', 'lg(4096)', 12],
  ['unsigned wrap-around', '', '(0u - 1) / 0x10000000', 15],
  ['an enumeration', 'enum class E { a = 3, b, c };', '(int)E::c', 5],
  [
    'the most special specialisation',
    `template <class T, int N> struct S { static constexpr int v = 1; };
     template <class T, int N> struct S<T*, N> { static constexpr int v = 2; };
     template <> struct S<int*, 4> { static constexpr int v = 4; };`,
    'S<int, 4>::v + 10 * S<char*, 4>::v + 100 * S<int*, 4>::v',
    421,
  ],
  [
    'a recursive pack',
    `template <class A, int... D> struct N;
     template <class A, int F, int... R> struct N<A, F, R...> { using type = typename N<A, R...>::type[F]; };
     template <class A> struct N<A> { using type = A; };`,
    'sizeof(N<short, 3, 5>::type)',
    30,
  ],
  ['a fold', 'template <int... N> constexpr int sum = (N + ... + 0);', 'sum<1, 2, 4>', 7],
  [
    'overloads by concept',
    `template <class T> concept tiled = requires { typename T::tile; };
     struct A { using tile = int; }; struct B {};
     template <tiled T> constexpr int f(T) { return 3; }
     template <class T> constexpr int f(T) { return 5; }`,
    'f(A{}) * 10 + f(B{})',
    35,
  ],
  [
    'enable_if',
    `template <int N, std::enable_if_t<(N > 2), int> = 0> constexpr int f() { return 7; }
     template <int N, std::enable_if_t<(N <= 2), int> = 0> constexpr int f() { return 1; }`,
    'f<3>() * 10 + f<1>()',
    71,
  ],
  [
    'deduction through an alias',
    `template <class T, int R> struct tile {}; template <int R> using ftile = tile<float, R>;
     template <int R> constexpr int rows(ftile<R>) { return R; }`,
    'rows(tile<float, 9>{})',
    9,
  ],
  ['using namespace', 'namespace a { constexpr int n = 6; } namespace b { using namespace a; }', 'b::n', 6],
  ["CUDA's float3", '', 'sizeof(float3)', 12],
])('%s', (_, declarations, expression, bytes) => expect(constantIn(declarations, expression)).toBe(bytes));

test("Metal's vectors of three are padded unless packed", () => {
  expect(constantIn('', 'sizeof(float3) * 100 + sizeof(packed_float3)', 'metal3.1')).toBe(1612);
});

test('a template that never ends is given up, with the reason', () => {
  const endless = 'template <int N> struct S { static constexpr int v = S<N + 1>::v; };';
  const [trace] = tracesOf(`${endless} __global__ void k(int* p) { p[0] = S<0>::v; }`);
  expect(trace.reasons).toEqual(['it is nested too deeply']);
});

test('a launch gives the template arguments and the block, also from a switch over sizes', () => {
  const [trace] = tracesOf(`
    template <int N> __global__ void k(float* p) { __shared__ float s[N]; s[threadIdx.x] = p[0]; }
    void launch(float* p, int n) {
      dim3 block(n / 2);
      switch (n) { case 128: k<64><<<1, block>>>(p); break; }
    }`);
  expect(trace).toMatchObject({ templateArguments: ['64'], block: [64, 1, 1], blockFrom: 'launch', reasons: [] });
});

test('a block size that host code may have changed is not taken as stated', () => {
  const traces = tracesOf(`
    template <int N> __global__ void k(float* p) { __shared__ float s[128]; s[threadIdx.x] = p[N]; }
    void launch(float* p, int d) {
      int threads = 128;
      if (d == 1) { k<1><<<1, threads>>>(p); threads = 512; }
      if (d == 2) k<2><<<1, threads>>>(p);
    }`);
  const stated = traces.filter(({ blockFrom }) => blockFrom === 'launch');
  expect(stated.map(({ block, templateArguments }) => [templateArguments[0], block[0]])).toEqual([['1', 128]]);
});
