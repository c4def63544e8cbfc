"""The verifier tries each approver, their edits, and what a notifier does meanwhile."""

import pytest

import bt_exec as bt
from bt_exec.analysis.verifier import laws
from reflexes import notifier
from tests.people.rig import Asked, Desk
from tests.soak.mutations import MUTATIONS

TERMS = {"people": 2, "edits": ["amount", "to"], "passes_to": "cfo"}


def examples_of(desk, *, edits=({"amount": 50}, {"amount": 990}), **terms):
    approval = bt.Approval("finance", **TERMS | terms)
    unit = desk.define(desk.paying(approval))
    edited = {desk.pay: edits} if edits else None
    return bt.Examples(unit, signals=[Asked(requester="fiona")], edits=edited, faults=1)


def test_several_approvers_and_their_edits_keep_the_laws():
    verdict = bt.verify(examples_of(Desk(), asked_by=lambda signal: signal.requester))
    assert (verdict.outcome, verdict.unchecked) == ("passed", ())


def test_an_edit_that_breaks_an_invariant_is_found_and_its_scenario_replays():
    desk = Desk()
    examples = examples_of(desk)
    examples.invariant(name="no more than was asked")(
        lambda landed: all(payment.amount <= 900 for payment in landed(desk.pay))
    )
    verdict = bt.verify(examples)
    assert "changed to" in str(verdict)
    assert verdict.counterexample.scenario.run(desk.unit).attempts[0].arguments.amount == 990


def test_so_is_a_yes_from_the_role_that_it_passes_to():
    desk = Desk()
    examples = examples_of(desk, edits=None, people=4)
    examples.invariant(name="unpaid")(lambda landed: not landed(desk.pay))
    assert "carla approves" in str(bt.verify(examples))


def test_edits_with_no_example_are_listed_as_unchecked():
    [gap] = bt.verify(examples_of(Desk(), edits=None)).unchecked
    assert "what approvers may change in pay" in gap


def test_an_example_that_does_not_fit_is_a_definition_error():
    with pytest.raises(bt.DefinitionError, match="edits of pay: the arguments do not fit"):
        bt.verify(examples_of(Desk(), edits=[{"amount": -1}]))


@pytest.mark.parametrize(
    "fault", ["One person serves", "A yes outlives an edit", "Whoever asked may approve"]
)
def test_a_kernel_that_miscounts_is_caught(fault):
    [mutation] = [each for each in MUTATIONS if each.fault.startswith(fault)]
    with mutation.applied():
        verdict = bt.verify(examples_of(Desk(), asked_by=lambda signal: signal.requester))
    assert verdict.counterexample.property == laws.AUTHORITY


@pytest.mark.parametrize("scope", ["run", "unit"])
def test_a_unit_with_a_notifier_can_be_verified(scope):
    desk = Desk()
    notifier(desk.unit, url="http://127.0.0.1:9/", server="http://127.0.0.1:8")
    paying = desk.paying(bt.Approval("finance"))
    unit = desk.define(bt.Simplex(advanced=paying, fallback=bt.Wait(1), scope=scope))
    assert bt.verify(bt.Examples(unit, signals=[Asked()], faults=1))
