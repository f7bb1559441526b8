"""What one compile, or one task's tests, may use."""

from __future__ import annotations

from dataclasses import dataclass

MEBIBYTE = 1 << 20


@dataclass(frozen=True)
class Limits:
    seconds: float = 60  # of CPU, and of sleep
    memory_bytes: int = 2048 * MEBIBYTE
    processes: int = 32
    output_bytes: int = 16 * MEBIBYTE
    disk_bytes: int = 512 * MEBIBYTE

    def explain(self, limit: str) -> str:
        """Takes the name that warden.py gives the limit."""
        return {
            "time": f"had not ended after {self.seconds:g} seconds",
            "memory": f"used more than {self.memory_bytes // MEBIBYTE} MiB of memory",
            "processes": f"started more than {self.processes} processes",
            "output": f"printed more than {self.output_bytes // MEBIBYTE} MiB",
            "disk": f"wrote too many files, or more than {self.disk_bytes // MEBIBYTE} MiB",
        }[limit]
