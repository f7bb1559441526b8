#include "11-fast-decode/given/wide_kernels.h"

#include "10-flash-attention/flash.h"
#include "11-fast-decode/given/quick_swiglu.cuh"
#include "gpu/intrinsics.cuh"
#include "gpu/reduce.cuh"

namespace tinyinfer {
namespace {

constexpr int kRun = Pack<bf16>::kSize;
constexpr int kRotateThreads = 512;  // at most
constexpr int kSwigluThreads = 256;
constexpr int kMostPairs = 64;  // of a head

// Loads kCount neighbouring results of a product, and adds up the partial sums of each. All the
// loads are issued before the first is used, so that their latencies overlap.
template <int kCount>
__device__ Pack<float, kCount> add_parts(const PartialSums& sums, int row, int col) {
  Pack<float, kCount> runs[kMostParts] = {};
#pragma unroll
  for (int part = 0; part < kMostParts; ++part) {
    if (part < sums.parts) {
      runs[part] = load_pack<kCount>(sums.part(part).row(row) + col);
    }
  }
  float of_token = 1;
  Pack<float, kCount> of_outputs{};
  const bool is_scaled = sums.scales.of_tokens.size > 0;
  if (is_scaled) {
    of_token = sums.scales.of_tokens[row];
    of_outputs = load_pack<kCount>(&sums.scales.of_outputs[col]);
  }

  Pack<float, kCount> totals{};
#pragma unroll
  for (const auto& run : runs) {
    for (int i = 0; i < kCount; ++i) {
      totals.values[i] += run.values[i];
    }
  }
  for (int i = 0; is_scaled && i < kCount; ++i) {
    totals.values[i] *= of_token * of_outputs.values[i];
  }
  return totals;
}

// Partial sums are floats, of which a thread loads half as many at once.
template <bool kHasPending>
constexpr int kRunOf = kHasPending ? Pack<float>::kSize : kRun;

// RMSNorm is sum_of_squares(), then a reduction over the threads that share the vector, and then
// normalise().
template <int kCount>
__device__ float sum_of_squares(const Pack<bf16, kCount>& run) {
  float squares = 0;
  for (const float value : run.values) {
    squares += value * value;
  }
  return squares;
}

template <int kCount>
__device__ void normalise(Pack<bf16, kCount>& run, const Pack<bf16, kCount>& weights,
                          float mean_square, float epsilon) {
  const float scale = rsqrtf(mean_square + epsilon);
  for (int i = 0; i < kCount; ++i) {
    const bf16 scaled = float(run.values[i]) * scale;
    run.values[i] = float(scaled) * float(weights.values[i]);
  }
}

// One block a row.
template <bool kHasPending>
__global__ void __launch_bounds__(kMaxBlockThreads)
    norm_kernel(Matrix<bf16> x, PartialSums pending, Norm norm, Matrix<bf16> out) {
  allow_next_kernel();
  constexpr int kCount = kRunOf<kHasPending>;
  using Run = Pack<bf16, kCount>;
  const int col = threadIdx.x * kCount;
  const bool inside = col < x.cols;
  const Run weights = inside ? load_pack<kCount>(norm.weight.data + col) : Run{};

  wait_for_previous_kernel();
  Run run = inside ? load_pack<kCount>(x.row(blockIdx.x) + col) : Run{};
  if (kHasPending && inside) {
    const Pack<float, kCount> totals = add_parts<kCount>(pending, blockIdx.x, col);
    for (int i = 0; i < kCount; ++i) {
      run.values[i] = float(run.values[i]) + totals.values[i];
    }
    store_pack(x.row(blockIdx.x) + col, run);
  }

  const float squares = block_reduce(sum_of_squares(run), Sum());
  normalise(run, weights, squares / static_cast<float>(x.cols), norm.epsilon);
  if (inside) {
    store_pack(out.row(blockIdx.x) + col, run);
  }
}

template <bool kHasPending>
void launch_norm(Matrix<bf16> x, PartialSums pending, Norm norm, Matrix<bf16> out, Launch how) {
  const int threads = threads_for(x.cols / kRunOf<kHasPending>);
  launch(norm_kernel<kHasPending>, x.rows, threads, how, x, pending, norm, out);
}

struct Turn {
  float sine;
  float cosine;
};

// A thread's share of one head: kCount neighbouring elements from each half of it, since RoPE
// rotates element i together with element i + head_dim / 2.
template <int kCount>
struct HeadRuns {
  Pack<bf16, kCount> halves[2];

