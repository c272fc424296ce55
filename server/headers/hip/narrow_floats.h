// What half and bfloat16 have in common: a struct around a native type, its pair, and their functions.
#pragma once
#include "hip_runtime.h"

#define __WL_NARROW_ARITHMETIC(One, Two, op, name)                                                     \
  __WL_BOTH One operator op(One a, One b) { return One::__of(a.data op b.data); }                      \
  __WL_BOTH Two operator op(Two a, Two b) { return Two::__of(a.__lanes() op b.__lanes()); }            \
  __WL_BOTH One& operator op##=(One& a, One b) { return a = a op b; }                                  \
  __WL_BOTH Two& operator op##=(Two& a, Two b) { return a = a op b; }                                  \
  __WL_BOTH One __h##name(One a, One b) { return a op b; }                                             \
  __WL_BOTH Two __h##name##2(Two a, Two b) { return a op b; }
#define __WL_NARROW_COMPARISON(One, op, name)                           \
  __WL_BOTH bool operator op(One a, One b) { return a.data op b.data; } \
  __WL_BOTH bool __h##name(One a, One b) { return a op b; }
#define __WL_NARROW_MATH(One, Two, one, two, body)        \
  __WL_DEVICE One one(One value) {                        \
    const float x = value;                                \
    return body;                                          \
  }                                                       \
  __WL_DEVICE Two two(Two a) { return Two(one(a.x), one(a.y)); }

