"""What the tests of `tinyinfer batch` share."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from program import CASES, ProgramTest, Result

# Short conversations whose answers differ in length, so they end in another order than they start.
SHORT = sorted(CASES, key=lambda case: len(case["prompt_ids"]))[:5]
CONVERSATIONS = [{"messages": case["messages"]} for case in SHORT]
ANSWERS = [case["text"] for case in SHORT]


def as_lines(*lines: Any) -> bytes:
    """Bytes stay as they are, and all else becomes JSON."""
    encoded = [x if isinstance(x, bytes) else json.dumps(x).encode() for x in lines]
    return b"".join(line + b"\n" for line in encoded)


class BatchTest(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        self.input = self.folder / "in.jsonl"
        self.output = self.folder / "out.jsonl"
        self.command = ["batch", "--model", "pocket", "--temperature", "0"]
        self.command += ["--input", str(self.input), "--output", str(self.output)]

    def write(self, *lines: Any) -> None:
        self.input.write_bytes(as_lines(*lines))

    def batch(self, *flags: str | Path) -> Result:
        return self.attempt(*self.command, *flags)

    def finish(self, *flags: str | Path) -> list[Any]:
        self.succeed(*self.command, *flags)
        return self.records()

    def records(self) -> list[Any]:
        return [json.loads(line) for line in self.output.read_bytes().splitlines()]

    def texts(self) -> list[str | None]:
        return [record["text"] for record in self.records()]

    def assert_refused_untouched(self, *flags: str | Path, naming: str) -> None:
        before = self.output.read_bytes()
        self.assert_refused(self.batch(*flags), naming)
        self.assertEqual(self.output.read_bytes(), before)
