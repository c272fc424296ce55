// Adds each value to the next three of its run of 256, with four LDS reads that share one wait.
// For gfx9, gfx10 and gfx11.
#include <hip/hip_runtime.h>

// @size    n=16777216
// @require n % 256 == 0
// @launch  grid=n/256 block=256
// @buffer  x[n] normal
// @buffer  y[n] out
// @check   window_sum_reference
__global__ void __launch_bounds__(256) window_sum(const float* x, float* y) {
  __shared__ float run[256 + 3];
  const size_t i = size_t(blockIdx.x) * 256 + threadIdx.x;
  run[threadIdx.x] = x[i];
  if (threadIdx.x < 3) run[256 + threadIdx.x] = 0;
  // Publishes the run.
  __syncthreads();
  const float* pointer = &run[threadIdx.x];

  // snippet: body
  constexpr int STRIDE = 4;  // bytes from one read to the next
  float values[4];
  // The reads overlap, and the wait is in the same statement, so the compiler can put nothing between them.
  // "=&v" keeps a result out of the address's register, which the later reads still need.
  asm volatile("ds_read_b32 %0, %4\n\t"
               "ds_read_b32 %1, %4 offset:%5\n\t"
               "ds_read_b32 %2, %4 offset:%6\n\t"
               "ds_read_b32 %3, %4 offset:%7\n\t"
               "s_waitcnt lgkmcnt(0)"
               : "=&v"(values[0]), "=&v"(values[1]), "=&v"(values[2]), "=&v"(values[3])
               : "v"(unsigned(size_t(pointer))), "n"(STRIDE), "n"(2 * STRIDE), "n"(3 * STRIDE)
               : "memory");
  // end snippet

  y[i] = values[0] + values[1] + values[2] + values[3];
}

// @launch grid=n/256 block=256
__global__ void window_sum_reference(const float* x, float* y) {
  const size_t i = size_t(blockIdx.x) * 256 + threadIdx.x;
  float sum = 0;
  for (unsigned j = 0; j < 4 && threadIdx.x + j < 256; j++) sum += x[i + j];
  y[i] = sum;
}
