#!/usr/bin/env python3
"""Runs the solutions' kernel tests under compute-sanitizer's memcheck and racecheck.

Needs a GPU build in which `meson test` has run. Tests that make a CUDA call fail on purpose are
left out, since memcheck reports those.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

TOOLS = ["memcheck", "racecheck"]
FOUND_SOMETHING = 86  # an exit status that no test gives

# racecheck reports races inside some of cuBLAS's kernels for Hopper, which are not ours to judge.
REPORT = re.compile(r"^=+ (?:Error|Warning|Internal).*", re.MULTILINE)
IN_CUBLAS = re.compile(r"Race reported between \w+ access at nvjet_")


def solution_tests(build: Path) -> dict[str, list[str]]:
    listed = json.loads((build / "meson-info/intro-tests.json").read_text(encoding="utf-8"))
    return {test["name"]: test["cmd"] for test in listed if test["name"].startswith("solution-")}


def blames_only_cublas(output: str) -> bool:
    reports = REPORT.findall(output)
    passed = "All tests passed" in output
    return passed and bool(reports) and all(IN_CUBLAS.search(report) for report in reports)


def is_clean(tool: str, name: str, command: list[str]) -> bool:
    program, tags, *flags = command
    sanitizer = ["compute-sanitizer", f"--tool={tool}", f"--error-exitcode={FOUND_SOMETHING}"]
    sanitizer += ["--require-cuda-init=no"]  # some tasks never touch the device
    if tool == "racecheck":  # or it keeps the accesses of all queued launches, 20 GB for an answer
        sanitizer += ["--force-synchronization-limit=20"]
    tests = [program, f"{tags}~[fails-a-call]", *flags]
    done = subprocess.run([*sanitizer, *tests], capture_output=True, text=True, errors="replace")
    output = done.stdout + done.stderr
    if tool == "racecheck" and done.returncode == FOUND_SOMETHING and blames_only_cublas(output):
        print(f"{tool} {name}: clean outside cuBLAS", flush=True)
        return True
    verdict = "clean" if done.returncode == 0 else f"FAILED\n{output}"
    print(f"{tool} {name}: {verdict}", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="tests, by any part of their name")
    parser.add_argument("--build", type=Path, default=Path("build"), help="default: %(default)s")
    parser.add_argument("--jobs", type=int, default=4, help="default: %(default)s")
    args = parser.parse_args()

    if not shutil.which("compute-sanitizer") or not (args.build / "build.ninja").exists():
        sys.exit(f"this needs compute-sanitizer on the PATH, and a GPU build in {args.build}/")
    tests = solution_tests(args.build)
    names = [name for name in tests if not args.only or any(part in name for part in args.only)]
    if not names:
        sys.exit("no test matches")
    with ThreadPoolExecutor(args.jobs) as pool:
        runs = [pool.submit(is_clean, t, name, tests[name]) for t, name in product(TOOLS, names)]
    clean = sum(run.result() for run in runs)
    print(f"{clean} passed, {len(runs) - clean} failed")
    return 0 if clean == len(runs) else 1


if __name__ == "__main__":
    sys.exit(main())
