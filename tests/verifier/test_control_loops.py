"""Control loops, reactions, subtrees and repairs: no false alarms, and their faults are found."""

import pytest

import bt_exec as bt
from bt_exec.analysis.verifier.laws import FRESH, HARMLESS, SAGAS
from bt_exec.kernel.build import alternatives
from bt_exec.kernel.ticking import perishing
from bt_exec.kernel.ticking.run_perishables import RunPerishables
from tests.verifier import robots
from tests.verifier.robots import Sample, command, on_sample, robot, samples, standing
from tests.verifier.test_properties import broken_by


def loop(beat, turn, *signals, **bounds):
    unit = robot()
    drive = command(unit, "drive", changes=robots.set_speed)
    root = bt.Every(beat, turn(bt.Act(drive, (lambda sample: sample) if signals else {})))
    return standing(unit, root, *signals, **{"faults": 1, "crashes": 0} | bounds)


def landings_in(examples, tool):
    """The speeds that have landed in each state of a search that passes."""
    seen = set()

    @examples.invariant
    def note(landed):
        seen.add(tuple(each.speed for each in landed(tool)))
        return True

    verdict = bt.verify(examples)
    assert verdict
    return seen


def test_a_verdict_lists_the_properties_that_the_unit_could_break():
    def listed(examples):
        return {FRESH, HARMLESS} & {*bt.verify(examples).properties}

    bounds, unit = {"faults": 0, "crashes": 0}, robot()
    assert listed(robots.control_loop(**bounds)) == {FRESH, HARMLESS}
    assert listed(robots.door(**bounds)) == {HARMLESS}
    assert listed(standing(unit, bt.Act(command(unit, "drive")), **bounds)) == set()


@pytest.mark.parametrize(
    ("examples", "newer"),
    [
        (lambda: loop(Sample, bt.Steps, samples(1, 2)), "sample"),
        (lambda: loop(0.5, bt.Steps, horizon=1), "period"),
    ],
)
def test_a_kernel_that_sends_a_stale_command_is_caught(monkeypatch, examples, newer):
    assert bt.verify(examples())
    monkeypatch.setattr(RunPerishables, "drop", lambda *_: None)
    found = bt.verify(examples()).counterexample
    assert found.property == FRESH and found.detail.endswith(f"a newer {newer} had come")


def test_a_kernel_that_resends_a_command_after_its_deadline_is_caught(monkeypatch):
    monkeypatch.setattr(bt.Deadline, "update", lambda it: (it.is_up(), it.run(it.child))[1])
    found = bt.verify(loop(Sample, lambda act: bt.Deadline(0.5, act), samples(1))).counterexample
    assert found.property == FRESH and found.detail.endswith("its deadline had passed")


def test_a_kernel_that_drops_a_payment_is_caught(monkeypatch):
    def examples():
        unit = robot()
        book = command(unit, "book", undo=command(unit, "cancel"))
        return standing(unit, bt.Every(Sample, on_sample(book)), samples(1, 2), faults=1, crashes=0)

    assert bt.verify(examples())
    monkeypatch.setattr(bt.Tool, "is_costly", False)
    assert broken_by(examples()) == HARMLESS


def test_a_kernel_that_drops_the_second_half_of_a_payment_is_caught(monkeypatch):
    def examples():
        unit = robot()
        turn = bt.Steps(on_sample(robots.payment(unit)), on_sample(command(unit, "mark")))
        return standing(unit, bt.Every(Sample, turn), samples(1, 2), faults=1, crashes=0)

    assert bt.verify(examples())
    monkeypatch.setattr(perishing, "is_committed", lambda *_: False)
    assert bt.verify(examples()).counterexample.detail.endswith("its turn has asked for pay")


def test_a_payment_is_made_anew_only_if_it_says_so(monkeypatch):
    def door(**terms):
        return robots.door(pays=True, faults=0, crashes=0, **terms)

    assert [max(map(len, landings_in(door(again=it), "pay"))) for it in (False, True)] == [1, 3]
    monkeypatch.setattr(alternatives, "_may_call_again", lambda *_: True)
    assert broken_by(door()) == HARMLESS


def test_a_job_that_is_started_anew_is_no_call_made_anew():
    unit = robot()
    job = bt.WaitForJob(
        command(unit, "navigate", resend="never"),
        {},
        ended=robots.Door,
        match={},
        succeeded=lambda ended: ended.is_open,
    )
    examples = standing(unit, bt.Retry(2, job), robots.doors(0, 1), faults=0, crashes=0)
    assert (0, 0) in landings_in(examples, "navigate")


def test_a_dropped_command_that_had_landed_may_be_tried_again():
    assert bt.verify(loop(Sample, lambda act: bt.Retry(2, bt.Deadline(0.5, act)), samples(1)))


def test_a_command_that_had_landed_may_be_repaired_when_it_is_resent():
    unit = robot()
    drive = command(unit, "drive", changes=robots.set_speed)
    slow = bt.Invariant(
        "slow", lambda world: world.speed < 5 or not world.is_open, repair=lambda: {"speed": 1}
    )
    root = bt.Simplex(
        advanced=bt.Every(Sample, on_sample(drive)), fallback=bt.Wait(1), monitors=[slow]
    )
    examples = standing(unit, root, samples(9), robots.doors(1), faults=1, crashes=0)
    assert (1, 9) in landings_in(examples, drive)


def test_a_dropped_commands_change_lasts_until_a_newer_one_overwrites_it():
    examples = loop(Sample, bt.Steps, samples(1, 2))

    @examples.invariant
    def the_newest_is_in_force(world, landed):
        return world.speed == max((each.speed for each in landed("drive")), default=0)

    assert bt.verify(examples)


def test_a_loops_command_needs_no_undo_unless_a_saga_in_its_turn_asks_for_one():
    def turn(act):
        return bt.Steps(act, bt.Condition(lambda: False))

    unit = robot()
    around = bt.Saga(bt.Every(Sample, turn(on_sample(command(unit, "drive")))))
    assert bt.verify(standing(unit, bt.Fallback(around, bt.Wait(1)), samples(1), faults=0))
    inside = loop(Sample, lambda act: bt.Fallback(bt.Saga(turn(act)), bt.Wait(1)), samples(1))
    assert broken_by(inside) == SAGAS


def test_subtrees_that_differ_only_in_their_own_state_are_told_apart():
    unit = robot()
    drive = command(unit, "drive")
    note = bt.Update(lambda state, world: setattr(state, "speed", int(world.is_open)))
    own = bt.Subtree(
        bt.Steps(bt.Wait(1), note, bt.Wait(1, name="on"), bt.Act(drive)), state=robots.Arm
    )
    examples = standing(unit, own, robots.doors(1, 0), faults=0, crashes=0)
    assert landings_in(examples, drive) == {(), (0,), (1,)}
