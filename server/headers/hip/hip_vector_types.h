// float4 and its kin. They are structs, as in ROCm, so that an asm constraint is accepted or refused as it is there.
#pragma once

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

template <class __T, unsigned __N> struct __wl_lanes;
template <class __T> struct __wl_lanes<__T, 1> { typedef __T __Native __attribute__((ext_vector_type(1))); union { __Native data; struct { __T x; }; }; };
template <class __T> struct __wl_lanes<__T, 2> { typedef __T __Native __attribute__((ext_vector_type(2))); union { __Native data; struct { __T x, y; }; }; };
template <class __T> struct __wl_lanes<__T, 3> { union { __T data[3]; struct { __T x, y, z; }; }; };
template <class __T> struct __wl_lanes<__T, 4> { typedef __T __Native __attribute__((ext_vector_type(4))); union { __Native data; struct { __T x, y, z, w; }; }; };

#define __WL_EACH _Pragma("unroll") for (unsigned i = 0; i < __N; i++)
#define __WL_LANEWISE(op)                                                                                   \
  __WL_BOTH HIP_vector_type& operator op##=(const HIP_vector_type& b) {                                     \
    __WL_EACH this->data[i] = this->data[i] op b.data[i];                                                   \
    return *this;                                                                                           \
  }                                                                                                         \
  __WL_BOTH HIP_vector_type& operator op##=(__T b) { return *this op##= HIP_vector_type(b); }                 \
  friend __WL_BOTH HIP_vector_type operator op(HIP_vector_type a, const HIP_vector_type& b) { return a op##= b; } \
  friend __WL_BOTH HIP_vector_type operator op(HIP_vector_type a, __T b) { return a op##= b; }                \
  friend __WL_BOTH HIP_vector_type operator op(__T a, const HIP_vector_type& b) { return HIP_vector_type(a) op##= b; }

template <class __T, unsigned __N> struct HIP_vector_type : __wl_lanes<__T, __N> {
  using value_type = __T;
  HIP_vector_type() = default;
  template <class... __A, class = char[sizeof...(__A) == __N ? 1 : -1], class = decltype((static_cast<__T>(*(__A*)0), ...))>
  __WL_BOTH constexpr HIP_vector_type(__A... lanes) : __wl_lanes<__T, __N>{{{static_cast<__T>(lanes)...}}} {}
  template <unsigned __M = __N, class = char[__M != 1 ? 1 : -1]> __WL_BOTH explicit HIP_vector_type(__T all) {
    __WL_EACH this->data[i] = all;
  }
  __WL_BOTH __T& operator[](size_t i) { return (&this->x)[i]; }
  __WL_BOTH const __T& operator[](size_t i) const { return (&this->x)[i]; }
  __WL_LANEWISE(+) __WL_LANEWISE(-) __WL_LANEWISE(*) __WL_LANEWISE(/) __WL_LANEWISE(%)
  __WL_LANEWISE(&) __WL_LANEWISE(|) __WL_LANEWISE(^) __WL_LANEWISE(<<) __WL_LANEWISE(>>)
  friend __WL_BOTH HIP_vector_type operator-(const HIP_vector_type& a) { return __T(0) - a; }
  friend __WL_BOTH bool operator==(const HIP_vector_type& a, const HIP_vector_type& b) {
    __WL_EACH if (a.data[i] != b.data[i]) return false;
    return true;
  }
  friend __WL_BOTH bool operator!=(const HIP_vector_type& a, const HIP_vector_type& b) { return !(a == b); }
};

#define __WL_VECTORS(name, __T)                                                    \
  using name##1 = HIP_vector_type<__T, 1>;                                         \
  using name##2 = HIP_vector_type<__T, 2>;                                         \
  using name##3 = HIP_vector_type<__T, 3>;                                         \
  using name##4 = HIP_vector_type<__T, 4>;                                         \
  template <class __V = name##1> __WL_BOTH constexpr __V make_##name##1(__T x) { return __V(x); }                       \
  template <class __V = name##2> __WL_BOTH constexpr __V make_##name##2(__T x, __T y) { return __V(x, y); }               \
  template <class __V = name##3> __WL_BOTH constexpr __V make_##name##3(__T x, __T y, __T z) { return __V(x, y, z); }       \
  template <class __V = name##4> __WL_BOTH constexpr __V make_##name##4(__T x, __T y, __T z, __T w) { return __V(x, y, z, w); }

__WL_VECTORS(char, char)
__WL_VECTORS(uchar, unsigned char)
__WL_VECTORS(short, short)
__WL_VECTORS(ushort, unsigned short)
__WL_VECTORS(int, int)
__WL_VECTORS(uint, unsigned)
__WL_VECTORS(long, long)
__WL_VECTORS(ulong, unsigned long)
__WL_VECTORS(longlong, long long)
__WL_VECTORS(ulonglong, unsigned long long)
__WL_VECTORS(float, float)
__WL_VECTORS(double, double)

struct dim3 {
  uint32_t x, y, z;
  __WL_BOTH constexpr dim3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}
};
