"""./course grade: marks a class's submissions. docs/grading.md says how."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from .. import release
from ..grading import hidden, names, points, records, run
from ..grading.limits import MEBIBYTE, Limits
from ..grading.settings import Settings
from ..manifest import Manifest
from ..project import CourseError, Project, locked

CORE_COURSE = "1-8"


def add_to(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    summary = "mark submissions, and write feedback, a gradebook and a page of the class"
    parser = commands.add_parser("grade", help=summary, description=summary)
    parser.set_defaults(execute=execute)
    add = parser.add_argument
    add("submissions", metavar="SUBMISSION", type=Path, nargs="+", help="a folder, zip or tar")
    add("--out", metavar="DIR", type=Path, required=True, help="new, or that of an earlier run")
    add("--chapters", default=CORE_COURSE, help="such as 4 or 1-3,5 (default: %(default)s)")
    add("--seed", metavar="N", type=seed, help="default: DIR's, or else a fresh one")
    add("--jobs", metavar="N", type=positive, help="commands to run at once (default: one a core)")
    add("--points", metavar="FILE", type=Path, help='JSON, such as {"04-rmsnorm/tree": 3}')
    add("--hidden-tests", metavar="FOLDER", type=Path, help="more tests, as FOLDER/NN-name/*.cpp")
    add(
        "--time-limit",
        metavar="SECONDS",
        type=positive,
        default=Limits.seconds,
        help="for one compile, or one task's tests (default: %(default)s)",
    )
    add(
        "--memory-limit",
        metavar="MIB",
        type=positive,
        default=Limits.memory_bytes // MEBIBYTE,
        help="for the same (default: %(default)s)",
    )
    add(
        "--sandbox",
        choices=["auto", "bubblewrap", "none"],
        default="auto",
        help="auto uses bubblewrap if it works here, and warns if not",
    )
    add(
        "--device",
        choices=["emulator", "cuda"],
        default="emulator",
        help="where the tests run. Only the emulator, which is the default, finds races",
    )
    add(
        "--speed-on",
        choices=["auto", "cuda", "emulator", "none"],
        default="auto",
        help="where kernels are timed for the leaderboard. auto means on a GPU, if there is one",
    )


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above zero")
    return int(text)


def seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 10**15:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number of up to 15 digits")
    return int(text)


def execute(project: Project, options: argparse.Namespace) -> int:
    manifest = Manifest(project)
    release.require(project, "./course grade", instead="Run it in the whole course")
    chapters = manifest.select(options.chapters)
    submissions = names.name_all(options.submissions, options.out)
    task_points = points.read(manifest, options.points)
    hidden_tests = hidden.find(options.hidden_tests, manifest) if options.hidden_tests else {}
    speed_on = choose_speed_device(project, options)

    records.require_ours(options.out)
    options.out.mkdir(parents=True, exist_ok=True)
    with locked(options.out / ".lock", f"Waiting for another run to finish with {options.out}"):
        settings = Settings(
            submissions=submissions,
            out=options.out,
            chapters=chapters,
            seed=records.class_seed(options.out, options.seed),
            jobs=options.jobs or len(os.sched_getaffinity(0)),
            points=task_points,
            hidden_folder=options.hidden_tests,
            hidden_tests=hidden_tests,
            limits=Limits(options.time_limit, options.memory_limit * MEBIBYTE),
            device=options.device,
            speed_on=speed_on,
            sandbox=options.sandbox,
        )
        run.grade(project, settings)
    return 0


def choose_speed_device(project: Project, options: argparse.Namespace) -> str | None:
    find_gpus = [sys.executable, str(project.root / "tools/build/find_gpus.py")]
    has_gpu = bool(shutil.which("nvcc") and subprocess.check_output(find_gpus).strip())
    if "cuda" in (options.device, options.speed_on) and not has_gpu:
        raise CourseError("cuda needs nvcc and a working GPU. ./course doctor says what is lacking")
    choices = {"auto": "cuda" if has_gpu else None, "none": None}
    speed_on: str | None = choices.get(options.speed_on, options.speed_on)
    return speed_on
