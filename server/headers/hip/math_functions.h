// Device maths. For a run on the CPU these are calls of ROCm's library, which the machine carries out exactly. For
// reading, what the hardware lacks is composed from what it has, so accuracy and register use differ from ROCm's.
#pragma once

// The float, double and overloaded forms of one function. Declared ahead of <cmath>, they keep its own off the device.
#define __WL_MATH(name, parameters, body)                                      \
  __WL_DEVICE float name##f parameters(float) { return body; }                 \
  __WL_DEVICE float name parameters(float) { return body; }                    \
  __WL_DEVICE double name parameters(double) { return body; }                  \
  namespace std { using ::name; using ::name##f; }
#define __WL_X(__T) (__T x)
#define __WL_XY(__T) (__T x, __T y)
#define __WL_XYZ(__T) (__T x, __T y, __T z)
#define __WL_EXACT(name, parameters, ...) \
  __WL_MATH(name, parameters, sizeof x == 4 ? __builtin_##name##f(__VA_ARGS__) : __builtin_##name(__VA_ARGS__))
#ifdef __WAVELINT_CPU__
#define __WL_ARGUMENTS__WL_X (x)
#define __WL_ARGUMENTS__WL_XY (x, y)
#define __WL_LIBRARY(name, own, parameters, ...)                                                \
  extern "C" __device__ __attribute__((const)) float __ocml_##own##_f32 parameters(float);      \
  extern "C" __device__ __attribute__((const)) double __ocml_##own##_f64 parameters(double);    \
  __WL_MATH(name, parameters, sizeof x == 4 ? __ocml_##own##_f32 __WL_ARGUMENTS##parameters : __ocml_##own##_f64 __WL_ARGUMENTS##parameters)
#else
#define __WL_LIBRARY(name, own, parameters, ...) __WL_MATH(name, parameters, __VA_ARGS__)
#endif
#define __WL_COMPOSED(name, parameters, ...) __WL_LIBRARY(name, name, parameters, __VA_ARGS__)
#define __WL_SINGLE(name) __WL_COMPOSED(name, __WL_X, __builtin_##name##f(x))

__WL_EXACT(fabs, __WL_X, x)
__WL_EXACT(sqrt, __WL_X, x)
__WL_EXACT(floor, __WL_X, x)
__WL_EXACT(ceil, __WL_X, x)
__WL_EXACT(trunc, __WL_X, x)
__WL_EXACT(round, __WL_X, x)
__WL_EXACT(rint, __WL_X, x)
__WL_EXACT(nearbyint, __WL_X, x)
__WL_EXACT(fmin, __WL_XY, x, y)
__WL_EXACT(fmax, __WL_XY, x, y)
__WL_EXACT(fmod, __WL_XY, x, y)
__WL_EXACT(copysign, __WL_XY, x, y)
__WL_EXACT(fma, __WL_XYZ, x, y, z)
__WL_SINGLE(exp)
__WL_SINGLE(exp2)
__WL_SINGLE(log)
__WL_SINGLE(log2)
__WL_SINGLE(log10)
__WL_COMPOSED(sin, __WL_X, __builtin_amdgcn_sinf(x * 0.15915494f))
__WL_COMPOSED(cos, __WL_X, __builtin_amdgcn_cosf(x * 0.15915494f))
__WL_COMPOSED(tan, __WL_X, sinf(x) / cosf(x))
__WL_COMPOSED(rsqrt, __WL_X, __builtin_amdgcn_rsqf(x))
__WL_COMPOSED(exp10, __WL_X, exp2f(x * 3.3219281f))
__WL_COMPOSED(expm1, __WL_X, expf(x) - 1)
__WL_COMPOSED(log1p, __WL_X, logf(1 + x))
__WL_COMPOSED(pow, __WL_XY, exp2f(y * log2f(x)))
__WL_COMPOSED(cbrt, __WL_X, copysignf(powf(fabsf(x), 1.0f / 3), x))
__WL_COMPOSED(hypot, __WL_XY, sqrtf(x * x + y * y))
__WL_COMPOSED(sinh, __WL_X, (expf(x) - expf(-x)) / 2)
__WL_COMPOSED(cosh, __WL_X, (expf(x) + expf(-x)) / 2)
__WL_COMPOSED(tanh, __WL_X, 1 - 2 / (expf(2 * x) + 1))
__WL_COMPOSED(erf, __WL_X, tanhf(x * (1.1283792f + 0.1009f * x * x)))
__WL_COMPOSED(erfc, __WL_X, 1 - erff(x))
__WL_COMPOSED(atan, __WL_X, 8 * x / (3 + sqrtf(25 + 25.938f * x * x)))
__WL_COMPOSED(atan2, __WL_XY, 2 * atanf(x / (hypotf(x, y) + y)))
__WL_COMPOSED(asin, __WL_X, atan2f(x, sqrtf(1 - x * x)))
__WL_COMPOSED(acos, __WL_X, 1.5707963f - asinf(x))
__WL_COMPOSED(asinh, __WL_X, logf(x + hypotf(x, 1)))
__WL_COMPOSED(acosh, __WL_X, logf(x + sqrtf(x * x - 1)))
__WL_COMPOSED(atanh, __WL_X, logf((1 + x) / (1 - x)) / 2)
__WL_COMPOSED(fdim, __WL_XY, fmaxf(x - y, 0))
__WL_COMPOSED(remainder, __WL_XY, x - y * rintf(x / y))
__WL_COMPOSED(logb, __WL_X, floorf(log2f(fabsf(x))))
__WL_COMPOSED(rcbrt, __WL_X, 1 / cbrtf(x))
__WL_COMPOSED(rhypot, __WL_XY, 1 / hypotf(x, y))
__WL_COMPOSED(sinpi, __WL_X, __builtin_amdgcn_sinf(x / 2))
__WL_COMPOSED(cospi, __WL_X, __builtin_amdgcn_cosf(x / 2))
__WL_LIBRARY(normcdf, ncdf, __WL_X, erfcf(x * -0.70710678f) / 2)
#ifdef __WAVELINT_CPU__
__WL_COMPOSED(erfinv, __WL_X)
__WL_COMPOSED(erfcinv, __WL_X)
__WL_COMPOSED(erfcx, __WL_X)
__WL_COMPOSED(lgamma, __WL_X)
__WL_COMPOSED(tgamma, __WL_X)
__WL_LIBRARY(normcdfinv, ncdfinv, __WL_X)
#endif

#define __WL_CLASSIFY(name)                                       \
  __WL_DEVICE bool name(float x) { return __builtin_##name(x); }  \
  __WL_DEVICE bool name(double x) { return __builtin_##name(x); } \
  namespace std { using ::name; }
__WL_CLASSIFY(isnan)
__WL_CLASSIFY(isinf)
__WL_CLASSIFY(isfinite)
__WL_CLASSIFY(signbit)

__WL_DEVICE int abs(int x) { return x < 0 ? -x : x; }
__WL_DEVICE long abs(long x) { return x < 0 ? -x : x; }
__WL_DEVICE long long abs(long long x) { return x < 0 ? -x : x; }
__WL_DEVICE float abs(float x) { return fabsf(x); }
__WL_DEVICE double abs(double x) { return fabs(x); }
namespace std { using ::abs; }

// As in ROCm's, an int exponent keeps the base's type.
__WL_DEVICE float pow(float x, int y) { return powf(x, y); }
__WL_DEVICE double pow(double x, int y) { return pow(x, double(y)); }

__WL_DEVICE float ldexpf(float x, int by) { return __builtin_amdgcn_ldexpf(x, by); }
__WL_DEVICE double ldexp(double x, int by) { return __builtin_amdgcn_ldexp(x, by); }
__WL_DEVICE float scalbnf(float x, int by) { return ldexpf(x, by); }
__WL_DEVICE float frexpf(float x, int* exponent) { return *exponent = __builtin_amdgcn_frexp_expf(x), __builtin_amdgcn_frexp_mantf(x); }
__WL_DEVICE double frexp(double x, int* exponent) { return *exponent = __builtin_amdgcn_frexp_exp(x), __builtin_amdgcn_frexp_mant(x); }
__WL_DEVICE float modff(float x, float* whole) { return *whole = truncf(x), copysignf(isinf(x) ? 0 : x - *whole, x); }
__WL_DEVICE void sincos(double x, double* s, double* c) { *s = sin(x), *c = cos(x); }
__WL_DEVICE long lrintf(float x) { return rintf(x); }
__WL_DEVICE long lroundf(float x) { return roundf(x); }
__WL_DEVICE void sincosf(float x, float* s, float* c) { *s = sinf(x), *c = cosf(x); }
__WL_DEVICE void __sincosf(float x, float* s, float* c) { sincosf(x, s, c); }
__WL_DEVICE float __expf(float x) { return __builtin_amdgcn_exp2f(x * 1.4426950f); }
__WL_DEVICE float __exp10f(float x) { return __builtin_amdgcn_exp2f(x * 3.3219281f); }
__WL_DEVICE float __log2f(float x) { return __builtin_amdgcn_logf(x); }
__WL_DEVICE float __logf(float x) { return __log2f(x) * 0.69314718f; }
__WL_DEVICE float __log10f(float x) { return __log2f(x) * 0.30103f; }
__WL_DEVICE float __powf(float x, float y) { return powf(x, y); }
__WL_DEVICE float __sinf(float x) { return sinf(x); }
__WL_DEVICE float __cosf(float x) { return cosf(x); }
__WL_DEVICE float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
__WL_DEVICE float __fdividef(float x, float y) { return x * __builtin_amdgcn_rcpf(y); }
__WL_DEVICE float __fadd_rn(float x, float y) { return x + y; }
__WL_DEVICE float __fsub_rn(float x, float y) { return x - y; }
__WL_DEVICE float __fmul_rn(float x, float y) { return x * y; }
__WL_DEVICE float __fdiv_rn(float x, float y) { return x / y; }
__WL_DEVICE float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
__WL_DEVICE float __frcp_rn(float x) { return 1 / x; }
__WL_DEVICE float __fsqrt_rn(float x) { return sqrtf(x); }
__WL_DEVICE float __frsqrt_rn(float x) { return rsqrtf(x); }
__WL_DEVICE int __float2int_rn(float x) { return rintf(x); }
__WL_DEVICE int __float2int_rd(float x) { return floorf(x); }
__WL_DEVICE int __float2int_ru(float x) { return ceilf(x); }
__WL_DEVICE int __float2int_rz(float x) { return x; }
__WL_DEVICE unsigned __float2uint_rn(float x) { return rintf(x); }
__WL_DEVICE unsigned __float2uint_rz(float x) { return x; }
__WL_DEVICE float __int2float_rn(int x) { return x; }
__WL_DEVICE float __uint2float_rn(unsigned x) { return x; }

// Two type parameters make these less specialised than std::min, which therefore wins where both are in view.
template <class __A, class __B> __WL_BOTH constexpr auto min(__A a, __B b) -> decltype(a + b) { return b < a ? b : a; }
template <class __A, class __B> __WL_BOTH constexpr auto max(__A a, __B b) -> decltype(a + b) { return a < b ? b : a; }
__WL_DEVICE float min(float a, float b) { return fminf(a, b); }
__WL_DEVICE float max(float a, float b) { return fmaxf(a, b); }

// ROCm's headers bring these in, and kernels rely on that for INFINITY, INT_MAX, assert and the host's printf.
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
