"""Reads and writes safetensors files, with the standard library alone."""

from __future__ import annotations

import json
import struct
from pathlib import Path
from typing import NamedTuple


class Tensor(NamedTuple):
    shape: list[int]
    data: bytes
    dtype: str = "BF16"


def read_safetensors(path: Path) -> dict[str, Tensor]:
    contents = path.read_bytes()
    start = 8 + int.from_bytes(contents[:8], "little")
    header = json.loads(contents[8:start])
    header.pop("__metadata__", None)
    tensors = {}
    for name, entry in header.items():
        begin, end = entry["data_offsets"]
        data = contents[start + begin : start + end]
        tensors[name] = Tensor(entry["shape"], data, entry["dtype"])
    return tensors


def write_safetensors(path: Path, tensors: dict[str, Tensor]) -> None:
    header = {}
    end = 0
    for name, (shape, data, dtype) in tensors.items():
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [end, end + len(data)]}
        end += len(data)
    text = json.dumps(header).encode()
    body = b"".join(tensor.data for tensor in tensors.values())
    path.write_bytes(struct.pack("<Q", len(text)) + text + body)
