"""Seeded damage to a config or a safetensors header gives an answer or one message, not a crash."""

from __future__ import annotations

import json
import os
import random
import unittest
from pathlib import Path
from typing import Any

from checkpoint_edits import WEIGHTS, read_json
from program import ProgramTest

SEED = int(os.environ.get("TINYINFER_SEED", "1"))
ROUNDS = 60
WRONG_VALUES = [None, True, -1, 0, 1, 3, 0.5, 1e300, 2**24, 2**31, 2**63, 2**64, "", "é", [], {}]


def with_one_wrong_value(value: Any, rng: random.Random) -> Any:
    parts = value.copy()
    key = rng.choice(list(parts) if isinstance(parts, dict) else range(len(parts)))
    goes_deeper = isinstance(parts[key], (dict, list)) and rng.random() < 0.8
    parts[key] = with_one_wrong_value(parts[key], rng) if goes_deeper else rng.choice(WRONG_VALUES)
    return parts


class RandomDamageTest(ProgramTest):
    def assert_answers_or_names(self, model: Path, *names: str) -> None:
        result = self.attempt(
            "generate", "--model", model, "--prompt-ids", "5", "--max-tokens", "1", "--json"
        )
        if result.status == 0:
            self.assertEqual(len(json.loads(result.out)["output_ids"]), 1)
        else:
            self.assert_refused(result, "")
            self.assertRegex(result.err.splitlines()[-1], "|".join(names))

    def test_the_config(self) -> None:
        rng = random.Random(SEED)
        model = self.copy_pocket(without="tokenizer*")
        whole = read_json(model / "config.json")
        for _ in range(ROUNDS):
            text = json.dumps(with_one_wrong_value(whole, rng))
            with self.subTest(text):
                (model / "config.json").write_text(text, encoding="utf-8")
                self.assert_answers_or_names(
                    model, "config.json", "tensor", "vocabulary", "context"
                )

    def test_the_header(self) -> None:
        rng = random.Random(SEED)
        model = self.copy_pocket(without="tokenizer*")
        contents = (model / WEIGHTS).read_bytes()
        start = 8 + int.from_bytes(contents[:8], "little")
        whole = json.loads(contents[8:start])
        for _ in range(ROUNDS):
            header = with_one_wrong_value(whole, rng)
            with self.subTest([item for item in header.items() if item not in whole.items()]):
                text = json.dumps(header).encode()
                length = len(text).to_bytes(8, "little")
                (model / WEIGHTS).write_bytes(length + text + contents[start:])
                self.assert_answers_or_names(model, WEIGHTS)


if __name__ == "__main__":
    unittest.main()
