"""The states that follow a state. A move is worked out once for all that it cannot tell apart.

A signal, a crash or the passing of time reaches every run, so it would have to be worked out for
every combination of their states. Instead it is made on the unit with no run in its indexes, and
then with each run alone. If no run writes what another reads, and none stirs anything that the
bare unit does not, their changes add up to the whole. Otherwise the whole is worked out.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import product

from bt_exec.analysis.verifier import cells, choices, moves, numbering, positions, ranges
from bt_exec.analysis.verifier import truth as rows
from bt_exec.analysis.verifier.examples import Invariant
from bt_exec.analysis.verifier.laws import Broken
from bt_exec.analysis.verifier.machine import SLOTS, Machine, Report
from bt_exec.analysis.verifier.moves import Cost, Move
from bt_exec.analysis.verifier.setting import Setting
from bt_exec.analysis.verifier.states import Look, Memo, States
from bt_exec.analysis.verifier.times import StillClock
from bt_exec.analysis.verifier.truth import Truth
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import Meta, RunRecord, encode
from bt_exec.kernel.state.view import Overlay

Successor = tuple[int, Cost, Move, Broken | None]
_FREE, _CRASH = Cost.FREE, Cost.CRASH
_FULL = math.lcm(*SLOTS.values())
_SHARE_OF_A_SLOT = {lane: _FULL // slots for lane, slots in SLOTS.items()}
"""Of its lane. One sum over all lanes is quick to take, and no lane is full before that is."""


class NeedsTheSlots(Exception):
    """So many attempts are in flight that a call may have had to wait for a slot."""


@dataclass(slots=True)
class RunOutlook:
    """Times are counted from the start, or on a still clock from now."""

    number: int
    index_mask: int = 0
    """The bits of its cells in the indexes, if it has rows there."""
    options: list[tuple[Memo[Report], Cost, Move]] = field(default_factory=list)
    landings: list[list[tuple[Memo[Report], moves.Land] | None]] = field(default_factory=list)
    due: float = math.inf
    patience: float = math.inf
    """Time cannot jump this far while its attempts are in flight."""
    owes: int = 0
    """Its bit, if it has neither ended nor come to wait for a person."""
    load: int = 0
    """The share of the slots that its attempts take."""


@dataclass(slots=True)
class Outlook:
    options: list[tuple["_Spreading", Cost, Move]]
    runs: list[Memo[RunOutlook]]
    now: int
    due: float


class _Spreading:
    """A move that may reach any run: on the whole state, on none of its runs, or on one."""

    def __init__(self, new_memo: Callable[[], Memo[Report]]) -> None:
        self.whole, self.bare, self.new_memo = new_memo(), new_memo(), new_memo
        self.alone: dict[int, Memo[Report]] = {}


class Space:
    def __init__(self, setting: Setting, *, splits: bool = True) -> None:
        setting.admit_the_examples()
        self.setting, self.machine, self.states = setting, Machine(setting), States()
        self.met_the_horizon = False
        self._splits = splits and not setting.slots_run_out
        self._clock = None if setting.clock_runs else StillClock(self.states)
        self._outlook = Memo(self.states, self._look_at_the_unit)
        self._run_outlooks: dict[int, Memo[RunOutlook]] = {}
        self._spreading: dict[str, _Spreading] = {}
        self._wake, self._restart = self._spread(moves.Wake()), self._spread(moves.Restart())
        self._lapse = Memo(self.states, self._look_for_a_lapse)
        self._passes: dict[int, moves.Pass] = {}
        examples = setting.examples
        self._horizon = math.inf if examples._horizon is None else examples._horizon
        self._downtimes = sorted({0, examples._downtime})
        self._invariants = {
            at_the_end: [
                Memo(self.states, partial(self._judge, invariant))
                for invariant in examples._invariants
                if invariant.only_at_the_end == at_the_end
            ]
            for at_the_end in (False, True)
        }

    def first(self) -> tuple[int, Broken | None]:
        meta = {keys.META: encode(Meta(seq=positions.beyond([])))}
        return self._apply(self._restart.whole, self.states.difference(0, keys.META, meta))

    def objection(self, state: int, *, at_the_end: bool = False) -> Broken | None:
        for invariant in self._invariants[at_the_end]:
            if broken := invariant.of(state)[1]:
                return broken
        return None

    def runs(self, state: int) -> list[RunOutlook]:
        return [memo.of(state)[1] for memo in self._outlook.of(state)[1].runs]

    def mind_the_slots(self, state: int) -> None:
        if sum(run.load for run in self.runs(state)) >= _FULL and not self.setting.slots_run_out:
            raise NeedsTheSlots

    def truth(self, state: int) -> Truth:
        return self._truth(Look(self.states, state))

    def reading(self, state: int, move: moves.Sense) -> Report:
        return self._spread(move).whole.of(state)[1]

    def successors(
        self, state: int, allowed: tuple[bool, ...]
    ) -> tuple[list[Successor], int, bool]:
        """Also the runs that owe progress, and whether the horizon holds back a timer."""
        outlook = self._outlook.of(state)[1]
        found: list[Successor] = []
        due, patience, owes, load, indexes, indexed = outlook.due, math.inf, 0, 0, 0, []
        for run_memo in outlook.runs:
            run = run_memo.of(state)[1]
            for memo, cost, move in run.options:
                if allowed[cost]:
                    flips, report, _ = memo.of(state)
                    if report.news:
                        self._take_news(report)
                    found.append((state ^ flips, cost, move, report.broken))
            if run.index_mask:
                indexed.append(run)
                indexes |= run.index_mask
                owes |= run.owes
                load += run.load
                due, patience = min(due, run.due), min(patience, run.patience)
        if load >= _FULL:
            self.mind_the_slots(state)
        for spreading, cost, move in outlook.options:
            if allowed[cost]:
                after, broken = self._reach(spreading, state, indexed, indexes)
                found.append((after, cost, move, broken))
        is_held_back = due > self._horizon and due != math.inf
        self.met_the_horizon |= is_held_back
        if 0 < due - outlook.now < patience and not is_held_back:
            length = int(due - outlook.now)
            later = self._later(state, outlook.now, length)
            after, broken = self._reach(self._wake, later, indexed, indexes)
            broken = self._lapse.of(later)[1] or broken
            move = self._passes.get(length) or self._passes.setdefault(length, moves.Pass(length))
            found.append((after, _FREE, move, broken))
        if allowed[_CRASH]:
            self._add_crashes(found, state, outlook.now, indexed, indexes)
        return found, owes, is_held_back

    def _add_crashes(
        self, found: list[Successor], state: int, now: int, indexed: list[RunOutlook], indexes: int
    ) -> None:
        for chosen in product(*[ways for run in indexed for ways in run.landings]):
            struck, broken, landed = state, None, []
            for memo, landing in filter(None, chosen):
                struck, finding = self._apply(memo, struck)
                broken = broken or finding
                landed.append(landing)
            for down in self._downtimes:
                if now + down <= self._horizon:
                    later = self._later(struck, now, down) if down else struck
                    after, finding = self._reach(self._restart, later, indexed, indexes)
                    finding = self._lapse.of(later)[1] or finding if down else finding
                    found.append((after, _CRASH, moves.Crash((*landed,), down), broken or finding))

    def _reach(
        self, move: _Spreading, state: int, indexed: list[RunOutlook], indexes: int
    ) -> tuple[int, Broken | None]:
        if not self._splits or not indexed:
            return self._apply(move.bare if self._splits else move.whole, state)
        if len(indexed) == 1:
            return self._apply(self._alone(move, indexed[0].number), state)
        listed = state & indexes
        bare = state ^ listed
        common, base, _ = move.bare.of(bare)
        flips, written, seen, reports = common, 0, 0, []
        for run in indexed:
            memo = move.alone.get(run.number) or self._alone(move, run.number)
            own, report, reads = memo.of(bare | listed & run.index_mask)
            own ^= common
            flips ^= own
            # Every part scans the indexes, and finds only its own run there.
            own ^= own & run.index_mask
            if (
                own & seen
                or written & reads.mask
                or report.stirred != base.stirred
                or report.broken
            ):
                return self._apply(move.whole, state)
            written |= own
            seen |= reads.mask
            if report.news:
                reports.append(report)
        for report in reports:
            self._take_news(report)
        return state ^ flips, None

    def _apply(self, memo: Memo[Report], state: int) -> tuple[int, Broken | None]:
        flips, report, _ = memo.of(state)
        if report.news:
            self._take_news(report)
        return state ^ flips, report.broken

    def _take_news(self, report: Report) -> None:
        self.machine.known |= report.news
        report.news.clear()

    def _later(self, state: int, now: int, length: int) -> int:
        if self._clock:
            return self._clock.after(state, length)
        return state ^ self.states.difference(state, rows.NOW, {rows.NOW: str(now + length)})

    def _look_at_the_unit(self, look: Look) -> Outlook:
        truth, start = self._truth(look), self.setting.start
        runs, meta = numbering.numbers(truth.counts), read(truth.view, Meta, keys.META) or Meta()
        for number in {*runs} - self._run_outlooks.keys():
            self._run_outlooks[number] = Memo(self.states, partial(self._look_at_a_run, number))
        dues = [*choices.readings_due(truth), *filter(None, [meta.review_due])]
        dues += [start + m for m in self.setting.examples._moments if start + m > truth.now]
        return Outlook(
            [(self._spread(move), cost, move) for move, cost in choices.of_the_unit(truth)],
            [self._run_outlooks[number] for number in runs],
            truth.now - start,
            min(dues, default=math.inf) - start,
        )

    def _look_at_a_run(self, number: int, look: Look) -> RunOutlook:
        truth, outlook = self._truth(look), RunOutlook(number)
        run = read(truth.view, RunRecord, keys.run(f"r{number}"))
        assert run is not None
        if run.ended:
            return outlook
        outlook.index_mask = self.states.mask(cells.index_cell(i, number) for i in ranges.INDEXES)
        own = look.rows(cells.run_cell(number))
        outlook.options = [
            (self._memo(m), cost, m) for m, cost in choices.of_a_run(truth, run, own)
        ]
        for send in truth.flights(run.id):
            outlook.load += _SHARE_OF_A_SLOT[send.lane]
            if landings := choices.landings(truth, send):
                outlook.landings.append([None, *((self._memo(each), each) for each in landings)])
            timeout = truth.program.contracts[send.tool].tool.timeout_span
            is_instant = send.tool in self.setting.examples._instant
            outlook.patience = min(outlook.patience, 0 if is_instant else timeout)
        for key in look.rows(cells.index_cell("timer", number)):
            outlook.due = min(outlook.due, keys.due_in(key) - self.setting.start)
        phases = {call.phase for call in run.calls.values()}
        waits_for_a_person = run.questions or phases & {"approval", "in_doubt"}
        if not (waits_for_a_person or truth.program.trees[run.tree].is_standing):
            outlook.owes = 1 << [*self._run_outlooks].index(number)
        return outlook

    def _look_for_a_lapse(self, look: Look) -> Broken | None:
        return next(self.machine.claims.see_the_time(self._truth(look)), None)

    def _judge(self, invariant: Invariant, look: Look) -> Broken | None:
        return self.machine.claims.judge(self._truth(look), invariant)

    def _spread(self, move: moves.Input) -> _Spreading:
        if repr(move) not in self._spreading:
            self._spreading[repr(move)] = _Spreading(partial(self._memo, move))
        return self._spreading[repr(move)]

    def _alone(self, move: _Spreading, number: int) -> Memo[Report]:
        return move.alone.get(number) or move.alone.setdefault(number, move.new_memo())

    def _memo(self, move: moves.Input) -> Memo[Report]:
        return Memo(self.states, partial(self.machine.make, move))

    def _truth(self, look: Look) -> Truth:
        return Truth(self.setting, Overlay(cells.StateView(look)))
