// The sum of each row of a matrix, by a reduction over the threadgroup. Each threadgroup takes four rows in turn.
#include <metal_stdlib>
using namespace metal;

// @size    rows=4096 columns=4096
// @launch  grid=cdiv(rows, 4) block=256
// @buffer  x[rows,columns] normal
// @buffer  sums[rows] out
// @flops   rows*columns
// @check   row_sum_reference
kernel void row_sum(
    device const float* x [[buffer(0)]], device float* sums [[buffer(1)]], constant uint& rows [[buffer(2)]],
    constant uint& columns [[buffer(3)]], uint group [[threadgroup_position_in_grid]],
    uint tid [[thread_index_in_threadgroup]]) {
  for (uint row = group * 4; row < group * 4 + 4 && row < rows; row++) {
    float value = 0;
    for (uint i = tid; i < columns; i += 256) value += x[ulong(row) * columns + i];

    // snippet: body
    // Replaces value with its sum over a threadgroup of THREADS threads, in every thread.
    constexpr int THREADS = 256;
    static_assert(THREADS % 32 == 0, "whole SIMD-groups");
    threadgroup float partial[THREADS / 32];
    value = simd_sum(value);
    if (tid % 32 == 0) partial[tid / 32] = value;
    // Publishes each SIMD-group's sum.
    threadgroup_barrier(mem_flags::mem_threadgroup);
    value = 0;
    for (int i = 0; i < THREADS / 32; i++) value += partial[i];
    // Keeps the next reduction from overwriting sums that a slow SIMD-group has yet to read.
    threadgroup_barrier(mem_flags::mem_threadgroup);
    // end snippet

    if (tid == 0) sums[row] = value;
  }
}

// @launch grid=cdiv(rows, 64) block=64
kernel void row_sum_reference(
    device const float* x [[buffer(0)]], device float* sums [[buffer(1)]], constant uint& rows [[buffer(2)]],
    constant uint& columns [[buffer(3)]], uint row [[thread_position_in_grid]]) {
  if (row >= rows) return;
  float sum = 0;
  for (uint i = 0; i < columns; i++) sum += x[ulong(row) * columns + i];
  sums[row] = sum;
}
