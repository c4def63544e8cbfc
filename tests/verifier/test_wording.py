"""No verdict depends on the words of a reason, or on a name that is also one of the kernel's."""

import pytest

import bt_exec as bt
from bt_exec.temporal import once, refused
from tests.verifier.units import Halt, jobs, on_job, shop, tool

REASONS = [
    "it raised the price",
    "its trigger raised a flag",
    "verifying its result raised doubts",
    "its grant failed: too late",
    "it returned late, not True or False to its word",
    "it could not be checked: the shop is shut",
    "work could not be undone: it is final",
    "only reducers change the world",
    "name: Field required",
    "it stopped as asked",
]
NAMES = ["schema", "stopped", "receiver", "grant", "person"]


class Objects(bt.Monitor):
    def __init__(self, name, reason):
        super().__init__(name)
        self.reason = reason

    def check(self, duty):
        return bt.Breach(self.reason)


def by_a_rule(name, reason):
    unit = shop()
    unit.rule(work := tool(unit, "work"), name=name)(lambda arguments: reason)
    return on_job(unit, bt.Act(work)), {}


def by_a_budget(name, reason):
    unit = shop()
    work = tool(unit, "work", spends={unit.budget(name, limit=1, per=1): 2})
    return on_job(unit, bt.Act(work)), {}


def by_a_person(name, reason):
    unit = bt.Unit("shop", roles={"boss": [name]})
    return on_job(unit, bt.Act(tool(unit, "work"), approval=bt.Approval("boss"))), {}


def by_the_receiver(name, reason):
    unit = shop()
    work = tool(unit, "work")
    return on_job(unit, bt.Act(work)), {"results": {work: [bt.Refused(reason)]}}


def by_a_breach(name, reason):
    root = bt.Simplex(advanced=bt.Wait(1), fallback=bt.Wait(0), monitors=[Objects(name, reason)])
    return on_job(shop(), root), {}


def examples_of(refuse, name="fair", reason="no"):
    unit, more = refuse(name, reason)
    return bt.Examples(unit, signals=jobs("a"), faults=0, crashes=0, **more)


@pytest.mark.parametrize("refuse", [by_a_rule, by_the_receiver, by_a_breach])
@pytest.mark.parametrize("reason", REASONS)
def test_a_reason_is_never_taken_for_an_exception(refuse, reason):
    assert bt.verify(examples_of(refuse, reason=reason))


@pytest.mark.parametrize("reason", REASONS)
def test_an_error_that_a_rule_raises_itself_is_a_refusal(reason):
    def refuse():
        raise bt.Error(reason)

    unit = shop()
    unit.rule(work := tool(unit, "work"), name="fair")(refuse)
    assert bt.verify(bt.Examples(on_job(unit, bt.Act(work)), signals=jobs("a")))


def test_nor_for_a_missing_argument():
    assert bt.verify(examples_of(by_a_rule, "schema", "name: Field required"))


@pytest.mark.parametrize("refuse", [by_a_rule, by_a_budget, by_a_person])
@pytest.mark.parametrize("name", NAMES)
def test_a_refusal_counts_whatever_the_name_of_who_refused(refuse, name):
    examples = examples_of(refuse, name)
    assert bt.verify(examples)
    examples.require("never refused", ~once(refused(examples.unit.tools["work"])))
    assert bt.verify(examples).counterexample.property == "never refused"


@pytest.mark.parametrize("name", NAMES)
def test_so_does_a_monitors(name):
    class Refuses(bt.Monitor):
        def judge(self, duty, proposal):
            return bt.Breach("no")

    unit = shop()
    work = tool(unit, "work")
    on_job(unit, bt.Simplex(advanced=bt.Act(work), fallback=bt.Wait(0), monitors=[Refuses(name)]))
    examples = bt.Examples(unit, signals=jobs("a"), faults=0, crashes=0)
    examples.require("never refused", ~once(refused(work)))
    assert bt.verify(examples).counterexample.property == "never refused"


def test_only_a_saga_can_say_that_it_was_aborted():
    class Reports(bt.Node):
        def update(self):
            self.context.record(self, "saga.aborted", title="The Volsungs")
            return bt.Status.SUCCESS

    assert bt.verify(bt.Examples(on_job(shop(), Reports("reports")), signals=jobs("a")))


def test_a_signal_whose_type_begins_like_an_outcomes_costs_no_states():
    def states(kind):
        class Rings(bt.Signal, type=kind): ...

        unit = shop()
        unit.reducer(on=Rings)(lambda world: None)
        unit.reducer(on=Halt)(lambda world: setattr(world, "halted", True))
        alarm = bt.Act(tool(unit, "alarm"), {"name": "halt"})
        unit.reflex("halt", when=lambda world: world.halted, do=alarm)
        signals = [*jobs("a"), Halt()]
        return bt.verify(bt.Examples(on_job(unit, bt.Wait(1)), signals=signals, faults=0)).states

    assert states("call.incoming") == states("phone.rings")
