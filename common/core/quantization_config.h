// Reads the quantization_config of a config.json.
#pragma once

#include <optional>

#include "core/config_fields.h"
#include "core/quantization.h"

namespace tinyinfer {

// Nothing, if the checkpoint is not quantized. Throws an Error that names any scheme or setting
// that the engine would misread.
std::optional<StoredQuantization> read_quantization_config(const ConfigFields& file);

// Throws an Error if these are settings with which ModelOpt quantized the weights.
void refuse_modelopt(const ConfigFields& settings);

}  // namespace tinyinfer
