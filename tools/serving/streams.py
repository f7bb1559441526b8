"""Many streaming clients at once, light enough that the server is what gets measured.

While the clock runs, a client only collects bytes. They are parsed and checked afterwards.
"""

from __future__ import annotations

import http.client
import io
import json
import selectors
import socket
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from server import HOST, PATIENCE, events

HEAD_START = 0.5  # seconds for every process to get ready, so that all start together


@dataclass
class Stream:
    """Its times are by the monotonic clock, which all processes share."""

    body: dict[str, Any]
    received: bytearray = field(default_factory=bytearray)
    sent: float = 0
    first_token: float = 0
    ended: float = 0

    def makefile(self, _mode: str) -> io.BufferedIOBase:
        """Lets http.client read what was received as if from a socket."""
        return io.BufferedReader(io.BytesIO(self.received))

    def tokens(self) -> int:
        """Counts the events, and requires one for every token that was asked for."""
        response = http.client.HTTPResponse(self)  # type: ignore[arg-type]
        response.begin()
        if response.status != 200:
            raise RuntimeError(f"the server answered {response.status}: {response.read()!r}")
        *chunks, last = events(response)
        if last != "[DONE]" or len(chunks) != self.body["max_tokens"]:
            raise RuntimeError(f"a stream ended after {len(chunks)} tokens, with {last}")
        return len(chunks)


def http_request(body: dict[str, Any]) -> bytes:
    text = json.dumps({**body, "stream": True})
    headers = f"Host: {HOST}\r\nConnection: close\r\nContent-Length: {len(text)}"
    return f"POST /v1/completions HTTP/1.1\r\n{headers}\r\n\r\n{text}".encode()


def receive_all(selector: selectors.BaseSelector) -> None:
    while selector.get_map():
        ready = selector.select(PATIENCE)
        if not ready:
            raise TimeoutError("the server has stopped sending")
        for key, _ in ready:
            connection, stream = key.data
            data = connection.recv(1 << 16)
            stream.received += data
            if not stream.first_token and b"data:" in stream.received:
                stream.first_token = time.monotonic()
            if data:
                stream.ended = time.monotonic()
            else:
                selector.unregister(connection)
                connection.close()


def run_share(port: int, bodies: list[dict[str, Any]], start: float) -> list[Stream]:
    streams = [Stream(body) for body in bodies]
    requests = [http_request(body) for body in bodies]
    time.sleep(max(0, start - time.monotonic()))
    with selectors.DefaultSelector() as selector:
        for stream, request in zip(streams, requests):
            connection = socket.socket()
            stream.sent = time.monotonic()
            connection.connect((HOST, port))
            connection.sendall(request)
            selector.register(connection, selectors.EVENT_READ, (connection, stream))
        receive_all(selector)
    return streams


def run_streams(port: int, bodies: list[dict[str, Any]], processes: int) -> list[Stream]:
    """Sends every request at once, each on a connection of its own, and waits for all."""
    processes = min(processes, len(bodies))
    start = time.monotonic() + HEAD_START
    with ProcessPoolExecutor(processes) as pool:
        shares = [
            pool.submit(run_share, port, bodies[i::processes], start) for i in range(processes)
        ]
        return [stream for share in shares for stream in share.result()]
