"""gradebook.csv: a row for each submission, and a column for each task."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

from ..project import write_whole
from .marks import FORMAT, Marks

GRADEBOOK = "gradebook.csv"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
READ_AS_A_VALUE = re.compile(rf"true|false|{MONTH}[\W\d]*\d[\W\d]*", re.IGNORECASE)


def write(out: Path, students: Sequence[Marks]) -> Path:
    keys = list(dict.fromkeys(task.key for student in students for task in student.tasks))
    keys.sort(key=lambda key: key.partition("/")[0])
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["name", "score", "max_score", "works_together", *keys, "seed", "format"])
    for student in students:
        scores = {task.key: task.score for task in student.tasks}
        together = "yes" if student.together.passed else "no"
        first = [as_text(student.name), student.score, student.max_score, together]
        writer.writerow([*first, *(scores.get(key, "") for key in keys), student.seed, FORMAT])
    # Without the byte order mark, Excel misreads every name with an accent.
    write_whole(out / GRADEBOOK, text.getvalue().encode("utf-8-sig"))
    return out / GRADEBOOK


def as_text(name: str) -> str:
    """Quotes do not stop a spreadsheet from running =A1, or from reading 007 or May-1 as values."""
    is_plain = name[0].isalpha() and not READ_AS_A_VALUE.fullmatch(name)
    return name if is_plain else f"'{name}"
