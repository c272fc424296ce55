/** Seeded HIP kernels, for holding the check of the assembly against the compiler and against the source rules. */

export function randomFrom(seed: number) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    let bits = Math.imul(state ^ (state >>> 15), 1 | state);
    bits = (bits + Math.imul(bits ^ (bits >>> 7), 61 | bits)) ^ bits;
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  };
  const below = (limit: number) => Math.floor(next() * limit);
  return {
    below,
    chance: (share: number) => next() < share,
    pick: <T>(items: readonly T[]) => items[below(items.length)]!,
  };
}

/** Ordinary loads of every kind, under every kind of control flow. All its waits are the compiler's. */
export function ordinaryKernel(seed: number): string {
  const { below, pick } = randomFrom(seed);
  const value = () => `x${below(8)}`;
  const index = () => pick([`t + ${below(64) * 64}`, `(t ^ ${below(64)}) + i * 64`, `(int)${value()} & 1023`]);
  const load = () =>
    pick([
      () => `in[${index()}]`,
      () => `in[${index()}]`,
      () => `tile[(${index()}) & 1023]`,
      () => `tile[(${index()}) & 1023]`,
      () => `table[i * ${1 + below(40)} + ${below(200)}]`,
      () => `({ float4 q = ((const float4*)in)[${index()}]; ${value()} += q.y * q.w; q.x + q.z; })`,
      () => `({ float2 q = ((const float2*)tile)[(${index()}) & 511]; q.x * q.y; })`,
      () =>
        `({ halves q = {((const _Float16*)in)[${index()}], ((_Float16*)tile)[t + ${below(99)}]}; q *= q; (float)(q.x + q.y); })`,
      () => `((const unsigned char*)in)[${index()}]`,
      () => `either[t + ${below(64)}]`,
      () => `own[(t + i + ${below(9)}) % 40]`,
      () => `__shfl_xor(${value()}, ${1 << below(5)})`,
      () => `atomicAdd((int*)${pick(['out', 'tile'])} + t, ${1 + below(5)})`,
    ])();
  const block = (depth: number): string => Array.from({ length: 2 + below(5) }, () => statement(depth)).join(' ');
  const statement = (depth: number): string => {
    const simple = [
      () => `${value()} = ${load()};`,
      () => `${value()} = ${load()};`,
      () => `${value()} += ${load()} * ${load()};`,
      () => `${value()} = ${value()} * ${value()} + ${value()};`,
      () => `${pick(['out', 'tile', 'either'])}[t + ${below(8) * 64}] = ${value()};`,
      () =>
        pick([
          `own[(t * ${1 + below(7)}) % 40] = ${value()};`,
          '__syncthreads();',
          `${value()} = outside(${value()});`,
        ]),
    ];
    const nested = [
      () => `if (n > ${below(9)}) { ${block(depth - 1)} }`,
      () =>
        `if (${pick([`t & ${1 << below(6)}`, `n & ${1 << below(3)}`, `${value()} > 0`])}) { ${block(depth - 1)} } else { ${block(depth - 1)} }`,
      () =>
        `for (int i = ${pick(['0', 't'])}; i < n; i++) { ${block(depth - 1)} if (${value()} == 1) ${pick(['break', 'continue'])}; ${statement(0)} }`,
    ];
    return pick(depth ? [...simple, ...nested] : simple)();
  };
  return `extern "C" __global__ void k${seed}(const float* in, const float* __restrict__ table, float* out, int n) {
  __shared__ float tile[1024];
  const int t = threadIdx.x, i = 0;
  float own[40] = {}, *either = n & 8 ? tile : out;
  float x0 = in[t], x1 = 1, x2 = 2, x3 = 3, x4 = 4, x5 = 5, x6 = 6, x7 = 7;
  tile[t] = x0;
  __syncthreads();
  ${block(2)}
  ${block(2)}
  out[t] = x0 + x1 * x2 + x3 * x4 + x5 * x6 + x7;
}
`;
}

export const ORDINARY_PRELUDE = `typedef _Float16 halves __attribute__((ext_vector_type(2)));
__device__ __attribute__((noinline)) float outside(float x) { return x * x + 1; }
`;

export const ASM_PRELUDE = `#include <hip/hip_runtime.h>
typedef float pair __attribute__((ext_vector_type(2)));
typedef float quad __attribute__((ext_vector_type(4)));
template <int OFFSET> __device__ inline float fetch(uint32_t at) {
  float r;
  asm volatile("ds_read_b32 %0, %1 offset:%2" : "=v"(r) : "v"(at), "n"(OFFSET) : "memory");
  return r;
}
`;

