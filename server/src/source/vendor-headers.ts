import type { Dialect } from '../protocol/findings';

const VENDORS: Record<Dialect, RegExp> = {
  metal: /^(?:metal_[a-z_]+$|MetalPerformancePrimitives\/)/,
  hip: /^(?:hip|hipcub|rocwmma|rocprim|rocthrust|hipblas(?:lt)?|rocblas|hiprand|rocrand|hsa|rccl)\//,
  cuda: /^(?:(?:cuda|cub|thrust|nv|nvtx3|crt|cooperative_groups|cute|cutlass)\/|(?:cuda(?:_(?:runtime|runtime_api|fp\d+|bf16|pipeline\w*|awbarrier\w*|profiler_api)|TypedDefs)?|cublas(?:Lt|_v2)?|curand\w*|cudnn|nvrtc|mma|cooperative_groups|device_launch_parameters|vector_types)\.h$)/,
};

const STANDARD = /^(?:[a-z_]+|(?:std(?:int|def|io|lib|bool|arg)|math|float|limits|string|assert|inttypes|time)\.h)$/;

/** The dialect whose toolkit has this header. Such a header is never read, even when the workspace holds a copy. */
export function vendorOf(header: string): Dialect | undefined {
  return (['metal', 'hip', 'cuda'] as const).find((dialect) => VENDORS[dialect].test(header));
}

/** Whether a compiler for the dialect finds the header with no help. */
export function isSystemHeader(header: string, dialect: Dialect): boolean {
  const vendor = vendorOf(header);
  return vendor ? vendor === dialect : dialect !== 'metal' && STANDARD.test(header);
}
