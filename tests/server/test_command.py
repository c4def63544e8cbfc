"""`bt-exec serve` as a process."""

import re
import signal

import pytest

import bt_exec as bt
from bt_exec.server.listener import bind
from tests.executive.parts import PATIENCE, until
from tests.refund_desk.signals import requested
from tests.server.office import job, office
from tests.server.rig import serve_process, served

DESK = "trees.refund_desk"


def test_with_no_tokens_set_it_makes_one_prints_it_once_and_is_not_open(tmp_path):
    with serve_process(DESK, tmp_path, BT_EXEC_TOKENS="") as desk:
        [token] = re.findall(r"the token of 'admin' is (\S+)", desk.output())
        assert desk.get("/healthz", None).status == 200
        assert desk.post("/signals", None, requested()).status == 401
        owner = {"authorization": f"Bearer {token}"}
        assert desk.post("/signals", None, requested(), **owner).status == 202
        until(lambda: desk.ask("GET", "/runs/A", None, None, owner).body["status"] == "succeeded")
        desk.process.send_signal(signal.SIGTERM)
        assert desk.process.wait(PATIENCE) == 0
    assert desk.output().count(token) == 1
    assert token.encode() not in (tmp_path / "db").read_bytes()


def test_a_wrong_setting_is_one_line_that_does_not_quote_it(tmp_path):
    with serve_process(DESK, tmp_path, BT_EXEC_TOKENS="shop:hush") as desk:
        assert desk.process.wait(PATIENCE) == 2
    [line] = desk.output().splitlines()
    assert ("item 1 of BT_EXEC_TOKENS" in line, "hush" in line) == (True, False)
    assert not (tmp_path / "db").exists()


def test_it_says_at_the_start_if_nobody_may_operate(tmp_path):
    with serve_process(DESK, tmp_path) as desk:
        until(lambda: "Name who may in BT_EXEC_OPERATORS" in desk.output())
        assert desk.read("/me", "fiona")["rights"] == ["read"]


def test_a_probe_of_health_may_use_head(desk):
    with desk.connect() as connection:
        connection.request("HEAD", "/healthz")
        assert connection.getresponse().status == 200


def test_a_port_in_use_is_told():
    with bind("127.0.0.1", 0) as taken, pytest.raises(bt.Error, match="Give another --port"):
        bind(*taken.getsockname())


def test_once_the_executive_has_stopped_nothing_is_acknowledged(tmp_path):
    with served(office(), tmp_path, BT_EXEC_OPERATORS="bea") as api:
        api.send(job("a"))
        api.executive.close()
        answers = [api.get("/healthz", None), api.send(job("b")), api.post("/runs/a/cancel", "bea")]
    assert [(a.status, a.headers["retry-after"]) for a in answers] == [(503, "1")] * 3
