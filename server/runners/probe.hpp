// Put after a kernel's file, so that the compiler writes its parameters' types and the file's constants into the code
// object. server/src/bench/build/probe.ts reads them. It includes nothing, and is C++14.
namespace wavelint {

struct Type {
  unsigned long long bytes, isEnum;
  char name[240];
};

// The type's name comes last in the function's own: "... [with T = const float *]".
template <class T>
__host__ __device__ constexpr Type type() {
  Type described{sizeof(T), __is_enum(T), {}};
  const char* name = __PRETTY_FUNCTION__;
  unsigned length = 0;
  while (name[length]) length++;
  // Of a long name, the end says whether it is a pointer.
  for (unsigned i = 0; i < length && i < 239; i++) described.name[i] = name[length < 239 || i < 200 ? i : length - 239 + i];
  return described;
}

template <unsigned N>
struct Types {
  Type all[N + 1];
};

template <class... T>
__host__ __device__ constexpr Types<sizeof...(T)> types() {
  return {{type<T>()...}};
}

template <class... Parameters>
__host__ __device__ constexpr Types<sizeof...(Parameters)> parameters(void (*)(Parameters...)) {
  return types<Parameters...>();
}

struct Constant {
  long long whole;
  double real;
  long long isReal;
};

template <class T>
__host__ __device__ constexpr Constant constant(T value) {
  return {static_cast<long long>(value), 0, 0};
}
__host__ __device__ constexpr Constant constant(double value) { return {0, value, 1}; }
__host__ __device__ constexpr Constant constant(float value) { return {0, value, 1}; }

template <unsigned N, class First, class... Rest>
struct Nth : Nth<N - 1, Rest...> {};
template <class First, class... Rest>
struct Nth<0, First, Rest...> {
  using type = First;
};

template <unsigned N, class... Parameters>
Nth<N, Parameters...> parameter(void (*)(Parameters...));

// A buffer whose C++ type is not known becomes whichever pointer is asked for.
struct Address {
  void* value;
  template <class T>
  operator T*() const {
    return static_cast<T*>(value);
  }
};

}  // namespace wavelint
