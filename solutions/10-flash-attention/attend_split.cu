#include <algorithm>

#include "10-flash-attention/flash.h"
#include "split_warp.cuh"

namespace tinyinfer {
namespace {

constexpr int kWarps = 8;
constexpr int kThreads = kWarps * kWarpSize;

// A context is split only as far as it takes to fill the card, and only when it is long enough to
// repay the merge.
constexpr int kEnoughBlocks = 128;
constexpr int kMaxSplits = 32;
constexpr int kMinSplitPages = 2 * kWarps;

// A grid with several splits has at most kEnoughBlocks blocks, so one size serves every batch.
template <int kHeadDim>
struct Workspace {
  Partial<kHeadDim> of_block[kEnoughBlocks][kHeadsAtOnce];
  unsigned arrivals[kEnoughBlocks];  // for each crew, how many of its blocks have finished
};

// What one block does. blockIdx.x picks its query heads, blockIdx.y its row, and blockIdx.z its
// split. So the heads of one KV block, which are neighbours in memory, are read at about the same
// time. The blocks that differ only in their split are a crew.
struct Share {
  __device__ explicit Share(const PagedAttention& job) {
    const int group = job.cache.heads.group();
    const int crews_per_kv_head = ceil_div(group, kHeadsAtOnce);
    const int heads_before = blockIdx.x % crews_per_kv_head * kHeadsAtOnce;
    kv_head = blockIdx.x / crews_per_kv_head;
    first_head = kv_head * group + heads_before;
    heads = min(kHeadsAtOnce, group - heads_before);

    // The length is read here, on the device, so the same grid serves it as it grows.
    length = job.batch.positions[blockIdx.y] + 1;
    const int pages = blocks_for(length);
    const int pages_each = max(kMinSplitPages, ceil_div<int>(pages, gridDim.z));
    splits = max(1, ceil_div(pages, pages_each));
    first_page = blockIdx.z * pages_each;
    end_page = min(pages, first_page + pages_each);
  }

