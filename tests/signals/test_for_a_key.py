"""Law 1 for a signal whose key has a run already, in a tree that waits for its own trigger."""

import pytest
from pydantic import BaseModel

import bt_exec as bt


class Wrote(bt.Signal, type="wrote"):
    chat: str = "c"
    text: str


class Talk(BaseModel):
    chat: str
    last: Wrote | None = None


def chatting(*, again):
    """It answers two messages, and then takes ten seconds to end."""
    unit = bt.Unit("u")

    @unit.tool(grant=True)
    def say(text: str) -> None: ...

    @unit.tree(on=Wrote, key=lambda wrote: wrote.chat, again=again, state=Talk)
    def talk():
        hear = bt.WaitForSignal(Wrote, match={"chat": lambda state: state.chat}, into="last")
        second = bt.Act(say, lambda state: state.last, name="again")
        return bt.Steps(bt.Act(say, lambda signal: signal), hear, second, bt.Wait(10))

    return unit, bt.Simulator(unit)


def said(sim):
    return "".join(each.text for each in sim.landed("say"))


def kinds(sim):
    return [e.kind[7:] for e in sim.ledger(run="r1") if e.kind.startswith("signal.")]


@pytest.mark.parametrize("again", [False, True])
def test_law_3_one_that_is_taken_is_no_duplicate(again):
    _, sim = chatting(again=again)
    assert all(sim.send(Wrote(text=text)).accepted for text in "ab")
    sim.advance(10)
    assert (kinds(sim), [*sim.ledger(kind="signal.ignored")]) == (["held", "taken"], [])


def test_law_1_those_that_come_as_a_run_ends_are_each_taken_once_by_later_runs():
    _, sim = chatting(again=True)
    for text in "abcdefg":
        sim.send(Wrote(text=text))
    for _ in range(3):
        sim.restart(after=10)
        sim.prune(keep=0.001, by="op")
    assert said(sim) == "abcdefg"


def test_without_again_one_that_is_never_taken_is_recorded_and_a_later_one_is_declined():
    _, sim = chatting(again=False)
    for text in "abc":
        sim.send(Wrote(text=text))
    sim.advance(10)
    assert kinds(sim) == ["held", "taken", "held", "ignored"]
    assert (sim.send(Wrote(text="d")).reason, said(sim)) == ("duplicate", "ab")


def test_a_cancel_does_not_lose_them():
    unit, sim = chatting(again=True)
    for text in "abc":
        sim.send(Wrote(text=text))
    sim.cancel("c", by="op")
    assert (said(sim), bt.check_replay(unit, sim).difference) == ("abc", None)
