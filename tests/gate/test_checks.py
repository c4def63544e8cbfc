"""Law 12: the checks of the gate, their order, and when they are made."""

import pytest
from pydantic import BaseModel

import bt_exec as bt
from tests.calls.rig import FINANCE, HOUR, LOST, Rig, Sim, failure, steps

CHECKS = ["schema", "authority", "scope", "rule", "approval"]


class Payment(BaseModel):
    amount: int


def verdicts(sim):
    named = {"call.held": "scope", "request.opened": "approval", "call.refused": None}
    return [named[e.kind] or e.data["by"] for e in sim.ledger() if e.kind in named]


def judged(rig, *tools):
    rig.unit.rule(*tools, name="rule")(lambda world: world.allowed)


@pytest.mark.parametrize("first", CHECKS)
def test_law_12_the_earliest_check_that_objects_decides(first):
    failing, rig = CHECKS[CHECKS.index(first) :], Rig()
    judged(rig, rig.pay)
    paying = bt.Act(
        rig.pay, lambda: {"amount": "lots" if "schema" in failing else 1}, approval=FINANCE
    )
    authority = bt.Authority(tools=[] if "authority" in failing else None)
    sim = rig.simulate(bt.Restrict(authority, paying))
    sim.set(leaked="scope" in failing, allowed="rule" not in failing)
    sim.go()
    assert (verdicts(sim), sim.sent) == ([first], [])


def monitored(approval=None):
    """A payment of which both a rule and a monitor can disapprove."""

    def use(world, arguments):
        world.used += arguments.amount

    rig = Rig(changes=use)
    judged(rig, rig.pay)
    simplex = bt.Simplex(
        advanced=bt.Act(rig.pay, approval=approval),
        fallback=bt.Act(rig.escalate),
        monitors=[bt.Invariant("monitor", lambda world: world.used <= 100)],
    )
    return rig.simulate(simplex)


@pytest.mark.parametrize(("allowed", "check"), [(True, "monitor"), (False, "rule")])
def test_law_12_a_monitor_judges_a_call_that_the_rules_have_passed(allowed, check):
    sim = monitored()
    sim.set(allowed=allowed)
    sim.go(101)
    assert (verdicts(sim), sim.sent) == ([check], ["escalate"])


def test_law_12_a_monitor_has_the_last_word_after_an_approval():
    sim = monitored(FINANCE)
    sim.go(60)
    sim.set(used=41)
    sim.approve_it()
    assert (verdicts(sim), sim.sent) == (["approval", "monitor"], ["escalate"])


def test_law_12_the_schema_refuses_a_model_that_skipped_validation():
    def wire(payment: Payment) -> None: ...

    rig = Rig()
    tool = rig.tool("wire", wire, resend="never")
    sim = rig.simulate(bt.Act(tool, lambda: Payment.model_construct(amount="lots")))
    sim.go()
    assert (verdicts(sim), sim.sent) == (["schema"], [])


@pytest.mark.parametrize(
    ("limits", "allowed"),
    [
        (lambda rig: {"tools": [rig.pay]}, True),
        (lambda rig: {"tools": [rig.work]}, False),
        (lambda rig: {"scopes": "payments"}, True),
        (lambda rig: {"scopes": "pay"}, False),
        (lambda rig: {"scopes": []}, False),
        (lambda rig: {"up_to": "reversible"}, False),
    ],
)
def test_law_12_the_trees_authority_binds_and_a_wider_one_beneath_adds_nothing(limits, allowed):
    rig = Rig()
    root = bt.Restrict(bt.Authority(), bt.Act(rig.pay))
    sim = Sim(rig.define(root, authority=bt.Authority(**limits(rig))))
    sim.go()
    assert (sim.sent, verdicts(sim)) == ((["pay"], []) if allowed else ([], ["authority"]))


def test_law_12_the_authority_to_call_includes_the_undo():
    rig = Rig()
    saga = bt.Saga(steps(rig.reserve, rig.pay))
    sim = rig.simulate(bt.Restrict(bt.Authority(tools=[rig.reserve]), saga))
    sim.go()
    assert sim.sent == ["reserve", "release"]


@pytest.mark.parametrize(
    "rule",
    [
        lambda: False,
        lambda: "too much",
        lambda: "",
        lambda: None,
        lambda: 5,
        lambda: float("nan"),
        lambda: 1 / 0,
        lambda world: not world.level > 1,
        lambda world: setattr(world, "used", 1) or True,
    ],
)
def test_law_12_a_rule_refuses_unless_it_plainly_holds(rule):
    rig = Rig()
    rig.unit.rule(rig.pay, name="rule")(rule)

    @rig.unit.reducer(on=rig.work.done)
    def lose_the_sensor(world):
        world.level = float("nan")

    sim = rig.simulate(steps(rig.work, rig.pay))
    sim.go()
    assert (verdicts(sim), sim.sent, sim.world.used) == (["rule"], ["work"], 0)


