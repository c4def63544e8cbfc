"""`/healthz` while a function of the application blocks the unit."""

from tests.executive.parts import Hold, new_unit, until
from tests.server.rig import served


def test_a_blocked_unit_is_unhealthy_and_only_a_reader_learns_why(tmp_path):
    hold = Hold(unit := new_unit())
    with served(unit, tmp_path, BT_EXEC_READERS="sam") as api:
        hold.take(api.executive)
        until(lambda: api.get("/healthz", None).status == 503)
        answers = {n: api.get("/healthz", n) for n in (None, "nobody", "shop", "sam", "bea")}
        metrics = api.read("/metrics", "sam")
        hold.release()
        until(lambda: api.get("/healthz", None).status == 200)
    assert {answer.status for answer in answers.values()} == {503}
    assert [n for n, answer in answers.items() if "_wait" in answer.body["detail"]] == [
        "sam",
        "bea",
    ]
    assert "bt_exec_up 0" in metrics
