"""Random formulas as nested tuples, and their meaning: ours, reelay's and by definition."""

import json

import reelay
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

import bt_exec as bt
from bt_exec import temporal
from bt_exec.kernel.build.history import Evaluator

SECOND = 1_000_000


class Tick(bt.Signal, type="tick"):
    a: bool
    b: bool


ATOMS = {
    "a": temporal.signal(Tick, lambda tick: tick.a),
    "b": temporal.signal(Tick, lambda tick: tick.b),
}


def seeded(examples, *, shrink=True):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate, *[Phase.shrink] * shrink],
        report_multiple_bugs=False,
    )


# reelay reads an upper bound of 0 as no bound.
WINDOWS = st.sampled_from(
    [(low, high) for low in range(4) for high in (None, 1, 2, 3, 5) if (high or low) >= low]
)
VALUES = st.fixed_dictionaries({"a": st.booleans(), "b": st.booleans()})
TRACES = st.lists(VALUES, min_size=12, max_size=24)


def formulas(*, counts=False):
    def grow(inner):
        shapes = [
            st.tuples(st.just("since"), WINDOWS, inner, inner),
            st.tuples(st.sampled_from(["once", "historically"]), WINDOWS, inner),
            st.tuples(st.sampled_from(["pre", "not"]), st.none(), inner),
            st.tuples(st.sampled_from(["and", "or", "implies"]), st.none(), inner, inner),
        ]
        terms = st.tuples(
            st.sampled_from(["le", "lt", "gt", "ge"]),
            st.integers(1, 3),
            st.sampled_from([None, 0, 2, 5]),
        )
        return st.one_of(*shapes, *[st.tuples(st.just("count"), terms, inner)] * counts)

    return grow(st.recursive(st.sampled_from(["a", "b"]), grow, max_leaves=4))


def ours(shape, atoms=ATOMS):
    if isinstance(shape, str):
        return atoms[shape]
    kind, terms, *operands = shape
    parts = [ours(operand, atoms) for operand in operands]
    if kind == "count":
        comparison, limit, within = terms
        return getattr(temporal.count(*parts, within=within), f"__{comparison}__")(limit)
    if terms:
        low, high = terms
        # A window of no width is refused, and no event falls in the extra half second.
        within = high + 0.5 if high == low else high
        return getattr(temporal, kind)(*parts, after=low, within=within)
    return {
        "pre": temporal.previously,
        "not": lambda x: ~x,
        "and": lambda x, y: x & y,
        "or": lambda x, y: x | y,
        "implies": lambda x, y: x.implies(y),
    }[kind](*parts)


def pattern(shape):
    if isinstance(shape, str):
        return f"{{{shape}}}"
    kind, window, *operands = shape
    parts = [f"({pattern(operand)})" for operand in operands]
    if window and window != (0, None):
        kind += f"[{window[0]}:{window[1] or ''}]"
    return f" {kind} ".join(parts) if len(parts) == 2 else f"{kind} {parts[0]}"


def by_reelay(shape, trace):
    monitor = reelay.discrete_timed_monitor(pattern=pattern(shape), condense=False)
    return [monitor.update(values)["value"] for values in trace]


def by_definition(shape, times, trace):
    """Its value at each event, from the whole trace."""
    if isinstance(shape, str):
        return [values[shape] for values in trace]
    kind, terms, *operands = shape
    x, *rest = (by_definition(operand, times, trace) for operand in operands)
    y = rest[0] if rest else None

    def window(i, low, high):
        ages = ((j, times[i] - times[j]) for j in range(i + 1))
        return [j for j, age in ages if age >= low and (high is None or age <= high)]

    def counted(i):
        comparison, limit, within = terms
        return getattr(sum(x[j] for j in window(i, 0, within)), f"__{comparison}__")(limit)

    at = {
        "not": lambda i: not x[i],
        "and": lambda i: x[i] and y[i],
        "or": lambda i: x[i] or y[i],
        "implies": lambda i: not x[i] or y[i],
        "pre": lambda i: i > 0 and x[i - 1],
        "once": lambda i: any(x[j] for j in window(i, *terms)),
        "historically": lambda i: all(x[j] for j in window(i, *terms)),
        "since": lambda i: any(y[j] and all(x[j + 1 : i + 1]) for j in window(i, *terms)),
        "count": counted,
    }[kind]
    return [at(i) for i in range(len(trace))]


def readings(formula, times, trace):
    """The evaluator's readings, with its memory stored and loaded between events."""
    memory = None
    for time, values in zip(times, trace, strict=True):
        atoms = {ATOMS[name]: value for name, value in values.items()}
        reading = Evaluator(formula).at_event(memory, time * SECOND, atoms)
        memory = json.loads(json.dumps(reading.memory))
        yield reading


def by_evaluator(shape, times, trace):
    return [reading.holds for reading in readings(ours(shape), times, trace)]


def by_simulator(shape, times, trace, restarts):
    unit = bt.Unit("watched")
    unit.require("p", ours(shape), on=unit.tool(lambda: None, name="act", effect="none"))
    sim, now, held, broken = bt.Simulator(unit), 0, [], 0
    for i, (time, values) in enumerate(zip(times, trace, strict=True)):
        if i in restarts:
            sim.restart(after=time - now)
        else:
            sim.advance(time - now)
        sim.send(Tick(**values))
        now, before, broken = time, broken, len([*sim.ledger(kind="property.broken")])
        held.append(broken == before)
    assert bt.check_replay(unit, sim).difference is None
    return held
