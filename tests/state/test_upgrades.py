"""Law 21: after a code change a run goes on, or is parked with the difference."""

import pytest
from pydantic import BaseModel

import bt_exec as bt
from tests.calls.rig import FINANCE, HOUR, LOST, Rig, Sim, State, failure, steps


class WiderState(State):
    note: str = ""


class NarrowerState(BaseModel):
    amount: int = 10


class StricterState(State):
    amount: list[int] | None = None


class WiderGo(bt.Signal, type="go"):
    amount: int = 10
    currency: str = "EUR"


class StricterGo(bt.Signal, type="go"):
    amount: int = 10
    currency: str


def priced(call: bt.Call, amount: float = 10) -> str | None: ...


def documented(call: bt.Call, amount: int = 10) -> str | None:
    """The same schema, with other code."""


def release(*, before=(), after=(), wait=None, last="pay", tool="hold", hold=(), **tree):
    """Hold, wait a minute, then pay. A run in the wait has reached all but `last`."""
    rig = Rig()
    holding = bt.Act(rig.tool(tool, undo=rig.release, **dict(hold)), name="hold")
    ending = bt.Act(getattr(rig, last), lambda signal: signal)
    return rig.define(bt.Saga(steps(*before, holding, wait or bt.Wait(60), ending, *after)), **tree)


def waiting():
    sim = Sim(release())
    sim.go()
    sim.advance(10)
    return sim


HARMLESS = {
    "nothing": lambda: release(),
    "a later sibling": lambda: release(after=[bt.Wait(1, name="rest")]),
    "a node not reached": lambda: release(last="notify"),
    "a tool's code": lambda: release(hold={"function": documented}),
    "a tool's timeout and tries": lambda: release(hold={"timeout": 3, "tries": 9}),
    "a time already fixed": lambda: release(wait=bt.Wait(5)),
    "a new state field": lambda: release(state=WiderState),
    "a new optional signal field": lambda: release(on=WiderGo),
}

BREAKING = {
    "job/steps/wait is gone": lambda: release(wait=bt.Wait(60, name="rest")),
    "job/steps/wait: its kind changed from Wait to WaitUntil": lambda: release(
        wait=bt.WaitUntil(lambda: True, name="wait")
    ),
    "job/steps/wait: its version changed": lambda: release(wait=bt.Wait(60, version=2)),
    "job/steps/hold: its tool changed from hold to grab": lambda: release(tool="grab"),
    "job/steps/hold: its tool version changed": lambda: release(hold={"version": 2}),
    "job/steps/hold: its schema changed": lambda: release(hold={"function": priced}),
    "job/steps/hold: its earlier siblings": lambda: release(before=[bt.Wait(1, name="first")]),
    "the tree job is gone": lambda: release(name="task"),
    "the state no longer has the field 'receipt'": lambda: release(state=NarrowerState),
    "its stored state no longer fits": lambda: release(state=StricterState),
    "its stored signal no longer fits": lambda: release(on=StricterGo),
}


@pytest.mark.parametrize("change", HARMLESS)
def test_law_21_a_run_goes_on_after_a_change_of(change):
    sim = waiting()
    sim.restart(HARMLESS[change]())
    sim.advance(HOUR)
    assert (sim.status, [time for _, time in sim.timeline]) == ("succeeded", [0, 60])


@pytest.mark.parametrize("difference", BREAKING)
def test_law_21_a_run_is_parked_with_the_difference_and_goes_on_after_a_revert(difference):
    sim = waiting()
    sim.restart(BREAKING[difference]())
    sim.advance(HOUR)
    sim.restart()
    assert (sim.status, sim.sent) == ("parked", ["hold"])
    assert difference in sim.run("r1").reason
    sim.restart(release())
    assert (sim.status, sim.sent) == ("succeeded", ["hold", "pay"])


@pytest.mark.parametrize("difference", BREAKING)
def test_law_21_a_parked_run_can_be_cancelled_and_what_it_did_is_escalated(difference):
    sim = waiting()
    sim.restart(BREAKING[difference]())
    assert sim.cancel("r1", by="olga").accepted
    sim.restart(release(), after=HOUR)
    assert (sim.status, sim.sent) == ("cancelled", ["hold"])
    assert sim.entries("run.escalated", "node") == ["job"]


def test_law_21_new_runs_use_the_new_code_and_ended_runs_are_left_alone():
    sim = waiting()
    sim.advance(HOUR)
    sim.go()
    sim.restart(release(tool="grab"))
    sim.go()
    sim.advance(HOUR)
    assert sim.statuses == ["succeeded", "parked", "succeeded"]


