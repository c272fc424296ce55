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

template <unsigned __Size, class __Parent = void> struct thread_block_tile {
  static __WL_DEVICE void sync() { __syncwarp(); }
  static __WL_DEVICE unsigned thread_rank() { return thread_block::thread_rank() % __Size; }
  static __WL_DEVICE unsigned meta_group_rank() { return thread_block::thread_rank() / __Size; }
  static __WL_DEVICE unsigned meta_group_size() { return (thread_block::size() + __Size - 1) / __Size; }
  static __WL_DEVICE constexpr unsigned size() { return __Size; }
  template <class __T> static __WL_DEVICE __T shfl(__T value, int lane) { return __shfl(value, lane, __Size); }
  template <class __T> static __WL_DEVICE __T shfl_up(__T value, unsigned by) { return __shfl_up(value, by, __Size); }
  template <class __T> static __WL_DEVICE __T shfl_down(__T value, unsigned by) { return __shfl_down(value, by, __Size); }
  template <class __T> static __WL_DEVICE __T shfl_xor(__T value, unsigned by) { return __shfl_xor(value, by, __Size); }
};

__WL_DEVICE thread_block this_thread_block() { return {}; }
template <unsigned __Size, class __Parent> __WL_DEVICE thread_block_tile<__Size> tiled_partition(const __Parent&) { return {}; }
template <class __Group> __WL_DEVICE void sync(const __Group& group) { group.sync(); }

}  // namespace cooperative_groups
