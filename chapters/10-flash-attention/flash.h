// Three faster ways to compute attend_paged() (07-kv-cache/paged_cache.h).
//
// All use online softmax: one pass over the keys, with a running maximum, a running sum of weights
// and a running weighted sum of values. When the maximum rises, the two sums are scaled down.
#pragma once

#include <cstddef>

#include "07-kv-cache/paged_cache.h"
#include "gpu/launch.h"

namespace tinyinfer {

// Whether the kernels here take these heads, with any grouping. For others they throw an Error.
constexpr bool flash_takes(HeadShape heads) {
  return heads.head_dim == 64 || heads.head_dim == 128;
}

inline void require_flash_shapes(const PagedAttention& job) {
  require(flash_takes(job.cache.heads), "flash attention takes heads of 64 or 128, not {}",
          job.cache.heads.head_dim);
  require_attention_shapes(job);
}

// Every row of the batch, with ordinary arithmetic. Each query reads each key and value once.
void attend_online(const PagedAttention& job);

// The two below use tensor cores (gpu/intrinsics.cuh), so they need compute capability 8.0, and
// queries and outputs of which is_packed() holds. They round each weight to BF16 before it
// multiplies a value; all sums are floats. Between them they cover a batch.

inline void require_tensor_core_shapes(const PagedAttention& job) {
  require_flash_shapes(job);
  require(is_packed(job.queries) && is_packed(job.out),
          "each row of the queries and the output must start on a 16-byte boundary");
}

// The sequences from batch.decodes on, none of which is padding. Rows after the last sequence are
// left alone. A block brings each tile of keys and values into shared memory once, for many
// queries.
void attend_flash(const PagedAttention& job);

// The device memory that attend_split() needs, for batches of up to `max_decodes`.
std::size_t split_workspace_bytes(HeadShape heads, int max_decodes);

// The first batch.decodes rows. A single query gives too little work to fill the card, so a long
// context is split between blocks, whose results are then merged. Each key is read once for up to
// eight query heads.
//
// `workspace` is all zeros before its first use, and each call leaves it fit for the next. The
// grid may depend on batch.decodes, but not on any length: chapter 11 replays it as lengths grow.
// With Overlap::yes, the previous kernel may still be writing the queries and the newest position
// until wait_for_previous_kernel() returns.
void attend_split(const PagedAttention& job, void* workspace, Overlap overlap);

}  // namespace tinyinfer
