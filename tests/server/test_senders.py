"""A person's token sends only the signals whose class names that person."""

import pytest

import bt_exec as bt
from tests.executive.parts import entries, new_unit
from tests.refund_desk.signals import event
from tests.server.rig import served

STAFF = {"BT_EXEC_ADMINS": "root", "BT_EXEC_OPERATORS": "olga", "BT_EXEC_READERS": "sam"}


class Open(bt.Signal, type="open"):
    pass


class Named(bt.Signal, type="named", source=["bea", "sam"]):
    pass


unit = new_unit()
for signal in (Open, Named):
    unit.tree(on=signal, name=signal.__name__)(lambda: bt.Wait(0))


@pytest.fixture
def api(tmp_path):
    with served(unit, tmp_path, **STAFF) as client:
        yield client


@pytest.mark.parametrize("name", ["bea", "sam", "olga", "root"])
def test_a_person_cannot_send_a_signal_that_names_no_source_in_any_mode(api, name):
    binary = {"ce-id": "1", "ce-source": name, "ce-type": "open"}
    answers = [
        api.send(event("open", name)),
        api.send([event("named", name), event("open", name)]),
        api.ask("POST", "/signals", name, None, binary),
    ]
    assert [answer.status for answer in answers] == [403] * 3
    assert f"source='{name}'" in answers[0].body["detail"]
    assert not entries(api.executive, "signal.received")


def test_a_person_sends_what_names_them_and_a_program_what_names_nobody(api):
    signals = [event("named", "bea"), event("named", "sam"), event("open", "shop")]
    assert [api.send(signal).body["runs"] for signal in signals] == [["r1"], ["r2"], ["r3"]]


def test_a_person_whom_no_class_names_leaves_nothing_in_the_ledger(api):
    bodies = [event("named", "olga"), event("unheard of", "olga"), {"no": "event"}]
    assert [api.post("/signals", "olga", body).status for body in bodies] == [403] * 3
    assert not entries(api.executive, "signal.received")


def test_gaining_a_role_stops_a_token_sending_and_losing_one_does_not_let_it(api):
    assert api.send(event("open", "fiona")).status == 202
    api.executive.assign("boss", "fiona", by="root")
    assert api.send(event("open", "fiona")).status == 403
    for name in ("fiona", "bea"):
        api.executive.unassign("boss", name, by="root")
        assert api.send(event("open", name)).status == 403
