"""Law 14: an irreversible call needs a grant or an approval."""

import pytest

import bt_exec as bt
from tests.calls.rig import FINANCE, HOUR, LOST, Rig


def is_small(arguments):
    return arguments.amount <= 500


def test_law_14_an_irreversible_tool_that_nothing_authorises_is_a_definition_error():
    rig = Rig(grant=False)
    with pytest.raises(bt.DefinitionError, match="job: pay is irreversible, and nothing auth"):
        rig.simulate(bt.Act(rig.pay))


def test_law_14_a_tool_is_irreversible_unless_it_says_otherwise():
    rig = Rig()
    with pytest.raises(bt.DefinitionError, match="irreversible"):
        rig.simulate(bt.Act(rig.unit.tool(lambda: None, name="bare")))


@pytest.mark.parametrize(("approval", "beyond"), [(None, "failed"), (FINANCE, "waiting")])
def test_law_14_a_grant_covers_only_what_meets_its_predicate(approval, beyond):
    rig = Rig(grant=is_small, approval=approval)
    sim = rig.simulate(bt.Act(rig.pay))
    sim.go(500)
    sim.go(501)
    assert (sim.statuses, sim.sent) == (["succeeded", beyond], ["pay"])


@pytest.mark.parametrize("grant", [lambda: None, lambda: "yes", lambda: 5, lambda: 1 / 0])
def test_law_14_a_grant_that_does_not_plainly_hold_covers_nothing(grant):
    rig = Rig(grant=grant)
    sim = rig.simulate(bt.Act(rig.pay))
    sim.go()
    assert (sim.entries("call.refused", "by"), sim.sent) == (["grant"], [])


@pytest.mark.parametrize("grant", [True, is_small])
def test_law_14_a_node_that_asks_for_approval_overrides_any_grant(grant):
    rig = Rig(grant=grant)
    sim = rig.simulate(bt.Act(rig.pay, approval=FINANCE))
    sim.go(1)
    assert sim.sent == []
    sim.approve_it()
    assert sim.entries("call.sent", "passed") == [["approval"]]


@pytest.mark.parametrize(("answer", "status"), [("approve", "succeeded"), ("reject", "in_doubt")])
def test_law_14_a_resend_that_has_lost_its_grant_needs_approval(answer, status):
    rig = Rig(grant=lambda world: world.allowed, approval=FINANCE)
    sim = rig.simulate(bt.Act(rig.pay))
    sim.script(rig.pay, LOST)
    sim.go()
    sim.set(allowed=False)
    sim.advance(60)
    getattr(sim, answer)(sim.approvals()[0].id, by="fiona")
    sim.advance(HOUR)
    assert (sim.status, sim.effects) == (status, ["pay"])
