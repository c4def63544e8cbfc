import sys
from datetime import timedelta

import pytest

import bt_exec as bt
from tests.diagrams.reading import all_text
from tests.diagrams.subjects import ODD_NAMES, bad_day, started, tool
from tests.refund_desk.signals import compromised, requested, rotated
from tests.refund_desk.simulated import HOUR, NOON, Desk
from trees.rover.episode import simulated
from trees.rover.spec import Spec


def told(timeline, *kinds, start=NOON, unit=HOUR):
    return [
        (row["name"], (row["start"] - start) / unit, (row["end"] - start) / unit, row["outcome"])
        for row in timeline.rows()
        if row["kind"] in kinds
    ]


def lanes(timeline):
    return [label.get_text() for label in timeline.figure.axes[0].get_yticklabels()]


def test_a_run_that_waits_is_suspended_and_falls_back():
    desk = Desk(requested(amount="900"))
    for signal in (compromised(), rotated()):
        desk.advance(HOUR)
        desk.send(signal)
    desk.advance(60 * HOUR)
    timeline = bt.timeline(desk.run("A"))
    assert told(timeline, "run", "mode", "wait", "reflex", "switch") == [
        ("refund", 0, 48, "failed"),
        ("hybrid", 0, 48, ""),
        ("finance approves", 0, 48, "expired"),
        ("leaked key", 1, 2, ""),
        ("suspended by leaked key", 1, 2, ""),
        ("simplex", 48, 48, ""),
    ]
    assert [(name, outcome) for name, _, _, outcome in told(timeline, "call")] == [
        *[("assess", "done"), ("reserve", "done"), ("pay", "not sent")],
        *[("release", "done"), ("escalate", "done")],
    ]


def test_each_attempt_has_its_own_times_and_outcome():
    desk = Desk()
    desk.script("pay", bt.After(2, bt.Busy("later")), bt.After(3))
    desk.script("notify", bt.After(9))
    desk.send(requested())
    desk.advance(7)
    desk.restart(after=3)
    desk.advance(10)
    assert told(bt.timeline(desk), "call", "wait", "restart", unit=timedelta(seconds=1))[1:] == [
        ("pay", 0, 2, "busy"),
        ("next try of pay", 2, 3, ""),
        ("pay", 3, 6, "done"),
        ("notify", 6, 10, "unknown"),
        ("restart", 10, 10, ""),
        ("notify is in doubt", 10, 20, "open"),
    ]


@pytest.mark.parametrize(
    ("outcome", "ending"), [(bt.Stopped(), "stopped"), (bt.Unknown(), "unknown")]
)
def test_a_call_that_went_out_is_never_shown_as_not_sent(outcome, ending):
    sim = started(lambda unit: bt.Act(tool(unit, "work", resend="never", grant=True)), manual=True)
    sim.cancel("r1", by="olga")
    sim.end(sim.in_flight()[0], outcome)
    for key in sim.run("r1").in_doubt:
        sim.settle("r1", key, happened=False, by="olga")
    assert sim.run("r1").status == "cancelled"
    assert [row[3] for row in told(bt.timeline(sim), "call")] == [ending]


def test_a_wait_node_is_a_wait():
    sim = started(lambda unit: bt.Wait(HOUR, name="rest"), start=NOON)
    sim.advance(2 * HOUR)
    assert told(bt.timeline(sim), "wait") == [("rest", 0, 1, "")]


def test_a_run_that_a_person_retries_and_suspends_is_still_one_run():
    sim = started(lambda unit: bt.Act(tool(unit, "work")), start=NOON, manual=True)
    sim.end(*sim.in_flight(), bt.Refused("no"))
    for tell in (sim.retry, sim.suspend, sim.resume):
        sim.advance(HOUR)
        tell("r1", by="olga")
    sim.end(*sim.in_flight())
    sim.advance(HOUR)
    assert told(bt.timeline(sim, "it"), "run", "wait") == [
        ("job", 0, 3, "succeeded"),
        ("suspended by olga", 2, 3, ""),
    ]


def test_pruned_runs_are_left_out():
    desk = Desk(requested("old"))
    desk.advance(3 * HOUR)
    desk.send(requested("new"))
    desk.prune(keep=HOUR, by="olga")
    desk.advance(1)
    assert {row["key"] for row in bt.timeline(desk).rows()} == {"new"}


def test_one_run_has_a_lane_for_each_tool_and_switch():
    episode, sim, _ = simulated(Spec())
    while not sim.switches():
        episode.tick()
    assert lanes(bt.timeline(sim))[:5] == ["trip", "pilot: fallback", "plan", "drive", "brake"]


def test_a_few_runs_have_a_lane_each_and_many_do_not():
    assert {"A-3: deterministic, in doubt", "A-4: agent, failed"} < {*lanes(bt.timeline(bad_day()))}
    rush = Desk(*(requested(f"A-{number}") for number in range(31)))
    assert lanes(bt.timeline(rush)) == ["refund", "mode deterministic", "reserve", "pay", "notify"]


def test_odd_names_stay_text(tmp_path):
    """Warnings are errors, so no glyph is missing either."""
    names = [*ODD_NAMES, "no font has \U000e0100"]
    sim = started(lambda unit: bt.Steps(*(bt.Act(tool(unit, name)) for name in names)), "<i>$^$")
    bt.timeline(sim).save(tmp_path / "a.svg")
    texts = all_text((tmp_path / "a.svg").read_text(encoding="utf-8"))
    assert "job for <i>$^$" in texts
    for name in names:
        assert name in texts or (not name.isascii() and ascii(name)[1:-1] in texts)


@pytest.mark.parametrize(("ending", "magic"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_even_an_empty_one_saves(ending, magic, tmp_path):
    bt.timeline(Desk()).save(file := tmp_path / f"a.{ending}")
    assert file.read_bytes().startswith(magic)


def test_wrong_calls_say_what_to_change(monkeypatch):
    timeline = bt.timeline(Desk(requested()))
    with pytest.raises(bt.DefinitionError, match=r"End it in \.png"):
        timeline.save("a.html")
    with pytest.raises(bt.DefinitionError, match="has no ledger"):
        bt.timeline("A")
    monkeypatch.delitem(sys.modules, "bt_exec.views.timeline.plot", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"matplotlib is not installed.*'notebook' extra"):
        timeline.save("a.png")
    assert "'notebook' extra" in timeline._repr_mimebundle_()["text/plain"]
