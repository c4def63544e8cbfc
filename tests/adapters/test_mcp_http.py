"""An MCP server behind a gateway: only the server's own word is judged, and only once."""

import asyncio
import gzip
import json
import threading
import time
from contextlib import contextmanager

import pytest

import bt_exec as bt
from bt_exec.adapters import McpServer
from bt_exec.adapters.mcp import exchange
from tests.executive.parts import PATIENCE
from tests.refund_desk.servers import HANG_UP, Answer, Server

JSON, EVENTS = {"Content-Type": "application/json"}, {"Content-Type": "text/event-stream"}
WORD = {"properties": {"word": {"type": "string", "pattern": r"^\p{L}+$"}}, "type": "object"}
SHIP = {"name": "ship", "inputSchema": {"type": "object"}}
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "shop", "version": "1"},
}
RELAYED = "MCP error -32001: Request timed out"
ENVOY = b"upstream connect error or disconnect/reset before headers. reset reason: "


def result(post, value):
    return Answer(200, {"jsonrpc": "2.0", "id": post.body["id"], "result": value}, JSON)


def shipped(post, text="shipped", **more):
    return result(post, {"content": [{"type": "text", "text": text}], **more})


def error(status, message="no", code=-32603, id=None):
    body = {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}
    return Answer(status, body, JSON)


def streamed(answer):
    return Answer(200, f"data: {json.dumps(answer.body)}\n\n".encode(), EVENTS)


@contextmanager
def shop(on_call, on_list=lambda: None, offer=SHIP, **terms):
    """Yields a function that makes one attempt. The contract takes any error for a refusal."""

    def answer(post):
        match post.body["method"]:
            case "initialize":
                return result(post, HELLO)
            case "tools/list":
                return on_list() or result(post, {"tools": [offer]})
            case "tools/call":
                return on_call(post) if callable(on_call) else on_call
        return error(200, code=-32601) if "id" in post.body else Answer(202, b"")

    with Server(answer) as web, McpServer(web.url) as server:
        tool = server.tool(bt.Unit("test"), "ship", refuses=lambda text: True, **terms)
        yield lambda: asyncio.run(tool(tool.arguments_type(), bt.Call("key")))


ENDINGS = {
    "429": (Answer(429), bt.Busy),
    "503": (Answer(503), bt.Busy),
    "503 in JSON-RPC": (error(503), bt.Busy),
    "503 before connecting": (Answer(503, ENVOY + b"remote connection failure"), bt.Busy),
    "404": (Answer(404), bt.Busy),
    "401": (Answer(401), bt.Refused),
    "the server's error": (error(200), bt.Refused),
    "the server's error as a 400": (error(400), bt.Refused),
    "the server's error as an event": (streamed(error(200)), bt.Refused),
    **{str(status): (Answer(status), bt.Error) for status in (202, 302, 408, 500, 502, 504, 524)},
    "503 after a hang-up": (Answer(503, ENVOY + b"connection termination"), bt.Error),
    "503 from Varnish": (Answer(503, b"<h1>Error 503 first byte timeout</h1>"), bt.Error),
    "503 that timed out": (error(503, "Upstream Timed Out"), bt.Error),
    "503 with a script": (Answer(503, b"<script>setTimeout(reload, 9)</script>"), bt.Busy),
    "429 that names a timeout": (Answer(429, b"wait for the timeout"), bt.Busy),
    "a wrapped timeout": (error(200, RELAYED), bt.Error),
    "a wrapped hang-up": (error(200, "MCP error -32000: Connection closed"), bt.Error),
    "a timeout as a result": (lambda post: shipped(post, RELAYED, isError=True), bt.Error),
    "an error as a result": (lambda post: shipped(post, "no", isError=True), bt.Refused),
    "another's error": (error(200, id=999), bt.Error),
    "another's error as a 400": (error(400, id=999), bt.Error),
    "another's error as an event": (streamed(error(200, id=999)), bt.Error),
    "an error of no request": (error(400, id="server-error"), bt.Refused),
    "504 in JSON-RPC": (error(504), bt.Error),
    "a proxy's timeout": (error(200, "Request timed out", -32001), bt.Error),
    "a page": (Answer(200, b"<html>", {"Content-Type": "text/html"}), bt.Error),
    "broken JSON": (Answer(200, b"{", JSON), bt.Error),
    "a broken event": (Answer(200, b"data: {\n\n", EVENTS), bt.Error),
    "an empty stream": (Answer(200, b"", EVENTS), bt.Error),
    "a hang-up": (HANG_UP, bt.Error),
}


