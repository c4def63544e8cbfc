"""What came of a run: the calls that stand, those that were undone, and who has its job now.

It is read from the run's records, so its cost does not grow with the ledger.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal

from bt_exec.kernel.build import sketch
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.build.site import within
from bt_exec.kernel.build.tree import Tree
from bt_exec.kernel.state import artifacts, keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import CallRecord, ReflexRecord, RunRecord, decode
from bt_exec.kernel.state.view import View, first
from bt_exec.model.clock import to_datetime
from bt_exec.model.values import redaction
from bt_exec.query.pages import Paged
from bt_exec.query.records import run_named

MOST_CALLS = 200

Fate = Literal["stands", "undone", "refused", "in_flight", "in_doubt"]
Gist = Literal["not_cleaned_up", "handed_over", "acted", "unsettled", "undone", "nothing"]


@dataclass(frozen=True, slots=True)
class Effect:
    """A call with an effect. Of a loop's past turns only the `tool` is known, and no `path`."""

    key: str
    tool: str
    arguments: Any
    fate: Fate
    path: str = ""
    is_an_undo: bool = False
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Unsent:
    """A call with an effect that goes out once nothing holds it back."""

    tool: str
    arguments: Any
    approved_until: datetime | None


@dataclass(frozen=True, slots=True)
class Outcome:
    effects: list[Effect]
    """In order. An undo that is done is left out, since its call is listed as undone."""
    is_whole: bool
    """If not, it has made more calls than were read."""
    answer: tuple[str, Any] | None
    """The last reasoner to have answered, and what."""
    fallbacks: list[str]
    """The switches whose fallback had control when it failed."""
    is_for_a_person: bool
    is_cleaned_up: bool
    dismissed_by: str | None
    last_path: str
    """The node of its latest call."""
    unsent: list[Unsent]
    suspending_reflexes: list[str]

    @property
    def gist(self) -> Gist:
        fates = {effect.fate for effect in self.effects}
        if not self.is_cleaned_up:
            return "not_cleaned_up"
        if self.fallbacks or (self.is_for_a_person and "stands" in fates):
            return "handed_over"
        if fates & {"in_flight", "in_doubt"}:
            return "unsettled"
        if "stands" in fates or not self.is_whole:
            return "acted"
        return "undone" if "undone" in fates else "nothing"


def outcome_of(records: Paged, program: Program, run_id: str) -> Outcome:
    with records._snapshot() as view:
        run = run_named(view, run_id)
        calls = calls_of(view, run)
        effects = [effect for call in calls if (effect := _effect(program, call))]
        is_whole = len(calls) < MOST_CALLS
        if _may_have_forgotten(program, run, calls):
            done = records.ledger_page(
                None, MOST_CALLS, run=run.id, kind="call.done", order="newest"
            )
            known, is_whole = {call.key for call in calls}, is_whole and done.next is None
            past = {e.data["key"]: e.data["tool"] for e in done.items if e.data["key"] not in known}
            effects[:0] = _forgotten(records, program, run, dict(reversed(past.items())))
        reflexes = [*_suspending_reflexes(view, run)]
    answers = [call for call in calls if _is_an_answer(program, call)]
    return Outcome(
        effects,
        is_whole,
        (answers[-1].tool, artifacts.shown(answers[-1].result)) if answers else None,
        [switch.name for switch in run.last_switches.values() if switch.is_engaged],
        is_for_a_person=run.mode == "human",
        is_cleaned_up=not run.not_cleaned_up,
        dismissed_by=run.dismissed_by,
        last_path=calls[-1].path if calls else "",
        unsent=[_unsent(c) for c in calls if _is_held_back(run, c) and has_an_effect(program, c)],
        suspending_reflexes=reflexes,
    )


def calls_of(view: View, run: RunRecord) -> list[CallRecord]:
    """In the order in which they were proposed. Of a run with very many, only some."""
    rows = dict(first(view, keys.call(run.id, ""), MOST_CALLS))
    rows |= {key: view.get(key) or "" for id in run.calls if (key := keys.call(run.id, id))}
    return sorted((decode(CallRecord, text) for text in rows.values()), key=lambda c: c.cause)


def has_an_effect(program: Program, call: CallRecord) -> bool:
    """A call that has gone out knows, though the code may have changed since."""
    return call.effect != "none" if call.attempts else _acts(program, call.tool)


def _acts(program: Program, name: str) -> bool:
    tool = program.unit.tools.get(name)
    return tool is None or tool.effect != "none"


def _effect(program: Program, call: CallRecord) -> Effect | None:
    fate: Fate
    match call.phase:
        case "done" if not call.undoes:
            fate = "stands"
        case "undone" | "refused" | "in_doubt":
            fate = call.phase
        case phase if phase == "sent" or call.doubt:
            fate = "in_flight"
        case _:
            return None
    if not has_an_effect(program, call):
        return None
    arguments = redaction.shown_to_people(call.arguments)
    return Effect(call.key, call.tool, arguments, fate, call.path, bool(call.undoes), call.reason)


def _is_held_back(run: RunRecord, call: CallRecord) -> bool:
    """A reflex withdraws the calls that it suspends, and they are wanted again when it lets go."""
    is_suspended = any(within(call.path, path) for path in run.suspended)
    is_paused = call.phase == "withdrawn" and is_suspended and call.approved_until is not None
    is_live = not (run.result or call.is_dropped or call.reopened)
    return not call.doubt and (call.phase == "held" or (is_paused and is_live))


def _unsent(call: CallRecord) -> Unsent:
    until = None if call.approved_until is None else to_datetime(call.approved_until)
    return Unsent(call.tool, redaction.shown_to_people(call.arguments), until)


def _suspending_reflexes(view: View, run: RunRecord) -> Iterator[str]:
    for topic in run.watches if run.suspended else ():
        reflex = read(view, ReflexRecord, topic) if topic.startswith(keys.REFLEXES) else None
        if reflex and reflex.holds:
            yield keys.name_in(topic.removeprefix(keys.REFLEXES))


def _is_an_answer(program: Program, call: CallRecord) -> bool:
    tool = program.unit.tools.get(call.tool)
    return bool(tool and tool.is_reasoner and call.phase == "done" and not call.has_uses)


def _may_have_forgotten(program: Program, run: RunRecord, calls: list[CallRecord]) -> bool:
    """The state keeps no call of a loop's past turns, nor of a fallback that has handed back."""
    tree = program.trees.get(run.tree)
    if tree is None or run.reactivated or any(call.generation for call in calls):
        return True
    return _has_turns(tree)


@lru_cache(64)
def _has_turns(tree: Tree) -> bool:
    sites = tree.sites.values()
    switches = {row["path"] for row in sketch.of_sites(sites) if row.get("family") == "simplex"}
    loops = {loop for site in sites for loop in site.loops}
    is_grown = any(site.grafts_anything or (site.tools and not site.tool) for site in sites)
    return is_grown or any(site.node in loops and site.path not in switches for site in sites)


def _forgotten(
    records: Paged, program: Program, run: RunRecord, tools: dict[str, str]
) -> Iterator[Effect]:
    """`tools` are those of calls that are done, by key."""
    if not tools:
        return
    undone = records.ledger_page(None, MOST_CALLS, run=run.id, kind="call.undone", order="newest")
    # An undo is done just before its call is recorded as undone.
    undos = {
        cause.data.get("key") for e in undone.items if (cause := next(records.causes(e), None))
    }
    taken_back = {entry.data["key"] for entry in undone.items}
    for key, tool in tools.items():
        if key not in undos and _acts(program, tool):
            yield Effect(key, tool, None, "undone" if key in taken_back else "stands")
