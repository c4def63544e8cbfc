"""`bt-exec serve` as a process."""

import re
import signal

from tests.executive.parts import PATIENCE, until
from tests.refund_desk.signals import requested
from tests.server.rig import serve_process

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
