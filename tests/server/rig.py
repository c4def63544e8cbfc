"""A unit served on loopback, in this process or by the real command."""

import http.client
import json
import os
import re
import sys
from contextlib import closing, contextmanager
from typing import NamedTuple

from bt_exec.server.app import routers
from bt_exec.server.identity import Identities
from bt_exec.server.listener import Listener, bind
from bt_exec.server.local import ServedExecutive
from bt_exec.server.service import Service
from bt_exec.server.signal_parsing import BATCH, STRUCTURED
from tests import forking
from tests.executive.parts import PATIENCE, ROOT, until
from tests.refund_desk.embedded import SETTINGS

NAMES = ("shop", "security", "test", "fiona", "bea", "olga", "sam", "root", "bot", "eve")


def token_of(name):
    return f"{name}-token-that-is-long-enough"


TOKENS = ",".join(f"{name}={token_of(name)}" for name in NAMES)


class Answer(NamedTuple):
    status: int
    body: object
    headers: http.client.HTTPMessage


class Client:
    def __init__(self, url):
        self.url = url

    def connect(self):
        return closing(http.client.HTTPConnection(self.url.partition("//")[2], timeout=PATIENCE))

    def ask(self, method, path, name, body=None, headers=None):
        headers = (bearer(name) if name else {}) | (headers or {})
        with self.connect() as connection:
            connection.request(method, path, body, headers)
            return answer_on(connection)

    def get(self, path, name):
        return self.ask("GET", path, name)

    def read(self, path, name):
        answer = self.get(path, name)
        assert answer.status == 200, answer.body
        return answer.body

    def every_page(self, path, name):
        page = self.read(path, name)
        items = page["items"]
        while page["next"] is not None:
            page = self.read(f"{path}&after={page['next']}", name)
            items += page["items"]
        return items

    def routes(self, method):
        """Those left out of the OpenAPI schema too."""
        routes = [route for router in routers() for route in router.routes]
        return [route.path for route in routes if method in route.methods]

    def post(self, path, name, value=None, **headers):
        body = None if value is None else json.dumps(value)
        return self.ask("POST", path, name, body, {"content-type": "application/json", **headers})

    def send(self, signal, name=None):
        """One CloudEvent or a list of them, by default with the token of its source."""
        first, kind = (signal[0], BATCH) if isinstance(signal, list) else (signal, STRUCTURED)
        return self.post("/signals", name or first["source"], signal, **{"content-type": kind})


def bearer(name):
    return {"authorization": f"Bearer {token_of(name)}"}


def answer_on(connection):
    response = connection.getresponse()
    is_json = response.headers["content-type"] == "application/json"
    text = response.read().decode()
    return Answer(response.status, json.loads(text) if is_json and text else text, response.headers)


@contextmanager
def served(unit, folder, **settings):
    with (
        ServedExecutive(unit, folder / "db") as executive,
        serving(executive, **settings) as client,
    ):
        yield client


@contextmanager
def serving(executive, **settings):
    """A client that also has the `executive` and the `service`."""
    identities = Identities.of({"BT_EXEC_TOKENS": TOKENS, **settings})
    with bind("127.0.0.1", 0) as listening:
        service = Service(executive, identities)
        with Listener(service, listening) as listener:
            client = Client(listener.url)
            client.executive, client.service = executive, service
            yield client


@contextmanager
def serve_process(app, folder, **settings):
    """A client that also has the `process` and its `output()`. It is killed at the end."""
    command = [sys.executable, "-m", "bt_exec", "serve", app, "--db", "db", "--port", "0"]
    environment = {name: value for name, value in os.environ.items() if name not in SETTINGS}
    environment |= {"BT_EXEC_TOKENS": TOKENS, "PYTHONPATH": str(ROOT), **settings}
    log = folder / "output"
    with (
        log.open("w") as output,
        forking.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output) as child,
    ):
        try:
            until(lambda: "/docs" in log.read_text() or child.poll() is not None)
            url = re.search(r"http://\S+", log.read_text())
            client = Client(url and url[0])
            client.process, client.output = child, log.read_text
            yield client
        finally:
            child.kill()
