// Kernels whose work is set by one template argument, for scripts/bench-timing.ts.

// @size   WORK=1000
// @launch grid=264 block=256
// @buffer x[264*256] uniform
// @buffer y[264*256] out
template <int WORK>
__global__ void chain(const float* x, float* y) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  float value = x[i];
// Not unrolled, so that the code is the same whatever the work.
#pragma unroll 1
  for (int step = 0; step < WORK; step++) {
    for (int link = 0; link < 8; link++) value = fmaf(value, 0.999f, 0.25f);
  }
  y[i] = value;
}

// The buffers and the grid have room for a rival that copies 3% more.
// @size   WORK=1000 ROOM=WORK*104/100
// @launch threads=ROOM block=256
// @buffer x[ROOM] uniform
// @buffer y[ROOM] scratch zeros
template <int WORK>
__global__ void stream(const float4* x, float4* y) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  if (i < WORK) y[i] = x[i];
}
