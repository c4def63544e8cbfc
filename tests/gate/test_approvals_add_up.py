"""Law 14: no node weakens what a tool's contract asks."""

import pytest

import bt_exec as bt
from tests.calls.rig import HOUR, Go, Sim

FINANCE, SUPPORT = bt.Approval("finance", within=HOUR), bt.Approval("support", within=2 * HOUR)


def desk(approval, amount=900):
    unit = bt.Unit("desk", roles={"finance": "fiona", "support": "sam"})

    @unit.tool(approval=FINANCE, grant=lambda payment: payment.amount <= 50)
    def pay(amount: int) -> None: ...

    unit.tree(Go, name="job")(lambda: bt.Act(pay, approval=approval))
    sim = Sim(unit)
    sim.go(amount)
    return sim


def asked(sim):
    while requests := sim.approvals():
        assert not sim.sent
        sim.approve_it({"finance": "fiona", "support": "sam"}[requests[0].role])
    return sim.entries("request.opened", "role")


@pytest.mark.parametrize(
    ("approval", "amount", "roles"),
    [
        (SUPPORT, 900, ["support", "finance"]),
        (SUPPORT, 9, ["support"]),
        (FINANCE, 900, ["finance"]),
    ],
)
def test_law_14_a_nodes_approval_adds_to_its_tools(approval, amount, roles):
    sim = desk(approval, amount)
    assert (asked(sim), sim.effects) == (roles, ["pay"])


def test_law_14_either_role_can_say_no():
    sim = desk(SUPPORT)
    sim.approve_it("sam")
    sim.reject(sim.approvals()[0].id, by="fiona")
    assert (sim.status, sim.sent) == ("failed", [])


def test_law_15_the_first_yes_lapses_too():
    sim = desk(bt.Approval("support", valid_for=60))
    sim.approve_it("sam")
    sim.advance(60)
    sim.approve_it("fiona")
    assert (sim.status, sim.sent) == ("failed", [])


def test_law_14_a_node_cannot_give_the_same_role_more_time():
    sim = desk(bt.Approval("finance", within="30d"))
    sim.advance(HOUR)
    assert (sim.status, sim.sent) == ("failed", [])


def test_a_diagram_names_both_roles():
    assert all(role in str(bt.draw(desk(SUPPORT).run("r1"))) for role in ("support", "finance"))
