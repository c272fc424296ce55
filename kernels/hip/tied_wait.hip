// Reverses each run of 256 values through LDS, with an asm read and a wait that is tied to its result.
// For gfx9, gfx10 and gfx11.
#include <hip/hip_runtime.h>

// @size    n=16777216
// @require n % 256 == 0
// @launch  grid=n/256 block=256
// @buffer  x[n] normal
// @buffer  y[n] out
// @check   reverse_runs_reference
__global__ void __launch_bounds__(256) reverse_runs(const float* x, float* y) {
  __shared__ float run[256];
  const size_t i = size_t(blockIdx.x) * 256 + threadIdx.x;
  run[threadIdx.x] = x[i];
  // Publishes the run.
  __syncthreads();
  const float* pointer = &run[255 - threadIdx.x];

  // snippet: body
  float value;
  // The low 32 bits of a shared pointer are its LDS address.
  asm volatile("ds_read_b32 %0, %1" : "=v"(value) : "v"(unsigned(size_t(pointer))) : "memory");
  // Work that does not touch the result goes here.
  // The compiler does not count asm loads. "+v" makes each use depend on the wait; "memory" alone would not.
  asm volatile("s_waitcnt lgkmcnt(0)" : "+v"(value)::"memory");
  // end snippet

  y[i] = value;
}

// @launch grid=n/256 block=256
__global__ void reverse_runs_reference(const float* x, float* y) {
  y[size_t(blockIdx.x) * 256 + threadIdx.x] = x[size_t(blockIdx.x) * 256 + 255 - threadIdx.x];
}
