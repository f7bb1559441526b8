#include "10-flash-attention/flash.h"
#include "gpu/bf16_pairs.cuh"
#include "gpu/intrinsics.cuh"
#include "gpu/reduce.cuh"
#include "online_softmax.cuh"

namespace tinyinfer {
namespace {

// A block takes one head of kBlockRows queries, and each of its warps 16 of those: the height of
// one mma. gpu/intrinsics.cuh has the layouts, and the meaning of a lane's `group` and `member`.
constexpr int kWarps = 4;
constexpr int kThreads = kWarps * kWarpSize;
constexpr int kWarpRows = 16;
constexpr int kBlockRows = kWarps * kWarpRows;

// The keys and values of some consecutive positions, in shared memory.
template <int kHeadDim>
struct alignas(kPackBytes) Tile {
  static constexpr int kKeys = 4096 / kHeadDim;
  // 16 bytes of padding a row put the eight rows of an ldmatrix in different banks.
  static constexpr int kStride = kHeadDim + Pack<bf16>::kSize;

  bf16 keys[kKeys][kStride];
  bf16 values[kKeys][kStride];
};

// Where a block finds one KV head of its sequence.
struct History {
  PagedLayer cache;
  const BlockId* table;
  int kv_head;
  int length;
};

// The whole block starts to copy the tile that begins at position `first`. Slots past the length
// may hold NaN, which even a weight of zero would pass on, so they arrive as zeros.
template <int kHeadDim>
__device__ void start_copy(Tile<kHeadDim>& tile, const History& history, int first) {
  constexpr int kCopiesPerKey = kHeadDim / Pack<bf16>::kSize;
  constexpr int kKeysAtOnce = kThreads / kCopiesPerKey;
  const int col = threadIdx.x % kCopiesPerKey * Pack<bf16>::kSize;
#pragma unroll
  for (int pass = 0; pass < Tile<kHeadDim>::kKeys / kKeysAtOnce; ++pass) {
    const int key = pass * kKeysAtOnce + threadIdx.x / kCopiesPerKey;
    const bool valid = first + key < history.length;
    const BlockId block = valid ? history.table[(first + key) / kBlockTokens] : 0;
    const std::int64_t at = history.cache.offset(block, history.kv_head, key % kBlockTokens) + col;
    copy_async(&tile.keys[key][col], history.cache.keys + at, valid);
    copy_async(&tile.values[key][col], history.cache.values + at, valid);
  }
  commit_copies();
}

// One warp's 16 queries. A lane works for two of them, rows `group` and `group + 8`, which an index
// named `half` tells apart. All its arrays stay in registers.
template <int kHeadDim>
class WarpAttention {
 public:
  // `queries` is one head of the block's rows. In a last, short block the spare rows repeat its
  // last query, and are never stored.
  __device__ explicit WarpAttention(Matrix<const bf16> queries) {
#pragma unroll
    for (int step = 0; step < kHeadDim / 16; ++step) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int row = min(own_row(i % 2), queries.rows - 1);
        const bf16* pair = queries.row(row) + step * 16 + i / 2 * 8 + own_col();
        queries_[step][i] = *reinterpret_cast<const std::uint32_t*>(pair);
      }
    }
  }

  // Row r of the block may see the tile's keys up to index `diagonal + r`.
  __device__ void attend(const Tile<kHeadDim>& tile, int diagonal) {
    Scores scores = {};
    multiply_keys(tile, scores);
    if (diagonal < kKeys - 1) {
      mask(scores, diagonal);
    }
    weigh(scores);
    multiply_values(tile, scores);
  }

