// 8-bit floats. Conversions move bits and rebias; they neither round nor saturate.
#pragma once
#include "hip_bf16.h"
#include "hip_fp16.h"

typedef unsigned char __hip_fp8_storage_t;
typedef unsigned short __hip_fp8x2_storage_t;
typedef unsigned int __hip_fp8x4_storage_t;

template <int __Mantissa, int __Bias> struct __wl_fp8 {
  __hip_fp8_storage_t __x;
  __wl_fp8() = default;
  __WL_BOTH __wl_fp8(float value) {
    const unsigned bits = __float_as_uint(value * __uint_as_float(__Bias << 23));
    __x = (bits >> 24 & 0x80) | (bits >> (23 - __Mantissa) & 0x7f);
  }
  __WL_BOTH operator float() const {
    return __uint_as_float((__x & 0x80u) << 24 | (__x & 0x7fu) << (23 - __Mantissa)) * __uint_as_float((254 - __Bias) << 23);
  }
};

template <class __One, class __Storage, class __Floats> struct __wl_fp8_pack {
  __Storage __x;
  __wl_fp8_pack() = default;
  __WL_BOTH __wl_fp8_pack(__Floats values) : __x(0) {
    for (unsigned i = 0; i < sizeof __x; i++) __x |= __Storage(__One(values[i]).__x) << 8 * i;
  }
  __WL_BOTH operator __Floats() const {
    __Floats values;
    for (unsigned i = 0; i < sizeof __x; i++) values[i] = __builtin_bit_cast(__One, __hip_fp8_storage_t(__x >> 8 * i));
    return values;
  }
};

#define __WL_FP8(format, mantissa, bias)                                                         \
  using __hip_fp8_##format = __wl_fp8<mantissa, bias>;                                           \
  using __hip_fp8x2_##format = __wl_fp8_pack<__hip_fp8_##format, __hip_fp8x2_storage_t, float2>; \
  using __hip_fp8x4_##format = __wl_fp8_pack<__hip_fp8_##format, __hip_fp8x4_storage_t, float4>;
__WL_FP8(e4m3, 3, 7)
__WL_FP8(e5m2, 2, 15)
__WL_FP8(e4m3_fnuz, 3, 8)
__WL_FP8(e5m2_fnuz, 2, 16)
