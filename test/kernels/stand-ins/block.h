// Runs a kernel on the CPU with one OS thread for each GPU thread, so that ThreadSanitizer sees its races.
#pragma once
#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

namespace stand_in {

struct Shape {
  unsigned x = 1, y = 1, z = 1;
  unsigned count() const { return x * y * z; }
  Shape at(unsigned index) const { return {index % x, index / x % y, index / (x * y)}; }
};

// Two barriers used in turn. With one, a slow thread still leaving it would be ordered after a fast thread's next arrival.
struct Barrier {
  pthread_barrier_t turns[2];
  void init(unsigned threads) {
    for (auto& turn : turns) pthread_barrier_init(&turn, nullptr, threads);
  }
  void wait(unsigned& uses) { pthread_barrier_wait(&turns[uses++ % 2]); }
};

struct Wave {
  Barrier barrier;
  alignas(16) char slots[2][WAVE_SIZE][16];
};

inline Shape grid, block;
inline Barrier block_barrier;
inline Wave waves[1024 / WAVE_SIZE];
inline thread_local Shape block_at, thread_at;
inline thread_local unsigned thread_index, block_uses, wave_uses;

inline unsigned lane() { return thread_index % WAVE_SIZE; }
inline void barrier() { block_barrier.wait(block_uses); }

// Every lane gives a value, and gets a way to read any lane's. This orders the wave only, as lockstep does.
template <typename T>
auto exchange(const T& value) {
  static_assert(sizeof value <= 16);
  Wave& wave = waves[thread_index / WAVE_SIZE];
  auto* slots = wave.slots[wave_uses % 2];
  memcpy(slots[lane()], &value, sizeof value);
  wave.barrier.wait(wave_uses);
  return [slots](unsigned from) { return *reinterpret_cast<const T*>(slots[from]); };
}

// An asynchronous copy spoils its destination when issued and delivers when retired: the worst that hardware may do.
struct Copy {
  void* to;
  const void* from;
  size_t bytes;
  void issue() const { memset(to, 0xff, bytes); }
  void retire() const { memcpy(to, from, bytes); }
};

// For references, which never synchronise.
inline void launch_in_turn(Shape grid_shape, Shape block_shape, auto body) {
  grid = grid_shape, block = block_shape;
  for (unsigned b = 0; b < grid.count(); b++)
    for (thread_index = 0; thread_index < block.count(); thread_index++) {
      block_at = grid.at(b), thread_at = block.at(thread_index);
      body();
    }
}

template <typename Body>
void launch(Shape grid_shape, Shape block_shape, Body body) {
  grid = grid_shape, block = block_shape;
  static Body* shared_body;
  static pthread_barrier_t block_end;
  shared_body = &body;
  pthread_barrier_init(&block_end, nullptr, block.count());
  block_barrier.init(block.count());
  for (Wave& wave : waves) wave.barrier.init(WAVE_SIZE);

  auto run = [](void* index) -> void* {
    thread_index = uintptr_t(index), thread_at = block.at(thread_index);
    // Blocks take turns, since they share the static arrays that stand for shared memory.
    for (unsigned b = 0; b < grid.count(); b++) {
      block_at = grid.at(b);
      (*shared_body)();
      pthread_barrier_wait(&block_end);
    }
    return nullptr;
  };
  pthread_t threads[1024];
  for (uintptr_t i = 0; i < block.count(); i++)
    if (pthread_create(&threads[i], nullptr, run, (void*)i)) abort();
  for (unsigned i = 0; i < block.count(); i++) pthread_join(threads[i], nullptr);
}

enum Fill { RANDOM, ZEROS, POISON };

template <typename T>
T* buffer(size_t count, Fill fill, unsigned seed) {
  T* data = static_cast<T*>(malloc(count * sizeof(T)));
  if (fill == RANDOM)
    for (size_t i = 0; i < count; i++) data[i] = T(rand_r(&seed) % 4001 / 1000.0f - 2);
  else memset(data, fill == POISON ? 0xff : 0, count * sizeof(T));
  return data;
}

// The worst error as a share of the reference's root mean square, and the share of elements that are NaN.
template <typename T>
void compare(const T* got, const T* want, size_t count) {
  double worst = 0, squares = 0, missing = 0;
  for (size_t i = 0; i < count; i++) {
    missing += isnan(double(got[i]));
    worst = fmax(worst, fabs(double(got[i]) - double(want[i])));
    squares += double(want[i]) * double(want[i]);
  }
  printf("error %g missing %g", worst / sqrt(squares / count), missing / count);
}

}  // namespace stand_in
