"""The console's pages tell the same on Temporal."""

import bt_exec as bt
from bt_exec.server.on_temporal import ServedOnTemporal
from tests.executive.parts import new_unit, one_call, until
from tests.refund_desk.signals import event
from tests.server.office import job
from tests.server.rig import serving


def test_forecasts_outcomes_searches_and_safeguards(connection, called):
    unit = one_call(unit=new_unit(called), approval=bt.Approval("boss", within=3600), scope="all")
    unit.reflex("fire", when=lambda site: site.alarm, closes="all")
    with (
        ServedOnTemporal(unit, connection, "", 4) as backend,
        serving(backend, BT_EXEC_OPERATORS="olga") as api,
    ):

        def read(path):
            return api.read(f"/console/data/{path}", "olga")

        backend.release()
        api.send(job("A-5"))
        [request] = until(backend.approvals)
        api.post(f"/approvals/{request.id}/reject", "bea")
        until(lambda: backend.run("A-5").status == "failed")
        [listed] = read("runs?find=a-")["items"]
        assert (listed["came"]["gist"], listed["came"]["text"]) == ("nothing", "Not done: work.")
        assert [call["code"] for call in read("runs/r1/forecast?action=retry")["calls"]] == ["asks"]
        [action] = read("activity?run=A-5&by=bea")["items"]
        assert action["sequel"]["ending"] == "badly"

        api.send(event("alarm", "test", {}))
        api.send(job("B"))
        until(lambda: read("safeguards")["reflexes"][0]["held_count"])
        [reflex] = read("safeguards")["reflexes"]
        assert reflex["cause"].startswith("alarm from test")
        assert reflex["held"] == [{"id": "r2", "key": "B"}]
