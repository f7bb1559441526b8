"""The fixture of the download tests: a mock hub, an empty cache, and the program under test."""

from __future__ import annotations

import json
import os
import random
import subprocess
import tempfile
import threading
import time
import unittest
from dataclasses import replace
from pathlib import Path
from typing import Callable

from mock_hub import MODEL, MockHub, Reply, Request, etag_of

ERROR = 1
NETWORK_ERROR = 3

WEIGHTS = "model.safetensors"
CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
    "hidden_size": 8,
    "intermediate_size": 8,
    "vocab_size": 8,
    "max_position_embeddings": 8,
}
FILES = {
    "config.json": json.dumps(CONFIG).encode(),
    "generation_config.json": b'{"eos_token_id": 2}',
    "tokenizer.json": b'{"model": {}}',
    "tokenizer_config.json": b'{"chat_template": ""}',
    WEIGHTS: random.Random(0).randbytes(5_000_000),
}
WEIGHTS_HASH = etag_of(WEIGHTS, FILES[WEIGHTS])


def carries_weights(request: Request, reply: Reply) -> bool:
    return request.method == "GET" and request.file == WEIGHTS and reply.status in (200, 206)


class HubCase(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.home = Path(scratch.name)
        self.cache = self.home / ".cache/huggingface/hub"
        self.repo = self.cache / "models--owner--model"
        self.partial = self.repo / "blobs" / f"{WEIGHTS_HASH}.incomplete"
        self.hub = MockHub(FILES)
        self.addCleanup(self.hub.close)

    def environment(self) -> dict[str, str]:
        # Nothing else is inherited: no token, no proxy, and no way to the real hub.
        inherited = {key: os.environ[key] for key in ["LD_LIBRARY_PATH"] if key in os.environ}
        return {**inherited, "HOME": str(self.home), "HF_ENDPOINT": self.hub.front.url}

    def start(
        self,
        name: str = MODEL,
        needed: str = "all",
        env: dict[str, str] | None = None,
        stderr: int = subprocess.PIPE,
    ) -> subprocess.Popen[str]:
        return subprocess.Popen(
            [Path(os.environ["HUB_RESOLVE"]).resolve(), name, needed],
            env={**self.environment(), **(env or {})},
            cwd=self.home,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        )

    def finish(self, process: subprocess.Popen[str], status: int = 0) -> str:
        """Gives standard output, and keeps standard error in self.log."""
        output, self.log = process.communicate()
        self.assertEqual(process.returncode, status, self.log)
        return output.strip()

    def resolve(self, name: str = MODEL, needed: str = "all", **env: str) -> Path:
        return Path(self.finish(self.start(name, needed, env)))

    def assert_fails(self, status: int, message: str, name: str = MODEL, **env: str) -> None:
        self.assertEqual(self.finish(self.start(name, "all", env), status), "")
        self.assertIn(message, self.log)

    def assert_holds(self, folder: Path, files: dict[str, bytes]) -> None:
        def hashes(contents: dict[str, bytes]) -> dict[str, str]:
            return {name: etag_of(name, body) for name, body in contents.items()}

        found = {path.name: path.read_bytes() for path in folder.iterdir()}
        self.assertEqual(hashes(found), hashes(files))

    def leave_partial(self, contents: bytes) -> None:
        self.partial.parent.mkdir(parents=True, exist_ok=True)
        self.partial.write_bytes(contents)

    def stall_in_the_weights(self) -> threading.Event:
        """A download from their first byte stops halfway, until the event is set."""
        release = threading.Event()
        self.addCleanup(release.set)

        def stall(request: Request, reply: Reply) -> Reply:
            if carries_weights(request, reply) and "range" not in request.headers:
                return replace(reply, second_half_waits_for=release)
            return reply

        self.hub.fault = stall
        return release

    def await_condition(self, process: subprocess.Popen[str], holds: Callable[[], object]) -> None:
        while not holds():
            self.assertIsNone(process.poll(), "it ended too soon")
            time.sleep(0.01)

    def await_message(self, process: subprocess.Popen[str], message: str) -> None:
        assert process.stderr
        self.assertTrue(any(message in line for line in process.stderr))

    def ranges_asked(self) -> list[str | None]:
        return [request.headers.get("range") for request in self.hub.storage.requests]
