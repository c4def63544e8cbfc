"""`bt.verify`: searches, holds the search against the simulator, and gives the verdict."""

import gc
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from bt_exec.analysis.verifier import gaps, laws, moves
from bt_exec.analysis.verifier.examples import Examples
from bt_exec.analysis.verifier.machine import NeedsThePlaces
from bt_exec.analysis.verifier.numbering import NeedsOneRange
from bt_exec.analysis.verifier.replaying import Disagreement, compare, ids_in, replay
from bt_exec.analysis.verifier.search import Finding, Search
from bt_exec.analysis.verifier.setting import NeedsLandings, Setting
from bt_exec.analysis.verifier.space import NeedsTheSlots, Space
from bt_exec.analysis.verifier.states import OutOfRoom
from bt_exec.analysis.verifier.times import NeedsTheCalendar
from bt_exec.analysis.verifier.verdict import Counterexample, Progress, Verdict
from bt_exec.kernel.build.site import within
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import ReflexRecord, RunRecord
from bt_exec.model.errors import require

MOST_STATES = 5_000_000
MOST_SECONDS = 600
PATHS_REPLAYED = 12
_REPORT_EVERY = 0.2


def verify(
    examples: Examples,
    *,
    max_states: int = MOST_STATES,
    max_seconds: float = MOST_SECONDS,
    progress: Callable[[Progress], None] | None = None,
) -> Verdict:
    """Explore all that the examples allow. A search that meets a limit is never a pass."""
    is_right = isinstance(examples, Examples)
    require(is_right, "verify", "its argument", examples, "Give bt.Examples(unit, signals=[...]).")
    for name, limit in (("max_states", max_states), ("max_seconds", max_seconds)):
        is_right = isinstance(limit, int | float) and limit > 0
        require(is_right, "verify", name, limit, "Give a number above 0.")
    setting, watch = Setting.of(examples), _Watch(max_states, max_seconds, progress)
    with _without_collections():
        while True:
            try:
                return _verify(setting, watch)
            except NeedsTheCalendar:
                setting = replace(setting, clock_runs=True)
            except NeedsOneRange:
                setting = replace(setting, responses_stand_apart=False)
            except NeedsTheSlots:
                setting = replace(setting, slots_run_out=True, responses_stand_apart=False)
            except NeedsThePlaces:
                setting = replace(setting, places_matter=True, responses_stand_apart=False)
            except NeedsLandings as needed:
                setting = replace(setting, remembered=setting.remembered | {needed.args[0]})


class _Watch:
    def __init__(
        self, states: int, seconds: float, progress: Callable[[Progress], None] | None
    ) -> None:
        self._most_states, self._most_seconds, self._progress = states, seconds, progress
        self._began, self._next_report = time.monotonic(), _REPORT_EVERY if progress else math.inf
        self.why_stopped = ""

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def allows(self, search: Search) -> bool:
        seconds = time.monotonic() - self._began
        if seconds >= self._next_report and self._progress:
            self._next_report = seconds + _REPORT_EVERY
            self._progress(Progress(len(search.states), search.waiting, search.depth, seconds))
        if len(search.states) > self._most_states:
            self.why_stopped = f"it met the limit of {self._most_states:,} states"
        elif seconds > self._most_seconds:
            self.why_stopped = f"it met the limit of {self._most_seconds:g} s"
        return not self.why_stopped


def _verify(setting: Setting, watch: _Watch) -> Verdict:
    space = Space(setting)
    search, counterexample = Search(space), None
    try:
        finding = search.run(lambda: watch.allows(search))
        finding = _plainest(space, finding, watch) if finding else _stuck(search)
        cut_short = "" if finding else watch.why_stopped or gaps.never_judged(search)
        counterexample = _counterexample(search, finding) if finding else None
        if not finding:
            compare(space, search.samples(PATHS_REPLAYED))
    except OutOfRoom as error:
        cut_short = str(error)
    except Disagreement as error:
        cut_short = (
            f"the simulator does not do what the search did ({error}). A function that keeps "
            "state of its own, or reads a clock or dice, has this effect"
        )
    has_passed = not (counterexample or cut_short)
    return Verdict(
        examples=setting.examples,
        counterexample=counterexample,
        cut_short=cut_short,
        met_a_limit=bool(watch.why_stopped and not counterexample),
        properties=gaps.properties(search),
        states=len(search.states),
        transitions=search.transitions,
        depth=max(search.depth, len(counterexample.steps) if counterexample else 0),
        seconds=watch.seconds,
        met_the_horizon=space.met_the_horizon,
        unreached=gaps.unreached(search) if has_passed else (),
        never_happened=(*gaps.never_happened(search),) if has_passed else (),
        unchecked=(*gaps.unchecked(search),),
        errors=gaps.errors(search),
    )


def _plainest(space: Space, finding: Finding, watch: _Watch) -> Finding:
    """A crash can land several calls in one step, which makes it look needed when it is not."""
    landings = sum(len(move.landed) for move, _ in finding.path if isinstance(move, moves.Crash))
    if not landings:
        return finding
    search, longest = Search(space, may_crash=False), len(finding.path) + landings
    other = search.run(lambda: search.depth < longest and watch.allows(search))
    is_as_good = other and other.broken[0] == finding.broken[0] and len(other.path) <= longest
    return other if other and is_as_good else finding


def _counterexample(search: Search, finding: Finding) -> Counterexample:
    last = finding.path[-1][1] if finding.path else search.states[0]
    search.space.mind_the_slots(last)
    scenario, steps, simulator = replay(search.space, finding.path)
    scenario.description = "Breaks '{}': {}".format(*finding.broken).removesuffix(".") + "."
    ids = ids_in(simulator, search.space, last)
    latest = next((entry.run for entry in reversed(simulator._ledger) if entry.run), None)
    return Counterexample(*finding.broken, scenario, steps, ids.get(finding.run, latest))


def _stuck(search: Search) -> Finding | None:
    if (found := search.stuck()) is None:
        return None
    path, number = found
    truth = search.space.truth(path[-1][1] if path else search.states[0])
    run = read(truth.view, RunRecord, keys.run(f"r{number}"))
    assert run is not None
    running = [place for place, saved in run.nodes.items() if saved[0] == "R"] + run.unwinding
    tips = [p for p in running if not any(other != p and within(other, p) for other in running)]
    held = [call.path for call in run.calls.values() if call.phase == "held"]
    where = ", ".join(held or [call.path for call in run.calls.values()] or tips or [run.tree])
    doing = "is suspended at" if run.suspended else "is held at the gate at" if held else "stays at"
    detail = f"{laws.name_of(run)} {doing} {where}, and nothing that can still happen ends it"
    for name in truth.program.reflexes:
        if (read(truth.view, ReflexRecord, keys.reflex(name)) or ReflexRecord()).holds:
            detail += f". The reflex '{name}' holds"
    return Finding(laws.Broken(laws.PROGRESS, detail), path, run.id)


@contextmanager
def _without_collections() -> Iterator[None]:
    """Python would walk all the states again and again in search of cycles, and find none."""
    thresholds = gc.get_threshold()
    gc.set_threshold(20_000, 10, 1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
