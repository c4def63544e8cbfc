"""Law 13: the subsets of unsettled calls that the gate tries decide as trying them all would."""

import os
from decimal import Decimal
from itertools import permutations
from random import Random

import pytest
from pydantic import BaseModel

import bt_exec as bt

SEEDS = range(int(os.environ.get("UNSETTLED_SEEDS", "150")))


class Stats(BaseModel):
    total: int = 0
    last: str = ""


class Books(BaseModel):
    total: int = 10
    count: int = 0
    last: str = ""
    level: int = 3
    peak: int = 0
    is_open: bool = False
    money: Decimal = Decimal("0.5")
    weight: float = 0.1
    log: list[int] = []
    by_name: dict[str, int] = {}
    stats: Stats = Stats()
    rows: bt.Table[str, int] = bt.Table({"a": 5, "b": 5})


class Do(bt.Signal, type="do"):
    tool: str
    n: int = 0
    name: str = "a"
    change: str = "nothing"
    measure: str = ""
    limit: float = 0


def add(books, n, name):
    books.total += n


def book(books, n, name):
    books.total += n
    books.count += 1
    books.last = name


def nest(books, n, name):
    books.stats.total += n
    books.stats.last = name


def tax(books, n, name):
    books.total += n
    books.count += 1
    books.peak += ord(name) % 5


def transfer(books, n, name):
    books.rows["a"] -= n
    books.rows[name] = books.rows.get(name, 0) + n


def add_if_open(books, n, name):
    books.total += n if books.is_open else 0


def open_if_high(books, n, name):
    if books.total > 10 + n:
        books.is_open = True


def sets(field, value):
    return lambda books, n, name: setattr(books, field, value(books, n))


CHANGES = {
    "add": add,
    "add too": add,
    "book": book,
    "nest": nest,
    "transfer": transfer,
    "add if open": add_if_open,
    "open if high": open_if_high,
    "open": sets("is_open", lambda books, n: n > 0),
    "level": sets("level", lambda books, n: n),
    "reset": sets("total", lambda books, n: 10),
    "add the level": sets("total", lambda books, n: books.total + books.level),
    "clamp": sets("total", lambda books, n: max(8, books.total + n)),
    "double": sets("total", lambda books, n: books.total * 2),
    "peak": sets("peak", lambda books, n: max(books.peak, n)),
    "money": sets("money", lambda books, n: books.money + Decimal(n) / 4),
    "weigh": sets("weight", lambda books, n: books.weight + n / 10),
    "log": lambda books, n, name: books.log.append(n),
    "row": lambda books, n, name: books.rows.update({name: n}),
    "drop row": lambda books, n, name: books.rows.pop(name, None),
    "add to row": lambda books, n, name: books.rows.update({name: books.rows.get(name, 0) + n}),
    "entry": lambda books, n, name: books.by_name.update({name: books.by_name.get(name, 0) + n}),
    "tax": tax,
    "nothing": lambda books, n, name: None,
}
ON_THE_TOTAL = [*CHANGES][:3] + [*CHANGES][5:13]
ON_ROWS = ["transfer", "row", "drop row", "add to row"]
# Each is kept under a limit, with the changes that bear on it most.
MEASURES = {
    "total": (lambda books: books.total, ON_THE_TOTAL),
    "floor": (lambda books: -books.total, ON_THE_TOTAL),
    "margin": (lambda books: books.total - 3 * books.count, ["add", "book", "reset"]),
    "net": (lambda books: books.total - books.count - books.peak, ["tax", "book"]),
    "total and level": (lambda books: books.total + books.level, ["add", "level", "book"]),
    "total of b": (lambda books: books.total + 7 * (books.last == "b"), ["add", "book"]),
    "peak": (lambda books: books.peak - books.level, ["peak", "level"]),
    "nested": (lambda books: books.stats.total - 4 * (books.stats.last == "a"), ["nest"]),
    "money": (lambda books: float(books.money) - books.weight, ["money", "weigh"]),
    "log": (lambda books: sum(books.log), ["log"]),
    "row": (lambda books: -books.rows.get("a", 0) - books.rows.get("c", 0), ON_ROWS),
    "sum": (lambda books: sum(books.rows.values()), ON_ROWS),
    "lowest": (lambda books: -min(books.rows.values()), ON_ROWS),
    "size": (lambda books: len(books.rows), ON_ROWS),
    "entries": (lambda books: sum(books.by_name.values()), ["entry"]),
}