@pytest.mark.parametrize("name", ENDINGS)
def test_law_10_only_what_certainly_did_not_happen_is_busy_or_refused(name):
    answer, ending = ENDINGS[name]
    with shop(answer) as ship, pytest.raises((bt.Refused, bt.Error)) as raised:
        ship()
    assert raised.type is ending


@pytest.mark.parametrize(("header", "seconds"), [("7", 7), ("nan", 0), ("soon", 0), ("1e9", 3600)])
def test_a_busy_gateway_sets_the_pause(header, seconds):
    with shop(Answer(429, headers={"Retry-After": header})) as ship, pytest.raises(bt.Busy) as busy:
        ship()
    assert busy.value.retry_after == seconds


def test_a_busy_listing_sets_the_pause_and_is_not_asked_again_at_once():
    script = [None, Answer(429, headers={"Retry-After": "7"}), None]
    with shop(shipped, lambda: script.pop(0)) as ship:
        with pytest.raises(bt.Busy) as busy:
            ship()
        assert (busy.value.retry_after, ship().text) == (7, "shipped")


def assert_a_call_in_flight_outlives(complaint, answer_the_next, *on_list):
    """The first call is held at the server while a second one fails."""
    arrived, go, posts, replies = threading.Event(), threading.Event(), [], []

    def on_call(post):
        if arrived.is_set():
            return answer_the_next(posts[0])
        posts.append(post)
        arrived.set()
        go.wait(PATIENCE)
        return shipped(post)

    with shop(on_call, *on_list) as ship:
        first = threading.Thread(target=lambda: replies.append(ship().text))
        first.start()
        arrived.wait(PATIENCE)
        with pytest.raises(bt.Error, match=complaint):
            ship()
        go.set()
        first.join()
    assert replies == ["shipped"]


@pytest.mark.parametrize("broken", ["tools/list", "tools/call"])
def test_a_request_that_breaks_spoils_no_other(broken):
    listings = [None, None, HANG_UP if broken == "tools/list" else None, None]
    assert_a_call_in_flight_outlives("went away", lambda _: HANG_UP, lambda: listings.pop(0))


@pytest.mark.parametrize("form", [lambda answer: answer, streamed], ids=["JSON", "event"])
def test_a_reply_with_another_requests_id_settles_neither(form):
    complaint = "id of another request"
    assert_a_call_in_flight_outlives(complaint, lambda first: form(shipped(first, "wrong")))


def test_a_stream_may_be_compressed_and_an_event_take_many_lines():
    def on_call(post):
        lines = json.dumps(shipped(post).body, indent=1).replace("\n", "\r\ndata: ")
        events = f": hello\n\nid: 1\nretry: 5\ndata:\n\ndata: {lines}\n\n".encode()
        return Answer(200, gzip.compress(events), EVENTS | {"Content-Encoding": "gzip"})

    with shop(on_call) as ship:
        assert ship().text == "shipped"


def test_a_large_result_may_be_streamed():
    with shop(lambda post: streamed(shipped(post, "x" * 3_000_000))) as ship:
        assert len(ship().text) == 3_000_000


def test_a_call_may_be_silent_for_as_long_as_its_timeout(monkeypatch):
    monkeypatch.setattr(exchange, "NOTIFICATION_SECONDS", 0.1)
    with shop(lambda post: time.sleep(0.3) or shipped(post), timeout=900) as ship:
        monkeypatch.setattr(exchange, "LEAST_SILENCE", 0.01)
        assert ship().text == "shipped"


def test_a_result_is_checked_against_an_ecmascript_pattern():
    words = ["Café", "42"]

    def on_call(post):
        return shipped(post, structuredContent={"word": words.pop(0)})

    with shop(on_call, offer=SHIP | {"outputSchema": WORD}) as ship:
        assert ship().data == {"word": "Café"}
        with pytest.raises(bt.Error, match="does not fit its schema"):
            ship()
