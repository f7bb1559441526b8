#!/usr/bin/env python3
"""Has lm-evaluation-harness score pocket through the server, and with transformers in F32.

Needs `pip install 'lm-eval[api]' accelerate torch transformers`. The tasks are made here, so
nothing is downloaded. The scores and the texts must be equal. Log-likelihoods cannot be, in BF16,
so a third run, with transformers in BF16, shows how far off they may be.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import sys
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

from server import Server

POCKET = Path(__file__).resolve().parents[2] / "models" / "pocket"
PROBLEMS = 40
# The rule of docs/accuracy.md: our distances from F32, over those of transformers in BF16.
MEAN_FACTOR = 1.5
LARGEST_FACTOR = 3.0


def make_problem(generator: random.Random) -> dict[str, Any]:
    """pocket learnt lists of up to 10 digits, so it gets some of these wrong."""
    digits = generator.choices("0123456789", k=generator.randint(4, 14))
    orders = [digits[::-1], digits, sorted(digits), digits[:0:-1]]
    choices = ["Reversed: " + " ".join(order) for order in orders]
    question = "Reverse " + " ".join(digits)
    prompt = f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n"
    return {"prompt": prompt, "answer": choices[0], "choices": choices}


def make_tasks(folder: Path) -> list[dict[str, Any]]:
    generator = random.Random(0)
    data = folder / "problems.jsonl"
    data.write_text("".join(json.dumps(make_problem(generator)) + "\n" for _ in range(PROBLEMS)))
    common = {
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(data)}, "cache_dir": str(folder)},
        "test_split": "test",
        "doc_to_text": "prompt",
        "doc_to_target": "answer",
        "target_delimiter": "",
    }

    def task(name: str, kind: str, metric: str, **more: Any) -> dict[str, Any]:
        metrics = [{"metric": metric, "aggregation": "mean", "higher_is_better": True}]
        return {**common, "task": name, "output_type": kind, "metric_list": metrics, **more}

    generation = {"until": ["\n"], "max_gen_toks": 40, "do_sample": False}
    return [
        task("choose", "multiple_choice", "acc", doc_to_choice="choices", doc_to_target=0),
        task("is_greedy", "loglikelihood", "acc"),
        task("generate", "generate_until", "exact_match", generation_kwargs=generation),
    ]


def evaluate(folder: Path, back_end: str, **settings: Any) -> Any:
    import lm_eval  # only now, since it reads the environment as it is imported

    return lm_eval.simple_evaluate(
        back_end, settings, tasks=make_tasks(folder), batch_size=8, device="cpu", bootstrap_iters=0
    )


def responses(result: Any, task: str) -> list[Any]:
    return [item for sample in result["samples"][task] for item in sample["filtered_resps"]]


def same_score(served: Any, exact: Any, task: str, metric: str) -> bool:
    ours, theirs = (result["results"][task][f"{metric},none"] for result in (served, exact))
    print(f"{task}: {metric} is {ours:.3f} served, and {theirs:.3f} by transformers")
    return bool(ours == theirs)


def same_texts(served: Any, exact: Any) -> bool:
    equal = sum(a == b for a, b in zip(responses(served, "generate"), responses(exact, "generate")))
    print(f"{equal} of {PROBLEMS} generated texts are equal")
    return bool(equal == PROBLEMS)


def close_likelihoods(served: Any, exact: Any, rounded: Any) -> bool:
    def distances(result: Any) -> list[float]:
        pairs = zip(responses(result, "choose"), responses(exact, "choose"))
        return [abs(a[0] - b[0]) for a, b in pairs]

    ours, theirs = distances(served), distances(rounded)
    print(
        f"Distance of {len(ours)} log-likelihoods from F32, served / transformers in BF16: "
        f"mean {mean(ours):.3f} / {mean(theirs):.3f}, largest {max(ours):.3f} / {max(theirs):.3f}"
    )
    return mean(ours) <= MEAN_FACTOR * mean(theirs) and max(ours) <= LARGEST_FACTOR * max(theirs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default="build/tinyinfer")
    args = parser.parse_args()
    os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", OPENAI_API_KEY="unused")

    with tempfile.TemporaryDirectory() as folder:
        exact = evaluate(Path(folder), "hf", pretrained=str(POCKET), dtype="float32")
        rounded = evaluate(Path(folder), "hf", pretrained=str(POCKET), dtype="bfloat16")
        with Server(args.program, "--model", POCKET, "--max-num-seqs", "8") as server:
            url = f"{server.url}/v1/completions"
            settings = {"model": str(POCKET), "tokenizer_backend": "huggingface", "max_length": 512}
            served = evaluate(Path(folder), "local-completions", base_url=url, **settings)
            server.stop()
    metrics = {"choose": "acc", "is_greedy": "acc", "generate": "exact_match"}
    verdicts = [same_score(served, exact, task, metric) for task, metric in metrics.items()]
    verdicts += [same_texts(served, exact), close_likelihoods(served, exact, rounded)]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
