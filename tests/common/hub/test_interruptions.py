"""A download that is killed, or runs out of disk, leaves a cache that the next run completes."""

from __future__ import annotations

import itertools
import shutil
import signal
import threading
import unittest
from pathlib import Path

from hub_case import ERROR, FILES, NETWORK_ERROR, HubCase
from mock_hub import Reply, Request


class KillTest(HubCase):
    def kill_at_request(self, number: int) -> bool:
        """False if the download ended before it had made so many."""
        numbers = itertools.count(1)
        started = threading.Event()

        def kill(_: Request, reply: Reply) -> Reply:
            if next(numbers) == number:
                started.wait()
                process.kill()
            return reply

        self.hub.fault = kill
        process = self.start()
        started.set()
        process.communicate()
        self.hub.fault = lambda _, reply: reply
        return process.returncode == -signal.SIGKILL

    def test_a_kill_at_any_request(self) -> None:
        for number in itertools.count(1):
            shutil.rmtree(self.cache, ignore_errors=True)
            if not self.kill_at_request(number):
                break
            with self.subTest(number):
                self.assert_fails(NETWORK_ERROR, "is not whole", HF_HUB_OFFLINE="1")
                self.assert_holds(self.resolve(), FILES)
        self.assertGreater(number, 2 * len(FILES))

    def test_one_that_was_waiting_goes_on_where_the_killed_one_stopped(self) -> None:
        self.stall_in_the_weights()
        first = self.start(env={"HF_HUB_DOWNLOAD_TIMEOUT": "300"})
        self.await_condition(first, lambda: self.partial.exists() and self.partial.stat().st_size)
        second = self.start()
        self.await_message(second, "Waiting for another program")

        first.kill()
        self.finish(first, -signal.SIGKILL)
        self.assert_holds(Path(self.finish(second)), FILES)
        whole, resumed = self.ranges_asked()
        self.assertIsNone(whole)
        self.assertRegex(str(resumed), r"^bytes=[1-9]\d*-$")


@unittest.skipUnless(Path("/dev/full").exists(), "there is no /dev/full")
class FullDiskTest(HubCase):
    def test_a_disk_that_fills_during_the_download(self) -> None:
        self.partial.parent.mkdir(parents=True)
        self.partial.symlink_to("/dev/full")  # every write to it finds no space
        self.assert_fails(ERROR, "No space left on device: make room, or set HF_HOME")
        self.assert_fails(NETWORK_ERROR, "is not whole", HF_HUB_OFFLINE="1")
        self.partial.unlink()
        self.assert_holds(self.resolve(), FILES)
