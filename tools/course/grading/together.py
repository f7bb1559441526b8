"""Runs a model on all of a student's marked chapters at once. It carries no points."""

from __future__ import annotations

from collections.abc import Sequence

from . import evidence, linker
from .chapter import ChapterMarker
from .compiler import BuildFault
from .exam import TOGETHER, Exam
from .marks import Outcome, Verdict
from .sandbox import Sandbox


def check(exam: Exam, sandbox: Sandbox, markers: Sequence[ChapterMarker]) -> Outcome:
    for marker in markers:
        verdicts = {outcome.verdict for outcome in marker.outcomes.values()}
        if verdicts <= {Verdict.MISSING, Verdict.NOT_WRITTEN}:
            return Outcome(Verdict.NOT_WRITTEN, f"No task of {marker.chapter.name} is written.")

    objects = {marker.chapter.name: marker.assembly.linked_objects() for marker in markers}
    try:
        program = linker.link(exam.shared, sandbox, exam.together, objects)
    except BuildFault as fault:
        return fault.outcome
    found = exam.run(sandbox, program, TOGETHER)
    outcome = evidence.judge(found, exam.test_counts[exam.together, TOGETHER], sandbox)

    for marker in markers:
        if blocked := marker.blocked_by_stand_in(outcome):
            return blocked
    return outcome
