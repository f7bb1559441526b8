// One query's attention over its history. The two caches differ only in where a position is kept.
#pragma once

#include "gpu/reduce.cuh"
#include "gpu/views.h"

namespace tinyinfer {

// attend_cached() needs a thread for each element of a head.
inline int attention_threads(int head_dim) {
  require(head_dim <= kMaxBlockThreads, "heads of {} elements are too large", head_dim);
  return threads_for(head_dim);
}

// With one running sum, each addition would wait for the one before it.
__device__ inline float scaled_dot(const float* query, const bf16* key, int head_dim) {
  constexpr int kSums = 8;
  float sums[kSums] = {};
  int done = 0;
  for (; done + kSums <= head_dim; done += kSums) {
    for (int i = 0; i < kSums; ++i) {
      sums[i] += query[done + i] * float(key[done + i]);
    }
  }
  float dot = 0;
  for (; done < head_dim; ++done) {
    dot += query[done] * float(key[done]);
  }
  for (const float sum : sums) {
    dot += sum;
  }
  return dot * rsqrtf(static_cast<float>(head_dim));
}

// The whole block attends to positions [0, length), which history.key(position) and
// history.value(position) locate. It reads no other slot: a NaN times a weight of zero is a NaN.
//
// A long history's scores would not fit in shared memory, so none are kept. One pass finds the
// largest, and a second computes them again.
template <typename History>
__device__ void attend_cached(Vector<const bf16> query, History history, int length, bf16* out) {
  __shared__ float shared_query[kMaxBlockThreads];
  __shared__ float weights[kMaxBlockThreads];
  __shared__ const bf16* values[kMaxBlockThreads];
  const int thread = threadIdx.x;
  const int threads = blockDim.x;
  const int head_dim = query.size;
  if (thread < head_dim) {
    shared_query[thread] = query[thread];
  }
  __syncthreads();

  float largest = -INFINITY;
  for (int position = thread; position < length; position += threads) {
    largest = fmaxf(largest, scaled_dot(shared_query, history.key(position), head_dim));
  }
  largest = block_reduce(largest, Max());

  // For each run of positions: first a thread weighs one key and finds its value, then it sums one
  // element of the head.
  float total_weight = 0;
  float mixed = 0;
  for (int first = 0; first < length; first += threads) {
    const int count = min(threads, length - first);
    if (thread < count) {
      const float score = scaled_dot(shared_query, history.key(first + thread), head_dim);
      weights[thread] = expf(score - largest);
      values[thread] = history.value(first + thread);
    }
    __syncthreads();

    if (thread < head_dim) {
      // A run is summed by itself first, or a long history's terms would be lost in a large total.
      float run_weight = 0;
      float run_mixed = 0;
      for (int i = 0; i < count; ++i) {
        run_weight += weights[i];
        run_mixed += weights[i] * float(values[i][thread]);
      }
      total_weight += run_weight;
      mixed += run_mixed;
    }
    __syncthreads();
  }

  if (thread < head_dim) {
    out[thread] = length > 0 ? mixed / total_weight : 0.0F;
  }
}

}  // namespace tinyinfer
