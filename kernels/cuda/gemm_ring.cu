// C = A * B in fp32, fed by a ring of cp.async stages. Needs sm_80 or later. All matrices are row-major.

// snippet: support
// Starts a 16-byte copy from global to shared memory that does not pass through registers.
__device__ inline void copy_async_16(void* to, const void* from) {
  unsigned address = __cvta_generic_to_shared(to);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
}
// end snippet

// snippet: kernel
// @size    M=4096 N=4096 K=4096 BM=128 BN=128 BK=8 STAGES=3
// @require M % BM == 0 && N % BN == 0 && K % BK == 0
// @launch  grid=(N/BN, M/BM) block=256
// @buffer  A[M,K] normal
// @buffer  B[K,N] normal
// @buffer  C[M,N] out
// @flops   2*M*N*K
// @check   gemm_ring_reference rtol=1e-4 atol=1e-3
__global__ void __launch_bounds__(256, 2) gemm_ring(const float* A, const float* B, float* C, int M, int N, int K) {
  // snippet: mainloop
  // 256 threads compute one BM x BN tile of C[M,N] = A[M,K] * B[K,N].
  constexpr int BM = 128, BN = 128, BK = 8, STAGES = 3;
  constexpr int VEC = 16 / sizeof(float), TM = BM / 16, TN = BN / 16;
  static_assert(STAGES >= 2 && TN % VEC == 0 && BM * BK % (256 * VEC) == 0 && BK * BN % (256 * VEC) == 0);
  if (M % BM || N % BN || K % BK) __trap();

  __shared__ __align__(16) float As[STAGES][BM][BK], Bs[STAGES][BK][BN];
  const int tx = threadIdx.x % 16, ty = threadIdx.x / 16, tiles = K / BK;
  const size_t m0 = blockIdx.y * BM, n0 = blockIdx.x * BN;

  auto issue = [&](int tile) {
    const int stage = tile % STAGES;
    const size_t k0 = tile * BK;
    if (tile < tiles) {
      for (int i = threadIdx.x * VEC; i < BM * BK; i += 256 * VEC)
        copy_async_16(&As[stage][i / BK][i % BK], &A[(m0 + i / BK) * K + k0 + i % BK]);
      for (int i = threadIdx.x * VEC; i < BK * BN; i += 256 * VEC)
        copy_async_16(&Bs[stage][i / BN][i % BN], &B[(k0 + i / BN) * N + n0 + i % BN]);
    }
    // Commit past the last tile too. The wait counts groups, so without the empty ones it would stop short.
    asm volatile("cp.async.commit_group;" ::: "memory");
  };

  for (int tile = 0; tile < STAGES - 1; tile++) issue(tile);

  float acc[TM][TN] = {};
  for (int tile = 0; tile < tiles; tile++) {
    // STAGES - 2 groups are newer than this tile's, so this retires the thread's own copies of it.
    asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
    // Publishes every thread's copies, and shows that nobody still reads the stage that is refilled next.
    __syncthreads();
    issue(tile + STAGES - 1);

    const int stage = tile % STAGES;
#pragma unroll
    for (int k = 0; k < BK; k++)
      for (int i = 0; i < TM; i++)
        for (int j = 0; j < TN; j++)
          acc[i][j] += As[stage][i * 16 + ty][k] * Bs[stage][k][(j / VEC * 16 + tx) * VEC + j % VEC];
  }

  for (int i = 0; i < TM; i++)
    for (int j = 0; j < TN; j++) C[(m0 + i * 16 + ty) * N + n0 + (j / VEC * 16 + tx) * VEC + j % VEC] = acc[i][j];
  // end snippet
}

// @launch grid=(N/16, M/16) block=(16, 16)
__global__ void gemm_ring_reference(const float* A, const float* B, float* C, int M, int N, int K) {
  const size_t m = blockIdx.y * 16 + threadIdx.y, n = blockIdx.x * 16 + threadIdx.x;
  float sum = 0;
  for (size_t k = 0; k < K; k++) sum += A[m * K + k] * B[k * N + n];
  C[m * N + n] = sum;
}
// end snippet
