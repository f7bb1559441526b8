"""Checkpoints that other programs quantized load with no flag, or are refused with the reason."""

from __future__ import annotations

import shutil
import struct
import tempfile
import unittest
from pathlib import Path
from typing import Any

from checkpoint_edits import (
    WEIGHTS,
    converted,
    edit_json,
    edit_tensors,
    read_json,
    split_into_shards,
)
from golden_run import GOLDEN, GoldenRunTest
from weights_file import Tensor, read_safetensors

QUANTIZED = GOLDEN / "quantized"
ASK = ("--prompt-ids", "5,6,7", "--max-tokens", "4", "--ignore-eos")
DOWN = "model.layers.0.mlp.down_proj."  # of 64 outputs and 96 inputs, in 3 groups

FP8_WEIGHTS = {"num_bits": 8, "type": "float", "strategy": "channel"}
INT4_WEIGHTS = {"num_bits": 4, "type": "int", "strategy": "group", "group_size": 32}
AWQ = {"quant_method": "awq", "bits": 4, "group_size": 32}
GPTQ = {"quant_method": "gptq", "bits": 4, "group_size": 32}
AUTO_ROUND = {**GPTQ, "quant_method": "auto-round", "packing_format": "auto_round:auto_gptq"}


def compressed(
    packing: str = "pack-quantized", activations: Any = None, **weights: Any
) -> dict[str, Any]:
    group = {"weights": {**INT4_WEIGHTS, **weights}, "input_activations": activations}
    return {"quant_method": "compressed-tensors", "format": packing, "config_groups": {"0": group}}


class QuantizedTest(GoldenRunTest):
    def copy(self, name: str, **config: Any) -> Path:
        model = shutil.copytree(QUANTIZED / name, Path(tempfile.mkdtemp(dir=self.folder)) / name)
        edit_json(model / "config.json", **config)
        return model

    def tensors(self, name: str) -> dict[str, Tensor]:
        return read_safetensors(QUANTIZED / name / WEIGHTS)

    def assert_same_answer(self, model: Path) -> None:
        """As the golden that it is a copy of."""
        original = self.generate_json(*ASK, model=QUANTIZED / model.name)
        self.assertEqual(self.generate_json(*ASK, model=model), original)

    def assert_explained(self, model: Path, *cause_and_cure: str) -> None:
        result = self.attempt("generate", "--model", model, *ASK)
        for words in cause_and_cure:
            self.assert_refused(result, words)


