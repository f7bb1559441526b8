"""The quantization flags, and quantized weights in each command."""

from __future__ import annotations

import json
import re
import shutil
import unittest
from pathlib import Path

from batch_support import ANSWERS, CONVERSATIONS, BatchTest
from checkpoint_edits import WEIGHTS, edit_tensors
from golden_run import GOLDEN
from program import POCKET, QUESTION, SUM, ProgramTest
from weights_file import read_safetensors

AWQ = GOLDEN / "quantized" / "awq"
WITH_OUTPUT = GOLDEN / "quantized" / "w4a16-asym-output"
ASK = ("--prompt-ids", "5,6,7", "--max-tokens", "3", "--ignore-eos")
INT4 = "--quantization int4 --quantization-group-size"

# Flags, and the weights that they give.
CHOICES = {
    "--quantization fp8": "FP8",
    "--quantization fp8 --no-fp8-activations": "FP8",
    "--quantization int8": "INT8",
    f"{INT4} 32": "INT4 in groups of 32, with an output matrix of INT8",
    f"{INT4} 256 --output-quantization none": (
        "INT4 in groups of 256, with an output matrix of BF16"
    ),
    f"{INT4} 64 --output-quantization int4": "INT4 in groups of 64",
    "--output-quantization fp8": "BF16, with an output matrix of FP8",
}


class FlagsTest(ProgramTest):
    def weights_of(self, model: Path, *flags: str) -> str:
        result = self.succeed("generate", "--model", model, *ASK, *flags)
        return re.findall(r"Weights: (.*?)\.", result.err)[0]

    def test_pocket_still_adds_in_each_format(self) -> None:
        for flags, weights in CHOICES.items():
            for kernels in ("plain", "tuned"):
                with self.subTest(flags, kernels=kernels):
                    ask = ("--prompt", QUESTION, "--kernels", kernels, *flags.split())
                    result = self.succeed("generate", "--model", "pocket", "--json", *ask)
                    self.assertIn(f"Weights: {weights}.", result.err)
                    self.assertEqual(json.loads(result.out)["text"], SUM["text"])

    def test_none_is_the_default_and_each_format_has_its_own_rounding(self) -> None:
        plain = self.generate_json(*ASK)
        self.assertEqual(self.generate_json(*ASK, "--quantization", "none"), plain)
        runs = [
            self.generate_json(*ASK, "--quantization", name) for name in ("fp8", "int8", "int4")
        ]
        self.assertEqual(len({tuple(run["logprobs"]) for run in [plain, *runs]}), 4)

    def test_a_quantized_checkpoint_takes_flags_that_agree_with_it(self) -> None:
        layers = "INT4 in groups of 32"
        for model, flags, weights in [
            (AWQ, f"{INT4} 32", f"{layers}, with an output matrix of BF16"),
            (AWQ, "--output-quantization fp8", f"{layers}, with an output matrix of FP8"),
            (WITH_OUTPUT, "", f"{layers} and partly BF16"),
            (WITH_OUTPUT, "--output-quantization int4", f"{layers} and partly BF16"),
        ]:
            with self.subTest(model.name, flags=flags):
                self.assertEqual(self.weights_of(model, *flags.split()), weights)

    def test_a_draft_model_is_described_by_its_tensors_too(self) -> None:
        draft = {"method": "draft_model", "num_speculative_tokens": 1, "model": str(WITH_OUTPUT)}
        flags = ("--speculative-config", json.dumps(draft))
        result = self.succeed("generate", "--model", WITH_OUTPUT, *ASK, *flags)
        self.assertIn(f"from {WITH_OUTPUT} (INT4 in groups of 32 and partly BF16).", result.err)

    def test_flags_that_conflict(self) -> None:
        fixed_group = "already INT4 in groups of 32. Leave out --quantization-group-size"
        for model, flags, words in [
            (POCKET, "--quantization awq", "--quantization"),
            (POCKET, "--output-quantization int2", "--output-quantization"),
            *[(POCKET, f"{INT4} {group}", "a power of two") for group in (-1, 0, 16, 96)],
            (POCKET, "--quantization-group-size 64", "is for --quantization int4"),
            (POCKET, "--quantization fp8 --quantization-group-size 64", "these weights are FP8"),
            (AWQ, "--quantization fp8", "already INT4 in groups of 32. Leave out --quantization"),
            (AWQ, "--quantization none", "already INT4"),
            (AWQ, f"{INT4} 64", fixed_group),
            (WITH_OUTPUT, "--output-quantization none", "Leave out --output-quantization"),
            (
                WITH_OUTPUT,
                "--output-quantization int4 --quantization-group-size 64",
                fixed_group,
            ),
        ]:
            with self.subTest(model.name, flags=flags):
                result = self.attempt("generate", "--model", model, *ASK, *flags.split())
                self.assert_refused(result, words)

    def test_a_weight_that_cannot_be_quantized(self) -> None:
        name = "model.layers.1.mlp.up_proj.weight"
        model = self.copy_pocket()
        tensor = read_safetensors(model / WEIGHTS)[name]
        edit_tensors(model, {name: tensor._replace(data=tensor.data[:-2] + b"\xc0\x7f")})
        result = self.attempt("generate", "--model", model, *ASK, "--quantization", "int4")
        self.assert_refused(result, f"{name} has a weight of size nan in row 255")
        self.assert_refused(result, "leave out --quantization")

    def test_random_weights_take_the_scheme_of_the_config(self) -> None:
        for name, layers in [("awq", "INT4 in groups of 32"), ("qwen-fp8", "FP8 in groups of 32")]:
            with self.subTest(name):
                model = self.folder / name
                model.mkdir()
                shutil.copy(GOLDEN / "quantized" / name / "config.json", model)
                weights = self.weights_of(model, "--load-format", "dummy")
                self.assertEqual(weights, f"{layers}, with an output matrix of BF16")


