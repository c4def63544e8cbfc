"""Why a run has come to ask something: what started it, the mode it chose, and its latest calls."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile

from bt_exec.model.errors import brief
from bt_exec.query.rows import Entry
from bt_exec.server.console.data import Field, fields_of
from bt_exec.server.service import Service
from bt_exec.views.text import counted
from bt_exec.views.wording import sentence

MOST_CALLS = 4
MOST_SEARCHED = 100
MOST_FIELDS = 20
LONGEST_FIELD = 2_000

# For a mode that has no words of its own. The names of its guards would tell a person nothing.
_MODES = {
    "none": "The case needs nothing done.",
    "deterministic": "The case is handled by fixed rules.",
    "agent": "The case is handled by an agent.",
    "hybrid": "A person has a say in such a case.",
    "human": "Such a case is left to a person.",
}


@dataclass(frozen=True, slots=True)
class Circumstance:
    text: str
    fields: list[Field]
    is_a_reason: bool = False
    """It is a declaration's own words."""


def background_of(service: Service, run: str) -> Iterator[Circumstance]:
    def latest(kind: str, most: int) -> list[Entry]:
        return service.executive.ledger_page(None, most, run=run, kind=kind, order="newest").items

    for started in service.executive.ledger_page(None, 1, run=run, kind="run.started").items:
        yield _origin(service, started)
    done = latest("call.done", MOST_SEARCHED)
    reasoners = {name for name, tool in service.program.unit.tools.items() if tool.is_reasoner}
    # No number of later calls pushes out what the agent last proposed.
    proposal = next((entry for entry in done if entry.data["tool"] in reasoners), None)
    steps = latest("mode.chosen", 1) + done[:MOST_CALLS]
    steps += [proposal] if proposal and proposal not in steps else []
    for entry in sorted(steps, key=lambda entry: entry.seq):
        if (tool := entry.data.get("tool")) in reasoners:
            yield Circumstance(f"The agent '{tool}' proposes:", _briefly(entry.data["result"]))
        elif entry.kind == "mode.chosen":
            reason = entry.data.get("reason")
            words = reason or _MODES.get(entry.data.get("mode", ""), "No mode applies to the case.")
            yield Circumstance(words, [], is_a_reason=bool(reason))
        else:
            yield Circumstance(sentence(entry.kind, entry.data), [])


def _origin(service: Service, started: Entry) -> Circumstance:
    causes = service.executive.causes(started)
    for cause in takewhile(lambda entry: entry.kind != "attempt.ended", causes):
        if cause.kind == "signal.accepted":
            return Circumstance(
                "{source} sent {type}:".format_map(cause.data), _said(next(causes, None))
            )
        if cause.kind == "reflex.fired":
            return Circumstance(sentence(cause.kind, cause.data), [])
    return Circumstance(sentence(started.kind, started.data), [])


def _said(received: Entry | None) -> list[Field]:
    if received and received.kind == "signal.received":
        # The text may have been masked whole.
        with suppress(ValueError, AttributeError, RecursionError):
            event = json.loads(received.data["text"], parse_float=str, parse_int=str)
            return _briefly(event.get("data"))
    return []


def _briefly(value: object) -> list[Field]:
    fields = fields_of(value)
    kept = [(brief(name, 80), brief(text, LONGEST_FIELD)) for name, text in fields[:MOST_FIELDS]]
    left_out = len(fields) - len(kept)
    return [*kept, ("…", f"and {counted(left_out, 'more field')}")] if left_out else kept
