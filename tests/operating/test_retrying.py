"""A person has a failed run tried again, from the step that failed."""

import pytest
from py_trees.composites import Selector, Sequence

import bt_exec as bt
from bt_exec import temporal
from tests.calls.rig import FINANCE, HOUR, Rig, Sim, failure, on_alarm, steps

NO = bt.Refused("no")


def failed(rig, root, **scripts):
    sim = rig.simulate(root)
    for tool, outcomes in scripts.items():
        sim.script(tool, *outcomes)
    sim.go()
    sim.advance(HOUR)
    assert sim.status == "failed"
    return sim


def retry(sim, by="olga"):
    reply = sim.retry("r1", by=by)
    sim.advance(HOUR)
    assert bt.check_replay(sim._program.unit, sim).difference is None
    return reply


def test_law_9_it_goes_on_from_the_failed_step_under_a_new_key():
    rig = Rig()
    sim = failed(rig, steps(rig.notify, rig.pay, rig.work), pay=[NO])
    assert retry(sim).accepted
    assert (sim.status, sim.run("r1").reason) == ("succeeded", "")
    assert (sim.sent, len({*sim.keys})) == (["notify", "pay", "pay", "work"], 4)


def test_what_was_undone_is_done_again():
    rig = Rig()
    sim = failed(rig, bt.Saga(steps(rig.reserve, rig.pay)), pay=[NO, NO])
    retry(sim)
    retry(sim)
    assert (sim.status, sim.effects) == (
        "succeeded",
        ["reserve", "release"] * 2 + ["reserve", "pay"],
    )