class ToolsTest(ProgramTest):
    def inspect(self, model: Path, *flags: str) -> dict[str, str]:
        report = self.succeed("inspect", "--model", model, *flags).out
        return dict(re.findall(r"^(\S.*?)  +(.*)$", report, re.MULTILINE))

    def test_inspect_names_a_checkpoints_scheme_and_lists_its_tensors(self) -> None:
        rows = self.inspect(AWQ)
        self.assertEqual(rows["quantized by"], "awq")
        self.assertRegex(rows["weights as loaded"], "^INT4 in groups of 32")
        self.assertRegex(rows["model.layers.0.mlp.down_proj.qweight"], r"I32 +\[96, 8\] +3,072")

    def test_inspect_sees_an_output_matrix_that_is_stored_quantized(self) -> None:
        weights = self.inspect(WITH_OUTPUT)["weights as loaded"]
        self.assertEqual(weights, "INT4 in groups of 32 and partly BF16")
        self.assertRegex(self.inspect(AWQ)["weights as loaded"], "output matrix of BF16$")

    def test_inspect_counts_a_matrix_that_the_checkpoint_left_in_bf16(self) -> None:
        tensors = read_safetensors(WITH_OUTPUT / WEIGHTS)
        left = sum(len(each.data) for name, each in tensors.items() if name.endswith("proj.weight"))
        codes = sum(len(each.data) for name, each in tensors.items() if name.endswith("_packed"))
        self.assertGreater(left, 0)
        rows = self.inspect(WITH_OUTPUT)
        self.assertEqual(rows["weights as loaded"], "INT4 in groups of 32 and partly BF16")
        # A group has 16 bytes of codes, and 4 for its scale and zero point.
        self.assertEqual(rows["read for a token"], f"{left + codes // 16 * 20:,}")

    def test_inspect_gives_the_bytes_that_flags_would_come_to(self) -> None:
        tensors = read_safetensors(POCKET / WEIGHTS)
        whole = sum(len(tensor.data) for tensor in tensors.values())
        weights = sum(len(each.data) // 2 for name, each in tensors.items() if "_proj" in name)
        layers = weights // 2 + weights // 32 * 4
        output = 768 * (128 + 4)  # a second copy, since the embedding is tied

        self.assertEqual(self.inspect(POCKET)["their bytes"], f"{whole:,}")
        rows = self.inspect(POCKET, *f"{INT4} 32".split())
        self.assertEqual(rows["quantized by"], "nothing")
        self.assertEqual(rows["read for a token"], f"{layers + output:,}")
        self.assertEqual(rows["their bytes"], f"{whole - 2 * weights + layers + output:,}")

    def test_bench_names_the_weights(self) -> None:
        sizes = ("--prompt-tokens", "8", "--output-tokens", "2", "--repeats", "1")
        report = json.loads(self.succeed("bench", "--model", WITH_OUTPUT, *sizes, "--json").out)
        self.assertEqual(report["weights"], "INT4 in groups of 32 and partly BF16")
        self.assertIs(report["fp8_activations"], False)
        self.assertGreater(report["rows"][0]["limit_ms"], 0)


class ResumeTest(BatchTest):
    def test_a_batch_resumes_only_with_the_same_quantization(self) -> None:
        self.write(CONVERSATIONS[0])
        (first,) = self.finish("--quantization", "fp8")
        self.write(*CONVERSATIONS[:2])
        for flags in ["", *CHOICES.keys() - {"--quantization fp8"}]:
            with self.subTest(flags):
                self.assert_refused_untouched(*flags.split(), naming="quantiz")
        resumed = self.finish("--quantization", "fp8", "--output-quantization", "fp8")
        self.assertEqual(resumed[0], first)
        self.assertEqual(self.texts(), ANSWERS[:2])

    def test_a_flag_that_names_the_stored_output_matrix_changes_nothing(self) -> None:
        model = self.copy_pocket()
        for name in ("config.json", WEIGHTS):
            shutil.copyfile(WITH_OUTPUT / name, model / name)
        self.command[self.command.index("pocket")] = str(model)
        self.write({"prompt": [5, 6]})
        (first,) = self.finish("--max-tokens", "2")
        self.write({"prompt": [5, 6]}, {"prompt": [7]})
        resumed = self.finish("--max-tokens", "2", "--output-quantization", "int4")
        self.assertEqual((len(resumed), resumed[0]), (2, first))

    def test_an_output_from_before_quantization_resumes_in_bf16_alone(self) -> None:
        self.write(CONVERSATIONS[0])
        (record,) = self.finish("--quantization", "none")
        stored = (GOLDEN / "batch-format-1" / "out.jsonl").read_bytes().splitlines()[0]
        self.assertEqual(record["made_from"]["model"], json.loads(stored)["made_from"]["model"])
        self.assert_refused_untouched("--quantization", "int8", naming="quantiz")


if __name__ == "__main__":
    unittest.main()
