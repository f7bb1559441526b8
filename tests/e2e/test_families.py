"""stories260K: a trained model with F32 weights, odd shapes and no tokenizer."""

from __future__ import annotations

import json
import os
import sys
import unittest
from pathlib import Path

from program import ROUNDING, ProgramTest, id_list

MODEL_FILES = os.environ.get("TINYINFER_MODEL_FILES", "")
SKIPPED = 77  # the exit status that Meson reports as a skip


class StoriesTest(ProgramTest):
    def assert_tells_the_story(self, kernels: str) -> None:
        model = Path(MODEL_FILES).resolve() / "stories260K"
        expected = json.loads((model / "expected.json").read_text(encoding="utf-8"))
        story = expected["output_ids"]

        # After a near tie that went the other way, go on from the expected token.
        told = 0
        while told < len(story):
            prompt = ("--prompt-ids", id_list(expected["prompt_ids"] + story[:told]))
            limit = ("--max-tokens", str(len(story) - told))
            answer = self.generate_json(*prompt, *limit, "--kernels", kernels, model=model)
            for token, logprob in zip(answer["output_ids"], answer["logprobs"]):
                index = told
                told += 1
                if token != story[index]:
                    gap = expected["gap_to_second"][index]
                    self.assertLess(gap, ROUNDING, f"token {index} differs, and is no near tie")
                    break
                error = abs(logprob - expected["logprobs"][index])
                self.assertLessEqual(error, ROUNDING, f"the log-probability of token {index}")

    def test_plain_kernels(self) -> None:
        self.assert_tells_the_story("plain")

    def test_tuned_kernels(self) -> None:
        self.assert_tells_the_story("tuned")


if __name__ == "__main__":
    if not MODEL_FILES:
        print("TINYINFER_MODEL_FILES is not set")
        sys.exit(SKIPPED)
    unittest.main()
