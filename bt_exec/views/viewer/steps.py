"""The steps of a replay: a run's entries, and those of the unit that bear on it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from bt_exec.model.errors import brief
from bt_exec.query.records import Records
from bt_exec.query.rows import Entry
from bt_exec.views.numbers import rounded
from bt_exec.views.text import as_written, content_of, printable
from bt_exec.views.wording import sentence

LONGEST_FIELD = 4_000
_BEARS_ON_EVERY_RUN = ("reflex.fired", "reflex.cleared", "driver.started", "definition.adopted")
# These are told with the entry that follows them, and those with the one before.
_LEADING = ("signal.received", "attempt.ended", "subtree.pruned")
_TRAILING = ("run.ticked", "subtree.grafted")
_TONES = {
    "alarm": "reflex.fired simplex.switched simplex.followed run.suspended run.parked "
    "run.escalated run.cancelling planner.aborted node.failed call.in_doubt call.unknown "
    "call.refused request.rejected request.expired answer.refused deadline.missed plan.rejected "
    "reasoner.rejected mode.preempted driver.started",
    "turn": "mode.chosen request.opened request.approved request.answered simplex.returned "
    "run.retried run.migrated run.resumed plan.accepted call.undone run.ended",
}
_TONE_OF = {kind: tone for tone, kinds in _TONES.items() for kind in kinds.split()}


@dataclass
class Step:
    """One entry that is `told`, among the `entries` that only keep its books."""

    told: Entry
    entries: list[Entry]

    @property
    def seq(self) -> int:
        return self.entries[-1].seq

    def as_data(self) -> dict[str, Any]:
        signals = (entry.data["text"] for entry in self.entries if entry.kind == "signal.received")
        words = [sentence(self.told.kind, self.told.data), *map(content_of, signals)]
        return {
            "time": self.told.time.replace(tzinfo=None).isoformat(" ", "milliseconds"),
            "text": printable(brief(" ".join(filter(None, words)), LONGEST_FIELD)),
            "tone": _TONE_OF.get(self.told.kind, ""),
            "entries": [[e.seq, printable(e.kind), e.cause, _fields(e)] for e in self.entries],
        }


def steps_of(records: Records, own: Sequence[Entry]) -> list[Step]:
    """`own` are a run's entries, in order."""
    around = {entry.seq: entry for entry in _causes(records, own)}
    around |= {entry.seq: entry for entry in _meanwhile(records, own, set(around))}
    return [*_grouped(sorted([*own, *around.values()], key=lambda entry: entry.seq))]


def as_text(value: object) -> str:
    """A page is given text alone, since JavaScript would round a large number."""
    return printable(brief(value if isinstance(value, str) else as_written(value), LONGEST_FIELD))


def _causes(records: Records, own: Sequence[Entry]) -> Iterator[Entry]:
    """The unit's entries that led to the run's, back to the input that each came from."""
    seen: set[int | None] = {None, *(entry.seq for entry in own)}
    for entry in own:
        for cause in () if entry.cause in seen else records.causes(entry):
            seen.add(cause.seq)
            if cause.run is None and not cause.kind.startswith("driver."):
                yield cause
            if cause.cause in seen or cause.kind == "attempt.ended":
                break


def _meanwhile(records: Records, own: Sequence[Entry], causes: set[int]) -> Iterator[Entry]:
    """What the run lived through, and what its own signals and calls did to the world."""
    first, last = own[0].seq, own[-1].seq
    related = causes | {entry.seq for entry in own}
    for kind in (*_BEARS_ON_EVERY_RUN, "world.changed"):
        for entry in takewhile(lambda entry: entry.seq <= last, records.ledger(kind=kind)):
            if entry.cause in related or (kind != "world.changed" and entry.seq > first):
                yield entry


def _grouped(entries: Iterable[Entry]) -> Iterator[Step]:
    step: Step | None = None
    leading: list[Entry] = []
    for entry in entries:
        if entry.kind in _LEADING:
            leading.append(entry)
        elif step and entry.kind in _TRAILING and _continues(step, entry):
            step.entries += [*leading, entry]
            leading = []
        else:
            yield from [step] if step else ()
            step, leading = Step(entry, [*leading, entry]), []
    yield from [step] if step else ()
    yield from [Step(leading[-1], leading)] if leading else ()


def _continues(step: Step, entry: Entry) -> bool:
    last = step.entries[-1]
    return (last.run, last.time) == (entry.run, entry.time) and last.kind != "run.ticked"


def _fields(entry: Entry) -> list[tuple[str, str]]:
    data = {name: rounded(v) if name == "evidence" else v for name, v in entry.data.items()}
    return [(as_text(name), as_text(value)) for name, value in data.items() if value != ""]
