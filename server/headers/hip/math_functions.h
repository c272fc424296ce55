// Device maths. What the hardware lacks is composed from what it has, so accuracy and register use differ from ROCm's.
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
#define __WL_SINGLE(name) __WL_MATH(name, __WL_X, __builtin_##name##f(x))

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
__WL_MATH(sin, __WL_X, __builtin_amdgcn_sinf(x * 0.15915494f))
__WL_MATH(cos, __WL_X, __builtin_amdgcn_cosf(x * 0.15915494f))
__WL_MATH(tan, __WL_X, sinf(x) / cosf(x))
__WL_MATH(rsqrt, __WL_X, __builtin_amdgcn_rsqf(x))
__WL_MATH(exp10, __WL_X, exp2f(x * 3.3219281f))
__WL_MATH(expm1, __WL_X, expf(x) - 1)
__WL_MATH(log1p, __WL_X, logf(1 + x))
__WL_MATH(pow, __WL_XY, exp2f(y * log2f(x)))
__WL_MATH(cbrt, __WL_X, copysignf(powf(fabsf(x), 1.0f / 3), x))
__WL_MATH(hypot, __WL_XY, sqrtf(x * x + y * y))
__WL_MATH(sinh, __WL_X, (expf(x) - expf(-x)) / 2)
__WL_MATH(cosh, __WL_X, (expf(x) + expf(-x)) / 2)
__WL_MATH(tanh, __WL_X, 1 - 2 / (expf(2 * x) + 1))
__WL_MATH(erf, __WL_X, tanhf(x * (1.1283792f + 0.1009f * x * x)))
__WL_MATH(erfc, __WL_X, 1 - erff(x))
__WL_MATH(atan, __WL_X, 8 * x / (3 + sqrtf(25 + 25.938f * x * x)))
__WL_MATH(atan2, __WL_XY, 2 * atanf(x / (hypotf(x, y) + y)))
__WL_MATH(asin, __WL_X, atan2f(x, sqrtf(1 - x * x)))
__WL_MATH(acos, __WL_X, 1.5707963f - asinf(x))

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

__WL_DEVICE float ldexpf(float x, int by) { return __builtin_amdgcn_ldexpf(x, by); }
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
