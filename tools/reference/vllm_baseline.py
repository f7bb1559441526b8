"""Times vLLM on the rows of `tinyinfer bench`: Llama 3.2 1B shapes, random weights.

Written for vLLM 0.26.0, which keeps its defaults (torch.compile and CUDA graphs) but runs without a
tokenizer or a prefix cache. Times are wall-clock around LLM.generate, so a prefill row includes the
trip to the engine's process and back. A decode row times two runs, one 128 steps longer than the
other, and divides the difference: the prefill cancels out.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

DECODE_STEPS = 128
PROMPT_IDS = range(100_000)  # no special tokens
GREEDY = {"temperature": 0.0}

ENGINE = {
    "load_format": "dummy",
    "skip_tokenizer_init": True,
    "enable_prefix_caching": False,
    "max_model_len": 8448,
    "max_num_seqs": 256,
    "kv_cache_memory_bytes": 11_500_000_000,  # holds any row whole, so nothing is preempted
}

# vLLM quantizes to FP8 as it loads. For INT4, the config says that the checkpoint comes packed.
# Both leave the output matrix in BF16.
PACKED_INT4 = {
    "quant_method": "compressed-tensors",
    "format": "pack-quantized",
    "ignore": ["lm_head"],
    "config_groups": {
        "group_0": {
            "targets": ["Linear"],
            "weights": {
                "num_bits": 4,
                "type": "int",
                "symmetric": True,
                "strategy": "group",
                "group_size": 128,
            },
        }
    },
}
WEIGHTS: dict[str, dict[str, Any]] = {
    "bf16": {},
    "fp8": {"quantization": "fp8"},
    "int4": {"hf_overrides": {"quantization_config": PACKED_INT4}},
}


class Lengths(NamedTuple):
    prompt: int
    output: int


class Timing(NamedTuple):
    seconds: float
    tokens: int  # as `tinyinfer bench` counts them: the prompt's in a prefill row, else the outputs


class Engine:
    def __init__(self, folder: Path, weights: str) -> None:
        """`folder` receives the model's config, and must outlive the engine."""
        os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")  # stdout is the report's
        # vLLM comes first, because it sets variables that PyTorch reads on import.
        import vllm
        from agreement_random import SHAPES

        config = {
            **SHAPES["random-llama-1b"].config,
            "architectures": ["LlamaForCausalLM"],
            "dtype": "bfloat16",
            "bos_token_id": 128000,
            "eos_token_id": [128001, 128008, 128009],
        }
        (folder / "config.json").write_text(json.dumps(config))
        self.vllm = vllm
        self.llm = vllm.LLM(str(folder), **ENGINE, **WEIGHTS[weights])

    def run_seconds(self, requests: list[Lengths], sampling: dict[str, float]) -> float:
        prompts = [{"prompt_token_ids": random.choices(PROMPT_IDS, k=r.prompt)} for r in requests]
        settings = [
            self.vllm.SamplingParams(
                max_tokens=r.output, ignore_eos=True, detokenize=False, **sampling
            )
            for r in requests
        ]
        start = time.perf_counter()
        self.llm.generate(prompts, settings, use_tqdm=False)
        return time.perf_counter() - start

    def median_seconds(
        self, requests: list[Lengths], sampling: dict[str, float], samples: int
    ) -> float:
        self.run_seconds(requests, sampling)  # warms up
        return statistics.median(self.run_seconds(requests, sampling) for _ in range(samples))


class Decode(NamedTuple):
    batch: int
    prompt: int
    untimed_tokens: int  # in a batch, these let the last prompt catch up with the first

    def measure(self, engine: Engine) -> Timing:
        shorter, longer = (
            engine.median_seconds([Lengths(self.prompt, output)] * self.batch, GREEDY, samples=3)
            for output in (self.untimed_tokens, self.untimed_tokens + DECODE_STEPS)
        )
        return Timing((longer - shorter) / DECODE_STEPS, self.batch)


class Prefill(NamedTuple):
    prompt: int

    def measure(self, engine: Engine) -> Timing:
        seconds = engine.median_seconds([Lengths(self.prompt, 1)], GREEDY, samples=7)
        return Timing(seconds, self.prompt)


class Mixed(NamedTuple):
    batch: int
    shortest: int
    longest: int

    def measure(self, engine: Engine) -> Timing:
        def length() -> int:
            return random.randint(self.shortest, self.longest)

        requests = [Lengths(length(), length()) for _ in range(self.batch)]
        seconds = engine.median_seconds(requests, {"temperature": 0.6, "top_p": 0.9}, samples=2)
        return Timing(seconds, sum(r.output for r in requests))


ROWS: dict[str, Decode | Prefill | Mixed] = {
    "decode-1": Decode(1, 32, 1),
    "decode-1-long": Decode(1, 8128, 1),
    "decode-8": Decode(8, 896, 64),
    "decode-64": Decode(64, 896, 64),
    "decode-256": Decode(256, 896, 64),
    "prefill-512": Prefill(512),
    "prefill-2048": Prefill(2048),
    "prefill-8192": Prefill(8192),
    "mixed": Mixed(256, 100, 1024),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"of {', '.join(ROWS)}; default: all")
    parser.add_argument("--weights", choices=list(WEIGHTS), default="bf16", help="default: bf16")
    parser.add_argument("--json", action="store_true", help="print one object, not a table")
    arguments = parser.parse_args()
    names = arguments.rows or list(ROWS)
    if unknown := set(names) - set(ROWS):
        parser.error(f"there is no row {', '.join(sorted(unknown))}")

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        engine = Engine(Path(folder), arguments.weights)
        version = engine.vllm.__version__
        if not arguments.json:
            print(f"vLLM {version} with {arguments.weights} weights")
        for name in names:
            random.seed(0)  # a row's requests do not depend on the rows before it
            seconds, tokens = ROWS[name].measure(engine)
            milliseconds, rate = seconds * 1e3, tokens / seconds
            rows.append({"name": name, "median_ms": milliseconds, "tokens_per_second": rate})
            if not arguments.json:
                print(f"{name:<14}{milliseconds:>9.3f} ms{rate:>10,.0f} tokens/s", flush=True)
    if arguments.json:
        print(json.dumps({"vllm": version, "weights": arguments.weights, "rows": rows}), flush=True)


if __name__ == "__main__":
    main()
