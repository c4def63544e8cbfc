"""Who may send and operate over HTTP is the same on Temporal."""

import bt_exec as bt
from bt_exec.server.on_temporal import ServedOnTemporal
from tests.executive.parts import new_unit
from tests.refund_desk.signals import event
from tests.server.rig import serving


class Open(bt.Signal, type="open"):
    pass


def test_a_roles_holder_neither_sends_an_open_signal_nor_operates(connection, called):
    unit = new_unit(called)
    unit.tree(on=Open, name="job")(lambda: bt.Wait(3600))
    with ServedOnTemporal(unit, connection, "", 4) as backend, serving(backend) as api:
        backend.release()
        assert [api.send(event("open", name)).status for name in ("bea", "fiona")] == [403, 202]
        backend.assign("boss", "fiona", by="root")
        assert api.send(event("open", "fiona")).status == 403
        assert api.post("/runs/r1/cancel", "fiona").status == 403
