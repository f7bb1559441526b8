#!/usr/bin/env python3
"""Writes the C++ source that defines page_files(): embed_files.py OUTPUT.cpp FILE..."""

from __future__ import annotations

import sys
from pathlib import Path

PRINTABLE = range(0x20, 0x7F)
SPECIAL = b'"\\?'  # two question marks could start a trigraph


def literal(data: bytes) -> str:
    """Octal escapes end after three digits, where a hex one would swallow the text after it."""
    lines = []
    for line in data.splitlines(keepends=True):
        text = "".join(
            chr(b) if b in PRINTABLE and b not in SPECIAL else f"\\{b:03o}" for b in line
        )
        lines.append(f'"{text}"')
    return "\n".join(lines) or '""'


def main(output: str, *names: str) -> None:
    entries = []
    for path in map(Path, names):
        data = path.read_bytes()
        entries.append(f'{{"{path.name}", {{\n{literal(data)}, {len(data)}}}}},\n')
    Path(output).write_text(
        '#include "server/live/page_files.h"\n'
        "std::span<const tinyinfer::server::PageFile> tinyinfer::server::page_files() {\n"
        f"static constexpr PageFile kFiles[] = {{\n{''.join(entries)}}};\n"
        "return kFiles;\n"
        "}\n",
        encoding="ascii",
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
