// The sum of each row of a matrix, by a reduction over the block. Each block takes four rows in turn.
#include <hip/hip_runtime.h>

// @size    rows=4096 columns=4096
// @launch  grid=cdiv(rows, 4) block=256
// @buffer  x[rows,columns] normal
// @buffer  sums[rows] out
// @flops   rows*columns
// @check   row_sum_reference
__global__ void __launch_bounds__(256) row_sum(const float* x, float* sums, int rows, int columns) {
  for (size_t row = blockIdx.x * 4; row < blockIdx.x * 4 + 4 && row < size_t(rows); row++) {
    float value = 0;
    for (int i = threadIdx.x; i < columns; i += 256) value += x[row * columns + i];

    // snippet: body
    // Replaces value with its sum over a flat block of whole waves, in every thread.
    __shared__ float partial[32];
    for (int distance = warpSize / 2; distance > 0; distance /= 2) value += __shfl_xor(value, distance);
    if (threadIdx.x % warpSize == 0) partial[threadIdx.x / warpSize] = value;
    // Publishes each wave's sum.
    __syncthreads();
    value = 0;
    for (unsigned wave = 0; wave < blockDim.x / warpSize; wave++) value += partial[wave];
    // Keeps the next reduction from overwriting sums that a slow wave has yet to read.
    __syncthreads();
    // end snippet

    if (threadIdx.x == 0) sums[row] = value;
  }
}

// @launch grid=cdiv(rows, 64) block=64
__global__ void row_sum_reference(const float* x, float* sums, int rows, int columns) {
  const size_t row = blockIdx.x * 64 + threadIdx.x;
  if (row >= size_t(rows)) return;
  float sum = 0;
  for (int i = 0; i < columns; i++) sum += x[row * columns + i];
  sums[row] = sum;
}
