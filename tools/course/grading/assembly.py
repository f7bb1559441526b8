"""Makes one chapter's test program from a student's files, leaving out only those that spoil it."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from ..manifest import Chapter
from . import evidence, linker, rules, symbols
from .compiler import BuildFault, Compiler, Files
from .exam import Exam, compiled_files
from .marks import Outcome, Verdict
from .sandbox import Sandbox
from .symbols import Symbols

START_SECONDS = 5  # for a program that runs no test


class Assembly:
    def __init__(self, exam: Exam, sandbox: Sandbox, chapter: Chapter, files: Files) -> None:
        self.exam = exam
        self.sandbox = sandbox
        self.chapter = chapter
        self.files = {**exam.starters, **files}
        headers = {file: text for file, text in self.files.items() if file.suffix == ".cuh"}
        own = {file: self.files[file] for file in chapter.files}
        self.compiler = Compiler.with_files(exam.shared, sandbox, {**headers, **own})
        self.objects: dict[Path, Path] = {}  # of the student's files that are in use
        self.symbols: dict[Path, Symbols] = {}
        self.faults: dict[Path, Outcome] = {}  # of the others, for which the starters stand in
        self._program: Path | None = None
        self._hidden_program: Path | None = None

    def program(self) -> Path:
        self._program = self._program or self._build()
        return self._program

    def hidden_program(self) -> Path:
        """Apart from the other, so that a run whose output is shown holds nothing hidden."""
        name = self.chapter.name
        objects, tests = {name: self.linked_objects()}, self.exam.hidden_objects[name]
        self._hidden_program = self._hidden_program or linker.link(
            self.exam.shared, self.sandbox, f"hidden-{name}", objects, tests
        )
        return self._hidden_program

    def linked_objects(self, chosen: Collection[Path] | None = None) -> list[Path]:
        chosen = self.objects if chosen is None else chosen
        return [
            self.objects[file] if file in chosen else self.exam.starter_object(file)
            for file in compiled_files(self.chapter)
        ]

    def _is_edited(self, file: Path) -> bool:
        return self.files[file] != self.exam.starters[file]

    def _build(self) -> Path:
        has_edited_header = any(
            self._is_edited(f) for f in self.chapter.files if f.suffix == ".cuh"
        )
        for file in compiled_files(self.chapter):
            if self._is_edited(file) or (has_edited_header and file.suffix == ".cu"):
                try:
                    self._compile(file)
                except BuildFault as fault:
                    self.faults[file] = fault.outcome
        try:
            return self._link_and_start(self.objects)
        except BuildFault:
            return self._link_what_works()

    def _compile(self, file: Path) -> None:
        compiled = self.compiler.compile(file, self.exam.shared.test_mode)
        found = symbols.of_student(self.sandbox, compiled)
        contract = self.exam.contracts[self.chapter.name]
        functions = frozenset[str]().union(*contract.functions.values())
        if offence := rules.tampering(found, contract.around, functions):
            raise BuildFault(Outcome(Verdict.FORBIDDEN, f"{file} {offence}."))
        self.objects[file] = compiled
        self.symbols[file] = found

    def _link_and_start(self, chosen: Collection[Path]) -> Path:
        objects = {self.chapter.name: self.linked_objects(chosen)}
        program = linker.link(
            self.exam.shared, self.sandbox, f"graded-{self.chapter.name}", objects
        )
        # A global variable's constructor runs before every task's tests.
        brief = replace(self.sandbox, limits=replace(self.sandbox.limits, seconds=START_SECONDS))
        outcome = evidence.judge(self.exam.run(brief, program, "no-such-task"), 0, brief)
        if not outcome.passed:
            why = f"Its global variables spoil a run of no tests at all. {outcome.why}"
            raise BuildFault(Outcome(outcome.verdict, why))
        return program

    def _link_what_works(self) -> Path:
        """Adds the files to the starters one by one, in rounds, since one may need another."""
        working: list[Path] = []
        program = None
        faults: dict[Path, Outcome] = {}
        waiting = list(self.objects)
        while waiting:
            faults = {}
            for file in waiting:
                try:
                    program = self._link_and_start([*working, file])
                    working.append(file)
                except BuildFault as fault:
                    faults[file] = Outcome(fault.outcome.verdict, f"{file}: {fault}")
            waiting = list(faults) if len(faults) < len(waiting) else []

        self.faults.update(faults)
        for file in faults:
            del self.objects[file], self.symbols[file]
        return program or self._link_and_start([])
