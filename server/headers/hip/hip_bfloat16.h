// The older bfloat16 type, which exposes its bits.
#pragma once
#include "hip_runtime.h"

struct hip_bfloat16 {
  uint16_t data;
  hip_bfloat16() = default;
  __WL_BOTH explicit hip_bfloat16(float value) : data(__builtin_bit_cast(uint16_t, static_cast<__bf16>(value))) {}
  __WL_BOTH hip_bfloat16& operator=(float value) { return *this = hip_bfloat16(value); }
  __WL_BOTH operator float() const { return __uint_as_float(uint32_t(data) << 16); }
};

#define __WL_BFLOAT16(op)                                                                                            \
  __WL_BOTH hip_bfloat16 operator op(hip_bfloat16 a, hip_bfloat16 b) { return hip_bfloat16(float(a) op float(b)); } \
  __WL_BOTH hip_bfloat16& operator op##=(hip_bfloat16& a, hip_bfloat16 b) { return a = a op b; }
__WL_BFLOAT16(+)
__WL_BFLOAT16(-)
__WL_BFLOAT16(*)
__WL_BFLOAT16(/)