  int kv_head;
  int first_head;
  int heads;
  int length;
  int splits;  // that have work
  int first_page;
  int end_page;
};

// The warps take the block's pages in turn. While one waits for its page, the others keep the
// memory busy.
template <int kHeadDim>
__device__ void attend_pages(const PagedAttention& job, const Share& share,
                             Partial<kHeadDim> (&result)[kHeadsAtOnce]) {
  const BlockId* table = job.tables.of(blockIdx.y);
  const auto block_of = [&](int page) { return page < share.end_page ? table[page] : 0; };
  const auto filled = [&](int page) { return share.length - page * kBlockTokens; };
  int page = share.first_page + threadIdx.x / kWarpSize;
  const bool has_work = page < share.end_page;
  const BlockId first_block = block_of(page);

  // Only the page with the newest position has to wait for the previous kernel.
  Page<kHeadDim> current{};
  const bool is_newest = filled(page) <= kBlockTokens;
  if (has_work && !is_newest) {
    current.load(job.cache, first_block, share.kv_head, kBlockTokens);
  }
  wait_for_previous_kernel();
  if (has_work && is_newest) {
    current.load(job.cache, first_block, share.kv_head, filled(page));
  }

  SplitWarp<kHeadDim> warp(job.queries.row(blockIdx.y) + share.first_head * kHeadDim, share.heads);
  for (; page < share.end_page; page += kWarps) {
    const BlockId next_block = block_of(page + kWarps);
    warp.attend(current, filled(page));
    if (page + kWarps < share.end_page) {
      current.load(job.cache, next_block, share.kv_head, filled(page + kWarps));
    }
  }
  warp.store(result);
}

struct Merged {
  OnlineSoftmax softmax;
  float mixed = 0;
};

// Online softmax again, with a whole partial result in the place of one key.
template <int kHeadDim>
__device__ Merged merge(const Partial<kHeadDim> (*parts)[kHeadsAtOnce], int count, int head,
                        int element) {
  Merged merged;
#pragma unroll 8
  for (int i = 0; i < count; ++i) {
    const Partial<kHeadDim>& part = parts[i][head];
    const float shrink = merged.softmax.raise_to(part.largest);
    const float weight = exp2f(part.largest - merged.softmax.largest);
    merged.softmax.sum += weight * part.sum;
    merged.mixed = merged.mixed * shrink + weight * part.mixed[element];
  }
  return merged;
}

// The whole block merges `count` partial results of each of its heads into another partial one.
template <int kHeadDim>
__device__ void merge_partly(const Partial<kHeadDim> (*parts)[kHeadsAtOnce], int count, int heads,
                             Partial<kHeadDim> (&result)[kHeadsAtOnce]) {
  for (int col = threadIdx.x; col < heads * kHeadDim; col += kThreads) {
    const Merged merged = merge(parts, count, col / kHeadDim, col % kHeadDim);
    Partial<kHeadDim>& partial = result[col / kHeadDim];
    partial.mixed[col % kHeadDim] = merged.mixed;
    if (col % kHeadDim == 0) {
      partial.largest = merged.softmax.largest;
      partial.sum = merged.softmax.sum;
    }
  }
}

// The same, into the finished output.
template <int kHeadDim>
__device__ void merge_wholly(const Partial<kHeadDim> (*parts)[kHeadsAtOnce], int count, int heads,
                             bf16* out) {
  for (int col = threadIdx.x; col < heads * kHeadDim; col += kThreads) {
    const Merged merged = merge(parts, count, col / kHeadDim, col % kHeadDim);
    out[col] = merged.softmax.normalise(merged.mixed);
  }
}

// True in the last of a crew's blocks to get here, which can then read what the others wrote.
// atomicInc wraps to zero with that block, so the counter is ready for the next launch.
__device__ bool arrives_last(unsigned* arrivals, unsigned blocks) {
  __shared__ bool is_last;
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    is_last = atomicInc(arrivals, blocks - 1) == blocks - 1;
    __threadfence();
  }
  __syncthreads();
  return is_last;
}

template <int kHeadDim>
__global__ void __launch_bounds__(kThreads, 128 / kHeadDim)
    attend_split_kernel(PagedAttention job, Workspace<kHeadDim>* workspace) {
  allow_next_kernel();
  const Share share(job);
  if (static_cast<int>(blockIdx.z) >= share.splits) {
    return;
  }

  __shared__ Partial<kHeadDim> of_warp[kWarps][kHeadsAtOnce];
  attend_pages(job, share, of_warp[threadIdx.x / kWarpSize]);
  __syncthreads();

  bf16* out = job.out.row(blockIdx.y) + share.first_head * kHeadDim;
  if (share.splits == 1) {
    merge_wholly(of_warp, kWarps, share.heads, out);
    return;
  }

  // Whichever block ends last merges for its crew, which saves a second launch.
  const int crew = blockIdx.y * gridDim.x + blockIdx.x;
  auto* of_split = workspace->of_block + crew * gridDim.z;
  merge_partly(of_warp, kWarps, share.heads, of_split[blockIdx.z]);
  if (arrives_last(&workspace->arrivals[crew], share.splits)) {
    merge_wholly(of_split, share.splits, share.heads, out);
  }
}

template <int kHeadDim>
void launch_split(const PagedAttention& job, void* workspace, Overlap overlap) {
  const HeadShape heads = job.cache.heads;
  const int crews_per_row = heads.kv_heads * ceil_div(heads.group(), kHeadsAtOnce);
  const int splits = std::clamp(kEnoughBlocks / (job.batch.decodes * crews_per_row), 1, kMaxSplits);
  launch(attend_split_kernel<kHeadDim>, dim3(crews_per_row, job.batch.decodes, splits), kThreads,
         {job.batch.stream, overlap}, job, static_cast<Workspace<kHeadDim>*>(workspace));
}

}  // namespace

std::size_t split_workspace_bytes(HeadShape heads, int /*max_decodes*/) {
  return heads.head_dim == 64 ? sizeof(Workspace<64>) : sizeof(Workspace<128>);
}

void attend_split(const PagedAttention& job, void* workspace, Overlap overlap) {
  require_tensor_core_shapes(job);
  if (job.batch.decodes == 0) {
    return;
  }
  if (job.cache.heads.head_dim == 64) {
    launch_split<64>(job, workspace, overlap);
  } else {
    launch_split<128>(job, workspace, overlap);
  }
}

}  // namespace tinyinfer
