import type { Dialect } from '../protocol/findings';

const anyOf = (patterns: string) => new RegExp(`^(?:${patterns.trim().split(/\s+/).join('|')})$`);

const VENDORS: Record<Dialect, RegExp> = {
  metal: anyOf('metal_[a-z_]+ MetalPerformancePrimitives/.*'),
  hip: anyOf(String.raw`
    (?:hip/)?hip_(?:runtime\w*|fp\d+|bf16|bfloat16|cooperative_groups|ext\w*|common|complex|version|vector_types)\.h
    hip/(?:hiprtc\.h|hip_math_constants\.h|device_functions\.h|amd_detail/.*|nvidia_detail/.*)
    (?:hipcub|rocwmma|rocprim|hipblas|hipblaslt|rocblas|hiprand|rocrand|hsa|rccl)/.*`),
  cuda: anyOf(String.raw`
    cuda(?:_runtime|_runtime_api|_fp\d+|_bf16|_pipeline\w*|_awbarrier\w*|_profiler_api|Typedefs)?\.h
    (?:cublas|cublasLt|cublas_v2|curand\w*|cudnn|nvrtc|mma|cooperative_groups|device_launch_parameters)\.h
    (?:cuda|nv)/[^.]* (?:cub|thrust|nvtx3|crt|cooperative_groups|cute|cutlass)/.*`),
};

const STANDARD = anyOf(String.raw`[a-z_]+ sys/\w+\.h std(?:int|def|io|lib|bool|arg)\.h
  (?:math|float|limits|string|assert|inttypes|time|ctype|errno|signal|unistd|fcntl|pthread|dlfcn|omp)\.h`);
const HOST_LIBRARIES = anyOf(String.raw`(?:torch|ATen|c10|pybind11|nanobind|fmt|boost|gtest|Eigen)/.* Python\.h`);

/** The dialect whose toolkit has this header. */
export function vendorOf(header: string): Dialect | undefined {
  return (['metal', 'hip', 'cuda'] as const).find((dialect) => VENDORS[dialect].test(header));
}

/** Whether a compiler for the dialect finds the header with no help. */
export function isSystemHeader(header: string, dialect: Dialect): boolean {
  const vendor = vendorOf(header);
  return vendor ? vendor === dialect : dialect !== 'metal' && STANDARD.test(header);
}

/** A toolkit's or a host library's header is never looked for, even when the workspace holds a copy. */
export function isForeignHeader(header: string, angled: boolean): boolean {
  // Projects have their own "math.h" and "mma.h".
  if (!angled && header === 'mma.h') return false;
  return !!vendorOf(header) || HOST_LIBRARIES.test(header) || (angled && STANDARD.test(header));
}