  // Zeros if the vector is empty.
  __device__ static HeadRuns load(Vector<const bf16> vector, int first, int half) {
    if (vector.size == 0) {
      return {};
    }
    return {load_pack<kCount>(vector.data + first), load_pack<kCount>(vector.data + first + half)};
  }

  __device__ void add(const HeadRuns& other) {
    for (int side = 0; side < 2; ++side) {
      for (int i = 0; i < kCount; ++i) {
        halves[side].values[i] =
            float(halves[side].values[i]) + float(other.halves[side].values[i]);
      }
    }
  }

  // The mean square of the whole head, which is held by neighbouring lanes. The whole warp must
  // call it.
  __device__ float mean_square(int half) const {
    float squares = sum_of_squares(halves[0]) + sum_of_squares(halves[1]);
    for (int distance = half / kCount / 2; distance > 0; distance /= 2) {
      squares += shuffle_xor(squares, distance);
    }
    return squares / static_cast<float>(2 * half);
  }

  __device__ void rotate(const Turn* turns) {
    for (int i = 0; i < kCount; ++i) {
      const float a = halves[0].values[i];
      const float b = halves[1].values[i];
      halves[0].values[i] = a * turns[i].cosine - b * turns[i].sine;
      halves[1].values[i] = a * turns[i].sine + b * turns[i].cosine;
    }
  }
};

template <bool kHasPending, int kCount = kRunOf<kHasPending>>
__device__ Pack<bf16, kCount> load_qkv(const RotateAndStoreJob& job, int col) {
  if constexpr (kHasPending) {
    const Pack<float, kCount> totals = add_parts<kCount>(job.pending, blockIdx.x, col);
    Pack<bf16, kCount> rounded;
    for (int i = 0; i < kCount; ++i) {
      rounded.values[i] = totals.values[i];
    }
    return rounded;
  } else {
    return load_pack<kCount>(job.qkv.row(blockIdx.x) + col);
  }
}

// Where this block's row stores a head. Heads are numbered through Q, then K, and then V. Null if
// the head is not to be stored, as a padding row's keys and values are not.
__device__ bf16* place_of_head(const RotateAndStoreJob& job, int head) {
  const QkvTargets& to = job.targets;
  const HeadShape heads = to.cache.heads;
  if (head < heads.query_heads) {
    return to.queries.row(blockIdx.x) + head * heads.head_dim;
  }
  const int position = to.positions[blockIdx.x];
  if (position == kPadding || head >= heads.query_heads + 2 * heads.kv_heads) {
    return nullptr;
  }
  const int sequence = job.sequences.size > 0 ? job.sequences[blockIdx.x] : blockIdx.x;
  const BlockId block = to.tables.of(sequence)[position / kBlockTokens];
  const int kv_head = head - heads.query_heads;
  bf16* array = kv_head < heads.kv_heads ? to.cache.keys : to.cache.values;
  return array + to.cache.offset(block, kv_head % heads.kv_heads, position % kBlockTokens);
}

// blockIdx.x picks the row, and blockIdx.y some of its heads. Llama's kernel is compiled without
// the adjustments, which would cost it registers.
template <bool kHasPending, bool kAdjusts>
__global__ void __launch_bounds__(kRotateThreads) rotate_and_store_kernel(RotateAndStoreJob job) {
  allow_next_kernel();
  constexpr int kCount = kRunOf<kHasPending>;
  using Runs = HeadRuns<kCount>;
  const HeadShape heads = job.targets.cache.heads;
  const int half = heads.head_dim / 2;
  const int pair = (blockIdx.y * blockDim.x + threadIdx.x) * kCount;
  const int head = pair / half;
  const int element = pair % half;
  const int col = head * heads.head_dim + element;
  const bool is_turned = head < heads.query_heads + heads.kv_heads;
  bf16* place = place_of_head(job, head);

  const QkvAdjustments& adjust = job.adjustments;
  Runs bias{};
  Runs weights{};
  if (kAdjusts && place != nullptr) {
    bias = Runs::load(adjust.bias, col, half);
    weights =
        Runs::load(head < heads.query_heads ? adjust.query_norm : adjust.key_norm, element, half);
  }

  // Pair i is rotated by the same angle in every head, so the block computes each angle once.
  __shared__ Turn turns[kMostPairs];
  const auto position = static_cast<float>(job.targets.positions[blockIdx.x]);
  for (int i = threadIdx.x; i < half; i += blockDim.x) {
    sincosf(position * job.targets.frequencies[i], &turns[i].sine, &turns[i].cosine);
  }
  __syncthreads();

  wait_for_previous_kernel();
  Runs runs{};
  if (place != nullptr) {
    runs = {load_qkv<kHasPending>(job, col), load_qkv<kHasPending>(job, col + half)};
  }
  if constexpr (kAdjusts) {
    runs.add(bias);
    if (adjust.query_norm.size > 0) {
      const float mean_square = runs.mean_square(half);
      if (is_turned) {
        normalise(runs.halves[0], weights.halves[0], mean_square, adjust.epsilon);
        normalise(runs.halves[1], weights.halves[1], mean_square, adjust.epsilon);
      }
    }
  }
  if (is_turned) {
    runs.rotate(turns + element);
  }
  if (place != nullptr) {
    store_pack(place + element, runs.halves[0]);
    store_pack(place + element + half, runs.halves[1]);
  }
}

template <bool kHasPending>
void launch_rotate_and_store(const RotateAndStoreJob& job, Launch how) {
  const auto kernel = job.adjustments.any ? rotate_and_store_kernel<kHasPending, true>
                                          : rotate_and_store_kernel<kHasPending, false>;
  const int runs = job.targets.cache.heads.qkv_width() / 2 / kRunOf<kHasPending>;
  const int threads = threads_for(runs, kRotateThreads);
  launch(kernel, dim3(job.targets.positions.size, ceil_div(runs, threads)), threads, how, job);
}

// blockIdx.x picks the row.
__global__ void swiglu_kernel(Matrix<bf16> gate_up) {
  allow_next_kernel();
  const int ffn = gate_up.cols / 2;
  const int col = (blockIdx.y * blockDim.x + threadIdx.x) * kRun;
  wait_for_previous_kernel();
  if (col >= ffn) {
    return;
  }
  bf16* place = gate_up.row(blockIdx.x) + col;
  Pack<bf16> gates = load_pack<kRun>(place);
  const Pack<bf16> ups = load_pack<kRun>(place + ffn);
  for (int i = 0; i < kRun; ++i) {
    gates.values[i] = quick_swiglu(gates.values[i], ups.values[i]);
  }
  store_pack(place, gates);
}

}  // namespace

void wide_norm(Matrix<bf16> x, PartialSums pending, Norm norm, Matrix<bf16> out, Launch how) {
  require_norm_shapes(x, norm, out);
  require(x.cols <= kMaxWideNormCols && is_packed(x) && is_packed(norm.weight) && is_packed(out),
          "wide_norm takes packed rows of up to {} elements", kMaxWideNormCols);
  require(pending.parts == 0 || x.cols <= kMaxPendingCols,
          "wide_norm adds partial sums to rows of up to {} elements", kMaxPendingCols);
  if (x.rows > 0) {
    const auto launch_kernel = pending.parts > 0 ? launch_norm<true> : launch_norm<false>;
    launch_kernel(x, pending, norm, out, how);
  }
}

void wide_rotate_and_store(const RotateAndStoreJob& job, Launch how) {
  const QkvTargets& to = job.targets;
  const QkvAdjustments& adjust = job.adjustments;
  const HeadShape heads = to.cache.heads;
  const int rows = to.positions.size;
  require(flash_takes(heads) && is_packed(job.qkv) && is_packed(to.queries) &&
              is_packed(adjust.bias) && is_packed(adjust.query_norm) && is_packed(adjust.key_norm),
          "wide_rotate_and_store takes packed heads of 64 or 128");
  if (job.pending.parts > 0) {
    require_shape("the sums", job.pending.first, rows, heads.qkv_width());
  } else {
    require_shape("qkv", job.qkv, rows, heads.qkv_width());
  }
  require_shape("queries", to.queries, rows, heads.query_width());
  require_size("frequencies", to.frequencies, heads.head_dim / 2);
  if (rows > 0) {
    const auto launch_kernel =
        job.pending.parts > 0 ? launch_rotate_and_store<true> : launch_rotate_and_store<false>;
    launch_kernel(job, how);
  }
}

void wide_swiglu(Matrix<bf16> gate_up, Launch how) {
  require(is_packed(gate_up) && gate_up.cols % (2 * kRun) == 0,
          "wide_swiglu takes a gate and an up that are both packed");
  if (gate_up.rows > 0) {
    const int runs = gate_up.cols / 2 / kRun;
    const int threads = threads_for(runs, kSwigluThreads);
    launch(swiglu_kernel, dim3(gate_up.rows, ceil_div(runs, threads)), threads, how, gate_up);
  }
}

}  // namespace tinyinfer