@pytest.mark.parametrize("first", [bt.Busy, LOST], ids=["busy", "unknown"])
def test_law_12_a_resend_is_judged_again(first):
    rig = Rig()
    judged(rig, rig.pay)
    sim = rig.simulate(bt.Act(rig.pay))
    sim.script(rig.pay, first)
    sim.go()
    sim.set(allowed=False)
    sim.advance(HOUR)
    assert (sim.status, sim.sent) == ("in_doubt" if first is LOST else "failed", ["pay"])


def test_law_12_a_call_is_judged_again_after_its_approval():
    rig = Rig()
    judged(rig, rig.pay)
    sim = rig.simulate(bt.Act(rig.pay, approval=FINANCE))
    sim.go()
    sim.set(allowed=False)
    sim.approve_it()
    assert (verdicts(sim), sim.sent) == (["approval", "rule"], [])


def test_law_12_an_approved_call_waits_for_its_scope_and_is_judged_again():
    rig = Rig()
    judged(rig, rig.pay)
    sim = rig.simulate(bt.Act(rig.pay, approval=FINANCE))
    sim.go()
    sim.set(leaked=True)
    sim.approve_it()
    sim.set(leaked=False, allowed=False)
    assert (verdicts(sim), sim.sent) == (["approval", "scope", "rule"], [])


@pytest.mark.parametrize(("at_first", "status"), [(True, "failed"), (False, "succeeded")])
def test_law_12_a_call_is_judged_when_a_slot_is_free_not_when_it_is_proposed(at_first, status):
    rig = Rig()
    judged(rig, rig.pay)
    sim = rig.simulate(bt.Act(rig.pay), slots=1)
    sim.script(rig.pay, bt.After(5))
    sim.go()
    sim.set(allowed=at_first)
    sim.go()
    sim.set(allowed=not at_first)
    sim.advance(5)
    assert sim.statuses == ["succeeded", status]


def test_law_12_a_closed_scope_holds_a_backlog_and_leaves_other_scopes_open():
    rig = Rig()
    sim = rig.simulate(steps(rig.work, rig.pay), slots=1)
    sim.set(leaked=True)
    for _ in range(70):
        sim.go()
    sim.restart()
    assert sim.sent == ["work"] * 70
    sim.set(leaked=False)
    assert sim.statuses == ["succeeded"] * 70


def test_law_12_a_scope_stays_closed_while_any_reflex_closes_it():
    rig = Rig()
    rig.unit.reflex("alarm", when=lambda world: world.alarm, closes="payments")
    sim = rig.simulate(bt.Act(rig.pay))
    sim.set(leaked=True)
    sim.go()
    sim.set(leaked=False, alarm=True)
    assert sim.sent == []
    sim.set(alarm=False)
    assert sim.sent == ["pay"]


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("kind", ["undo", "response"])
def test_law_12_undos_and_responses_skip_scopes_and_approval_unless_strict(kind, strict):
    rig = Rig(grant=False, approval=FINANCE, strict=strict)
    if kind == "response":
        rig.unit.reflex("respond", when=lambda world: world.leaked, do=bt.Act(rig.pay))
    hold = rig.tool("hold", undo=rig.pay)
    sim = rig.simulate(bt.Saga(steps(hold, failure())))
    sim.set(leaked=True)
    if kind == "undo":
        sim.go()
    assert sim.sent.count("pay") == (0 if strict else 1)
    if strict:
        sim.set(leaked=False)
        sim.approve_it()
    assert verdicts(sim) == (["scope", "approval"] if strict else [])
    assert sim.sent.count("pay") == 1


def test_law_12_rules_judge_undos_and_responses_too():
    rig = Rig()
    judged(rig, rig.release)
    rig.unit.reflex("respond", when=lambda world: world.alarm, do=bt.Act(rig.release))
    sim = rig.simulate(bt.Saga(steps(rig.reserve, failure())))
    sim.set(allowed=False, alarm=True)
    sim.go()
    assert (verdicts(sim), sim.sent) == (["rule", "rule"], ["reserve"])


def test_law_12_an_undo_does_not_inherit_its_nodes_approval():
    rig = Rig()
    sim = rig.simulate(bt.Saga(steps(bt.Act(rig.reserve, approval=FINANCE), failure())))
    sim.go()
    sim.approve_it()
    assert (verdicts(sim), sim.sent) == (["approval"], ["reserve", "release"])
