// matmul2d into a cooperative tensor, whose elements are dealt to the threads in turn.
#pragma once
#include <metal_tensor>

namespace metal {
template <int COUNT>
struct execution_simdgroups {
  static constexpr int threads = COUNT * WAVE_SIZE;
};
}  // namespace metal

namespace mpp::tensor_ops {

struct matmul2d_descriptor {
  enum class mode { multiply, multiply_accumulate };
  int m, n, k;
  bool transpose_left, transpose_right, relaxed_precision;
  mode matmul_mode;
};

template <matmul2d_descriptor SHAPE, typename Scope>
struct matmul2d {
  static_assert(!SHAPE.transpose_left && !SHAPE.transpose_right);
  static constexpr int COUNT = SHAPE.m * SHAPE.n, CAPACITY = (COUNT + Scope::threads - 1) / Scope::threads;
  static int position(int i) { return i * Scope::threads + stand_in::thread_index; }

  template <typename T>
  struct Cooperative {
    T elements[CAPACITY];
    Cooperative() { memset(elements, 0xff, sizeof elements); }
    ushort get_capacity() const { return CAPACITY; }
    bool is_valid_element(int i) const { return position(i) < COUNT; }
    T& operator[](int i) { return elements[i]; }
    void store(auto& to) const {
      for (int i = 0; is_valid_element(i); i++) to.at(position(i) % SHAPE.n, position(i) / SHAPE.n) = elements[i];
    }
  };

  template <typename Left, typename Right, typename T>
  Cooperative<T> get_destination_cooperative_tensor() const {
    return {};
  }

  template <typename T>
  void run(auto& left, auto& right, Cooperative<T>& sums) const {
    if (stand_in::block.count() != Scope::threads) abort();
    // macOS 26.1 cuts a static depth to a multiple of 32.
    const int depth = SHAPE.k == int(metal::dynamic_extent) ? left.extents.columns : SHAPE.k / 32 * 32;
    for (int i = 0; sums.is_valid_element(i); i++) {
      if (SHAPE.matmul_mode == matmul2d_descriptor::mode::multiply) sums[i] = 0;
      for (int k = 0; k < depth; k++)
        sums[i] += T(left.at(k, position(i) / SHAPE.n)) * T(right.at(position(i) % SHAPE.n, k));
    }
  }
};

}  // namespace mpp::tensor_ops
