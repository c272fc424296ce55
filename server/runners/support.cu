// The kernels that timing needs, for CUDA and HIP. They use no header, so that they compile in a moment.

struct Mailbox {
  volatile unsigned released, gaveUp, cycles, ticks;
};

#ifdef __HIP__
#define CYCLES __builtin_readcyclecounter()
#define THREAD (__builtin_amdgcn_workgroup_id_x() * 256ull + __builtin_amdgcn_workitem_id_x())
#else
#define CYCLES clock64()
#define THREAD (blockIdx.x * 256ull + threadIdx.x)
#endif

// A clock whose rate does not follow the load.
static __device__ unsigned long long ticks() {
#if defined(__GFX11__) || defined(__GFX12__)
  return __builtin_amdgcn_s_sendmsg_rtnl(0x83);  // MSG_RTN_GET_REALTIME
#elif defined(__HIP__)
  return __builtin_amdgcn_s_memrealtime();
#else
  unsigned long long nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
#endif
}

// Some AMD cards count cycles in 20 bits.
static __device__ unsigned since(unsigned start) { return (static_cast<unsigned>(CYCLES) - start) & 0xfffff; }

static __device__ void spin(unsigned start, unsigned cycles) {
  for (unsigned polls = 0; since(start) < cycles && polls < cycles; polls++) {
  }
}

extern "C" __global__ void wavelint_spin(unsigned cycles) { spin(static_cast<unsigned>(CYCLES), cycles); }

// Gives up after some 20 ms, so that a launch which waits for the GPU, as under a profiler, is no deadlock.
extern "C" __global__ void wavelint_hold(Mailbox* mailbox) {
  for (unsigned polls = 0; !mailbox->released; polls++) {
    if (polls < 20000) continue;
    mailbox->gaveUp = 1;
    return;
  }
}

// Counts cycles between two edges of the steady clock, which on some cards moves only once a microsecond.
extern "C" __global__ void wavelint_clock(Mailbox* mailbox) {
  const auto edge = [] {
    unsigned long long before = ticks(), now = before;
    for (int polls = 0; now == before && polls < 4096; polls++) now = ticks();
    return now;
  };
  const unsigned long long firstTick = edge();
  const auto firstCycle = static_cast<unsigned>(CYCLES);
  spin(firstCycle, 16384);
  const unsigned long long lastTick = edge();
  mailbox->cycles = since(firstCycle);
  mailbox->ticks = static_cast<unsigned>(lastTick - firstTick);
}

// Clears the cache by reading 64 bytes a thread of a buffer of zeros. Writing would leave dirty lines, and the timed
// kernel would pay for their way back to memory.
extern "C" __global__ void wavelint_evict(unsigned long long* zeros, unsigned long long threads) {
  unsigned long long any = 0;
  for (int i = 0; i < 8; i++) any |= zeros[i * threads + THREAD];
  if (any) zeros[THREAD] = 0;
}

extern "C" __global__ void wavelint_empty() {}
