"""A server on the loopback interface that takes what `forward` sends."""

import json
import queue
import threading
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

STALL, HANG_UP = "stall", "hang up"


class Collector(ThreadingHTTPServer):
    """Gives the scripted answers in turn, and then takes every batch of up to `limit` events."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.script: list[Any] = []
        self.limit = float("inf")
        self.received: list[Any] = []
        self.requests: queue.Queue[tuple[Message, bytes]] = queue.Queue()
        self.released = threading.Event()


class Handler(BaseHTTPRequestHandler):
    server: Collector

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        batch = json.loads(body)
        batch = batch if isinstance(batch, list) else [batch]
        usual = 413 if len(batch) > self.server.limit else 200
        answer = self.server.script.pop(0) if self.server.script else usual
        if answer == 200:
            self.server.received += batch
        self.server.requests.put((self.headers, body))
        if answer == STALL:
            self.server.released.wait()
        elif answer != HANG_UP:
            self.send_response(answer)
            self.send_header("Location", "/elsewhere")
            self.send_header("Retry-After", "86400" if answer == 504 else "0")
            reply = b"" if answer == 200 else b"no such project"
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    def log_message(self, format: str, *args: Any) -> None:
        pass
