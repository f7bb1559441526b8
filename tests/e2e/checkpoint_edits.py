"""Rewrites a model's folder as other programs would have saved it."""

from __future__ import annotations

import json
import struct
from pathlib import Path
from typing import Any

from weights_file import Tensor, read_safetensors, write_safetensors

WEIGHTS = "model.safetensors"
INDEX = "model.safetensors.index.json"
SHARDS = [f"model-0000{number}-of-00003.safetensors" for number in (1, 2, 3)]


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def edit_json(path: Path, **changes: Any) -> None:
    """A value of None removes its key."""
    contents = {**read_json(path), **changes}
    kept = {key: value for key, value in contents.items() if changes.get(key, "") is not None}
    path.write_text(json.dumps(kept, indent=2), encoding="utf-8")


def edit_tensors(model: Path, changes: dict[str, Tensor | None]) -> None:
    """A value of None removes its tensor."""
    tensors = {**read_safetensors(model / WEIGHTS), **changes}
    write_safetensors(model / WEIGHTS, {name: each for name, each in tensors.items() if each})


def converted(tensor: Tensor, dtype: str) -> Tensor:
    """From BF16, which is the upper half of an F32, to F32 or F16."""
    wide = bytearray(2 * len(tensor.data))
    wide[2::4] = tensor.data[0::2]
    wide[3::4] = tensor.data[1::2]
    if dtype == "F32":
        return Tensor(tensor.shape, bytes(wide), dtype)
    count = len(wide) // 4
    halves = struct.pack(f"<{count}e", *struct.unpack(f"<{count}f", wide))
    return Tensor(tensor.shape, halves, dtype)


def convert_weights(model: Path, dtype: str) -> None:
    tensors = read_safetensors(model / WEIGHTS)
    edit_tensors(model, {name: converted(tensor, dtype) for name, tensor in tensors.items()})


def split_into_shards(model: Path) -> None:
    """Deals the tensors out in turn, so that a layer's Q, K and V lie in different files."""
    tensors = read_safetensors(model / WEIGHTS)
    homes = {name: SHARDS[index % len(SHARDS)] for index, name in enumerate(tensors)}
    for shard in SHARDS:
        own = {name: tensor for name, tensor in tensors.items() if homes[name] == shard}
        write_safetensors(model / shard, own)
    (model / INDEX).write_text(json.dumps({"metadata": {}, "weight_map": homes}, indent=2))
    (model / WEIGHTS).unlink()


def move_into_cache(model: Path, hub_home: Path) -> Path:
    """Makes it the cached hub model owner/model, and gives its snapshot, a folder of links."""
    repository = hub_home / "hub" / "models--owner--model"
    commit = "0" * 40
    snapshot = repository / "snapshots" / commit
    for folder in (snapshot, repository / "blobs", repository / "refs"):
        folder.mkdir(parents=True)
    for index, file in enumerate(sorted(model.iterdir())):
        blob = Path("blobs", f"{index:040x}")
        file.rename(repository / blob)
        (snapshot / file.name).symlink_to("../.." / blob)
    (repository / "refs" / "main").write_text(commit)
    return snapshot
