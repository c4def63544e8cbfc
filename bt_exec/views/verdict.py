"""A verdict of the verifier, in words."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

from bt_exec.analysis.scenario.values import length_in_words
from bt_exec.analysis.verifier.examples import Examples
from bt_exec.analysis.verifier.verdict import Counterexample, Verdict
from bt_exec.views.text import counted, printable
from bt_exec.views.wording import sentence

MOST_LISTED = 20
_TOLD = frozenset(
    {"run.ended", "run.escalated", "run.suspended", "run.resumed", "mode.preempted"}
    | {"call.proposed", "call.refused", "call.held", "call.in_doubt", "call.delayed"}
    | {"request.opened", "request.expired", "reflex.fired", "reflex.cleared", "deadline.missed"}
    | {"simplex.switched", "saga.aborted", "node.failed", "signal.ignored", "signal.kept"}
    | {"request.passed", "request.signed", "call.edited"}
    | {"session.refused", "session.joined", "session.turned_away", "chat.unanswered"}
)


def lines(verdict: Verdict) -> Iterator[str]:
    return map(printable, _lines(verdict))


def bounds(examples: Examples) -> str:
    crashes = f"{examples.crashes} crash{'' if examples.crashes == 1 else 'es'}"
    parts = [counted(sum(map(len, examples._chains)), "signal")]
    parts += [counted(sum(map(len, examples._calls)), "call")] if examples._calls else []
    parts += [counted(len(examples._sensors), "sensor")] if examples._sensors else []
    parts += [f"at most {counted(examples.faults, 'fault')}", crashes]
    parts += [counted(examples.interventions, "intervention")] if examples.interventions else []
    parts += [counted(examples.repeats, "repeat")] if examples._calls else []
    parts += [counted(len(examples._moments), "added moment")] if examples._moments else []
    if examples._horizon is not None:
        parts.append(f"the first {length_in_words(timedelta(microseconds=examples._horizon))}")
    return ", ".join(parts)


def _lines(verdict: Verdict) -> Iterator[str]:
    examples, found = verdict.examples, verdict.counterexample
    name = examples.unit.name + (f" ({examples.name})" if examples.name else "")
    if found:
        yield f"FAILED: {name} breaks '{found.property}'."
        yield from _story(found)
    elif verdict.cut_short:
        yield f"INCOMPLETE: {name} is not verified, because {verdict.cut_short}."
    else:
        yield f"PASSED: these properties of {name} hold within the bounds."
        yield from (f"  {name}" for name in verdict.properties)
    yield f"Bounds: {bounds(examples)}."
    assumed = {
        "never fail": examples._reliable,
        "take no time": examples._instant,
        "need no undo": examples._needs_no_undo,
    }
    for what, tools in assumed.items():
        yield from [f"Assumed to {what}: {', '.join(sorted(tools))}."] if tools else []
    extent = "complete" if verdict else "stopped at this" if found else "cut short"
    size = f"{counted(verdict.states, 'state')}, {counted(verdict.transitions, 'transition')}"
    yield f"Search: {extent}; {size}, depth {verdict.depth}."
    if verdict.met_a_limit:
        has_horizon = examples._horizon is not None
        yield (
            "Try fewer signals, faults or crashes, or a higher limit."
            + ("" if has_horizon else " An endless loop or a polled node needs horizon=.")
        )
    yield from _section("Never reached", verdict.unreached)
    yield from _section("Never happened", verdict.never_happened)
    yield from _section("Not checked", verdict.unchecked if verdict else ())
    yield from _section("Raised, and contained by the kernel", verdict.errors)


def _story(found: Counterexample) -> Iterator[str]:
    started = [e for _, entries in found.steps for e in entries if e.kind == "run.started"]
    names = {e.run: f"[{e.data.get('key') or e.run}] " for e in started if len(started) > 1}
    for number, (words, entries) in enumerate(found.steps, 1):
        yield f"{number:>4}. {words}"
        for entry in entries:
            if entry.kind in _TOLD:
                yield f"        {names.get(entry.run, '')}{sentence(entry.kind, entry.data)}"
    yield f"{'Then' if found.steps else 'From the start'}: {found.detail.removesuffix('.')}."


def _section(title: str, items: Iterable[str]) -> Iterator[str]:
    if listed := [*items]:
        yield f"{title}:"
        yield from (f"  {item}" for item in listed[:MOST_LISTED])
        yield from [f"  and {len(listed) - MOST_LISTED} more"] if listed[MOST_LISTED:] else []
