/** Metal's library types, and the async copies of Xcode 14.2's headers in terms of the AIR intrinsics beneath them. */
export const METAL_LIBRARY = `
namespace metal {
template <class T, int N> using vec = T __attribute__((ext_vector_type(N)));
template <class T, int N> using packed_vec = T __attribute__((ext_vector_type(N)));
template <class T, int C, int R> using matrix = vec<vec<T, R>, C>;
template <class T> using atomic = T;
template <class T> using uniform = T;
template <class T> constexpr T make_uniform(T value) { return value; }
enum class mem_flags { mem_none = 0, mem_device = 1, mem_threadgroup = 2, mem_texture = 4, mem_threadgroup_imageblock = 8, mem_object_data = 16 };
constexpr size_t dynamic_extent = ~0ul;
template <class T> constexpr T dynamic_length_v = 0x7fffffff;

template <class T, int C, int R = C> struct simdgroup_matrix {
  vec<T, 2> elements;
  simdgroup_matrix() {}
  simdgroup_matrix(T diagonal) {}
  thread vec<T, 2>& thread_elements() { return elements; }
};
using simdgroup_float8x8 = simdgroup_matrix<float, 8, 8>;
using simdgroup_half8x8 = simdgroup_matrix<half, 8, 8>;
using simdgroup_bfloat8x8 = simdgroup_matrix<bfloat, 8, 8>;
template <class T, int C, int R = C, class V> simdgroup_matrix<T, C, R> make_filled_simdgroup_matrix(V value) { return {}; }
template <class T, int C, int R, class P>
void simdgroup_load(thread simdgroup_matrix<T, C, R>& m, P from, ulong row = C, ulong2 origin = ulong2(0), bool transpose = false) {
  __wl_tile(from + origin.y * row + origin.x, transpose ? C : R, transpose ? R : C, row, false);
}
template <class T, int C, int R, class P>
void simdgroup_store(simdgroup_matrix<T, C, R> m, P to, ulong row = C, ulong2 origin = ulong2(0), bool transpose = false) {
  __wl_tile(to + origin.y * row + origin.x, transpose ? C : R, transpose ? R : C, row, true);
}

struct __wl_extents {
  int columns;
  template <class... Rest> __wl_extents(int columns = 0, Rest... rest) : columns(columns) {}
};
template <class T, int Rank> using dextents = __wl_extents;
template <class T, long Columns, long... Rest> struct extents : __wl_extents {
  template <class... Given> extents(Given... given) : __wl_extents(Columns) {}
};
template <class... Kind> struct tensor : __wl_vendor_part {
  char* start;
  int bytes, pitch;
  template <class T, class E, class... Strides>
  tensor(T* data, E shape, Strides... strides) : start((char*)data), bytes(sizeof(T)), pitch(sizeof...(Strides) ? __wl_unknown() : shape.columns) {}
  template <long... Size> tensor slice(int column, int row) {
    tensor part = *this;
    if (column) part.start += column * bytes;
    if (row) part.start += row * pitch * bytes;
    return part;
  }
};

void* __wl_line(ulong size, ulong align, void* to, const void* from, ulong count) __asm("air.simdgroup_async_copy_1d");
void* __wl_block(ulong size, ulong align, void* to, ulong toRow, ulong toStep, ulong2 toSize,
                 const void* from, ulong fromRow, ulong fromStep, ulong2 fromSize) __asm("air.simdgroup_async_copy_2d");
void __wl_events(int count, void** events) __asm("air.wait_simdgroup_events");

template <class V> struct simdgroup_future {
  void* event;
  void wait() { __wl_events(1, &event); }
};
template <class T> simdgroup_future<void> simdgroup_async_copy(T* to, const T* from, ulong count) {
  return {__wl_line(sizeof(T), alignof(T), to, from, count)};
}
template <class T>
simdgroup_future<void> simdgroup_async_copy(threadgroup T* to, ulong toRow, ulong toStep, ulong2 toSize,
    const device T* from, ulong fromRow, ulong fromStep, ulong2 fromSize, long2 offset, int clamp = 0) {
  return {__wl_block(sizeof(T), alignof(T), to, toRow, toStep, toSize, from, fromRow, fromStep, fromSize)};
}
template <class T>
simdgroup_future<void> simdgroup_async_copy(device T* to, ulong toRow, ulong toStep, ulong2 toSize, long2 offset,
    const threadgroup T* from, ulong fromRow, ulong fromStep, ulong2 fromSize) {
  return {__wl_block(sizeof(T), alignof(T), to, toRow, toStep, toSize, from, fromRow, fromStep, fromSize)};
}
struct simdgroup_event {
  void* event;
  template <class T> void async_copy(T* to, const T* from, ulong count) {
    event = __wl_line(sizeof(T), alignof(T), to, from, count);
  }
  template <class T>
  void async_copy(T* to, ulong toRow, ushort2 toSize, const T* from, ulong fromRow, ushort2 fromSize,
                  bool transpose = false, int clamp = 0) {
    event = __wl_block(sizeof(T), alignof(T), to, toRow, 1, ulong2(transpose ? toSize.yx : toSize),
                       from, fromRow, 1, ulong2(transpose ? fromSize.yx : fromSize));
  }
  static void wait(int count, thread simdgroup_event* events) { __wl_events(count, (void**)events); }
};
}

// How a product shares its operands among SIMD-groups is not documented, so only their first elements count as read.
namespace mpp { namespace tensor_ops {
template <class Other> void __wl_operand(thread Other& other) {}
template <class... Kind> void __wl_operand(thread metal::tensor<Kind...>& operand) { __wl_tile(operand.start, 1, 16, 0, false); }
template <auto Descriptor, class... Scope> struct matmul2d : __wl_vendor_part {
  template <class A, class B, class C> void run(A left, B right, thread C& result) { __wl_operand(left); __wl_operand(right); }
};
} }
`;
