// This kernel has one bug. Hover the underline to read why, then take its quick fix (Ctrl+. or Cmd+.).
#include <hip/hip_runtime.h>

constexpr int THREADS = 256;

// @size   blocks=65536
// @launch grid=blocks block=256
// @buffer in[blocks,256] normal
// @buffer out[blocks,256] out
// @check  mirror_reference
__global__ void mirror(const float* in, float* out) {
  __shared__ float tile[THREADS];
  const int t = threadIdx.x;
  tile[t] = in[blockIdx.x * THREADS + t];
  __syncthreads();

  const unsigned address = static_cast<unsigned>(reinterpret_cast<size_t>(&tile[THREADS - 1 - t]));
  float value;
  asm volatile("ds_read_b32 %0, %1" : "=v"(value) : "v"(address) : "memory");
  out[blockIdx.x * THREADS + t] = 2 * value;
}

__global__ void mirror_reference(const float* in, float* out) {
  out[blockIdx.x * THREADS + threadIdx.x] = 2 * in[blockIdx.x * THREADS + THREADS - 1 - threadIdx.x];
}
