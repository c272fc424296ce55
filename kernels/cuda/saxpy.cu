// y = a * x + y: the smallest kernel that can be run, checked and timed.

// snippet: launch
// @size    n=16777216 a=2.5
// @launch  grid=cdiv(n, 256) block=256
// @buffer  x[n] normal
// @buffer  y[n] inout normal
// @flops   2*n
// @check   saxpy_reference
// end snippet
__global__ void saxpy(const float* x, float* y, float a, int n) {
  const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < size_t(n)) y[i] += a * x[i];
}

// @launch grid=64 block=64
__global__ void saxpy_reference(const float* x, float* y, float a, int n) {
  for (long long i = blockIdx.x * 64 + threadIdx.x; i < n; i += 64 * 64) y[i] = a * x[i] + y[i];
}
