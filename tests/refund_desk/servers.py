"""Real HTTP servers on loopback: a scriptable one, and a bank built on it."""

import json
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass(frozen=True)
class Post:
    path: str
    headers: Any
    body: Any
    time: float

    @property
    def name(self):
        return self.path.rpartition("/")[2]

    @property
    def key(self):
        return self.headers["Idempotency-Key"]

    @property
    def order(self):
        return self.body.get("order")


@dataclass(frozen=True)
class Answer:
    status: int = 200
    body: Any = None
    headers: dict = field(default_factory=dict)


HANG_UP = Answer(0)


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        # A client that is killed breaks off anywhere.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        size = int(self.headers["Content-Length"] or 0)
        if not size or len(text := self.rfile.read(size)) < size:
            return
        post = Post(self.path, self.headers, json.loads(text), time.time())
        self.server.posts.append(post)
        answer = self.server.answer(post)
        if answer is not HANG_UP:
            body = (
                answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
            )
            self.send_response(answer.status)
            for name, value in {"Content-Length": len(body), **answer.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256
    daemon_threads = False

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.posts = answer, []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Bank(Server):
    """Honours keys, except on notices. `meddle(post, land)` decides what lands and is answered."""

    def __init__(self, meddle=lambda post, land: land()):
        super().__init__(lambda post: meddle(post, lambda: self._land(post)))
        self.books, self._ids, self._lock = [], {}, threading.Lock()

    def _land(self, post):
        with self._lock:
            if post.name == "notify" or post.key not in self._ids:
                self.books.append(post)
                self._ids[post.key] = f"{post.name}-{len(self.books)}"
            return Answer(200, {"id": self._ids[post.key]})

    def asked(self, order):
        return " ".join(post.name for post in self.posts if post.order == order)

    def booked(self, order):
        return " ".join(post.name for post in self.books if post.order == order)

    def counts(self):
        return Counter(post.name for post in self.books)