  __device__ void store(Matrix<bf16> out) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      // The four members of a group have each summed their own columns of the row.
      const float inverse = 1 / warp_reduce<4>(softmax_[half].sum, Sum());
      if (own_row(half) < out.rows) {
#pragma unroll
        for (int piece = 0; piece < kHeadDim / 8; ++piece) {
          const float* sums = &mixed_[piece][2 * half];
          bf16* pair = out.row(own_row(half)) + piece * 8 + own_col();
          *reinterpret_cast<std::uint32_t*>(pair) =
              round_to_pair(sums[0] * inverse, sums[1] * inverse);
        }
      }
    }
  }

 private:
  static constexpr int kKeys = Tile<kHeadDim>::kKeys;
  using Scores = float[kKeys / 8][4];  // 16 x kKeys, as pieces of 16 x 8

  __device__ static int lane() {
    return threadIdx.x % kWarpSize;
  }
  __device__ static int own_row(int half) {
    return threadIdx.x / kWarpSize * kWarpRows + half * 8 + lane_group();
  }
  __device__ static int own_col() {
    return lane_member() * 2;
  }

  __device__ void multiply_keys(const Tile<kHeadDim>& tile, Scores& scores) const {
#pragma unroll
    for (int step = 0; step < kHeadDim / 16; step += 2) {
#pragma unroll
      for (int piece = 0; piece < kKeys / 8; ++piece) {
        std::uint32_t keys[4];  // 8 keys, 32 elements of each
        load_matrices(keys, &tile.keys[piece * 8 + lane() % 8][step * 16 + lane() / 8 * 8]);
        mma_16x8x16(scores[piece], queries_[step], keys[0], keys[1]);
        mma_16x8x16(scores[piece], queries_[step + 1], keys[2], keys[3]);
      }
    }
  }

  __device__ static void mask(Scores& scores, int diagonal) {
#pragma unroll
    for (int piece = 0; piece < kKeys / 8; ++piece) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (piece * 8 + own_col() + i % 2 > diagonal + own_row(i / 2)) {
          scores[piece][i] = -INFINITY;
        }
      }
    }
  }

  // Turns dot products into weights, and shrinks what was mixed under an older maximum.
  __device__ void weigh(Scores& scores) {
    const float scale = score_scale(kHeadDim);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float largest = -INFINITY;
#pragma unroll
      for (auto& piece : scores) {
        largest = fmaxf(largest, fmaxf(piece[2 * half], piece[2 * half + 1]));
      }
      const float shrink = softmax_[half].raise_to(warp_reduce<4>(largest, Max()) * scale);
#pragma unroll
      for (auto& piece : scores) {
        piece[2 * half] = softmax_[half].add(piece[2 * half] * scale);
        piece[2 * half + 1] = softmax_[half].add(piece[2 * half + 1] * scale);
      }
#pragma unroll
      for (auto& piece : mixed_) {
        piece[2 * half] *= shrink;
        piece[2 * half + 1] *= shrink;
      }
    }
  }

  // Two pieces of an mma's result lie in the lanes just as its first operand must. So the weights
  // go from one product to the next without leaving their registers.
  __device__ void multiply_values(const Tile<kHeadDim>& tile, const Scores& weights) {
#pragma unroll
    for (int step = 0; step < kKeys / 16; ++step) {
      const float* low = weights[2 * step];
      const float* high = weights[2 * step + 1];
      const std::uint32_t rounded[4] = {
          round_to_pair(low[0], low[1]), round_to_pair(low[2], low[3]),
          round_to_pair(high[0], high[1]), round_to_pair(high[2], high[3])};
#pragma unroll
      for (int piece = 0; piece < kHeadDim / 8; piece += 2) {
        std::uint32_t values[4];  // 16 values, 16 elements of each
        load_matrices_transposed(
            values, &tile.values[step * 16 + lane() % 16][piece * 8 + lane() / 16 * 8]);
        mma_16x8x16(mixed_[piece], rounded, values[0], values[1]);
        mma_16x8x16(mixed_[piece + 1], rounded, values[2], values[3]);
      }
    }
  }

  std::uint32_t queries_[kHeadDim / 16][4];
  float mixed_[kHeadDim / 8][4] = {};
  OnlineSoftmax softmax_[2];
};

template <int kHeadDim>
__global__ void __launch_bounds__(kThreads) attend_flash_kernel(PagedAttention job) {
  const int head = blockIdx.x;
  const int sequence = job.batch.decodes + blockIdx.z;
  // Later queries have more keys to see, so they start first and the short blocks fill the end.
  const int skipped = (gridDim.y - 1 - blockIdx.y) * kBlockRows;
  const int first_row = job.batch.sequence_starts[sequence] + skipped;
  const int rows = min(kBlockRows, job.batch.sequence_starts[sequence + 1] - first_row);
  if (rows <= 0) {
    return;
  }
  const int first_position = job.batch.positions[first_row];
  const History history{job.cache, job.tables.of(sequence), head / job.cache.heads.group(),
                        first_position + rows};

  // Two tiles take turns: one is being copied while the other is multiplied.
  constexpr int kKeys = Tile<kHeadDim>::kKeys;
  __shared__ Tile<kHeadDim> tiles[2];
  start_copy(tiles[0], history, 0);
  WarpAttention<kHeadDim> warp(
      job.queries.row_range(first_row, rows).col_range(head * kHeadDim, kHeadDim));

  for (int first = 0; first < history.length; first += kKeys) {
    const int turn = first / kKeys % 2;
    wait_for_copies<0>();
    __syncthreads();  // this tile has arrived, and every warp is done with the other
    if (first + kKeys < history.length) {
      start_copy(tiles[1 - turn], history, first + kKeys);
    }
    warp.attend(tiles[turn], first_position - first);
  }
  warp.store(job.out.row_range(first_row, rows).col_range(head * kHeadDim, kHeadDim));
}

}  // namespace

void attend_flash(const PagedAttention& job) {
  require_tensor_core_shapes(job);
  const int sequences = job.batch.sequence_count() - job.batch.decodes;
  if (sequences <= 0) {
    return;
  }
  const HeadShape heads = job.cache.heads;
  const dim3 grid(heads.query_heads, ceil_div(job.batch.longest, kBlockRows), sequences);
  const auto kernel = heads.head_dim == 64 ? attend_flash_kernel<64> : attend_flash_kernel<128>;
  launch(kernel, grid, kThreads, {job.batch.stream}, job);
}

}  // namespace tinyinfer
