// As much of HIP and of gfx9 as the shipped kernels use, for the CPU.
#pragma once
#define WAVE_SIZE 64
#include "../block.h"

#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(...)
#define threadIdx stand_in::thread_at
#define blockIdx stand_in::block_at
#define blockDim stand_in::block
#define __builtin_trap() return

constexpr int warpSize = WAVE_SIZE;

// Like the real one, this retires nothing that asm issued.
inline void __syncthreads() { stand_in::barrier(); }

template <typename T>
T __shfl_xor(T value, int mask) {
  return stand_in::exchange(value)(stand_in::lane() ^ mask);
}

namespace stand_in {

struct Counter {
  Copy pending[256];
  unsigned issued, retired;
  void issue(Copy copy) {
    copy.issue();
    pending[issued++ % 256] = copy;
  }
  void wait(unsigned count) {
    while (issued - retired > count) pending[retired++ % 256].retire();
  }
};
inline thread_local Counter vmcnt, lgkmcnt;

struct Operand {
  void* place = nullptr;
  unsigned value = 0;
  template <typename T>
  Operand(T&& operand) {
    if constexpr (__is_integral(__remove_cvref(T))) value = operand;
    place = (void*)&operand;
  }
};

// The test rewrites each asm statement as a call of this.
inline void run_asm(const char* text, const Operand* operands) {
  auto number = [&](const char* at) { return *at == '%' ? operands[atoi(at + 1)].value : unsigned(atoi(at)); };
  for (int length; *text; text += length + strspn(text + length, "\n\t")) {
    char line[80] = {};
    memcpy(line, text, length = strcspn(text, "\n"));
    int bits, to, from;
    if (sscanf(line, "ds_read_b%d %%%d, %%%d", &bits, &to, &from) == 3) {
      const char* offset = strstr(line, "offset:");
      const unsigned address = operands[from].value + (offset ? number(offset + 7) : 0);
      // An LDS address is the low half of a static array's, and `grid` lies within 2 GB of those.
      const char* source = (const char*)&grid + int(address - unsigned(uintptr_t(&grid)));
      lgkmcnt.issue({operands[to].place, source, size_t(bits / 8)});
    } else if (!strncmp(line, "s_waitcnt", 9)) {
      if (const char* count = strstr(line, "vmcnt(")) vmcnt.wait(number(count + 6));
      if (const char* count = strstr(line, "lgkmcnt(")) lgkmcnt.wait(number(count + 8));
    } else if (!strcmp(line, "s_barrier")) {
      barrier();
    } else {
      fprintf(stderr, "no stand-in for `%s`\n", line);
      abort();
    }
  }
}

template <typename... Operands>
void asm_statement(const char* text, Operands&&... operands) {
  const Operand all[] = {Operand(operands)..., Operand(0)};
  run_asm(text, all);
}

}  // namespace stand_in

// Hardware takes the LDS address from the first lane.
inline void __builtin_amdgcn_global_load_lds(void* from, void* to, unsigned bytes, int offset, int) {
  char* base = stand_in::exchange(static_cast<char*>(to))(0);
  stand_in::vmcnt.issue({base + offset + stand_in::lane() * bytes, static_cast<char*>(from) + offset, bytes});
}

// Lane l gives row or column l % 32 for the four k from l / 32 * 4. It holds column l % 32 of the result, in rows
// e / 4 * 8 + l / 32 * 4 + e % 4.
template <typename Four, typename Sixteen>
Sixteen __builtin_amdgcn_mfma_f32_32x32x8f16(Four a, Four b, Sixteen sums, int, int, int) {
  struct Pair {
    Four a, b;
  };
  const auto of = stand_in::exchange(Pair{a, b});
  const unsigned lane = stand_in::lane();
  for (int e = 0; e < 16; e++)
    for (int upper = 0; upper < 64; upper += 32) {
      const Four row = of(upper + e / 4 * 8 + lane / 32 * 4 + e % 4).a, column = of(upper + lane % 32).b;
      for (int k = 0; k < 4; k++) sums[e] += float(row[k]) * float(column[k]);
    }
  return sums;
}
