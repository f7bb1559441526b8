#include "core/quantization.h"

#include <catch2/catch_test_macros.hpp>

#include "core/model_config.h"
#include "support/errors.h"

namespace tinyinfer::test {
namespace {

ModelConfig llama() {
  return named_shape("llama-3.2-1b").value();
}

ModelConfig stored_as(Scheme scheme, bool fp8_activations = false) {
  ModelConfig config = llama();
  config.quantization = {.scheme = scheme, .fp8_activations = fp8_activations};
  return config;
}

TEST_CASE("a row takes whole runs of codes, and four bytes for each group") {
  CHECK(Scheme{}.bytes(3, 100) == 3 * 200);
  CHECK(Scheme{Coding::fp8}.bytes(3, 100) == 3 * (128 + 4));
  CHECK(Scheme{Coding::int8, 32}.bytes(3, 64) == 3 * (64 + 2 * 4));
  CHECK(Scheme{Coding::int4, 128}.bytes(3, 576) == 3 * (288 + 5 * 4));
  CHECK(Scheme{Coding::int8}.bytes(1 << 20, 8192) == (std::size_t{8196} << 20));
}

TEST_CASE("a tied output matrix takes bytes of its own only once it is quantized") {
  constexpr std::size_t kTable = std::size_t{128'256} * 2048;
  ModelConfig config = llama();
  const Storage plain;
  const Storage output_only{.output = {Coding::int8}};
  CHECK(plain.bytes(config) == 2 * static_cast<std::size_t>(config.parameters()));
  CHECK(output_only.bytes(config) == plain.bytes(config) + kTable + 4 * 128'256);
  config.tied_embedding = false;
  CHECK(output_only.bytes(config) == plain.bytes(config) - kTable + 4 * 128'256);
}

TEST_CASE("BF16 is the default, and a quantized model's output matrix has 8 bits") {
  CHECK_FALSE(choose_storage(llama(), {}).is_quantized());
  CHECK(describe(choose_storage(llama(), {.layers = Coding::fp8})) == "FP8");
  CHECK(choose_storage(llama(), {.layers = Coding::int4}).layers.group == kDefaultInt4Group);
  CHECK(describe(choose_storage(llama(), {.layers = Coding::int4, .group = 128})) ==
        "INT4 in groups of 128, with an output matrix of INT8");
  CHECK(describe(choose_storage(llama(), {.output = Coding::int4, .group = 32})) ==
        "BF16, with an output matrix of INT4 in groups of 32");
}

TEST_CASE("a quantized checkpoint keeps its own scheme, and its BF16 output matrix") {
  constexpr Scheme kScheme{Coding::int4, 128};
  for (const QuantizationOptions& options :
       {QuantizationOptions{}, {.layers = Coding::int4}, {.group = 128}}) {
    const Storage storage = choose_storage(stored_as(kScheme), options);
    CHECK(storage.layers == kScheme);
    CHECK_FALSE(storage.output.is_quantized());
  }
}

TEST_CASE("only FP8 weights with a scale for each row get FP8 activations") {
  CHECK(choose_storage(llama(), {.layers = Coding::fp8}).fp8_activations);
  CHECK(choose_storage(stored_as({Coding::fp8}, true), {}).fp8_activations);
  CHECK_FALSE(choose_storage(llama(), {.layers = Coding::int8}).fp8_activations);
  CHECK_FALSE(
      choose_storage(llama(), {.layers = Coding::fp8, .fp8_activations = false}).fp8_activations);
  CHECK_FALSE(choose_storage(stored_as({Coding::fp8}, false), {}).fp8_activations);
  CHECK_FALSE(choose_storage(stored_as({Coding::fp8, 128}, true), {}).fp8_activations);
}

TEST_CASE("options that contradict each other or the checkpoint are refused") {
  for (const int group : {-64, 0, 16, 96}) {
    CHECK_REFUSED(choose_storage(llama(), {.layers = Coding::int4, .group = group}),
                  "a power of two");
  }
  CHECK_REFUSED(choose_storage(llama(), {.group = 64}), "is for --quantization int4");
  CHECK_REFUSED(choose_storage(llama(), {.layers = Coding::fp8, .group = 64}), "are FP8");
  const ModelConfig stored = stored_as({Coding::int4, 128});
  CHECK_REFUSED(choose_storage(stored, {.layers = Coding::fp8}), "already INT4 in groups of 128");
  CHECK_REFUSED(choose_storage(stored, {.layers = Coding::bf16}), "already INT4");
  CHECK_REFUSED(choose_storage(stored, {.group = 32}),
                "groups of 128. Leave out --quantization-group-size");
}

}  // namespace
}  // namespace tinyinfer::test
