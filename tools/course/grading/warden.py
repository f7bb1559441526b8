"""Runs one command under limits, and leaves none of its processes behind.

    warden.py ORDERS COMMAND...

ORDERS is JSON, from sandbox.py. The command's output goes to standard error, which must be a file,
and how it ended goes to standard output. This is a program of its own so that it can adopt the
command's orphans, which is how it finds them.

Most limits are watched, since the kernel's own do not fit: the emulator reserves far more address
space than it uses, and tests write huge files that are nearly all holes.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import resource
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
STOPS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}

SECONDS_BETWEEN_LOOKS = 0.1
WALL_CLOCK_FACTOR = 10  # for a command that is always ready to run, yet gets nowhere
SPARE_THREADS = 1024  # what a fork bomb can make between two looks
MOST_FILES = 500


class Process(NamedTuple):
    pid: int
    parent: int
    is_waiting: bool
    cpu_seconds: float  # with that of its finished children
    memory_bytes: int


def read_process(pid: int) -> Process:
    fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].split()
    return Process(
        pid=pid,
        parent=int(fields[1]),
        is_waiting=fields[0] not in (b"R", b"D"),
        cpu_seconds=sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK"),
        memory_bytes=int(fields[21]) * resource.getpagesize(),
    )


def all_pids() -> set[int]:
    return {int(entry.name) for entry in os.scandir("/proc") if entry.name.isdigit()}


class Family:
    """This process's descendants."""

    def __init__(self) -> None:
        self.strangers = all_pids()

    def members(self) -> list[Process]:
        pids = all_pids()
        self.strangers &= pids
        children: dict[int, list[Process]] = {}
        for pid in pids - self.strangers:
            with contextlib.suppress(OSError, IndexError):  # it has just ended
                process = read_process(pid)
                children.setdefault(process.parent, []).append(process)
        found = children.pop(os.getpid(), [])
        for process in found:
            found += children.pop(process.pid, [])
        return found

    def kill(self) -> None:
        while True:
            for process in self.members():
                with contextlib.suppress(OSError):
                    os.kill(process.pid, signal.SIGKILL)
            try:
                while os.waitpid(-1, os.WNOHANG)[0] != 0:
                    pass
            except ChildProcessError:
                return
            time.sleep(0.001)


def files_written(folders: list[str], processes: list[Process]) -> Iterator[os.stat_result]:
    def refuse_if_closed(error: OSError) -> None:
        if isinstance(error, PermissionError):
            raise error

    for folder in folders:
        for parent, inner, names in os.walk(folder, onerror=refuse_if_closed):
            for name in inner + names:
                with contextlib.suppress(OSError):
                    yield Path(parent, name).lstat()
    for process in processes:  # a deleted file takes up room for as long as it is open
        with contextlib.suppress(OSError):
            opened = [link.stat() for link in Path(f"/proc/{process.pid}/fd").iterdir()]
            yield from (file for file in opened if file.st_nlink == 0)


def fills_disk(orders: dict[str, Any], processes: list[Process]) -> bool:
    sizes = {}
    try:
        for file in files_written(orders["folders"], processes):
            sizes[file.st_dev, file.st_ino] = file.st_blocks * 512
            if len(sizes) > MOST_FILES:
                return True
    except PermissionError:  # a folder that hides its contents could hold anything
        return True
    return bool(sum(sizes.values()) > orders["disk_bytes"])


def reaped_cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def watch(child: subprocess.Popen[bytes], family: Family, orders: dict[str, Any]) -> str | None:
    """Waits for the command to end, or to pass a limit, whose name it then gives."""
    start = time.monotonic()
    slept = 0.0
    while True:
        received = signal.sigtimedwait({signal.SIGCHLD, *STOPS}, SECONDS_BETWEEN_LOOKS)
        if received and received.si_signo in STOPS:
            return "interrupted"
        has_ended = child.poll() is not None
        if os.fstat(sys.stderr.fileno()).st_size > orders["output_bytes"]:
            return "output"
        if has_ended:
            return None

        processes = family.members()
        # Time spent waiting for a core is free, so that a busy machine gives the same marks.
        if received is None and all(process.is_waiting for process in processes):
            slept += SECONDS_BETWEEN_LOOKS
        seconds = slept + sum(process.cpu_seconds for process in processes)
        if max(seconds, (time.monotonic() - start) / WALL_CLOCK_FACTOR) > orders["seconds"]:
            return "time"
        if len(processes) > orders["processes"]:
            return "processes"
        if sum(process.memory_bytes for process in processes) > orders["memory_bytes"]:
            return "memory"
        if fills_disk(orders, processes):
            return "disk"


def confine(user: int | None) -> None:
    """Runs in the child, just before the command."""
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    os.setsid()
    os.umask(0o022)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # The kernel counts all of a user's threads, so allow for every one that there is.
    threads = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2]) + SPARE_THREADS
    with contextlib.suppress(ValueError):  # the limit is lower already
        resource.setrlimit(resource.RLIMIT_NPROC, (threads, threads))
    ctypes.CDLL(None).prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    if user is not None:
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)


def main(orders: dict[str, Any], command: list[str]) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD, *STOPS})
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM, 0, 0, 0)
    family = Family()
    child = subprocess.Popen(
        command,
        stdout=sys.stderr,
        env=orders["env"],
        pass_fds=orders["files"],
        preexec_fn=lambda: confine(orders["user"]),
    )
    try:
        limit = watch(child, family, orders)
    finally:
        family.kill()
    json.dump({"status": child.returncode, "limit": limit, "cpu": reaped_cpu_seconds()}, sys.stdout)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), sys.argv[2:])