def test_a_run_that_raised_goes_on_once_the_code_is_mended():
    def release(amount):
        rig = Rig()
        paying = bt.Act(rig.pay, lambda: {"amount": 10 // amount})
        return rig.define(bt.Saga(steps(rig.notify, rig.reserve, paying)))

    sim = Sim(release(0))
    sim.go()
    assert sim.status == "failed"
    sim.restart(release(1))
    sim.retry("r1", by="olga")
    assert (sim.status, sim.sent) == (
        "succeeded",
        ["notify", "reserve", "release", "reserve", "pay"],
    )


def test_law_15_a_rejected_call_needs_a_new_approval():
    rig = Rig()
    sim = rig.simulate(bt.Act(rig.pay, approval=FINANCE))
    sim.go()
    sim.reject(sim.approvals()[0].id, by="fiona")
    sim.retry("r1", by="olga")
    assert (sim.status, sim.sent) == ("waiting", [])
    sim.approve_it()
    assert sim.sent == ["pay"]


def test_a_failed_undo_is_tried_first_and_alone():
    rig = Rig()
    sim = failed(rig, bt.Saga(steps(rig.reserve, rig.pay)), pay=[NO], release=[NO, NO])
    retry(sim)
    assert (sim.status, sim.effects) == ("failed", ["reserve"])
    retry(sim)
    assert (sim.status, sim.effects) == ("failed", ["reserve", "release"])
    retry(sim)
    assert (sim.status, sim.effects) == ("succeeded", ["reserve", "release", "reserve", "pay"])


@pytest.mark.parametrize("refusals", [[NO], [NO, NO]])
def test_an_undo_is_not_retried_once_the_tree_has_relied_on_its_call_again(refusals):
    rig = Rig()
    tree = steps(bt.Retry(2, bt.Saga(steps(rig.reserve, rig.pay))), failure())
    sim = failed(rig, tree, pay=refusals, release=[NO])
    assert "its tree went on after the undo of" in retry(sim).detail
    assert "release" not in sim.effects


def simplex(rig, **keywords):
    advanced = steps(rig.reserve, rig.pay)
    return bt.Simplex(advanced=advanced, fallback=bt.Act(rig.escalate), **keywords)


def test_a_run_that_fell_back_on_a_failure_tries_its_job_again():
    rig = Rig()
    sim = failed(rig, simplex(rig), pay=[NO])
    assert retry(sim).accepted
    assert sim.effects == ["reserve", "release", "escalate", "reserve", "pay"]
    assert (sim.status, sim.switches()) == ("succeeded", [])


def test_if_the_fallback_never_landed_one_retry_goes_back_to_the_job():
    rig = Rig()
    sim = failed(rig, simplex(rig), pay=[NO], escalate=[NO])
    retry(sim)
    assert (sim.status, sim.effects) == ("succeeded", ["reserve", "release", "reserve", "pay"])


def tripped(**keywords):
    rig = Rig()
    monitor = bt.Invariant("calm", lambda world: not world.alarm)
    sim = rig.simulate(simplex(rig, monitors=[monitor], **keywords))
    sim.set(alarm=True)
    sim.go()
    sim.set(alarm=False)
    assert (sim.status, sim.sent) == ("failed", ["escalate"])
    return sim


@pytest.mark.parametrize(
    ("keywords", "why"),
    [
        ({}, "a monitor switched 'simplex'"),
        ({"back": bt.Rearm("finance")}, "olga does not hold the role finance"),
        ({"back": bt.Rearm(), "scope": "unit"}, "the whole unit is on the fallback"),
    ],
)
def test_law_17_a_retry_overrules_no_monitor(keywords, why):
    sim = tripped(**keywords)
    assert why in retry(sim).detail
    assert (sim.status, sim.sent) == ("failed", ["escalate"])


def test_law_17_a_retry_by_the_right_person_is_a_rearm():
    sim = tripped(back=bt.Rearm("finance"))
    retry(sim)
    assert retry(sim, by="fiona").accepted
    assert (sim.status, sim.sent) == ("succeeded", ["escalate", "reserve", "pay"])


def test_law_10_a_call_that_landed_after_all_is_never_retried():
    rig = Rig(resend="never")
    sim = rig.simulate(bt.Act(rig.pay))
    sim.script("pay", bt.After(100))
    sim.go()
    sim.advance(20)
    sim.say_it(happened=False)
    sim.advance(HOUR)
    assert "pay reported done after it was settled as not done" in retry(sim).detail
    assert sim.sent == ["pay"]


def test_a_property_of_the_run_remembers_what_came_before_the_retry():
    rig = Rig()
    once = temporal.count(temporal.called(rig.pay)) <= 1
    rig.unit.require("once", once, per="run")
    sim = failed(rig, bt.Act(rig.pay), pay=[NO])
    retry(sim)
    assert (sim.status, sim.sent) == ("failed", ["pay"])


def test_a_key_that_a_later_run_has_taken_is_not_worked_on_twice():
    rig = Rig()
    sim = Sim(rig.define(bt.Act(rig.pay), key=lambda go: go.amount, again=True))
    sim.script("pay", NO)
    sim.go()
    sim.go()
    assert "the later run r2 has its key" in retry(sim).detail


def test_a_response_is_retried_only_while_its_onset_lasts():
    rig = Rig()
    rig.unit.reflex("alarm", when=lambda world: world.alarm, do=bt.Act(rig.work))
    sim = Sim(rig.unit)
    sim.script("work", NO, NO)
    sim.set(alarm=True)
    sim.set(alarm=False)
    sim.set(alarm=True)
    assert "is over" in retry(sim).detail
    assert sim.retry("r2", by="olga").accepted
    assert (sim.run("r2").status, sim.effects) == ("succeeded", ["work"])


def test_a_clean_up_that_the_tree_passed_over_keeps_the_run_failed():
    rig = Rig()
    passed_over = bt.Fallback(bt.Finally(bt.Act(rig.book), failure()), bt.Act(rig.work))
    sim = failed(rig, steps(passed_over, rig.pay), pay=[NO])
    retry(sim)
    assert (sim.status, sim.effects) == ("failed", ["book", "work", "pay"])


def test_a_run_whose_trigger_failed_has_nothing_to_go_on_from():
    rig = Rig()
    sim = Sim(rig.define(bt.Act(rig.pay), key=lambda go: 1 / 0))
    sim.go()
    assert "its trigger failed" in retry(sim).detail


def by_one_of_two_ways(rig, choice, *more):
    alarm = bt.Condition(lambda world: world.alarm, name="alarm")
    ways = [steps(alarm, rig.notify, name="one"), steps(rig.pay, *more, name="other")]
    return choice(ways)


def with_memory(ways):
    return Selector("choice", memory=True, children=ways)


@pytest.mark.parametrize("alarm", [False, True])
@pytest.mark.parametrize("choice", [with_memory, lambda ways: bt.Fallback(*ways)])
def test_law_9_a_job_that_is_done_one_way_is_not_done_the_other_way_too(choice, alarm):
    rig = Rig()
    sim = rig.simulate(steps(by_one_of_two_ways(rig, choice), rig.work))
    sim.script("work", NO, NO)
    sim.set(alarm=alarm)
    sim.go()
    sim.set(alarm=not alarm)
    retry(sim)
    retry(sim)
    assert (sim.status, sim.effects) == ("succeeded", ["notify" if alarm else "pay", "work"])


def test_law_9_nor_by_a_retry_in_the_tree_after_a_deadline():
    rig = Rig()
    job = steps(by_one_of_two_ways(rig, with_memory), bt.WaitUntil(lambda world: world.alarm))
    sim = rig.simulate(bt.Retry(2, bt.Deadline(5, job), pause=60))
    sim.go()
    sim.advance(10)
    sim.set(alarm=True)
    sim.advance(HOUR)
    assert (sim.status, sim.effects) == ("succeeded", ["pay"])


def test_law_9_a_selector_with_memory_goes_on_with_the_way_that_it_has_begun():
    rig = Rig()
    sim = failed(rig, by_one_of_two_ways(rig, with_memory, rig.work), work=[NO])
    sim.set(alarm=True)
    retry(sim)
    assert (sim.status, sim.effects) == ("succeeded", ["pay", "work"])


def by_mode(one, other):
    on_alarm = bt.Mode(when=lambda world: world.alarm, do=bt.Act(one))
    return bt.Modes(deterministic=on_alarm, human=bt.Mode(do=other))


@pytest.mark.parametrize("choice", [on_alarm, by_mode])
def test_law_9_nor_when_a_loop_in_a_saga_goes_over_its_turns_again(choice):
    rig = Rig()
    turn = steps(choice(rig.notify, bt.Act(rig.pay)), rig.reserve)
    sim = failed(rig, bt.Saga(steps(bt.Repeat(2, turn), rig.work)), work=[NO])
    sim.set(alarm=True)
    retry(sim)
    assert sim.effects == ["pay", "reserve"] * 2 + ["release", "reserve", "work"]


def test_law_9_nor_when_part_of_the_way_that_was_taken_is_undone():
    rig = Rig()
    job = steps(on_alarm(rig.notify, steps(rig.pay, rig.book)), rig.work)
    sim = failed(rig, bt.Saga(job), work=[NO])
    sim.set(alarm=True)
    sim.script("book", NO)
    retry(sim)
    retry(sim)
    assert sim.effects == ["pay", "book", "unbook", "book", "work"]


def test_a_choice_that_the_tree_makes_on_every_tick_is_still_made_after_a_retry():
    rig = Rig()
    children = [on_alarm(rig.escalate, bt.Act(rig.book)), bt.Act(rig.work)]
    sim = failed(rig, Sequence("watch", memory=False, children=children), work=[NO])
    sim.set(alarm=True)
    retry(sim)
    assert sim.effects == ["book", "escalate", "work"]


def test_a_choice_whose_work_was_undone_is_made_afresh():
    rig = Rig()
    sim = failed(rig, bt.Saga(steps(on_alarm(rig.book, bt.Act(rig.reserve)), rig.pay)), pay=[NO])
    sim.set(alarm=True)
    retry(sim)
    assert sim.effects == ["reserve", "release", "book", "pay"]


def cancelled(rig, root, **scripts):
    sim = rig.simulate(root)
    for tool, outcomes in scripts.items():
        sim.script(tool, *outcomes)
    sim.go()
    sim.cancel("r1", by="carl")
    assert sim.status == "failed"
    return sim


def test_a_cancelled_run_whose_undo_failed_is_cancelled_once_that_is_done():
    rig = Rig()
    sim = cancelled(rig, bt.Saga(steps(rig.reserve, bt.Wait(60), rig.pay)), release=[NO, NO])
    retry(sim)
    assert sim.status == "failed"
    retry(sim)
    assert (sim.status, sim.run("r1").reason) == ("cancelled", "cancelled by carl")
    assert not retry(sim).accepted
    assert sim.effects == ["reserve", "release"]


def test_no_retry_takes_back_a_cancel():
    rig = Rig()
    sim = cancelled(rig, bt.Finally(steps(bt.Wait(60), rig.pay), bt.Act(rig.work)), work=[NO])
    assert "cancelled by carl" in retry(sim).detail
    assert sim.sent == ["work"]


def test_a_run_that_failed_only_in_an_undo_has_succeeded_once_that_is_done():
    rig = Rig()
    root = bt.Fallback(bt.Saga(steps(rig.reserve, failure())), bt.Act(rig.pay))
    sim = failed(rig, root, release=[NO])
    retry(sim)
    assert (sim.status, sim.effects) == ("succeeded", ["reserve", "pay", "release"])


def test_a_retry_that_is_refused_sends_nothing_even_if_it_had_to_wait_for_a_migration():
    def release(name):
        rig = Rig()
        monitor = bt.Invariant("calm", lambda world: not world.alarm)
        return rig.define(bt.Saga(steps(rig.book, simplex(rig, monitors=[monitor], name=name))))

    sim = Sim(release("old"))
    sim.set(alarm=True)
    sim.go()
    sent = sim.sent
    assert not retry(sim).accepted
    assert (sim.sent, [*sim.ledger(kind="run.retried")]) == (sent, [])
    unit = release("new")
    unit.migration("m", tree="job", renames={"job/steps/old": "new"})
    sim.restart(unit)
    sim.retry("r1", by="olga")
    sim.migrate("r1", by="olga")
    assert (sim.status, sim.sent, len(sim.entries("retry.refused", "detail"))) == (
        "failed",
        sent,
        2,
    )


def test_law_9_a_clean_up_that_failed_midway_repeats_none_of_its_calls():
    rig = Rig()
    sim = failed(rig, bt.Finally(bt.Act(rig.pay), steps(rig.book, rig.work)), work=[NO])
    retry(sim)
    assert (sim.status, sim.effects) == ("succeeded", ["pay", "book", "work"])


def test_law_9_a_race_that_was_won_by_a_call_that_stands_is_not_run_again():
    rig = Rig()
    one = steps(bt.WaitUntil(lambda world: world.alarm), rig.notify, name="one")
    race = bt.Parallel(one, steps(rig.pay, rig.book, name="other"), until="any")
    sim = failed(rig, bt.Saga(steps(race, rig.work)), work=[NO])
    sim.set(alarm=True)
    retry(sim)
    assert sim.effects == ["pay", "book", "unbook", "book", "work"]
