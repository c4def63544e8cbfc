"""A bank on loopback that answers `revoke`, and leaves every other call hanging."""

import threading
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue
from typing import Any, NamedTuple, Self


class Revoke(NamedTuple):
    key: str
    arrived: datetime
    hung: int
    """How many calls were hanging as it arrived."""


class _Handler(BaseHTTPRequestHandler):
    server: "HungBank"

    def do_POST(self) -> None:
        bank = self.server
        self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/revoke":
            key = self.headers["Idempotency-Key"]
            revoke = Revoke(key, datetime.now(UTC), len(bank.hung))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"id": "revoked"}')
            bank.revokes.put(revoke)
            return
        bank.hung.add(self)
        with suppress(ConnectionError):
            self.rfile.read(1)  # Returns when the caller gives up.
        bank.hung.remove(self)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class HungBank(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.hung: set[_Handler] = set()
        self.revokes: SimpleQueue[Revoke] = SimpleQueue()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()
