"""One pass over a ledger, from its start to the limit of the latest prune.

An old entry stays if it is near an incident, if its run is still in the state and it is not of a
past turn, if it tells of a reflex or a switch that stands, or if it led to an entry that stays.
Where entries of a run that stays have gone, one `run.turns_pruned` takes their place. A pass needs
only the state, so if it is cut short the next does the rest.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Generic

from bt_exec.drivers.sweeping import standing
from bt_exec.drivers.sweeping.looping import SWITCHES, LoopingRun
from bt_exec.drivers.sweeping.rows import Data, Opener, R
from bt_exec.kernel.flow import retention
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.past_turns import latest_turns
from bt_exec.kernel.state.records import RunRecord, decode
from bt_exec.kernel.state.view import View
from bt_exec.ledger import facts
from bt_exec.ledger.events import Entry
from bt_exec.model.clock import to_text
from bt_exec.query.records import meta_of

READ_FOR_EACH_WRITTEN = 4
_OF_A_REFLEX = (facts.ReflexFired.KIND, facts.ReflexFailed.KIND)
_OF_THE_UNIT = {*_OF_A_REFLEX, *SWITCHES, facts.ReflexCleared.KIND, facts.SwitchReleased.KIND}


class Sweep(Generic[R]):
    """`judge` each batch in order. Ask what is `left_of` one after the next has been judged."""

    def __init__(self, view: View, data_of: Opener[R], row_of: Callable[[Entry], R]) -> None:
        meta = meta_of(view)
        self._view, self._data_of, self._row_of = view, data_of, row_of
        self.before, self._began = meta.pruned_before or 0, meta.seq
        self._incidents = retention.stored(view).incidents
        self._loops: dict[str, LoopingRun] = {}
        self._begun: set[tuple[str, str]] = set()
        self._batch: Sequence[R] = ()
        self._dropped: dict[int, R] = {}
        self._old_and_kept = 0
        self.has_passed_the_limit = False

    @property
    def next_at(self) -> int:
        """The position before which another pass would cost more than the work that led to it."""
        return self._began + self._old_and_kept // READ_FOR_EACH_WRITTEN

    def judge(self, batch: Sequence[R]) -> None:
        dropped = self._dropped
        dropped = self._dropped = {r.seq: r for r in self._batch if r.seq in dropped}
        self._batch, self.has_passed_the_limit = batch, batch[0].instant >= self.before
        runs = {run for run in {row.run for row in batch} if run and self._is_in_the_state(run)}
        start, end = batch[0].instant, batch[-1].instant
        incidents = [each for each in self._incidents if each.start <= end and start <= each.end]
        for row in batch:
            is_old = row.instant < self.before
            is_spared = not is_old or any(each.covers(row.instant) for each in incidents)
            if self._keeps(row, runs, is_spared=is_spared):
                self._old_and_kept += is_old
                self._keep_causes(row)
            else:
                dropped[row.seq] = row

    def left_of(self, rows: Iterable[R]) -> list[R]:
        """What was left of the batch before may come first, so that its gaps are joined too."""
        left: list[R] = []
        gaps: dict[str | None, list[R]] = {}
        for row in rows:
            if row.seq not in self._dropped and row.kind != facts.TurnsPruned.KIND:
                left += [self._in_place_of(gaps.pop(row.run)), row] if row.run in gaps else [row]
            elif row.run in self._loops:
                gaps.setdefault(row.run, []).append(row)
        return sorted([*left, *map(self._in_place_of, gaps.values())], key=lambda row: row.seq)

    def _is_in_the_state(self, run_id: str) -> bool:
        if (text := self._view.get(keys.run(run_id))) is None:
            return False
        if run_id not in self._loops and (turns := latest_turns(self._view, run_id)):
            self._loops[run_id] = LoopingRun(self._view, decode(RunRecord, text), turns)
        return True

    def _keeps(self, row: R, runs: set[str], *, is_spared: bool) -> bool:
        if row.run in runs and (loop := self._loops.get(row.run)):
            is_kept = loop.keeps(row, self._data_of(row), is_spared=is_spared)
        else:
            is_kept = is_spared or row.run in runs
        if row.kind not in _OF_THE_UNIT:
            return is_kept
        if is_kept := is_kept or self._stands_for_the_unit(row, self._data_of(row)):
            self._note_episode(row)
        return is_kept

    def _stands_for_the_unit(self, row: R, data: Data) -> bool:
        if row.kind in _OF_A_REFLEX:
            return standing.is_of_a_standing_onset(self._view, row, data["reflex"])
        if row.kind in SWITCHES:
            is_the_units = data.get("scope") == "unit"
            return is_the_units and standing.is_of_a_standing_switch(self._view, row, data)
        return not row.run and (row.kind, data.get("reflex", data.get("switch"))) in self._begun

    def _note_episode(self, row: R) -> None:
        """What ends one stays if its beginning has, or it would seem to last for ever."""
        match row.kind, self._data_of(row):
            case "reflex.fired", {"reflex": name}:
                self._begun.add((facts.ReflexCleared.KIND, name))
            case "simplex.switched", {"switch": name, "scope": "unit"}:
                self._begun.add((facts.SwitchReleased.KIND, name))
            case kind, {"reflex": name} | {"switch": name} if not row.run:
                self._begun.discard((kind, name))

    def _keep_causes(self, row: R) -> None:
        """But no past turn: each may be the cause of the next, back to the first."""
        while (cause := self._dropped.get(row.cause or 0)) and cause.run not in self._loops:
            row = self._dropped.pop(cause.seq)
            if row.kind in _OF_THE_UNIT:
                self._note_episode(row)

    def _in_place_of(self, gap: list[R]) -> R:
        first, last = gap[0], gap[-1]
        if first is last and first.kind == facts.TurnsPruned.KIND:
            return first
        fact = facts.TurnsPruned(to_text(first.instant), len(gap), {})
        for row in gap:
            if row.kind in (facts.RunTicked.KIND, fact.KIND):
                data = self._data_of(row)
                fact.statuses |= data["statuses"]
                fact.entries += data.get("entries", 1) - 1
                fact.since = data.get("since", fact.since) if row is first else fact.since
        data = facts.data_of(fact)
        return self._row_of(
            Entry(last.seq, last.instant, fact.KIND, last.run, None, last.version, data)
        )
