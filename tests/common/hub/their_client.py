"""Hugging Face's own client reads the cache that we write, and we read the one that it writes.

It needs huggingface_hub, so .ci/hub runs it, and `meson test` does not.
"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from hub_case import FILES, WEIGHTS, HubCase
from mock_hub import MODEL

DOWNLOAD_EACH_FILE = f"""
from pathlib import Path
paths = [huggingface_hub.hf_hub_download("{MODEL}", name) for name in {list(FILES)}]
print(Path(paths[0]).parent)
"""


class TheirClientTest(HubCase):
    def setUp(self) -> None:
        super().setUp()
        # It tells the hub from its storage by the host's name, and not by the port.
        self.hub.storage.url = self.hub.storage.url.replace("127.0.0.1", "localhost")

    def start_theirs(self, script: str, **env: str) -> subprocess.Popen[str]:
        quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_XET": "1"}
        return subprocess.Popen(
            [sys.executable, "-c", f"import huggingface_hub\n{script}"],
            env={**quiet, **self.environment(), **env},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def theirs(self, script: str, **env: str) -> str:
        return self.finish(self.start_theirs(script, **env))

    def downloads(self) -> list[str]:
        requests = self.hub.front.requests + self.hub.storage.requests
        return [request.path for request in requests if request.method == "GET"]

    def test_it_reads_our_cache_offline_and_finds_no_fault_in_it(self) -> None:
        folder = self.resolve()
        script = f"""
from huggingface_hub import scan_cache_dir, snapshot_download, try_to_load_from_cache
cache = scan_cache_dir()
(repository,) = cache.repos
print(snapshot_download("{MODEL}"), repository.size_on_disk, cache.warnings)
absent = try_to_load_from_cache("{MODEL}", "chat_template.jinja")
print(absent is huggingface_hub._CACHED_NO_EXIST)
"""
        size = sum(map(len, FILES.values()))
        self.assertEqual(self.theirs(script, HF_HUB_OFFLINE="1"), f"{folder} {size} []\nTrue")

    def test_it_downloads_nothing_that_we_have(self) -> None:
        folder = self.resolve()
        before = self.downloads()
        self.assertEqual(self.theirs(DOWNLOAD_EACH_FILE), str(folder))
        self.assertEqual(self.downloads(), before)

    def test_we_read_its_cache_offline_and_download_nothing(self) -> None:
        folder = Path(self.theirs(DOWNLOAD_EACH_FILE))
        before = self.downloads()
        self.assertEqual(self.resolve(HF_HUB_OFFLINE="1"), folder)
        self.assertEqual(self.resolve(), folder)
        self.assert_holds(folder, FILES)
        self.assertEqual(self.downloads(), before)

    def test_it_completes_a_download_of_ours_that_broke_off(self) -> None:
        self.leave_partial(FILES[WEIGHTS][:1000])
        self.assert_holds(Path(self.theirs(DOWNLOAD_EACH_FILE)), FILES)
        self.assert_holds(self.resolve(HF_HUB_OFFLINE="1"), FILES)

    def test_we_wait_while_it_downloads_the_same_file(self) -> None:
        release = self.stall_in_the_weights()
        theirs = self.start_theirs(DOWNLOAD_EACH_FILE, HF_HUB_DOWNLOAD_TIMEOUT="300")
        self.await_condition(theirs, self.ranges_asked)
        ours = self.start()
        self.await_message(ours, "Waiting for another program")
        release.set()
        for process in (ours, theirs):
            self.assert_holds(Path(self.finish(process)), FILES)
        self.assertEqual(len(self.hub.storage.requests), 1)
