"""A gateway is served over MCP in the same way on Temporal."""

from bt_exec.server.on_temporal import ServedOnTemporal
from tests.gateway.bank import bank
from tests.server.rig import serving
from tests.serving.rig import AGENTS, call, status, text


def test_an_approved_call_lands_once_across_a_restart(connection, called):
    it = bank(called)
    with ServedOnTemporal(it.unit, connection, "", 4) as backend, serving(backend, **AGENTS) as api:
        backend.release()
        assert "thirteen is unlucky" in text(call(api, "pay", {"amount": 13}, "/mcp"))
        assert status(call(api, "pay", {"amount": 500}, "/mcp?wait=0")) == "pending"
    with ServedOnTemporal(it.unit, connection, "", 4) as backend, serving(backend, **AGENTS) as api:
        backend.release()
        [request] = api.read("/approvals", "fiona")["items"]
        assert api.post(f"/approvals/{request['id']}/approve", "fiona").status == 200
        assert call(api, "pay", {"amount": 500}, "/mcp").structured_content["amount"] == 500
        backend.session(by="bot").close()
        assert api.read("/runs/bot/result?wait=30", "fiona")["status"] == "succeeded"
    assert it.effects == ["pay 500 A"]
