"""Who holds a role can change while the unit runs (law 15)."""

import bt_exec as bt
from tests.calls.rig import FINANCE, Rig, Sim


def release(*finance):
    rig = Rig(finance=finance)
    return rig.define(bt.Act(rig.pay, approval=FINANCE))


def test_law_15_an_open_request_follows_a_change_of_role():
    sim = Sim(release("fiona"))
    sim.go()
    assert sim.unassign("finance", "fiona", by="olga").accepted
    assert sim.approve_it("fiona").reason == sim.approve_it("sam").reason == "unauthorised"
    assert sim.assign("finance", "sam", by="olga").accepted
    assert sim.approve_it("sam").accepted
    assert (sim.roles(), sim.sent) == ({"finance": ["sam"]}, ["pay"])
    assert sim.entries("role.changed", "by") == ["olga", "olga"]


def test_no_deploy_brings_back_someone_who_was_taken_off():
    sim = Sim(release("fiona", "finn"))
    sim.unassign("finance", "fiona", by="olga")
    sim.assign("finance", "sam", by="olga")
    sim.restart(release("fiona", "fay"))
    assert sim.roles() == {"finance": ["fay", "sam"]}


def test_a_change_that_changes_nothing_is_refused():
    sim = Sim(release("fiona"))
    assert sim.assign("finance", "fiona", by="olga").reason == "resolved"
    assert sim.unassign("finance", "sam", by="olga").reason == "resolved"
    assert sim.assign("legal", "sam", by="olga").reason == "unknown"
    assert sim.assign("finance", "", by="olga").reason == "invalid"
