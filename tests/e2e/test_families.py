"""Models other than pocket give the greedy run that transformers gives in F32."""

from __future__ import annotations

import json
import os
import unittest
from pathlib import Path

from program import ROUNDING, ProgramTest, id_list

MODEL_FILES = os.environ.get("TINYINFER_MODEL_FILES", "")
GOLDEN = Path(__file__).resolve().parent / "golden"  # from tools/reference/family_golden.py


class FamiliesTest(ProgramTest):
    def assert_agrees(self, model: Path, kernels: str) -> None:
        expected = json.loads((model / "expected.json").read_text(encoding="utf-8"))
        wanted = expected["output_ids"]

        # After a near tie that went the other way, go on from the expected token.
        done = 0
        while done < len(wanted):
            prompt = ("--prompt-ids", id_list(expected["prompt_ids"] + wanted[:done]))
            limit = ("--max-tokens", str(len(wanted) - done))
            answer = self.generate_json(*prompt, *limit, "--kernels", kernels, model=model)
            for token, logprob in zip(answer["output_ids"], answer["logprobs"]):
                index = done
                done += 1
                if token != wanted[index]:
                    gap = expected["gap_to_second"][index]
                    self.assertLess(gap, ROUNDING, f"token {index} differs, and is no near tie")
                    break
                error = abs(logprob - expected["logprobs"][index])
                self.assertLessEqual(error, ROUNDING, f"the log-probability of token {index}")

    def assert_agrees_on_both_paths(self, model: Path) -> None:
        for kernels in ("plain", "tuned"):
            with self.subTest(kernels):
                self.assert_agrees(model, kernels)

    def test_qwen2_with_its_biases(self) -> None:
        self.assert_agrees_on_both_paths(GOLDEN / "tiny-qwen2")

    def test_qwen3_with_its_head_norms(self) -> None:
        self.assert_agrees_on_both_paths(GOLDEN / "tiny-qwen3")

    @unittest.skipUnless(MODEL_FILES, "TINYINFER_MODEL_FILES is not set")
    def test_a_trained_llama_with_f32_weights_odd_shapes_and_no_tokenizer(self) -> None:
        self.assert_agrees_on_both_paths(Path(MODEL_FILES).resolve() / "stories260K")


if __name__ == "__main__":
    unittest.main()
