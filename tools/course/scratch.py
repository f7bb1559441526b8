"""A copy of the checkout in build-scratch/, with an emulator build, for checks that edit files."""

from __future__ import annotations

import os
import resource
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from . import build, deps, release
from .export.contents import SHIPPED
from .project import CourseError, Project, locked

FOLDER = "build-scratch"


class Scratch:
    def __init__(self, source: Project, folder: str) -> None:
        self.source = source
        self.project = Project(source.root / folder)
        self.root = self.project.root
        self.env = dict(os.environ)

    def configure(self) -> None:
        os.environ.update(deps.environment(self.source))  # or the copy would fetch it all again
        # Without its record the copy is configured again, which undoes a killed check's -Dborrow.
        (self.project.build / "course.json").unlink(missing_ok=True)
        options = os.environ.get("TINYINFER_MESON_OPTIONS", "")
        os.environ["TINYINFER_MESON_OPTIONS"] = f"{options} -Ddevice=emulator -Dborrow="
        self.env = build.prepare(self.project).env

    def restore(self) -> None:
        """Makes the copy match the checkout. It writes only what differs, so only that is built."""
        wanted = source_files(self.source.root)
        for path in source_files(self.root) - wanted:
            (self.root / path).unlink()
        for path in wanted:
            source, copy = self.source.root / path, self.root / path
            if not copy.exists() or copy.read_bytes() != source.read_bytes():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, copy)
        shutil.rmtree(self.project.state, ignore_errors=True)

    def run(
        self, *command: str | Path, stdin: str = "", timeout: int | None = None
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            cwd=self.root,
            env=self.env,
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=timeout,
        )

    def output(self, *command: str | Path, stdin: str = "") -> str:
        """Of a command that must succeed."""
        result = self.run(*command, stdin=stdin)
        if result.returncode != 0:
            raise CourseError(f"{' '.join(map(str, command))} failed:\n{result.stdout}")
        return result.stdout


@contextmanager
def scratch_copy(folder: str = FOLDER) -> Iterator[Scratch]:
    scratch = Scratch(Project(), folder)
    release.require(scratch.source, "this check")
    scratch.root.mkdir(exist_ok=True)
    with locked(scratch.root / ".lock", f"Waiting for another check to finish with {folder}/"):
        scratch.restore()
        scratch.configure()
        try:
            yield scratch
        finally:
            scratch.restore()


def source_files(root: Path) -> set[Path]:
    """All but the build folders and the hidden files that no export has, with or without git."""
    tops = [
        top
        for top in root.iterdir()
        if top.name in SHIPPED or not top.name.startswith((".", "build"))
    ]
    paths = (path for top in tops for path in [top, *top.rglob("*")] if path.is_file())
    return {path.relative_to(root) for path in paths if "__pycache__" not in path.parts}


@contextmanager
def timed(name: str) -> Iterator[None]:
    def cpu_seconds() -> float:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return used.ru_utime + used.ru_stime

    print(f"-- {name}", flush=True)
    start, cpu_before = time.monotonic(), cpu_seconds()
    try:
        yield
    finally:
        took = f"{time.monotonic() - start:.0f} s, and {cpu_seconds() - cpu_before:.0f} s of CPU"
        print(f"-- {name} took {took}", flush=True)
