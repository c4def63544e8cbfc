"""A prune drops the past turns of a live run, and nothing that the run stands on."""

from itertools import cycle
from random import Random

import pytest

import bt_exec as bt
from bt_exec.analysis.report import report_on
from bt_exec.views.timeline.spans import OPEN, spans_of
from tests.retention.plant import (
    DAY,
    FLOODED,
    HIGH,
    Go,
    Plant,
    Sample,
    feed,
    guarded,
    kinds,
    looping,
    present,
    prune_a_year_later,
    ranges,
    size,
)


class Note(bt.Signal, type="note"):
    pass


def test_what_is_left_of_a_standing_run_does_not_depend_on_its_turns():
    def left_of(turns):
        feed(sim := bt.Simulator(looping()), range(turns), every=0)
        prune_a_year_later(sim)
        return kinds(sim, run="r1"), kinds(sim)["signal.received"], ranges(sim)

    assert left_of(20) == left_of(90)


def test_the_story_says_what_is_pruned_and_the_loop_goes_on():
    feed(sim := bt.Simulator(looping()), range(150))
    entries = kinds(sim, run="r1").total()
    prune_a_year_later(sim)
    [gap] = sim.ledger(kind="run.turns_pruned")
    assert gap.data["entries"] + kinds(sim, run="r1").total() - 1 == entries
    assert "Its past turns since 2026-01-01 00:00:01 are pruned" in repr(bt.explain(sim))
    feed(sim, [1])
    assert len({attempt.key for attempt in sim.attempts}) == 151


def test_turns_that_each_caused_the_next_go_too():
    plant = Plant()
    sim = bt.Simulator(plant.standing(bt.Every(1, bt.Act(plant.pump))))
    sim.script("pump", then=bt.After(2))
    sim.advance(600)
    sim.prune(keep=5, by="olga")
    assert kinds(sim)["call.proposed"] == 3
    oldest = [*sim.causes([*sim.ledger(run="r1")][-1])][-1]
    assert (sim.now - oldest.time).total_seconds() < 10


def test_a_standing_run_loses_the_past_turns_of_any_loop():
    plant = Plant()
    sim = bt.Simulator(plant.standing(bt.Repeat(None, bt.Steps(bt.Wait(1), bt.Act(plant.pump)))))
    sim.advance(200)
    sim.prune(keep=0, by="olga")
    assert kinds(sim)["call.proposed"] <= 2


def asks():
    return bt.AskPerson("crew", "Go on?", answer=bool, into="go_on", within=999 * DAY)


def test_a_run_that_waits_keeps_its_whole_story():
    plant = Plant()
    sim = bt.Simulator(plant.on_go(bt.Steps(bt.Repeat(5, bt.Act(plant.pump)), asks())))
    sim.send(Go())
    story = repr(bt.explain(sim))
    prune_a_year_later(sim)
    assert repr(bt.explain(sim)) == story


def test_the_turn_under_way_is_kept_whole():
    plant = Plant()
    turn = bt.Steps(bt.Repeat(3, bt.Act(plant.pump)), asks())
    sim = bt.Simulator(plant.standing(bt.Every(Sample, turn)))
    for level in range(5):
        feed(sim, [level])
        if level < 4:
            sim.answer(sim.questions()[0].id, True, by="cleo")
    before = present(sim)
    prune_a_year_later(sim)
    assert (kinds(sim)["call.done"], ranges(sim)["request"], present(sim)) == (3, 1, before)
    assert sim.answer(sim.questions()[0].id, True, by="cleo").accepted


def test_what_a_run_did_before_its_loop_stays():
    plant = Plant()
    first = bt.Repeat(3, bt.Act(plant.drain))
    sim = bt.Simulator(plant.on_go(bt.Steps(first, plant.loop())))
    sim.send(Go())
    feed(sim, range(30))
    prune_a_year_later(sim)
    assert [e.data["tool"] for e in sim.ledger(kind="call.done")] == [*["drain"] * 3, "pump"]
    assert "go" in repr(bt.explain(sim))


def test_a_call_in_doubt_stays_beside_a_loop_that_goes_on():
    plant = Plant()
    pay = plant.tool("pay", effect="irreversible", resend="never", grant=True)
    payments = bt.Every(Go, bt.Act(pay), name="payments")
    sim = bt.Simulator(plant.standing(bt.Parallel(plant.loop(), payments)))
    sim.script("pay", None, bt.Unknown())
    for _ in range(2):
        feed(sim, range(20))
        sim.send(Go())
    feed(sim, range(20))
    before = present(sim)
    prune_a_year_later(sim)
    assert present(sim) == before and "whether pay happened" in before[0][0]
    assert kinds(sim)["call.proposed"] == 2


