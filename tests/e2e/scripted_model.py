"""A checkpoint with a real model's tokenizer and config files, and weights that say given ids."""

from __future__ import annotations

import gzip
import json
from pathlib import Path

from weights_file import Tensor, write_safetensors

WIDTH = 16
ONE = b"\x80\x3f"  # in BF16


def one_hot_rows(columns: dict[int, int], rows: int, default: int | None) -> bytes:
    """Row r has a one in columns[r]. The other rows have it in `default`, or have none."""

    def row(column: int | None) -> bytes:
        return b"".join(ONE if index == column else b"\0\0" for index in range(WIDTH))

    matrix = [row(default)] * rows
    for index, column in columns.items():
        matrix[index] = row(column)
    return b"".join(matrix)


def write_scripted_model(folder: Path, source: Path, script: list[int]) -> Path:
    """Greedily, it follows each id of `script` with the next, and any other id with the first.

    Its one layer adds nothing, so the logits depend on the last token alone.
    """
    assert len(set(script)) == len(script) <= WIDTH
    folder.mkdir()
    for name in ("generation_config.json", "tokenizer_config.json"):
        (folder / name).write_bytes((source / name).read_bytes())
    tokenizer = gzip.decompress((source / "tokenizer.json.gz").read_bytes())
    (folder / "tokenizer.json").write_bytes(tokenizer)

    real = json.loads((source / "config.json").read_text(encoding="utf-8"))
    vocab = real["vocab_size"]
    config = {
        "model_type": "llama",
        "vocab_size": vocab,
        "eos_token_id": real["eos_token_id"],
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "max_position_embeddings": 256,
        "tie_word_embeddings": False,
    }
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")

    leads_to = {token: index + 1 for index, token in enumerate(script[:-1])}
    chosen_by = {token: index for index, token in enumerate(script)}
    tensors = {
        "model.embed_tokens.weight": Tensor([vocab, WIDTH], one_hot_rows(leads_to, vocab, 0)),
        "lm_head.weight": Tensor([vocab, WIDTH], one_hot_rows(chosen_by, vocab, None)),
    }
    for norm in ("norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"):
        tensors[f"model.{norm}.weight"] = Tensor([WIDTH], ONE * WIDTH)
    zeros = Tensor([WIDTH, WIDTH], bytes(2 * WIDTH * WIDTH))
    attention = [f"self_attn.{part}" for part in "qkvo"]
    for matrix in (*attention, "mlp.gate", "mlp.up", "mlp.down"):
        tensors[f"model.layers.0.{matrix}_proj.weight"] = zeros
    write_safetensors(folder / "model.safetensors", tensors)
    return folder
