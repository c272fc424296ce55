// float4 and its kin. They are structs, as in ROCm, so that an asm constraint is accepted or refused as it is there.
#pragma once

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

template <class T, unsigned N> struct __wl_lanes;
template <class T> struct __wl_lanes<T, 1> { typedef T __Native __attribute__((ext_vector_type(1))); union { __Native data; struct { T x; }; }; };
template <class T> struct __wl_lanes<T, 2> { typedef T __Native __attribute__((ext_vector_type(2))); union { __Native data; struct { T x, y; }; }; };
template <class T> struct __wl_lanes<T, 3> { union { T data[3]; struct { T x, y, z; }; }; };
template <class T> struct __wl_lanes<T, 4> { typedef T __Native __attribute__((ext_vector_type(4))); union { __Native data; struct { T x, y, z, w; }; }; };

#define __WL_EACH _Pragma("unroll") for (unsigned i = 0; i < N; i++)
#define __WL_LANEWISE(op)                                                                                   \
  __WL_BOTH HIP_vector_type& operator op##=(const HIP_vector_type& b) {                                     \
    __WL_EACH this->data[i] = this->data[i] op b.data[i];                                                   \
    return *this;                                                                                           \
  }                                                                                                         \
  __WL_BOTH HIP_vector_type& operator op##=(T b) { return *this op##= HIP_vector_type(b); }                 \
  friend __WL_BOTH HIP_vector_type operator op(HIP_vector_type a, const HIP_vector_type& b) { return a op##= b; } \
  friend __WL_BOTH HIP_vector_type operator op(HIP_vector_type a, T b) { return a op##= b; }                \
  friend __WL_BOTH HIP_vector_type operator op(T a, const HIP_vector_type& b) { return HIP_vector_type(a) op##= b; }

template <class T, unsigned N> struct HIP_vector_type : __wl_lanes<T, N> {
  using value_type = T;
  HIP_vector_type() = default;
  template <class... A, class = char[sizeof...(A) == N ? 1 : -1], class = decltype((static_cast<T>(*(A*)0), ...))>
  __WL_BOTH constexpr HIP_vector_type(A... lanes) : __wl_lanes<T, N>{{{static_cast<T>(lanes)...}}} {}
  template <unsigned M = N, class = char[M != 1 ? 1 : -1]> __WL_BOTH explicit HIP_vector_type(T all) {
    __WL_EACH this->data[i] = all;
  }
  __WL_BOTH T& operator[](size_t i) { return (&this->x)[i]; }
  __WL_BOTH const T& operator[](size_t i) const { return (&this->x)[i]; }
  __WL_LANEWISE(+) __WL_LANEWISE(-) __WL_LANEWISE(*) __WL_LANEWISE(/) __WL_LANEWISE(%)
  __WL_LANEWISE(&) __WL_LANEWISE(|) __WL_LANEWISE(^) __WL_LANEWISE(<<) __WL_LANEWISE(>>)
  friend __WL_BOTH HIP_vector_type operator-(const HIP_vector_type& a) { return T(0) - a; }
  friend __WL_BOTH bool operator==(const HIP_vector_type& a, const HIP_vector_type& b) {
    __WL_EACH if (a.data[i] != b.data[i]) return false;
    return true;
  }
  friend __WL_BOTH bool operator!=(const HIP_vector_type& a, const HIP_vector_type& b) { return !(a == b); }
};

#define __WL_VECTORS(name, T)                                                    \
  using name##1 = HIP_vector_type<T, 1>;                                         \
  using name##2 = HIP_vector_type<T, 2>;                                         \
  using name##3 = HIP_vector_type<T, 3>;                                         \
  using name##4 = HIP_vector_type<T, 4>;                                         \
  template <class V = name##1> __WL_BOTH constexpr V make_##name##1(T x) { return V(x); }                       \
  template <class V = name##2> __WL_BOTH constexpr V make_##name##2(T x, T y) { return V(x, y); }               \
  template <class V = name##3> __WL_BOTH constexpr V make_##name##3(T x, T y, T z) { return V(x, y, z); }       \
  template <class V = name##4> __WL_BOTH constexpr V make_##name##4(T x, T y, T z, T w) { return V(x, y, z, w); }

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
