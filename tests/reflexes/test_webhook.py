"""The notifier, against a webhook on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import bt_exec as bt
from reflexes import notifier
from tests.people.rig import Alarm, Asked, Desk, wrong

SERVER = "https://desk.example/ops"


@pytest.fixture
def hook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.posts.append((self.path, self.headers, body))
            self.send_response(server.statuses.pop(0) if server.statuses else 200)
            self.send_header("Retry-After", "90")
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.statuses = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/hook/hunter2?token=hunter2"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def notifying(url, reason="", **terms):
    desk = Desk()
    tool = notifier(desk.unit, url=url, server=SERVER, **terms)
    return desk.start(desk.paying(bt.Approval("finance", reason=reason)), real=[tool])


def test_it_posts_a_link_to_the_card_and_neither_arguments_nor_markup(hook):
    desk = notifying(hook.url, "<!channel> & co", headers={"Authorization": "Bearer hunter2"})
    [(path, headers, body)] = hook.posts
    link = f"{SERVER}/console/#inbox?request={desk.request.id}"
    assert (path, headers["Authorization"]) == ("/hook/hunter2?token=hunter2", "Bearer hunter2")
    assert body["text"].endswith(f"(&lt;!channel&gt; &amp; co). {link}")
    assert (body["link"], body["notice"], body["people"][0]) == (link, "RequestOpened", "fiona")
    assert "arguments" not in body


def test_it_waits_as_it_is_told_and_tries_again_under_one_key(hook):
    hook.statuses += [429, 500]
    desk = notifying(hook.url)
    desk.sim.advance(89)
    assert len(hook.posts) == 1
    desk.sim.advance(60)
    assert (len(hook.posts), len({post[1]["Idempotency-Key"] for post in hook.posts})) == (3, 1)
    assert desk.sim.run("r2").status == "succeeded"


@pytest.mark.parametrize("status", [302, 404])
def test_a_webhook_that_is_gone_fails_its_run_and_holds_up_nothing(hook, status):
    hook.statuses += [status] * 10
    desk = notifying(hook.url)
    assert [run.status for run in desk.sim.runs()] == ["waiting", "failed", "failed"]
    assert desk.approve().accepted and desk.paid == [900]


def test_its_address_is_in_no_file_of_the_store(hook, tmp_path):
    hook.statuses.append(404)
    desk = Desk()
    notifier(desk.unit, url=hook.url, server=SERVER)
    unit = desk.define(desk.paying(bt.Approval("finance")))
    with bt.Executive(unit, tmp_path / "desk.db") as executive:
        executive.send(Asked())
        executive.send(Alarm())
        executive.wait_until_idle(0, timeout=60)
        with executive._snapshot() as view:
            stored = repr([*executive.ledger(), *view.scan("")])
    assert len(hook.posts) == 2 and "hunter2" not in stored


def test_an_outage_is_waited_out(hook):
    url = hook.url
    hook.shutdown()
    hook.server_close()
    desk = notifying(url)
    desk.sim.advance("30m")
    assert desk.sim.run("r2").status == "running"


def test_it_tells_only_what_is_wanted_in_the_form_that_is_wanted(hook):
    terms = {"about": [bt.RequestOpened], "body": lambda notice, link: {"content": notice.role}}
    notifying(hook.url, where=lambda notice: notice.role == "cfo", **terms)
    notifying(hook.url, **terms)
    assert [body for *_, body in hook.posts] == [{"content": "finance"}]


def test_a_simulator_posts_nothing(hook):
    desk = Desk()
    notifier(desk.unit, url=hook.url, server=SERVER)
    desk.start(desk.paying(bt.Approval("finance")))
    assert (hook.posts, desk.sim.run("r2").status) == ([], "succeeded")


@pytest.mark.parametrize("url", ["", None, "file:///x", "http://a:hunter2@b/", "http://b/a b"])
def test_a_wrong_address_is_a_definition_error_that_does_not_quote_it(url):
    with wrong("url is not a plain") as caught:
        notifier(Desk().unit, url=url, server=SERVER)
    assert "hunter2" not in str(caught.value)
