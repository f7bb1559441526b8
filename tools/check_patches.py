#!/usr/bin/env python3
"""Checks that the stage tests reject each wrong solution, and accept each other right one.

All are patches on solutions/, under two lines of their own:

    tests/NN-name/wrong/*.patch          tests/NN-name/right/*.patch    tests/NN-name/slow/*.patch
    Mistake: the sum is kept in BF16     Variant: blocks of 64          Misses: coalesced
    Task: shuffle                        Task: tree                     Task: tree

A patch must compile for the emulator. A wrong one must fail its task's tests, or else be rejected
by nvcc. A right one must keep the task's rules, be valid CUDA, and pass all of the chapter's tests.
A slow one must pass its task's tests and miss the speed goal that it names, where the solution
meets them all. The work is done in build-scratch/.
"""

from __future__ import annotations

import argparse
import subprocess
import sys

from course.build import Build
from course.manifest import Manifest, Task
from course.patches import Patch, find_patches
from course.profile import goals, workloads
from course.project import CourseError, Project
from course.scratch import FOLDER, Scratch, scratch_copy, timed
from course.solution_tests import build, fault_for_nvcc, fault_of_right, run_tests

VERDICTS = {"wrong": "rejected", "right": "accepted", "slow": "accepted, and misses its goal"}


def fault_of_wrong(scratch: Scratch, task: Task) -> str | None:
    passes = run_tests(scratch, task.chapter, f"[{task.name}]").returncode == 0
    return "passes the tests" if passes and not fault_for_nvcc(scratch, task) else None


def missed_goals(scratch: Scratch, task: Task) -> list[str]:
    scratch.output("ninja", "-C", "build", workloads.target(task, "solution"))
    configured = Build(scratch.project, scratch.project.build, scratch.env)
    launches = workloads.count(configured, task, "solution").launches
    return [goal.name for goal in goals.of(task) if not goal.is_met(launches)]


def fault_of_slow(scratch: Scratch, patch: Patch) -> str | None:
    result = run_tests(scratch, patch.task.chapter, f"[{patch.task.name}]")
    if result.returncode != 0:
        return f"fails the tests:\n{result.stdout}"
    return None if patch.claim in missed_goals(scratch, patch.task) else "meets the goal"


def find_fault(scratch: Scratch, patch: Patch) -> str | None:
    try:
        applied = scratch.run(*patch.command)
        if applied.returncode != 0:
            return f"does not apply:\n{applied.stdout}"
        built = build(scratch, patch.task)
        if built.returncode != 0:
            return f"does not compile:\n{built.stdout}"
        if patch.kind == "slow":
            return fault_of_slow(scratch, patch)
        return (fault_of_right if patch.kind == "right" else fault_of_wrong)(scratch, patch.task)
    except subprocess.TimeoutExpired:
        return "hangs the tests, which gives a student no diagnosis"
    finally:
        scratch.restore()


def check_chapter(scratch: Scratch, patches: list[Patch]) -> int:
    """Gives the number of faults."""
    # A failure means something only where the solution itself passes.
    for task in dict.fromkeys(patch.task for patch in patches if patch.kind != "right"):
        result = build(scratch, task)
        if result.returncode == 0:
            result = run_tests(scratch, task.chapter, f"[{task.name}]")
        if result.returncode != 0:
            print(f"{result.stdout}The solution itself fails {task.key}")
            return len(patches)
        if task.goals and (missed := missed_goals(scratch, task)):
            print(f"The solution of {task.key} misses the goal {missed[0]}")
            return len(patches)

    faults = 0
    for patch in patches:
        fault = find_fault(scratch, patch)
        verdict = fault or VERDICTS[patch.kind]
        print(f"{patch.task.chapter}/{patch.path.stem}: {verdict}", flush=True)
        faults += fault is not None
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("only", nargs="*", help="chapters or patches, by any part of their path")
    parser.add_argument(
        "--second-copy", action="store_true", help=f"work in {FOLDER}-2/, beside another check"
    )
    args = parser.parse_args()
    project = Project()
    manifest = Manifest(project)
    patches = find_patches(project, args.only)

    faults = 0
    with scratch_copy(f"{FOLDER}-2" if args.second_copy else FOLDER) as scratch:
        for chapter in manifest:
            if own := [patch for patch in patches if patch.task.chapter == chapter.name]:
                with timed(chapter.name):
                    faults += check_chapter(scratch, own)
    print(f"{len(patches) - faults} passed, {faults} failed")
    return 1 if faults else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (CourseError, subprocess.TimeoutExpired) as error:
        sys.exit(f"error: {error}")
