"""What changes during a replay, as tracks: for each box or field, the steps at which it changes.

A page finds the value at any step by bisection, so a jump costs no more than a single step.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import merge
from itertools import takewhile

from bt_exec.query.records import Records
from bt_exec.views.diagram import Box, Layer, Status
from bt_exec.views.numbers import rounded
from bt_exec.views.text import as_written
from bt_exec.views.viewer.steps import Step, as_text

BEFORE = -1
PRUNED = "(pruned)"
Track = list[tuple[int, str]]
Changes = Iterable[tuple[int, Mapping[str, str]]]
"""Each is the `seq` of an entry, and the values that it gives."""


def of_boxes(root: Box, changes: Changes, steps: Sequence[Step]) -> dict[str, Track]:
    """By the id that each box has in the SVG."""
    grafted = {b.path for top in root.walk() if top.layer is Layer.GRAFT for b in top.walk()}
    at_first = {b.path: Status.ABSENT if b.path in grafted else Status.IDLE for b in root.walk()}
    tracks = _tracks([(0, at_first), *changes], steps)
    return {box.id: tracks[box.path] for box in root.walk()}


def of_world(records: Records, key: str | None, steps: Sequence[Step]) -> list[tuple[str, Track]]:
    """Every plain field, but of a table only the rows that the run's steps or its key name."""
    told = (step.told for step in steps if step.told.kind == "world.changed")
    named = {name for entry in told for name in entry.data.get("changes", ())}
    own_row = f"[{as_written(key)}]"

    def changes() -> Iterator[tuple[int, dict[str, str]]]:
        gaps = (step.told for step in steps if step.told.kind == "run.turns_pruned")
        entries = merge(records.ledger(kind="world.changed"), gaps, key=lambda entry: entry.seq)
        known: dict[str, str] = {}
        for entry in takewhile(lambda entry: entry.seq <= steps[-1].seq, entries):
            if entry.kind != "world.changed":
                # Any of them may have changed in the gap.
                yield entry.seq, known
                known = {}
                continue
            values = {
                name: as_text(rounded(value))
                for name, value in entry.data.get("changes", {}).items()
                if "[" not in name or name in named or name.endswith(own_row)
            }
            known |= dict.fromkeys(values, PRUNED)
            yield entry.seq, values

    return [(as_text(name), track) for name, track in sorted(_tracks(changes(), steps).items())]


def _tracks(changes: Changes, steps: Sequence[Step]) -> dict[str, Track]:
    """A change between two steps shows at the later one."""
    start, ends = steps[0].entries[0].seq, [step.seq for step in steps]
    tracks: dict[str, Track] = defaultdict(list)
    for seq, values in changes:
        index = BEFORE if seq < start else bisect_left(ends, seq)
        for name, value in values.items():
            track = tracks[name]
            if track and track[-1][0] == index:
                track.pop()
            if not track or track[-1][1] != value:
                track.append((index, value))
    return tracks
