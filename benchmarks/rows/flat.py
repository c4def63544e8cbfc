"""The CPU of a simulated step beside many calls in doubt, and in a long plan (law 20)."""

import time
from collections.abc import Iterator
from itertools import count

from pydantic import BaseModel

import bt_exec as bt
from benchmarks.bench import Bench
from benchmarks.table import Bound, Row

DOUBTS, PAYMENTS = 5_000, 500
LONG_PLAN, SHORT_PLAN = 1_000, 100
AT_MOST = Bound("≤", 1.5)


class Asked(bt.Signal, type="asked"): ...


class Posted(bt.Signal, type="posted"): ...


class Books(BaseModel):
    is_open: bool = True
    letters: int = 0


def beside_doubts(bench: Bench) -> Iterator[Row]:
    doubts, payments = bench.size(DOUBTS), bench.size(PAYMENTS)
    calm, doubting = _desk(0), _desk(doubts)
    trials = {
        "doubts": lambda: _payment(doubting, payments),
        "none": lambda: _payment(calm, payments),
    }
    costs = bench.interleaved(trials, "µs")
    what = f"**A step beside {doubts:,} unrelated calls in doubt**, against one beside none"
    yield Row(what, costs["doubts"].over(costs["none"]), must=AT_MOST)


def in_a_plan(bench: Bench) -> Iterator[Row]:
    long, short = bench.size(LONG_PLAN, 4), bench.size(SHORT_PLAN, 2)
    for shape, is_a_chain in (("one after another", True), ("side by side", False)):
        trials = {
            "long": lambda c=is_a_chain: _task(long, 1, is_a_chain=c),
            "short": lambda c=is_a_chain: _task(short, long // short, is_a_chain=c),
        }
        costs = bench.interleaved({**trials}, "µs")
        what = f"**A step in a plan of {long:,} tasks** {shape}, against one of {short:,}"
        yield Row(what, costs["long"].over(costs["short"]), must=AT_MOST)


def _desk(doubts: int) -> bt.Simulator:
    unit = bt.Unit("desk", world=Books)

    def tally(books: Books) -> None:
        books.letters += 1

    @unit.tool(grant=True, changes=tally)
    def mail() -> None: ...

    @unit.tool(grant=True)
    def pay() -> None: ...

    unit.rule(pay, name="open")(lambda world: world.is_open)
    unit.tree(on=Asked, name="refund")(lambda: bt.Act(pay))
    unit.tree(on=Posted, name="letter")(lambda: bt.Act(mail))
    simulator = bt.Simulator(unit)
    simulator.script(mail, then=bt.Unknown(landed=True))
    for _ in range(doubts):
        simulator.send(Posted())
    if sum(run.status == "in_doubt" for run in simulator.runs()) != doubts:
        raise SystemExit("The work is not right: the letters are not all in doubt.")
    return simulator


def _payment(simulator: bt.Simulator, payments: int) -> float:
    paid, began = len(simulator.landed("pay")), time.process_time()
    for _ in range(payments):
        simulator.send(Asked())
    return _each(time.process_time() - began, payments, len(simulator.landed("pay")) - paid)


def _task(tasks: int, runs: int, *, is_a_chain: bool) -> float:
    """The whole run is timed, with the checking and growing of its plan."""
    unit = bt.Unit("planner")

    @unit.tool(effect="none")
    def look(number: int) -> None: ...

    # No two plans are alike, or all but the first would be spared their growing.
    numbers = count()

    def plan() -> bt.TaskGraph:
        after = [[f"t{n - 1}"] if n and is_a_chain else [] for n in range(tasks)]
        given = {"number": next(numbers)}
        rows = [
            {"id": f"t{n}", "tool": "look", "arguments": given, "after": after[n]}
            for n in range(tasks)
        ]
        return bt.TaskGraph.model_validate({"tasks": rows})

    allowance = bt.Allowance(turns=None, calls=None)
    unit.tree(on=Asked, name="job")(
        lambda: bt.Plan(plan, tools=[look], max_tasks=tasks, allowance=allowance)
    )
    seconds = done = 0.0
    for _ in range(runs):
        simulator, began = bt.Simulator(unit), time.process_time()
        simulator.send(Asked())
        seconds += time.process_time() - began
        done += len(simulator.attempts) * (simulator.run("r1").status == "succeeded")
    return _each(seconds, tasks * runs, int(done))


def _each(seconds: float, steps: int, done: int) -> float:
    if done != steps:
        raise SystemExit(f"The work is not right: {done:,} calls of {steps:,} are done.")
    return seconds / steps * 1e6
