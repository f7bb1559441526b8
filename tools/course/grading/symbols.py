"""Reads which functions and variables an object file defines, and which it uses."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .bubblewrap import View
from .compiler import BuildFault
from .marks import Outcome, Verdict
from .sandbox import Job, Sandbox

LINE = re.compile(r"^[0-9a-f ]+ (?P<kind>[A-Za-z]) (?P<name>.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Symbols:
    strong: frozenset[str]  # ordinary definitions
    weak: frozenset[str]  # inline functions and templates, of which the linker keeps one copy
    used: frozenset[str]  # and not defined here
    every: frozenset[str]  # with the static ones

    @classmethod
    def parse(cls, listing: str) -> Symbols:
        found = LINE.findall(listing)

        def of_kinds(kinds: str) -> frozenset[str]:
            return frozenset(name for kind, name in found if kind in kinds)

        every = frozenset(name for _, name in found)
        return cls(of_kinds("ABCDGRSTi"), of_kinds("VWu"), of_kinds("Uvw"), every)


def of_course(folder: Path, files: Iterable[Path | str]) -> Symbols:
    command = ["nm", "--demangle", "--extern-only", *files]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return Symbols.parse(result.stdout)


def of_student(sandbox: Sandbox, file: Path) -> Symbols:
    folder = sandbox.new_folder()
    command: list[str | Path] = ["sh", "-c", 'nm --demangle "$0" >listing', file]
    if sandbox.run(Job(command, View(folder, [file], [folder]))).status != 0:
        raise BuildFault(Outcome(Verdict.NOT_BUILT, "Its object file cannot be read."))
    return Symbols.parse((folder / "listing").read_text(errors="replace"))
