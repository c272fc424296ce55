// This kernel has one bug. Hover the underline to read why, then take its quick fix (Ctrl+. or Cmd+.).
#include <metal_stdlib>
using namespace metal;

constant constexpr uint THREADS = 256;

// @size   rows=2048 tiles=32
// @launch grid=rows block=256
// @buffer in[rows,tiles,256] normal
// @buffer out[rows,256] out
// @check  fold_reference atol=1e-3
kernel void fold(device const float* in [[buffer(0)]],
                 device float* out [[buffer(1)]],
                 constant uint& tiles [[buffer(2)]],
                 uint row [[threadgroup_position_in_grid]],
                 uint t [[thread_position_in_threadgroup]]) {
  threadgroup float tile[THREADS];
  float sum = 0.0f;
  for (uint k = 0; k < tiles; k++) {
    tile[t] = in[(row * tiles + k) * THREADS + t];
    threadgroup_barrier(mem_flags::mem_threadgroup);
    sum += tile[THREADS - 1 - t];
  }
  out[row * THREADS + t] = sum;
}

kernel void fold_reference(device const float* in [[buffer(0)]],
                           device float* out [[buffer(1)]],
                           constant uint& tiles [[buffer(2)]],
                           uint row [[threadgroup_position_in_grid]],
                           uint t [[thread_position_in_threadgroup]]) {
  float sum = 0.0f;
  for (uint k = 0; k < tiles; k++) sum += in[(row * tiles + k) * THREADS + THREADS - 1 - t];
  out[row * THREADS + t] = sum;
}
