"""Two replicas on loopback, behind nginx with tools/serving/nginx.conf. .ci/page runs this."""

from __future__ import annotations

import http.client
import json
import os
import shutil
import socket
import subprocess
import unittest

from server_case import (
    CASES,
    CHAT,
    COMPLETIONS,
    PATIENCE,
    ROOT,
    Server,
    ServerCase,
    events,
    read_reply,
    text_of,
    wait_until,
)

HOST = "127.0.0.1"
NGINX = shutil.which("nginx") or "/usr/sbin/nginx"
ASK = {"messages": CASES[0]["messages"], "temperature": 0}
SHORT = {"prompt": [1], "max_tokens": 5}
ENDLESS = {"prompt": [1], "max_tokens": 100_000, "stream": True}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


class ReplicasCase(ServerCase):
    def start_replica(self, program: str, *flags: str, **variables: str) -> Server:
        replica = Server(os.environ[program], *flags, **variables)
        self.addCleanup(replica.close)
        return replica

    def start_nginx(self, replicas: list[Server]) -> None:
        """With the committed configuration, in which only the ports change."""
        self.port = free_port()
        config = (ROOT / "tools/serving/nginx.conf").read_text()
        for old, new in zip((8000, 8001, 8002), (self.port, *(r.port for r in replicas))):
            self.assertEqual(config.count(f"{HOST}:{old}"), 1)
            config = config.replace(f"{HOST}:{old}", f"{HOST}:{new}")
        folder = self.new_folder()
        folder.chmod(0o755)  # under root, the workers run as another user
        (folder / "nginx.conf").write_text(config)
        log = folder / "log"
        with log.open("w") as stderr:
            nginx = subprocess.Popen([NGINX, "-p", folder, "-c", "nginx.conf"], stderr=stderr)
        self.addCleanup(nginx.wait)
        self.addCleanup(nginx.terminate)
        wait_until(lambda: (folder / "nginx.pid").exists() or nginx.poll() is not None, "nginx")
        self.assertIsNone(nginx.poll(), log.read_text())

    def send(self, path: str, body=None, **headers: str) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(HOST, self.port, timeout=PATIENCE)
        self.addCleanup(connection.close)
        connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        return connection

    def ask(self, path: str, body=None, **headers: str):
        return read_reply(self.send(path, body, **headers))


class RealEngineTest(ReplicasCase):
    def start(self, *flags: str) -> None:
        flags = ("--model", "pocket", "--max-num-seqs", "4", *flags)
        self.replicas = [self.start_replica("TINYINFER_PROGRAM", *flags) for _ in range(2)]
        self.start_nginx(self.replicas)

    def test_both_replicas_give_right_answers_whole_and_streamed(self) -> None:
        self.start("--api-key", "secret")
        key = {"Authorization": "Bearer secret"}
        self.assert_error(self.ask(CHAT, ASK), 401)
        sent = [self.send(CHAT, {**ASK, "stream": i < 4}, **key) for i in range(8)]
        for i, reply in enumerate(map(read_reply, sent)):
            chunks = reply.body[:-1] if i < 4 else [reply.body]
            text = "".join(text_of(chunk["choices"][0]) for chunk in chunks)
            self.assertEqual(text, CASES[0]["text"])
        for replica in self.replicas:
            self.assertGreater(replica.ask("/live", headers=key).body["totals"]["tokens"], 0)

    def test_refusals_keep_the_shape_of_the_api(self) -> None:
        self.start()
        self.assertEqual(self.ask("/health").status, 200)
        self.assertEqual(self.ask(CHAT, {**ASK, "user": "x" * 2_000_000}).status, 200)
        self.assert_error(self.ask(CHAT, {**ASK, "user": "x" * 5_000_000}), 413)
        self.assertEqual(self.ask(CHAT, ASK, Origin=f"http://{HOST}:{self.port}").status, 200)
        self.assert_error(self.ask(CHAT, ASK, Origin="http://other.example"), 403)
        for path in ("/", "/live", "/metrics"):
            self.assert_error(self.ask(path), 404, "on each replica")
        for replica in self.replicas:
            replica.stop()
        self.assert_error(self.ask(CHAT, ASK), 503, "no replica")


