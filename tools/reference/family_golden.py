"""Writes tests/e2e/golden: a tiny Qwen2 and a tiny Qwen3, and transformers' greedy run of each.

The weights are random. Needs torch and transformers 5.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import torch
from agreement_models import id_prompts
from agreement_random import SHAPES, Shape, write_checkpoint
from transformers import AutoModelForCausalLM

GOLDEN = Path(__file__).resolve().parents[2] / "tests" / "e2e" / "golden"
SEED = 1
PROMPT_TOKENS = 20  # more than a KV block
OUTPUT_TOKENS = 24

# The heads keep their family's size, so that the tuned attention kernels take them.
HEADS = {
    "qwen2": {"head_dim": 64, "num_attention_heads": 4, "num_key_value_heads": 2},
    "qwen3": {"head_dim": 128, "num_attention_heads": 2, "num_key_value_heads": 1},
}
SMALL = {
    "num_hidden_layers": 2,
    "hidden_size": 64,
    "intermediate_size": 32,
    "vocab_size": 256,
    # With random weights, a tied model only repeats its last token.
    "tie_word_embeddings": False,
}


def greedy_run(folder: Path) -> dict[str, Any]:
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    (prompt,) = id_prompts(folder, [PROMPT_TOKENS], SEED)
    ids: list[int] = []
    logprobs = []
    gaps = []
    for _ in range(OUTPUT_TOKENS):
        best = model(torch.tensor([prompt + ids])).logits[0, -1].log_softmax(dim=0).topk(2)
        first, second = best.values.tolist()
        ids.append(int(best.indices[0]))
        logprobs.append(round(first, 4))
        gaps.append(round(first - second, 4))
    return {"prompt_ids": prompt, "output_ids": ids, "logprobs": logprobs, "gap_to_second": gaps}


def main() -> None:
    torch.set_grad_enabled(False)
    for family, heads in HEADS.items():
        folder = GOLDEN / f"tiny-{family}"
        config = {**SHAPES[f"random-{family}"].config, **SMALL, **heads}
        write_checkpoint(Shape(config, [PROMPT_TOKENS]), folder, torch.device("cpu"), SEED)
        (folder / "expected.json").write_text(json.dumps(greedy_run(folder)) + "\n")


if __name__ == "__main__":
    main()
