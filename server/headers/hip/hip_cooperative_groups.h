// Blocks and tiles. Grid-wide groups need ROCm.
#pragma once
#include "hip_runtime.h"

namespace cooperative_groups {

struct thread_block {
  static __WL_DEVICE void sync() { __syncthreads(); }
  static __WL_DEVICE dim3 group_index() { return blockIdx; }
  static __WL_DEVICE dim3 thread_index() { return threadIdx; }
  static __WL_DEVICE dim3 group_dim() { return blockDim; }
  static __WL_DEVICE unsigned thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
  static __WL_DEVICE unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  static __WL_DEVICE unsigned num_threads() { return size(); }
};

template <unsigned Size, class Parent = void> struct thread_block_tile {
  static __WL_DEVICE void sync() { __syncwarp(); }
  static __WL_DEVICE unsigned thread_rank() { return thread_block::thread_rank() % Size; }
  static __WL_DEVICE unsigned meta_group_rank() { return thread_block::thread_rank() / Size; }
  static __WL_DEVICE unsigned meta_group_size() { return (thread_block::size() + Size - 1) / Size; }
  static __WL_DEVICE constexpr unsigned size() { return Size; }
  template <class T> static __WL_DEVICE T shfl(T value, int lane) { return __shfl(value, lane, Size); }
  template <class T> static __WL_DEVICE T shfl_up(T value, unsigned by) { return __shfl_up(value, by, Size); }
  template <class T> static __WL_DEVICE T shfl_down(T value, unsigned by) { return __shfl_down(value, by, Size); }
  template <class T> static __WL_DEVICE T shfl_xor(T value, unsigned by) { return __shfl_xor(value, by, Size); }
};

__WL_DEVICE thread_block this_thread_block() { return {}; }
template <unsigned Size, class Parent> __WL_DEVICE thread_block_tile<Size> tiled_partition(const Parent&) { return {}; }
template <class Group> __WL_DEVICE void sync(const Group& group) { group.sync(); }

}  // namespace cooperative_groups