def declare(changes):
    unit = bt.Unit("books", world=Books)

    def tool(name, function, change):
        made = unit.tool(function, name=name, grant=True, changes=change)
        unit.tree(on=Do, name=name, when=lambda do: do.tool == name)(lambda: bt.Act(made))
        return made

    def other(n: int, name: str) -> None: ...

    def proposed(n: int, name: str, change: str, measure: str, limit: float) -> None: ...

    def making(change):
        def make(books: Books, arguments):
            (change or changes[arguments.change])(books, arguments.n, arguments.name)

        return make

    for name, change in changes.items():
        tool(name, other, making(change))

    @unit.rule(tool("propose", proposed, making(None)))
    def within(arguments, books: Books):
        return MEASURES[arguments.measure][0](books) <= arguments.limit

    return unit


UNIT = declare(CHANGES)


def in_doubt(calls, unit=UNIT):
    sim = bt.Simulator(unit)
    for tool, n, name in calls:
        sim.script(tool, bt.Unknown(landed=True))
        sim.send(Do(tool=tool, n=n, name=name))
    assert {run.status for run in sim.runs()} == {"in_doubt"}
    return sim


def propose(sim, measure, limit, change="nothing", n=0, name="a"):
    do = Do(tool="propose", n=n, name=name, change=change, measure=measure, limit=limit)
    return sim.run(sim.send(do).runs[0]).status


def after(books, call):
    books = books.model_copy(deep=True)
    CHANGES[call[0]](books, *call[1:])
    return books


def out_of_turn(calls, own):
    """Worlds with the call and without: in every order of a few calls, or else newest first."""
    for order in permutations([*calls, own]) if len(calls) < 4 else [(own, *reversed(calls))]:
        pairs = [(Books(), Books())]
        for each in order:
            if each is own:
                pairs = [(after(with_it, own), without) for with_it, without in pairs]
            else:
                pairs += [
                    (after(with_it, each), after(without, each)) for with_it, without in pairs
                ]
        yield from pairs


@pytest.mark.parametrize("seed", SEEDS)
def test_law_13_a_call_goes_out_only_if_it_is_safe_for_every_subset(seed):
    dice = Random(seed)
    measure = dice.choice([*MEASURES])
    measured, bearing = MEASURES[measure]
    tools = dice.sample(bearing, min(len(bearing), 3)) * 3 + [dice.choice([*CHANGES])]

    def call():
        tool = dice.choice(tools)
        return tool, dice.randint(-4, 6), dice.choice("bcde" if tool == "drop row" else "abcde")

    calls, own = [call() for _ in range(dice.randint(3, 10))], call()
    worlds = [Books()]
    for each in calls:
        worlds += [after(world, each) for world in worlds]
    worst = max(measured(after(world, own)) for world in worlds)
    # Out of turn, it answers only for the worlds to which it makes a difference.
    pairs = [(measured(a), measured(b)) for a, b in out_of_turn(calls, own)]
    at_most = max([worst, *(with_it for with_it, _ in pairs)])
    worst = max([worst, *(with_it for with_it, without in pairs if with_it != without)])
    sim = in_doubt(calls)
    # Eight calls have 256 subsets, so only more can make one wait.
    held = {"waiting"} if len(calls) > 8 else set()
    assert propose(sim, measure, worst - 0.01, *own) in {"failed", *held}, (measure, calls, own)
    assert propose(sim, measure, at_most + 0.01, *own) in {"succeeded", *held}, (measure, calls)


@pytest.mark.parametrize(
    ("tool", "measure", "worst"),
    [
        ("book", "total", 10 + 820),
        ("book", "margin", 10 + sum(range(38))),
        ("nest", "nested", 820),
        ("log", "log", 820),
        ("row", "sum", 10 + 820),
        ("entry", "entries", 820),
        ("level", "total and level", 10 + 40),
        ("peak", "peak", 40 - 3),
        ("weigh", "money", 0.4),
        ("level", "total", 10),
    ],
)
def test_law_13_forty_calls_in_doubt_hold_nothing_that_is_safe(tool, measure, worst):
    sim = in_doubt([(tool, n, f"order {n}") for n in range(1, 41)])
    assert propose(sim, measure, worst - 0.01) == "failed"
    assert propose(sim, measure, worst + 0.01) == "succeeded"


def test_law_13_many_tools_that_move_a_total_the_same_way_count_as_one():
    changes = {f"book {n}": book for n in range(1, 21)} | {"nothing": CHANGES["nothing"]}
    sim = in_doubt([(f"book {n}", n, str(n)) for n in range(1, 21)], declare(changes))
    assert [propose(sim, "total", limit) for limit in (219, 220)] == ["failed", "succeeded"]


def test_law_13_a_call_that_has_too_many_worlds_to_try_waits_for_one_to_settle():
    sim = in_doubt(
        [("double", 0, "a"), *(("clamp", 2**n, "a") for n in range(8)), ("double", 0, "a")]
    )
    assert propose(sim, "total", 10_000) == "waiting"
    for run in ("r1", "r2", "r3"):
        sim.settle(run, sim.run(run).in_doubt[0], happened=False, by="olga")
    assert sim.runs()[-1].status == "succeeded"
