// 8-bit floats. Conversions round to the nearest, and saturate as ROCm's constructors do.
#pragma once
#include "hip_bf16.h"
#include "hip_fp16.h"

typedef unsigned char __hip_fp8_storage_t;
typedef unsigned short __hip_fp8x2_storage_t;
typedef unsigned int __hip_fp8x4_storage_t;

// `__Top` is the largest finite value. The formats whose bias is a power of two have no negative zero: that is their NaN.
template <int __Mantissa, int __Bias, unsigned __Top> struct __wl_fp8 {
  static constexpr bool __fnuz = __Bias % 2 == 0, __has_infinity = __Top == 0x7b;
  __hip_fp8_storage_t __x;
  __wl_fp8() = default;
  __WL_BOTH __wl_fp8(float __value) {
    const unsigned __bits = __float_as_uint(__value), __size = __bits & 0x7fffffff, __sign = __bits >> 24 & 0x80;
    const int __own = int(__size >> 23) - 127, __exponent = __own < 1 - __Bias ? 1 - __Bias : __own > 64 ? 64 : __own;
    const float __steps = __builtin_rintf(__uint_as_float(__size) * __uint_as_float((127 + __Mantissa - __exponent) << 23));
    const float __rounded = __steps + ((__exponent + __Bias - 1) << __Mantissa);
    const unsigned __kept = __rounded < __Top ? unsigned(__rounded) : __Top;
    if (__size < 0x7f800000) __x = __fnuz && !__kept ? 0 : __sign | __kept;
    else __x = __fnuz ? 0x80 : __sign | (__has_infinity && __size == 0x7f800000 ? 0x7c : 0x7f);
  }
  __WL_BOTH operator float() const {
    const unsigned __size = __x & 0x7fu, __sign = (__x & 0x80u) << 24;
    if (__has_infinity && __size == 0x7c) return __uint_as_float(__sign | 0x7f800000);
    if (__size > __Top || (__fnuz && __x == 0x80)) return __builtin_nanf("");
    return __uint_as_float(__sign | __size << (23 - __Mantissa)) * __uint_as_float((254 - __Bias) << 23);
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

// Types of their own, so that a buffer's type can be told from their names.
#define __WL_FP8(format, ...)                                                                    \
  struct __hip_fp8_##format : __wl_fp8<__VA_ARGS__> { using __wl_fp8::__wl_fp8; };               \
  using __hip_fp8x2_##format = __wl_fp8_pack<__hip_fp8_##format, __hip_fp8x2_storage_t, float2>; \
  using __hip_fp8x4_##format = __wl_fp8_pack<__hip_fp8_##format, __hip_fp8x4_storage_t, float4>;
__WL_FP8(e4m3, 3, 7, 0x7e)
__WL_FP8(e5m2, 2, 15, 0x7b)
__WL_FP8(e4m3_fnuz, 3, 8, 0x7f)
__WL_FP8(e5m2_fnuz, 2, 16, 0x7f)