/** Asm loads with waits that are right, loose, untied, on the wrong counter or absent; for gfx9 to gfx11. */
export function asmKernel(seed: number): string {
  const { below, chance, pick } = randomFrom(seed);
  const lds = chance(0.6);
  const type = pick(['float', 'float', 'pair', 'quad']);
  const names = Array.from({ length: 1 + below(4) }, (_, at) => `v${at}`);
  const width = { float: 0, pair: 1, quad: 2 }[type]!;
  const mnemonic = lds ? `ds_read_b${32 << width}` : `global_load_dword${['', 'x2', 'x4'][width]}`;
  const address = lds ? '"v"(at + k * 64)' : '"v"(in + threadIdx.x * 4 + k * 256)';
  const text = (to: number, from: number, at: number) =>
    `${mnemonic} %${to}, %${from}${lds ? '' : ', off'} offset:${at * 16}`;
  const scalar = (name: string) => (type === 'float' ? name : `${name}.x * ${name}.y`);

  const throughHelper = lds && type === 'float' && chance(0.4);
  const together = names.length > 1 && chance(0.15);
  const issue = (targets: string[]) =>
    together
      ? [
          `asm volatile("${targets.map((_, at) => text(at, targets.length, at)).join('\\n')}" : ${targets.map((name) => `"${seed % 2 ? '=&v' : '=v'}"(${name})`).join(', ')} : ${address} : "memory");`,
        ]
      : targets.map((name, at) =>
          throughHelper
            ? `${name} = fetch<${at * 16}>(at + k * 64);`
            : `asm volatile("${text(0, 1, at)}" : "=v"(${name}) : ${address} : "memory");`,
        );

  const [counter, other] = lds ? ['lgkmcnt', 'vmcnt'] : ['vmcnt', 'lgkmcnt'];
  const tied = (targets: string[], count: number, on = counter) =>
    `asm volatile("s_waitcnt ${on}(${count})" : ${targets.map((name) => `"+v"(${name})`).join(', ')} :: "memory");`;
  const wait = (targets: string[], count: number): string[] => {
    const bare = `asm volatile("s_waitcnt ${counter}(${count})" ::: "memory");`;
    if (chance(0.45)) return [tied(targets, count)];
    return pick([
      [],
      [bare],
      [bare, '__builtin_amdgcn_sched_barrier(0);'],
      [bare, ...targets.map((name) => `asm volatile("" : "+v"(${name}));`)],
      [tied(targets, count + 1)],
      [tied(targets, count, other)],
      [tied(targets.slice(0, 1), count)],
      [`if (n & 2) ${tied(targets, count)}`],
      [`if (n & 2) { ${tied(targets, count)} sum += 1; } else { out[0] = sum; ${tied(targets, count)} }`],
      ['__syncthreads();'],
    ]);
  };
  const use = (targets: string[]) =>
    targets.filter(() => chance(0.93)).map((name) => `sum = sum * 3 + ${scalar(name)};`);
  const next = names.map((name) => `${name}n`);
  const loop = (body: string[]) => [
    '#pragma nounroll',
    'for (int k = 1; k < n; k++) {',
    ...body.map((line) => `  ${line}`),
    '}',
  ];
  const body = pick([
    () => [...issue(names), ...wait(names, 0), ...use(names)],
    () => [...issue(names), ...names.flatMap((name, at) => [...wait([name], names.length - 1 - at), ...use([name])])],
    () => loop([...issue(names), ...wait(names, 0), ...use(names)]),
    () => [
      ...issue(names),
      ...loop([...wait(names, 0), ...use(names), ...issue(names)]),
      ...wait(names, 0),
      ...use(names),
    ],
    () => {
      const copy = names.map((name) => `${name} = ${name}n;`);
      const tail = chance(0.7) ? [...wait(next, 0), ...copy] : [...copy, ...wait(names, 0)];
      return [
        `${type} ${next.join(', ')};`,
        ...issue(names),
        tied(names, 0),
        ...loop([...issue(next), ...use(names), ...tail]),
      ];
    },
  ])();
  return `extern "C" __global__ void __launch_bounds__(64) k${seed}(const float* in, float* out, int n) {
  __shared__ float tile[4096];
  for (int i = threadIdx.x; i < 4096; i += 64) tile[i] = in[i];
  __syncthreads();
  const uint32_t at = (uint32_t)(uintptr_t)&tile[threadIdx.x * 4];
  const int k = 0;
  float sum = 1;
  ${type} ${names.join(', ')};
  ${body.join('\n  ')}
  out[threadIdx.x] = sum;
}
`;
}
