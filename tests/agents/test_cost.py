"""Requests cost money, and an agent's reads run side by side."""

from decimal import Decimal

import pytest

import bt_exec as bt


class Go(bt.Signal, type="go"):
    pass


def priced(answer, *, limit=None, most=None, manual=False, **terms):
    unit = bt.Unit("u")
    spends = [] if limit is None else unit.budget("models", limit=limit, per="1d")

    @unit.tool(effect="none")
    def read(name: str) -> str:
        return name.upper()

    @unit.tool(grant=True)
    def write(name: str) -> None: ...

    ask = unit.prompt(
        "ask", instructions="", reasoner=answer, spends={spends: most} if most else spends
    )
    agent = bt.Agent(ask, tools=[read, write], permission="act", **terms)
    unit.tree(on=Go, name="go")(lambda: agent)
    return bt.Simulator(unit, real=unit.tools, manual=manual)


def costing(value, cost):
    return lambda prompt: bt.Answer(value, model="m", input_tokens=9, cached_tokens=4, cost=cost)


def test_an_allowance_ends_with_the_request_that_crosses_it():
    sim = priced(costing(bt.Use("read", {"name": "a"}), 0.4), allowance=bt.Allowance(cost=1))
    sim.send(Go())
    assert (len(sim.landed("read")), sim.run("r1").reason[-30:]) == (
        3,
        "used up its cost: 1 is allowed",
    )
    assert "9 tokens (4 cached), at a cost of 0.4" in repr(bt.explain(sim, "r1"))


def test_a_budget_spans_runs_and_restarts_and_frees_with_time():
    sim = priced(costing("done", Decimal("0.5")), limit=1)
    for wait in (0, 0, 0, "1d"):
        sim.restart(after=wait)
        sim.send(Go())
    assert [run.status for run in sim.runs()] == ["succeeded", "succeeded", "failed", "succeeded"]


def test_law_13_requests_at_once_do_not_all_pass_a_budget():
    sim, most = priced(costing("done", 1), limit=5, manual=True), 0
    for _ in range(20):
        sim.send(Go())
    while flights := sim.in_flight():
        most = max(most, len(flights))
        sim.end(flights[0])
    assert (len(sim.landed("ask")), most) == (5, 4)
    assert {run.status for run in sim.runs()} == {"succeeded", "failed"}


def test_a_request_that_is_refused_holds_nothing_and_a_rejected_one_is_paid_for():
    sim = priced(costing("", 1), limit=2)
    sim.script("ask", bt.Busy())
    sim.send(Go())
    sim.advance(60)
    sim.send(Go())
    assert "the limit of 2 is used up" in sim.run("r2").reason


def test_requests_that_bring_no_reply_use_up_a_budget_too():
    sim = priced(costing("done", 1), limit=3)
    sim.script("ask", ..., then=TimeoutError())
    for _ in range(3):
        sim.send(Go())
        sim.advance(60)
    assert len(sim.attempts) == 3


def test_law_13_with_the_most_that_a_request_can_cost_the_limit_is_never_passed():
    costs = [0.001, *[0.3] * 20]
    sim = priced(
        lambda prompt: bt.Answer("done", cost=costs.pop(0)), limit=1, most=0.3, manual=True
    )
    for _ in range(20):
        sim.send(Go())
    assert len(sim.in_flight()) == 3
    while flights := sim.in_flight():
        sim.end(flights[0])
    assert len(sim.attempts) == 4


@pytest.mark.parametrize("terms", [{"limit": 1}, {"allowance": bt.Allowance(cost=1)}])
def test_a_reasoner_that_gives_no_cost_is_not_taken_to_be_free(terms):
    sim = priced(lambda prompt: "done", **terms)
    sim.send(Go())
    assert "its reasoner gave none" in sim.run("r1").reason
    sim = priced(bt.Scripted("done"), **terms)
    sim.send(Go())
    assert sim.run("r1").status == "succeeded"


def test_the_reads_of_a_turn_run_side_by_side_but_never_past_a_write():
    uses = [
        bt.Use(tool, {"name": name})
        for tool, name in zip(["read"] * 3 + ["write", "read"], "abawc", strict=True)
    ]
    sim, batches = priced(bt.Scripted(uses, "done"), manual=["read", "write"]), []
    sim.send(Go())
    while flights := sim.in_flight():
        batches.append("".join(flight.arguments.name for flight in flights))
        for flight in reversed(flights):
            sim.end(flight)
    assert batches == ["aba", "w", "c"]
    assert [e.data["result"] for e in sim.ledger(kind="agent.told")] == ["A", "B", "A", None, "C"]


def test_each_read_has_its_own_outcome_in_every_turn():
    uses = [bt.Use("read", {"name": 1}), bt.Use("read", {"name": "b"}), bt.Use("read", {})]
    sim = priced(bt.Scripted(uses, uses[::-1], "done"))
    sim.send(Go())
    told = [(e.data.get("result") or e.data["refusal"])[-8:] for e in sim.ledger(kind="agent.told")]
    assert told == ["d string", "B", "required", "required", "B", "d string"]
