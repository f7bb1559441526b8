"""./course test: builds and tests the solutions and the given core."""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from .. import build, release
from ..project import Project, say

# Meson's other results are all failures: FAIL, TIMEOUT, ERROR, INTERRUPT and UNEXPECTEDPASS.
OUTCOMES = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped", "IGNORED": "skipped"}


def add_to(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = "set up, build, and test the solutions and the given core"
    parser = commands.add_parser(
        "test",
        help=summary,
        description=summary,
        epilog="Other arguments go to `meson test`, such as --suite common.",
    )
    parser.set_defaults(execute=execute, passes_on=True)


def execute(project: Project, options: argparse.Namespace) -> int:
    configured = build.prepare(project)
    for log in result_logs(project):
        log.unlink()  # or a failed build would report the last run's results
    status = configured.meson_test(*options.passed_on)

    counts = count_outcomes(result_logs(project))
    if missing := release.unreleased(project):
        first = release.in_words(missing[:1])
        say(
            f"The tests of the whole engine, and of the solutions from {first} on, were left out: "
            f"they need {release.not_released(missing)}. To test your own code: ./course check N"
        )
    if not counts:
        say("No test ran.")
        status = status or 1  # Meson exits with 0 for a mistyped suite
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return status


def result_logs(project: Project) -> list[Path]:
    # Meson adds the name of the test set-up, if there is one.
    return list(project.build.glob("meson-logs/testlog*.json"))


def count_outcomes(logs: Iterable[Path]) -> Counter[str]:
    results = (json.loads(line)["result"] for log in logs for line in log.read_bytes().splitlines())
    return Counter(OUTCOMES.get(result, "failed") for result in results)
