#include "core/ceilings.h"

#include <algorithm>

namespace tinyinfer {

void Work::add_prompt(double tokens) {
  prompt_rows += tokens;
  prompt_keys += tokens * (tokens + 1) / 2;
}

double least_seconds(const Work& work, const ModelConfig& config, Ceilings ceilings) {
  constexpr double kBf16Bytes = 2;
  const auto reading = [&](double elements) {
    return kBf16Bytes * elements / ceilings.bytes_per_second;
  };
  const auto multiplying = [&](double pairs) { return 2 * pairs / ceilings.operations_per_second; };

  const double layers = config.layers;
  const HeadShape heads = config.heads;
  const double in_layers =
      layers * config.hidden * (heads.qkv_width() + heads.query_width() + 3.0 * config.ffn);
  const double in_output = static_cast<double>(config.vocab) * config.hidden;
  const double in_model = in_layers + in_output;
  const double cached_per_key = layers * 2 * heads.kv_width();
  const double products_per_key = layers * 2 * heads.query_width();

  double seconds =
      std::max(reading(work.decode_steps * in_model + work.decode_keys * cached_per_key),
               multiplying(work.decode_rows * in_model + work.decode_keys * products_per_key));
  if (work.prompt_rows > 0) {
    const double pairs = work.prompt_rows * in_layers + work.prompt_keys * products_per_key;
    seconds += std::max(reading(in_layers), multiplying(pairs)) + reading(in_output);
  }
  return seconds;
}

}  // namespace tinyinfer