def under(build, **terms):
    rig = Rig(**terms)
    rig.define(build(rig))
    return rig


def paying(rig):
    return bt.Act(rig.pay)


def test_law_21_a_parked_run_sends_neither_a_resend_nor_an_approved_call():
    def both(rig):
        return bt.Parallel(bt.Act(rig.pay), bt.Act(rig.work, approval=FINANCE))

    rig = under(both)
    sim = Sim(rig.unit)
    sim.script(rig.pay, bt.After(5))
    sim.go()
    sim.restart(under(both, version=2).unit)
    sim.approve_it()
    sim.advance(60)
    assert (sim.status, sim.sent) == ("parked", ["pay"])
    sim.restart(rig.unit)
    assert (sim.status, sim.effects) == ("succeeded", ["pay", "work"])


def test_law_21_a_cancelled_parked_run_keeps_its_doubt_even_if_the_tool_is_gone():
    rig = under(paying)
    sim = Sim(rig.unit)
    sim.script(rig.pay, bt.After(5))
    sim.go()
    sim.restart(bt.Unit("rig"))
    sim.cancel("r1", by="olga")
    assert sim.status == "parked"
    sim.say_it(happened=True)
    assert (sim.status, sim.sent) == ("cancelled", ["pay"])


def test_law_21_a_parked_run_whose_tree_had_finished_can_be_cancelled():
    def racing(rig):
        return bt.Deadline(2, bt.Act(rig.pay))

    rig = under(racing)
    sim = Sim(rig.unit)
    sim.script(rig.pay, bt.After(5))
    sim.go()
    sim.advance(3)
    sim.restart(under(racing, version=2).unit)
    sim.advance(HOUR)
    assert sim.status == "parked"
    assert sim.cancel("r1", by="olga").accepted
    sim.advance(HOUR)
    sim.say_it(happened=True)
    assert sim.entries("run.ended", "status") == ["failed"]


def test_law_21_a_payment_settled_while_its_tool_was_gone_is_still_a_point_of_no_return():
    rig = under(lambda rig: bt.Saga(steps(rig.reserve, rig.pay, failure())), resend="never")
    sim = Sim(rig.unit)
    sim.script(rig.pay, LOST)
    sim.go()
    sim.restart(bt.Unit("rig"))
    sim.say_it(happened=True)
    sim.restart(rig.unit)
    assert (sim.status, sim.effects) == ("failed", ["reserve", "pay"])


def test_law_21_a_run_that_was_cancelled_before_it_was_parked_still_unwinds_after_a_revert():
    def holding(rig):
        return bt.Saga(steps(rig.reserve, bt.Act(rig.pay, approval=FINANCE)))

    rig = under(holding)
    sim = Sim(rig.unit)
    sim.script(rig.release, bt.Busy(retry_after=60))
    sim.go()
    sim.cancel("r1", by="olga")
    sim.restart(under(holding, version=2).unit)
    sim.restart(rig.unit, after=60)
    assert (sim.status, sim.effects) == ("cancelled", ["reserve", "release"])


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [("never", "same-key", bt.After(5)), ("same-key", "never", LOST)],
    ids=["sent without a key", "keys no longer honoured"],
)
def test_law_10_a_call_is_resent_only_if_both_its_old_and_new_contract_allow(
    before, after, outcome
):
    rig = under(paying, resend=before)
    sim = Sim(rig.unit)
    sim.script(rig.pay, outcome)
    sim.go()
    sim.restart(under(paying, resend=after).unit)
    sim.advance(HOUR)
    assert (sim.status, sim.sent) == ("in_doubt", ["pay"])


def test_law_21_a_budget_keeps_what_was_spent_when_its_limit_changes():
    sim = Sim(under(paying, cap=100).unit)
    sim.go(80)
    sim.restart(under(paying, cap=120).unit)
    sim.go(41)
    sim.go(40)
    assert sim.statuses == ["succeeded", "failed", "succeeded"]


def test_law_15_a_yes_from_the_old_role_does_not_serve_a_node_that_now_asks_another():
    sim = Sim(under(lambda rig: bt.Act(rig.pay, approval=FINANCE)).unit)
    sim.go()
    rig = Rig()
    rig.unit.roles["board"] = ("bea",)
    sim.restart(rig.define(bt.Act(rig.pay, approval=bt.Approval("board"))))
    sim.approve_it(by="fiona")
    assert sim.sent == []