class LayoutTest(QuantizedTest):
    def test_each_layout_agrees_with_transformers_on_the_dequantized_weights(self) -> None:
        models = sorted(QUANTIZED.iterdir())
        self.assertTrue(models)
        for model in models:
            with self.subTest(model.name):
                self.assert_agrees_on_both_paths(model)

    def test_a_matrix_and_its_scales_may_lie_in_different_shards(self) -> None:
        model = self.copy("gptq-4-asym")
        split_into_shards(model)
        self.assert_same_answer(model)

    def test_the_configs_of_other_writers_and_releases(self) -> None:
        nulls = dict.fromkeys(["kv_cache_scheme", "transform_config", "sparsity_config"])
        pruned = {"sparsity_config": {"format": "dense", "sparsity_structure": "2:4"}}
        for name, settings in [
            ("w4a16", {**compressed(actorder=None, block_structure=None), **nulls}),
            ("w4a16", {**compressed(actorder=False), **{key: {} for key in nulls}}),
            ("w4a16", {**compressed(actorder="static"), **pruned}),
            ("fp8-dynamic", compressed("naive-quantized", **FP8_WEIGHTS)),
            ("fp8-static", {"quant_method": "fp8", "activation_scheme": "static"}),
            ("awq", {**AWQ, "version": "GEMM", "backend": "autoawq", "zero_point": False}),
            ("awq", {**AUTO_ROUND, "packing_format": "auto_round:auto_awq"}),
            ("gptq-4-asym", {**GPTQ, "exllama_config": {"version": 1}, "dataset": None}),
            ("gptq-4-asym", {**GPTQ, "desc_act": True, "static_groups": True}),
            ("gptq-4-asym", {**GPTQ, "desc_act": True, "meta": {"static_groups": True}}),
            ("gptq-4-asym", {**GPTQ, "act_bits": 16, "dynamic": {"-:lm_head": {}}}),
            ("gptq-4-asym", {**AUTO_ROUND, "extra_config": {"lm_head": {"bits": 16}}}),
        ]:
            with self.subTest(settings):
                self.assert_same_answer(self.copy(name, quantization_config=settings))

    def test_symmetric_gptq_whose_config_names_the_other_version(self) -> None:
        settings = read_json(QUANTIZED / "auto-round/config.json")["quantization_config"]
        wrong = {**settings, "packing_format": "auto_round"}
        self.assert_same_answer(self.copy("auto-round", quantization_config=wrong))

        model = self.copy("auto-round")
        zeros = {name: each for name, each in self.tensors(model.name).items() if "qzeros" in name}
        self.assertEqual(set(zeros[DOWN + "qzeros"].data), {0x77})
        middles = {name: old._replace(data=b"\x88" * len(old.data)) for name, old in zeros.items()}
        edit_tensors(model, middles)
        self.assert_same_answer(model)

    def test_stored_zero_points_count_although_the_config_says_symmetric(self) -> None:
        self.assert_same_answer(self.copy("gptq-4-asym", quantization_config={**GPTQ, "sym": True}))

    def test_the_older_name_of_the_config(self) -> None:
        model = self.copy("w4a16", quantization_config=None, compression_config=compressed())
        self.assert_same_answer(model)

    def test_a_model_that_was_only_pruned_is_not_quantized(self) -> None:
        model = self.copy_pocket()
        pruned = {"quant_method": "compressed-tensors", "sparsity_config": {"format": "dense"}}
        edit_json(model / "config.json", quantization_config=pruned)
        self.assertEqual(self.generate_json(*ASK, model=model), self.generate_json(*ASK))

    def test_tensors_that_change_nothing(self) -> None:
        in_order = struct.pack("<96i", *(col // 32 for col in range(96)))
        for name, kind, tensor in [
            ("gptq-4-asym", "bias", Tensor([64], bytes(128), "F16")),
            ("gptq-4-asym", "g_idx", None),
            ("awq", "bias", Tensor([64], bytes(128), "F16")),
            ("w4a16", "weight_zero_point", Tensor([64, 3], bytes(192), "I8")),
            ("w4a16", "weight_g_idx", Tensor([96], in_order, "I32")),
            ("fp8-dynamic", "weight_zero_point", Tensor([64, 1], bytes(64), "F8_E4M3")),
            ("fp8-static", "input_zero_point", Tensor([1], bytes(1), "F8_E4M3")),
            ("qwen-fp8", "activation_scale", Tensor([], struct.pack("<f", 3), "F32")),
        ]:
            with self.subTest(name, kind=kind):
                model = self.copy(name)
                edit_tensors(model, {DOWN + kind: tensor})
                self.assert_same_answer(model)

    def test_other_shapes_names_and_types_of_fp8_scales(self) -> None:
        for name, kind, shape in [
            ("fp8-static", "weight_scale", []),
            ("fp8-static", "weight_scale_inv", [1, 1]),
            ("fp8-dynamic", "weight_scale", [64]),
        ]:
            with self.subTest(name, shape=shape):
                model = self.copy(name)
                scale = converted(self.tensors(name)[DOWN + "weight_scale"], "F32")
                changes = {DOWN + "weight_scale": None}
                edit_tensors(model, {**changes, DOWN + kind: scale._replace(shape=shape)})
                self.assert_same_answer(model)

    def test_zero_points_of_a_signed_byte_each(self) -> None:
        model = self.copy("w4a16-asym-output")
        words = struct.unpack("<24I", self.tensors(model.name)[DOWN + "weight_zero_point"].data)
        places = [(row // 8 * 3 + group, row % 8) for row in range(64) for group in range(3)]
        zeros = struct.pack("192b", *((words[word] >> 4 * at & 15) - 8 for word, at in places))
        edit_tensors(model, {DOWN + "weight_zero_point": Tensor([64, 3], zeros, "I8")})
        self.assert_same_answer(model)

    def test_a_tied_embedding_under_either_name(self) -> None:
        embedding = self.tensors("awq")["model.embed_tokens.weight"]
        untied = self.copy("awq")
        edit_tensors(untied, {"lm_head.weight": embedding})
        for flags in ([], ["--output-quantization", "int8"]):
            expected = self.generate_json(*ASK, *flags, model=untied)
            for dropped in ("lm_head.weight", "model.embed_tokens.weight"):
                with self.subTest(flags, dropped=dropped):
                    model = self.copy("awq", tie_word_embeddings=True)
                    edit_tensors(model, {"lm_head.weight": embedding, dropped: None})
                    self.assertEqual(self.generate_json(*ASK, *flags, model=model), expected)

    def test_a_quantized_output_matrix_is_used_although_the_config_says_tied(self) -> None:
        self.assert_same_answer(self.copy("w4a16-asym-output", tie_word_embeddings=True))


class RefusalTest(QuantizedTest):
    def test_every_other_scheme_is_named_before_the_weights_are_read(self) -> None:
        int8 = {"num_bits": 8, "type": "int"}
        fp4 = {"type": "float", "strategy": "tensor_group", "group_size": 16}
        mixed = compressed("mixed-precision")
        mixed["config_groups"] = {
            str(bits): {"format": "pack-quantized", "weights": {**INT4_WEIGHTS, "num_bits": bits}}
            for bits in (4, 8)
        }
        others = ["bitsandbytes", "hqq", "modelopt", "mxfp4", "torchao", "quark", "exl2", "aqlm"]
        for settings, name in [
            *[({"quant_method": method}, method) for method in others],
            ({"load_in_4bit": True, "bnb_4bit_quant_type": "nf4"}, "bitsandbytes"),
            ({"quant_algo": "NVFP4"}, "modelopt"),
            (compressed("int-quantized", int8, num_bits=8), "W8A8 with int"),
            (compressed("int-quantized", num_bits=8), "int-quantized"),
            (compressed(activations=FP8_WEIGHTS), "W4A8 with float"),
            (compressed("nvfp4-pack-quantized", **fp4), "nvfp4"),
            (compressed("mxfp4-pack-quantized", type="float"), "mxfp4"),
            (compressed("mxfp8-quantized", type="float", num_bits=8), "mxfp8"),
            (compressed("marlin-24"), "marlin-24"),
            (compressed("dense"), "dense"),
            (compressed(num_bits=3), "num_bits 3"),
            (compressed(group_size=16), "a group of 16"),
            (compressed(group_size=96), "a group of 96"),
            (compressed(actorder="group"), 'actorder "group"'),
            (compressed(actorder=True), 'actorder "true"'),
            (compressed("float-quantized", **FP8_WEIGHTS, symmetric=False), "not symmetric"),
            ({**compressed(), "kv_cache_scheme": FP8_WEIGHTS}, "kv_cache_scheme"),
            ({**compressed(), "transform_config": {"config_groups": {}}}, "transform_config"),
            ({**compressed(), "sparsity_config": {"format": "sparse-24-bitmask"}}, "sparse-24"),
            (mixed, "a mix of schemes"),
            ({"quant_method": "fp8", "fmt": "e5m2"}, "e5m2"),
            ({"quant_method": "fp8", "scale_fmt": "ue8m0"}, "ue8m0"),
            ({"quant_method": "fp8", "kv_cache_scheme": "static"}, "kv_cache_scheme"),
            ({**AWQ, "version": "gemv"}, "gemv"),
            ({**AWQ, "checkpoint_format": "marlin"}, "marlin"),
            ({**AWQ, "backend": "llm-awq"}, "llm-awq"),
            ({**AWQ, "bits": 8}, "AWQ of 8 bits"),
            ({**GPTQ, "bits": 2}, "bits 2"),
            ({**GPTQ, "desc_act": True}, "desc_act"),
            ({**GPTQ, "checkpoint_format": "marlin"}, "marlin"),
            ({**GPTQ, "is_marlin_format": True}, "marlin"),
            ({**GPTQ, "pack_dtype": "int16"}, "int16"),
            ({**GPTQ, "rotation": "hadamard"}, "rotation"),
            ({**GPTQ, "adapter": {"name": "lora"}}, "adapter"),
            ({**GPTQ, "dynamic": {"+:.*down_proj": {"bits": 8}}}, "a mix of schemes"),
            ({**AUTO_ROUND, "extra_config": {"lm_head": {"group_size": 64}}}, "a mix of schemes"),
            ({**AUTO_ROUND, "act_bits": 8}, "act_bits 8"),
            ({**AUTO_ROUND, "data_type": "mx_fp"}, "mx_fp"),
            ({**AUTO_ROUND, "packing_format": "auto_round:llm_compressor"}, "llm_compressor"),
        ]:
            with self.subTest(settings):
                model = self.copy("w4a16", quantization_config=settings)
                (model / WEIGHTS).unlink()
                self.assert_explained(model, name, "is not supported; use the BF16 checkpoint")

    def test_settings_that_are_only_in_a_file_of_their_own(self) -> None:
        model = self.copy("gptq-4-asym", quantization_config=None)
        self.assert_explained(model, "has no quantization_config", "quantize_config.json")

    def test_modelopt_settings_that_are_only_in_a_file_of_their_own(self) -> None:
        model = self.copy("fp8-static", quantization_config=None)
        (model / WEIGHTS).unlink()
        (model / "hf_quant_config.json").write_text('{"quantization": {"quant_algo": "FP8"}}')
        self.assert_explained(model, "modelopt is not supported", "use the BF16 checkpoint")

    def test_weights_under_the_name_that_autogptq_gives(self) -> None:
        model = self.copy("gptq-4-asym")
        (model / WEIGHTS).rename(model / "gptq_model-4bit-32g.safetensors")
        self.assert_explained(model, f"no {WEIGHTS}", "if gptq_model-4bit-32g.safetensors holds")

    def test_a_config_that_outlived_its_quantized_weights(self) -> None:
        model = self.copy_pocket()
        edit_json(model / "config.json", quantization_config=AWQ)
        self.assert_explained(model, "none is quantized", "remove its quantization_config")

    def test_a_quantized_embedding(self) -> None:
        model = self.copy("w4a16", tie_word_embeddings=True)
        packed = Tensor([32, 8], bytes(1024), "I32")
        name = "model.embed_tokens.weight"
        edit_tensors(model, {name: None, name + "_packed": packed})
        self.assert_explained(model, "not supported for an embedding", "use the BF16 checkpoint")

    def test_only_some_of_the_matrices_that_are_joined(self) -> None:
        model = self.copy("fp8-dynamic")
        name = "model.layers.0.self_attn.k_proj.weight"
        edit_tensors(model, {name: Tensor([64, 64], bytes(8192)), name + "_scale": None})
        self.assert_explained(model, "only some are quantized", "use the BF16 checkpoint")

    def test_columns_in_another_order_that_the_config_does_not_mention(self) -> None:
        shuffled = Tensor([96], struct.pack("<96i", *[0, 1, 2] * 32), "I32")
        for name, kind in [("gptq-4-asym", "g_idx"), ("w4a16", "weight_g_idx")]:
            with self.subTest(name):
                model = self.copy(name)
                edit_tensors(model, {DOWN + kind: shuffled})
                self.assert_explained(model, f"{DOWN}{kind} puts", "a checkpoint made without it")


class DamageTest(QuantizedTest):
    def test_each_tensor_missing_misshapen_or_of_another_type(self) -> None:
        other_type = {"F8_E4M3": "F8_E5M2", "F16": "I16", "BF16": "I16", "F32": "I32"}
        other_type |= {"I32": "U32", "I64": "F64"}
        for name in ("fp8-dynamic", "qwen-fp8", "w4a16-asym-output", "awq", "gptq-8-v2-rows"):
            for key, tensor in self.tensors(name).items():
                if not key.startswith(DOWN):
                    continue
                damages = [tensor._replace(shape=[1, *tensor.shape])]
                damages += [tensor._replace(dtype=other_type[tensor.dtype])]
                for damaged in damages + ([] if key.endswith("g_idx") else [None]):
                    with self.subTest(name, key=key, now=damaged and (damaged[0], damaged[2])):
                        model = self.copy(name)
                        edit_tensors(model, {key: damaged})
                        self.assert_explained(model, f"tensor {key}", "config.json")

    def test_values_that_no_model_has(self) -> None:
        for name, kind, last, cause in [
            ("fp8-dynamic", "weight", b"\x7f", "a NaN"),
            ("qwen-fp8", "weight", b"\xff", "a NaN"),
            ("qwen-fp8", "weight_scale_inv", struct.pack("<f", 1e9), "a scale of"),
            ("fp8-static", "weight_scale", b"\xc0\x7f", "a scale of nan"),
            ("w4a16", "weight_scale", b"\x80\x7f", "a scale of inf"),
            ("awq", "scales", b"\x00\x7e", "a scale of nan"),
            ("gptq-4-asym", "scales", b"\x00\xfc", "a scale of -inf"),
        ]:
            with self.subTest(name, kind=kind):
                model = self.copy(name)
                tensor = self.tensors(name)[DOWN + kind]
                damaged = tensor._replace(data=tensor.data[: -len(last)] + last)
                edit_tensors(model, {DOWN + kind: damaged})
                self.assert_explained(model, f"{DOWN}{kind} holds {cause}", "download or convert")

    def test_tensors_that_would_change_the_answer_are_not_passed_over(self) -> None:
        for name, kind, tensor in [
            ("gptq-4-asym", "bias", Tensor([64], b"\x3c" * 128, "F16")),
            ("w4a16", "weight_zero_point", Tensor([64, 3], b"\x01" * 192, "I8")),
            ("fp8-dynamic", "pre_quant_scale", Tensor([96], b"\x3c" * 192)),
        ]:
            with self.subTest(name):
                model = self.copy(name)
                edit_tensors(model, {DOWN + kind: tensor})
                self.assert_explained(model, f"has a tensor {DOWN}{kind}", "from the same model")

    def test_the_output_matrix_has_no_bias(self) -> None:
        for model in (self.copy("awq"), self.copy("w4a16-asym-output"), self.copy_pocket()):
            with self.subTest(model.name):
                vocab = read_json(model / "config.json")["vocab_size"]
                edit_tensors(model, {"lm_head.bias": Tensor([vocab], b"\x3c" * 2 * vocab)})
                self.assert_explained(model, "has a tensor lm_head.bias", "from the same model")

    def test_the_config_of_any_other_layout(self) -> None:
        names = ("fp8-dynamic", "qwen-fp8", "w8a16", "w4a16", "awq", "gptq-4-asym")
        for name in names:
            for other in set(names) - {name}:
                with self.subTest(name, config_of=other):
                    settings = read_json(QUANTIZED / other / "config.json")["quantization_config"]
                    model = self.copy(name, quantization_config=settings)
                    self.assert_explained(model, "tensor model.layers.0.", "config.json")


if __name__ == "__main__":
    unittest.main()
