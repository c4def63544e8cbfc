"""The quick part. `bt-exec verify` on each application is the whole."""

from copy import copy

import pytest

import bt_exec as bt
from trees.airline_desk import examples as airline
from trees.incident_response import examples as incident
from trees.refund_desk import examples as desk
from trees.rover import examples as rover


@pytest.mark.parametrize("examples", [desk.deterministic, desk.human], ids=repr)
def test_one_refund_verifies(examples):
    assert bt.verify(examples)


def test_the_competing_refunds_verify_without_faults():
    examples = copy(desk.competing)
    examples.faults = examples.crashes = 0
    verdict = bt.verify(examples)
    assert verdict
    assert [path.rpartition("/")[2] for path in verdict.unreached] == ["agent", "human"]


@pytest.mark.parametrize("declared", [airline.examples, incident.examples], ids=repr)
def test_the_other_applications_verify_without_faults(declared):
    examples = copy(declared)
    examples.faults = examples.crashes = 0
    verdict = bt.verify(examples)
    assert verdict and {*verdict.unreached} <= {"support/summarise"}  # The chat is too short.


def test_the_rover_verifies_with_its_look_ahead_and_not_without():
    assert bt.verify(rover.on_a_grid(rover.SHORT_TRACK, turns=3, bad_day=False))
    blind = rover.on_a_grid(rover.SHORT_TRACK, turns=3, bad_day=False, look_ahead=False)
    assert bt.verify(blind).counterexample.property == "it can stop at the fence"
