// The small kernels that run between the products of the batched step (wide_step.h).
//
// Each computes what a kernel of chapters 4 to 7 does, with the same roundings. The difference is
// that with Overlap::yes, it starts while the previous product still runs. Before it waits, it does
// all the work that does not need the product's result.
//
// Every matrix, and a norm's weight, must be packed (gpu/views.h).
#pragma once

#include "04-rmsnorm/rmsnorm.h"
#include "11-fast-decode/fused_matvec.h"
#include "11-fast-decode/given/partial_sums.h"
#include "gpu/launch.h"
#include "gpu/limits.h"
#include "gpu/weights.h"

namespace tinyinfer {

// A block keeps its row in registers, with one pack in each thread, which limits the row's length.
constexpr int kMaxWideNormCols = kMaxBlockThreads * Pack<bf16>::kSize;
constexpr int kMaxPendingCols = kMaxBlockThreads * Pack<float>::kSize;

// Adds the partial sums in `pending` to x, if there are any. Then it normalises x into `out`, as
// rmsnorm_shuffle() does.
void wide_norm(Matrix<bf16> x, PartialSums pending, Norm norm, Matrix<bf16> out, Launch how);

// What a model family does to the QKV product before RoPE. For Llama all three are empty.
struct QkvAdjustments {
  bool any = false;
  Vector<const bf16> bias;        // [qkv_width]
  Vector<const bf16> query_norm;  // [head_dim]
  Vector<const bf16> key_norm;    // [head_dim]
  float epsilon = 0;
};

inline QkvAdjustments adjustments_of(const LayerWeights& layer, const ModelConfig& config) {
  return {config.adjusts_qkv(), layer.qkv_bias, layer.query_norm, layer.key_norm,
          config.norm_epsilon};
}

struct RotateAndStoreJob {
  Matrix<const bf16> qkv;  // [rows, qkv_width], with heads of 64 or 128
  PartialSums pending;     // if it has parts, their total is used in place of `qkv`
  QkvAdjustments adjustments;
  QkvTargets targets;           // the queries may replace those in `qkv`
  Vector<const int> sequences;  // [rows], or empty if row r is sequence r
};

// adjust_qkv(), apply_rope() and store_paged(), fused into one kernel.
void wide_rotate_and_store(const RotateAndStoreJob& job, Launch how);

// As swiglu(), but the result replaces the gate, which is the left half of `gate_up`.
void wide_swiglu(Matrix<bf16> gate_up, Launch how);

}  // namespace tinyinfer
