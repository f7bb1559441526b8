"""Which solutions are here. A class's copy, from ./course export, has only the released ones."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby

from .manifest import Manifest
from .project import CourseError, Project


def unreleased(project: Project, names: Iterable[str] | None = None) -> list[str]:
    """Those of the chapters, by default of all, that have no solution here."""
    if names is None:
        names = [chapter.name for chapter in Manifest(project)]
    return [name for name in names if not any(project.root.glob(f"solutions/{name}/*.c*"))]


def require(
    project: Project, what: str, names: Iterable[str] | None = None, instead: str = ""
) -> None:
    if missing := unreleased(project, names):
        raise CourseError(f"{what} needs {not_released(missing)}. {instead}".rstrip(". "))


def not_released(names: Sequence[str]) -> str:
    if len(names) == 1:
        return f"the solution of {in_words(names)}, which has not been released"
    return f"the solutions of {in_words(names)}, which have not been released"


def in_words(names: Sequence[str]) -> str:
    """Such as `chapter 4`, or `chapters 1 to 3, 5 and 6`."""
    numbers = sorted(int(name.partition("-")[0]) for name in names)
    parts = []
    for _, pairs in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in pairs]
        parts += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
    return f"chapter {listed}" if len(numbers) == 1 else f"chapters {listed}"
