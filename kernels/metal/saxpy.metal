// y = a * x + y: the smallest kernel that can be run, checked and timed.
#include <metal_stdlib>
using namespace metal;

// snippet: launch
// @size    n=16777216 a=2.5
// @launch  grid=cdiv(n, 256) block=256
// @buffer  x[n] normal
// @buffer  y[n] inout normal
// @flops   2*n
// @check   saxpy_reference
// end snippet
kernel void saxpy(
    device const float* x [[buffer(0)]], device float* y [[buffer(1)]], constant float& a [[buffer(2)]],
    constant uint& n [[buffer(3)]], uint i [[thread_position_in_grid]]) {
  if (i < n) y[i] += a * x[i];
}

// @launch grid=64 block=64
kernel void saxpy_reference(
    device const float* x [[buffer(0)]], device float* y [[buffer(1)]], constant float& a [[buffer(2)]],
    constant uint& n [[buffer(3)]], uint first [[thread_position_in_grid]]) {
  for (ulong i = first; i < n; i += 64 * 64) y[i] = a * x[i] + y[i];
}
