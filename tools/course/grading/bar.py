"""Shows a run's progress: a line for each submission, and on a terminal a bar below them."""

from __future__ import annotations

import sys
import threading
import time

WIDTH = 30
ERASE = "\r\x1b[K"


class Bar:
    def __init__(self, steps: int) -> None:
        self.steps = steps
        self.done = 0
        self.start = time.monotonic()
        self.lock = threading.Lock()
        self._show(self._text())

    def advance(self) -> None:
        with self.lock:
            self.done += 1
            self._show(self._text())

    def print(self, line: str) -> None:
        with self.lock:
            self._show("")
            print(line, flush=True)
            self._show(self._text())

    def close(self) -> None:
        self._show("")

    def _text(self) -> str:
        filled = WIDTH * self.done // self.steps
        text = f"[{'#' * filled:.<{WIDTH}}] {100 * self.done // self.steps}%"
        if self.done == 0:
            return text
        left = (time.monotonic() - self.start) * (self.steps - self.done) / self.done
        return f"{text}, about {f'{left:.0f} s' if left < 90 else f'{left / 60:.0f} min'} left"

    def _show(self, text: str) -> None:
        if sys.stderr.isatty():
            print(ERASE + text, end="", file=sys.stderr, flush=True)
