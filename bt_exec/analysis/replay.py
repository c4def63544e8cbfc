"""Replays a ledger's inputs through a definition, and compares what comes out (law 19)."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from bt_exec.drivers.restepping import as_text, is_told_alike, retold
from bt_exec.kernel.build.program import program_of
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.view import Overlay, Row, View
from bt_exec.model.errors import Error, brief, require
from bt_exec.model.unit import Unit
from bt_exec.query.records import Records, meta_of


@dataclass(frozen=True)
class ReplayCheck:
    """`difference` is the first one found. Replay is not promised for the `foreign` nodes."""

    entries: int
    difference: str | None
    foreign: list[str]


def check_replay(unit: Unit, source: Records) -> ReplayCheck:
    """Run a store's, or a driver's, inputs again in memory. No tool is called."""
    advice = "Give a simulator, an executive or a bt.Store."
    require(isinstance(source, Records), "check_replay", "the source", source, advice)
    program, state, count = program_of(unit), Overlay(), 0

    def found(difference: str | None) -> ReplayCheck:
        return ReplayCheck(count, difference, program.foreign())

    with source._snapshot() as stored:
        if meta_of(stored).pruned_before is not None:
            raise Error("a pruned ledger cannot be replayed. Replay a backup from before that.")
        for entry, again in retold(program, source._entries(), stored, state):
            if entry is None:
                return found(f"there is a new last entry, {_shown(again)}")
            if not is_told_alike(entry, again):
                return found(f"entry {entry.seq} was {_shown(entry)}, and is now {_shown(again)}")
            count += 1
        for was, now in zip_longest(_rows(stored), _rows(state)):
            if was != now:
                return found(f"the state held {_shown(was)}, and now holds {_shown(now)}")
    return found(None)


def _rows(view: View) -> Iterator[Row]:
    left_out = (keys.BACKUP, *keys.NOTES_FOR_PRUNES)
    return (row for row in view.scan("") if not row[0].startswith(left_out))


def _shown(value: object) -> str:
    return "nothing" if value is None else brief(as_text(value), 300)