#define __WL_NARROW(One, Two, Native)                                                                  \
  struct One##_raw { unsigned short x; };                                                              \
  struct Two##_raw { unsigned short x, y; };                                                           \
  struct One {                                                                                         \
    union { Native data; unsigned short __x; };                                                        \
    One() = default;                                                                                   \
    template <class __T, class = char[__is_arithmetic(__T) ? 1 : -1]>                                      \
    __WL_BOTH constexpr One(__T value) : data(static_cast<Native>(value)) {}                             \
    __WL_BOTH constexpr One(One##_raw raw) : __x(raw.x) {}                                             \
    __WL_BOTH operator float() const { return data; }                                                  \
    __WL_BOTH operator One##_raw() const { return {__x}; }                                             \
    static __WL_BOTH One __of(Native value) { return __builtin_bit_cast(One, value); }                 \
  };                                                                                                   \
  struct alignas(4) Two {                                                                              \
    typedef Native __Lanes __attribute__((ext_vector_type(2)));                                        \
    One x, y;                                                                                          \
    Two() = default;                                                                                   \
    __WL_BOTH constexpr Two(One x, One y) : x(x), y(y) {}                                              \
    __WL_BOTH constexpr Two(Two##_raw raw) : x(One##_raw{raw.x}), y(One##_raw{raw.y}) {}               \
    __WL_BOTH __Lanes __lanes() const { return __builtin_bit_cast(__Lanes, *this); }                   \
    static __WL_BOTH Two __of(__Lanes lanes) { return __builtin_bit_cast(Two, lanes); }                \
  };                                                                                                   \
  __WL_NARROW_ARITHMETIC(One, Two, +, add)                                                             \
  __WL_NARROW_ARITHMETIC(One, Two, -, sub)                                                             \
  __WL_NARROW_ARITHMETIC(One, Two, *, mul)                                                             \
  __WL_NARROW_ARITHMETIC(One, Two, /, div)                                                             \
  __WL_NARROW_COMPARISON(One, ==, eq)                                                                  \
  __WL_NARROW_COMPARISON(One, !=, ne)                                                                  \
  __WL_NARROW_COMPARISON(One, <, lt)                                                                   \
  __WL_NARROW_COMPARISON(One, <=, le)                                                                  \
  __WL_NARROW_COMPARISON(One, >, gt)                                                                   \
  __WL_NARROW_COMPARISON(One, >=, ge)                                                                  \
  __WL_NARROW_MATH(One, Two, __habs, __habs2, fabsf(x))                                                \
  __WL_NARROW_MATH(One, Two, __hneg, __hneg2, -x)                                                      \
  __WL_NARROW_MATH(One, Two, hexp, h2exp, __expf(x))                                                   \
  __WL_NARROW_MATH(One, Two, hexp2, h2exp2, __builtin_amdgcn_exp2f(x))                                 \
  __WL_NARROW_MATH(One, Two, hlog, h2log, __logf(x))                                                   \
  __WL_NARROW_MATH(One, Two, hlog2, h2log2, __log2f(x))                                                \
  __WL_NARROW_MATH(One, Two, hsqrt, h2sqrt, __builtin_amdgcn_sqrtf(x))                                 \
  __WL_NARROW_MATH(One, Two, hrsqrt, h2rsqrt, rsqrtf(x))                                               \
  __WL_NARROW_MATH(One, Two, hrcp, h2rcp, __builtin_amdgcn_rcpf(x))                                    \
  __WL_NARROW_MATH(One, Two, hsin, h2sin, sinf(x))                                                     \
  __WL_NARROW_MATH(One, Two, hcos, h2cos, cosf(x))                                                     \
  __WL_NARROW_MATH(One, Two, hfloor, h2floor, floorf(x))                                               \
  __WL_NARROW_MATH(One, Two, hceil, h2ceil, ceilf(x))                                                  \
  __WL_NARROW_MATH(One, Two, hrint, h2rint, rintf(x))                                                  \
  __WL_BOTH One operator-(One a) { return One::__of(-a.data); }                                        \
  __WL_BOTH Two operator-(Two a) { return Two::__of(-a.__lanes()); }                                   \
  __WL_BOTH bool __hisnan(One a) { return a != a; }                                                    \
  __WL_BOTH Two __h2div(Two a, Two b) { return a / b; }                                                \
  __WL_BOTH One __hfma(One a, One b, One c) { return One::__of(a.data * b.data + c.data); }            \
  __WL_BOTH Two __hfma2(Two a, Two b, Two c) { return Two::__of(a.__lanes() * b.__lanes() + c.__lanes()); } \
  __WL_BOTH One __hmax(One a, One b) { return __builtin_fmaxf(a, b); }                                 \
  __WL_BOTH One __hmin(One a, One b) { return __builtin_fminf(a, b); }                                 \
  __WL_BOTH float __low2float(Two a) { return a.x; }                                                   \
  __WL_BOTH float __high2float(Two a) { return a.y; }                                                  \
  __WL_BOTH Two __lowhigh2highlow(Two a) { return Two(a.y, a.x); }

// The conversions, which carry the type's name: __float2half, __bfloat1622float2.
#define __WL_NARROW_CONVERSIONS(One, Two, name)                                           \
  __WL_BOTH One __float2##name(float x) { return x; }                                     \
  __WL_BOTH One __float2##name##_rn(float x) { return x; }                                \
  __WL_BOTH One __double2##name(double x) { return x; }                                   \
  __WL_BOTH One __int2##name##_rn(int x) { return x; }                                    \
  __WL_BOTH float __##name##2float(One x) { return x; }                                   \
  __WL_BOTH int __##name##2int_rn(One x) { return __builtin_rintf(x); }                   \
  __WL_BOTH Two make_##name##2(One x, One y) { return Two(x, y); }                        \
  __WL_BOTH Two __halves2##name##2(One x, One y) { return Two(x, y); }                    \
  __WL_BOTH Two __##name##2##name##2(One x) { return Two(x, x); }                         \
  __WL_BOTH Two __float2##name##2_rn(float x) { return Two(x, x); }                       \
  __WL_BOTH Two __floats2##name##2_rn(float x, float y) { return Two(x, y); }             \
  __WL_BOTH Two __float22##name##2_rn(float2 a) { return Two(a.x, a.y); }                 \
  __WL_BOTH float2 __##name##22float2(Two a) { return float2(float(a.x), float(a.y)); }   \
  __WL_BOTH One __low2##name(Two a) { return a.x; }                                       \
  __WL_BOTH One __high2##name(Two a) { return a.y; }                                      \
  __WL_BITS(__##name##_as_ushort, unsigned short, One)                                    \
  __WL_BITS(__##name##_as_short, short, One)                                              \
  __WL_BITS(__ushort_as_##name, One, unsigned short)                                      \
  __WL_BITS(__short_as_##name, One, short)
