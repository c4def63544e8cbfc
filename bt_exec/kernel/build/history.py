"""Evaluates a formula about the past one event at a time, from a memory of bounded size.

`Since` remembers the merged stretches of time in which it will hold. Each is at least as long as
its window is wide, so few can lie ahead. A count remembers the times of its last `limit + 1`
events. Nothing else is kept of the past.

A formula can also be *glanced at* between events. No time is added to the history then, but the
windows have moved on, and what holds of the world has gone on holding since the last event.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bt_exec.model.formula import (
    Always,
    AtMost,
    Both,
    Formula,
    Not,
    Previously,
    Since,
    WorldHolds,
)

Memory = list[Any]
Stretch = list[Any]
"""`[from, to]`, both included. `to` is None if it never ends."""


@dataclass(frozen=True)
class Reading:
    holds: bool
    memory: Memory
    """What to keep, if this was an event."""
    changes_at: int | None
    """When the answer may next change with no event."""
    evidence: list[Any]


class Evaluator:
    def __init__(self, formula: Formula) -> None:
        self.parts = list(dict.fromkeys(formula.parts()))
        self._lasting = {
            part: all(isinstance(p, WorldHolds | Not | Both | Always) for p in part.parts())
            for part in self.parts
        }

    def at_event(self, memory: Memory | None, now: int, atoms: Mapping[Formula, bool]) -> Reading:
        return self._read(memory, now, atoms, is_event=True)

    def glance(self, memory: Memory | None, now: int, atoms: Mapping[Formula, bool]) -> Reading:
        return self._read(memory, now, atoms, is_event=False)

    def _read(
        self, memory: Memory | None, now: int, atoms: Mapping[Formula, bool], *, is_event: bool
    ) -> Reading:
        last, old_values, kept = memory or (
            now,
            [False] * len(self.parts),
            [None] * len(self.parts),
        )
        was = dict(zip(self.parts, old_values, strict=True))
        value: dict[Formula, bool] = {}
        keep: Memory = []
        changes: list[int] = []
        evidence: list[Any] = []
        for part, old in zip(self.parts, kept, strict=True):
            new: Any = None
            match part:
                case Not(operand):
                    holds = not value[operand]
                case Both(left, right):
                    holds = value[left] and value[right]
                case Previously(operand):
                    holds = was[operand] if is_event else atoms.get(part, was[part])
                case Since():
                    counts = {p: is_event or self._lasting[p] for p in (part.kept, part.start)}
                    new = [] if self._lasting[part.kept] and not was[part.kept] else old or []
                    if self._lasting[part.start] and was[part.start]:
                        held_from = last if was[part.kept] or not self._lasting[part.kept] else now
                        new = _extended(new, part, held_from, now)
                    if counts[part.kept] and not value[part.kept]:
                        new = []
                    if counts[part.start] and value[part.start]:
                        new = _extended(new, part, now, now)
                    new = [[start, end] for start, end in new if end is None or end >= now]
                    holds = bool(new) and new[0][0] <= now
                    is_renewed = self._lasting[part.start] and value[part.start] and len(new) == 1
                    if new and not holds:
                        changes.append(new[0][0])
                    elif new and new[0][1] is not None and not is_renewed:
                        changes.append(new[0][1] + 1)
                case AtMost(operand, limit, within):
                    new = _counted(old, part, now, happens=is_event and value[operand])
                    times = new[1]
                    holds = new[0] + len(times) <= limit
                    evidence.append(times)
                    if not holds and within is not None:
                        changes.append(times[0] + within + 1)
                case _:
                    holds = isinstance(part, Always) or atoms.get(part, False)
            value[part] = holds
            keep.append(new)
        after = [now, [*value.values()], keep]
        return Reading(value[self.parts[-1]], after, min(changes, default=None), evidence)

    def held(self, memory: Memory | None, part: Formula) -> bool | None:
        """What a part was at the last event, if there has been one."""
        return memory[1][self.parts.index(part)] if memory else None


def _counted(old: Memory | None, count: AtMost, now: int, *, happens: bool) -> Memory:
    """`[number of earlier ones, latest times]`. The number matters only if the limit is raised."""
    earlier, times = old or (0, [])
    recent = [time for time in times if count.within is None or now - time <= count.within]
    earlier = earlier if len(recent) == len(times) else 0
    recent += [now] if happens else []
    kept = recent[-count.limit - 1 :]
    return [earlier + len(recent) - len(kept), kept]


def _extended(stretches: list[Stretch], since: Since, first: int, last: int) -> list[Stretch]:
    """Add the time in which `since` holds because its start held from `first` to `last`."""
    start, end = first + since.after, None if since.within is None else last + since.within
    if stretches and (stretches[-1][1] is None or stretches[-1][1] + 1 >= start):
        return [*stretches[:-1], [stretches[-1][0], end]]
    return [*stretches, [start, end]]