@pytest.mark.parametrize("scope", ["run", "unit"])
def test_of_many_switches_only_the_standing_one_stays(scope):
    feed(sim := bt.Simulator(guarded(scope)), [1, 1, 1, HIGH] * 10 + [HIGH] * 30)
    standing = [*sim.ledger(kind="simplex.switched")][-1]
    prune_a_year_later(sim)
    assert [*sim.ledger(kind="simplex.switched")] == [standing]
    assert kinds(sim)["switch.released"] == kinds(sim)["simplex.returned"] == 0


def test_large_results_of_past_turns_go_but_not_one_that_is_given_again():
    def look() -> str: ...

    plant = Plant()
    sim = bt.Simulator(plant.standing(bt.Every(Sample, bt.Act(plant.tool("look", look)))))
    sim.script("look", *(letter * 5000 for letter in "abcdea"))
    feed(sim, range(6))
    prune_a_year_later(sim)
    [done] = sim.ledger(kind="call.done")
    assert (ranges(sim)["artifact"], sim.artifact(done.data["result"]["artifact"])[0]) == (1, "a")


def test_letters_that_a_loop_has_taken_go_and_the_others_wait_for_it():
    plant = Plant()
    plant.on_go(asks())
    turn = bt.Steps(bt.WaitForSignal(Note), bt.Act(plant.pump))
    sim = bt.Simulator(plant.standing(bt.Every(Sample, turn)))
    sim.send(Go())
    for _ in range(10):
        sim.send(Note())
    feed(sim, range(7))
    prune_a_year_later(sim)
    assert ranges(sim)["mail"] == 3
    feed(sim, range(7))
    assert len(sim.landed("pump")) == 10


def test_calls_kept_for_a_late_report_go_once_they_are_old():
    plant = Plant()
    pay = plant.tool("pay", effect="irreversible", resend="never", grant=True)
    sim = bt.Simulator(plant.standing(bt.Every(Sample, bt.Retry(2, bt.Act(pay)))))
    sim.script("pay", *[bt.Unknown(), None] * 3)
    for level in range(3):
        feed(sim, [level], every=DAY)
        sim.settle("r1", sim.run("r1").in_doubt[0], happened=False, by="olga")
        sim.advance(60)
    assert ranges(sim)["superseded"] == 3
    sim.prune(keep=3600, by="olga")
    assert ranges(sim)["superseded"] == 1


def test_so_do_those_of_past_turns_that_were_never_made_again():
    plant = Plant()
    pay = bt.Act(plant.tool("pay", effect="irreversible", resend="never", grant=True))
    sim = bt.Simulator(plant.standing(bt.Every(Sample, bt.Fallback(pay, bt.Wait(1)))))
    sim.script("pay", then=bt.Unknown())
    for level in range(4):
        feed(sim, [level], every=60)
        sim.settle("r1", sim.run("r1").in_doubt[0], happened=False, by="olga")
    assert ranges(sim)["call"] == 4
    prune_a_year_later(sim)
    assert ranges(sim)["call"] == 1


def test_every_view_still_works_and_the_store_can_be_loaded(tmp_path):
    feed(sim := bt.Simulator(unit := guarded()), [1, 2, 3, HIGH, FLOODED] * 20 + [1, 2, 3, 4])
    sim.prune(keep=3, by="olga")
    sim.save(tmp_path / "db")
    store = bt.Store(tmp_path / "db")
    assert "pruned" in repr(bt.explain(store, "r1")) and "pruned" in bt.replay(store, "r1").json()
    assert "pump" in str(bt.draw(store.run("r1"))) and report_on(store).pruned_before
    feed(loaded := bt.Simulator.load(unit, store), [5])
    assert len(loaded.landed("pump")) == 1
    with pytest.raises(bt.Error, match="this one is pruned"):
        bt.Simulator.load(unit, store, at="r1")


def open_spans(sim):
    return {(span.kind, span.name) for span in spans_of(sim) if span.outcome == OPEN}


@pytest.mark.parametrize("seed", range(6))
def test_a_pruned_unit_acts_and_looks_like_one_that_is_not(seed):
    chance, plant = Random(seed), Plant()
    slow = bt.Every(7, bt.Steps(bt.Wait(3), bt.Act(plant.tool("stir"))), name="slow")
    root = bt.Parallel(plant.guarded(chance.choice(["run", "unit"])), slow)
    unit = plant.standing(bt.Subsume(plant.flood, planner=root) if seed % 2 else root)
    retention = bt.Retention(chance.choice([1, 5, 20]), around=2, incidents=seed % 3)
    whole, pruned = twins = [bt.Simulator(unit), bt.Simulator(unit, retention=retention)]
    for sim, delays in zip(twins, [cycle([0, 0.3, 2.5]) for _ in twins], strict=True):
        sim.script("pump", then=lambda delays=delays: bt.After(next(delays)))
    for _ in range(40):
        levels = [chance.choice([1, 1, 1, HIGH, FLOODED])] * chance.randint(1, 8)
        for sim in twins:
            feed(sim, levels)
        assert (present(pruned), open_spans(pruned)) == (present(whole), open_spans(whole))
    assert pruned.attempts == whole.attempts and size(pruned) < size(whole) / 2
