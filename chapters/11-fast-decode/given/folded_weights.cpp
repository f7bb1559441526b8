#include "11-fast-decode/given/folded_weights.h"

#include "11-fast-decode/given/fence.h"
#include "11-fast-decode/given/fused_format.h"
#include "11-fast-decode/given/wide_kernels.h"

namespace tinyinfer {
namespace {

class AdjustedQkv : public FusedFormat {
 public:
  AdjustedQkv(const WeightMatrix& qkv, const QkvAdjustments& adjustments, Matrix<float> sums)
      : qkv_(qkv), adjustments_(adjustments), sums_(sums) {}

  void fused_qkv(Matrix<const bf16> x, Norm norm, const QkvTargets& targets, Launch how) override {
    require(x.rows <= sums_.rows, "there is room for {} rows, not {}", sums_.rows, x.rows);
    const Matrix<float> sums = sums_.row_range(0, x.rows);
    tinyinfer::fused_logits(x, norm, qkv_, sums, how);
    wide_rotate_and_store({.pending = {sums, 1}, .adjustments = adjustments_, .targets = targets},
                          how);
  }

 private:
  WeightMatrix qkv_;
  QkvAdjustments adjustments_;
  Matrix<float> sums_;
};

class FencedQkv : public FusedFormat {
 public:
  explicit FencedQkv(const WeightMatrix& qkv) : qkv_(qkv) {}

  void fused_qkv(Matrix<const bf16> x, Norm norm, const QkvTargets& targets, Launch how) override {
    tinyinfer::fused_qkv(x, norm, qkv_, targets, how);
    if (how.overlap == Overlap::yes) {
      launch_fence(how);
    }
  }

 private:
  WeightMatrix qkv_;
};

}  // namespace

FoldedWeights::FoldedWeights(const Weights& weights, int max_rows, bool for_drafts)
    : weights_(weights) {
  if (!fused_takes(weights.layers.front().qkv)) {
    return;
  }
  if (weights_.config.adjusts_qkv()) {
    fold_adjustments(max_rows);
  }
  if (for_drafts) {
    for (LayerWeights& layer : weights_.layers) {
      replace_qkv(layer, std::make_unique<FencedQkv>(layer.qkv));
    }
  }
}

void FoldedWeights::fold_adjustments(int max_rows) {
  ModelConfig& config = weights_.config;
  const int width = config.heads.qkv_width();
  sums_ = DeviceBuffer(sizeof(float) * max_rows * width);
  const Matrix<float> sums{sums_.as<float>(), max_rows, width};
  for (LayerWeights& layer : weights_.layers) {
    replace_qkv(layer,
                std::make_unique<AdjustedQkv>(layer.qkv, adjustments_of(layer, config), sums));
  }
  config.clear_qkv_adjustments();
}

void FoldedWeights::replace_qkv(LayerWeights& layer, std::unique_ptr<WeightFormat> format) {
  layer.qkv = WeightMatrix(*format, layer.qkv.rows, layer.qkv.cols);
  formats_.push_back(std::move(format));
}

}  // namespace tinyinfer
