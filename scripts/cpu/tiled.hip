// A GEMM in 16 x 16 tiles. tiled.cl is the same for Oclgrind.
#include <hip/hip_runtime.h>

// @size M=256 N=256 K=256
// @launch grid=(N/16, M/16) block=(16, 16)
// @buffer A[M,K] normal
// @buffer B[K,N] normal
// @buffer C[M,N] out
__global__ void gemm(const float* A, const float* B, float* C, int M, int N, int K) {
  __shared__ float As[16][16], Bs[16][16];
  const int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 16 + ty, column = blockIdx.x * 16 + tx;
  float sum = 0;
  for (int k0 = 0; k0 < K; k0 += 16) {
    As[ty][tx] = A[row * K + k0 + tx];
    Bs[ty][tx] = B[(k0 + ty) * N + column];
    __syncthreads();
    for (int k = 0; k < 16; k++) sum += As[ty][k] * Bs[k][tx];
    __syncthreads();
  }
  C[row * N + column] = sum;
}