class StoppingTest(ReplicasCase):
    """On the fake engine, which a file can hold still in the middle of an answer."""

    def setUp(self) -> None:
        switches = self.new_folder()
        self.pause = switches / "pause"
        self.start_fake = lambda *flags: self.start_replica(
            "TINYINFER_FAKE_PROGRAM",
            *("--model", "llama-3.2-1b", *flags),
            FAKE_ENGINE_SWITCHES=str(switches),
        )
        self.replicas = [self.start_fake(), self.start_fake()]
        self.start_nginx(self.replicas)

    def running(self) -> list[float]:
        return [replica.metrics()["num_requests_running"] for replica in self.replicas]

    def busy_and_idle(self) -> list[Server]:
        wait_until(lambda: sorted(self.running()) == [0, 1], "the request to run")
        return self.replicas if self.running()[0] else self.replicas[::-1]

    def test_every_token_arrives_while_the_answer_is_unfinished(self) -> None:
        stream = events(self.send(COMPLETIONS, ENDLESS).getresponse())
        next(stream)
        self.pause.touch()
        busy, _ = self.busy_and_idle()
        # No more will come to push these along, so the read fails if nginx holds any back.
        for _ in range(int(busy.metrics()["generation_tokens_total"]) - 1):
            self.assertIsNone(next(stream)["choices"][0]["finish_reason"])

    def test_the_load_is_shared_and_a_client_that_leaves_is_dropped(self) -> None:
        self.pause.touch()
        connections = []
        for count in range(1, 7):
            connections.append(self.send(COMPLETIONS, ENDLESS))
            wait_until(lambda count=count: sum(self.running()) == count, "the request to run")
        self.assertEqual(self.running(), [3, 3])
        for connection in connections:
            connection.close()
        wait_until(lambda: self.running() == [0, 0], "the requests to be dropped")

    def test_a_replica_is_stopped_and_comes_back_and_no_request_fails(self) -> None:
        self.pause.touch()
        in_hand = self.send(COMPLETIONS, {**SHORT, "stream": True})
        stopping, other = self.busy_and_idle()
        stopping.process.terminate()
        wait_until(lambda: stopping.ask("/health").status == 503, "the replica to refuse")
        meanwhile = [self.send(COMPLETIONS, SHORT) for _ in range(4)]
        other.wait_for(num_requests_running=4)

        self.pause.unlink()
        self.assertEqual(read_reply(in_hand).body[5:], ["[DONE]"])
        self.assertEqual([read_reply(sent).status for sent in meanwhile], [200] * 4)
        self.assertEqual(stopping.process.wait(PATIENCE), 0)

        again = self.start_fake("--port", str(stopping.port))

        def is_back() -> bool:
            self.assertEqual(self.ask(COMPLETIONS, SHORT).status, 200)
            return again.metrics()["generation_tokens_total"] > 0

        wait_until(is_back, "nginx to use the replica again")

    def test_a_request_with_no_reply_yet_outlives_its_replica(self) -> None:
        self.pause.touch()
        sent = self.send(COMPLETIONS, SHORT)
        doomed, other = self.busy_and_idle()
        doomed.process.kill()
        other.wait_for(num_requests_running=1)
        self.pause.unlink()
        self.assertEqual(read_reply(sent).body["usage"]["completion_tokens"], 5)

    def test_a_stream_whose_replica_dies_is_seen_to_be_broken(self) -> None:
        response = self.send(COMPLETIONS, ENDLESS).getresponse()
        doomed, _ = self.busy_and_idle()
        doomed.process.kill()
        with self.assertRaises(http.client.IncompleteRead):
            response.read()
        self.assertEqual([self.ask(COMPLETIONS, SHORT).status for _ in range(4)], [200] * 4)


if __name__ == "__main__":
    unittest.main()
