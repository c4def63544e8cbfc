"""The users' own properties, those of the unit and of the examples, judged on what landed."""

from collections.abc import Iterator
from copy import copy
from functools import partial
from types import SimpleNamespace
from typing import Any

from bt_exec.analysis.verifier.examples import Invariant
from bt_exec.analysis.verifier.laws import Broken
from bt_exec.analysis.verifier.setting import NeedsLandings, Setting
from bt_exec.analysis.verifier.truth import Truth
from bt_exec.kernel.build.history import Reading
from bt_exec.kernel.build.trackers import Happening, Tracker
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import RunRecord
from bt_exec.model.binding import Bound
from bt_exec.model.errors import DefinitionError, brief, describe
from bt_exec.model.formula import Always, Both, Not, SignalEvent, Since, WorldHolds
from bt_exec.model.notices import Notice
from bt_exec.model.signal import Outcome
from bt_exec.sdk.truth import truth as is_so

_FALSE = "the invariant does not hold"


class Temporal:
    """A rule of the unit is judged when one of its calls goes out, any other property always."""

    def __init__(self, tracker: Tracker) -> None:
        self.tracker, parts = tracker, tracker.evaluator.parts
        self._judges = {tool.name for tool in tracker.declared.on}
        self.is_timed = any(
            getattr(part, "within", None) is not None or getattr(part, "after", 0) for part in parts
        )
        lasting = {
            part
            for part in parts
            if all(isinstance(p, WorldHolds | Not | Both | Always) for p in part.parts())
        }
        recalled = lasting | {p.operand for p in tracker.lookbacks} | {*tracker.lookbacks}
        self._recalls = [part in recalled for part in parts]
        self._recalls_when = any(isinstance(p, Since) and p.start in lasting for p in parts)
        self._keys = f"real/histories/{tracker.name}"

    def hear(self, truth: Truth, happening: Happening) -> Iterator[Broken]:
        tracker, what = self.tracker, happening.what
        is_judged = not self._judges or (what == "called" and happening.name in self._judges)
        if tracker.hears(what, happening.name):
            if happening.subject is None and tracker.needs_subject(what, happening.name):
                return  # Refused by its schema, it has no arguments to be told apart by.
            holds = self._record(truth, happening).holds
        elif self._judges and is_judged:
            holds = self._glance(truth, tracker.key_of(happening), happening)
        else:
            return
        if is_judged and not holds:
            verb = {"signal": "arrives", "done": "lands"}.get(what, f"is {what}")
            yield Broken(tracker.name, f"the property is false when {happening.name} {verb}")

    def see_the_world(self, truth: Truth) -> Iterator[Broken]:
        tracker = self.tracker
        if tracker.per != "unit" or not tracker.world_checks:
            return
        memory, atoms = truth.load(self._row(""), None), tracker.atoms(None, truth.world())
        is_news = any(
            tracker.evaluator.held(memory, part) is not now for part, now in atoms.items()
        )
        if is_news and not self._record(truth, None).holds and not self._judges:
            yield Broken(tracker.name, "the property is false of the world as it now is")

    def see_the_time(self, truth: Truth) -> Iterator[Broken]:
        if self.is_timed and not self._judges:
            for key in [""] if self.tracker.per == "unit" else truth.load(self._keys, []):
                if not self._glance(truth, key, None):
                    yield Broken(
                        self.tracker.name, "the property is false now that time has passed"
                    )

    def _glance(self, truth: Truth, key: str, happening: Happening | None) -> bool:
        memory, tracker = truth.load(self._row(key), None), self.tracker
        atoms = tracker.atoms(happening, truth.world())
        return tracker.evaluator.glance(memory, self._now(truth), atoms).holds

    def _record(self, truth: Truth, happening: Happening | None) -> Reading:
        tracker = self.tracker
        key = tracker.key_of(happening) if happening else ""
        atoms, before = tracker.atoms(happening, truth.world()), truth.load(self._row(key), None)
        reading = tracker.evaluator.at_event(before, self._now(truth), atoms)
        # Only what the evaluator will look at again is kept, so that more states are equal.
        when, values, kept = reading.memory
        values = [value and recalls for value, recalls in zip(values, self._recalls, strict=True)]
        truth.save(self._row(key), [when if self._recalls_when else 0, values, kept])
        if self.is_timed and tracker.per != "unit":
            truth.save(self._keys, sorted({key, *truth.load(self._keys, [])}))
        return reading

    def _now(self, truth: Truth) -> int:
        return truth.now if self.is_timed else 0

    def _row(self, key: str) -> str:
        return f"real/{keys.history(self.tracker.name, key)}"


class Claims:
    def __init__(self, setting: Setting) -> None:
        program, examples = setting.program, setting.examples
        self._where = examples._where
        self._invariants = examples._invariants
        rules = [program.trackers[name] for name in program.unit.properties]
        self.unchecked = [rule.name for rule in rules if _hears_outcomes(rule)]
        trackers = [rule for rule in rules if rule.name not in self.unchecked]
        # The examples must not change the unit, so their formulas are bound to a copy.
        scratch = copy(program)
        scratch.routes, scratch.taken, scratch._code, scratch._is_built = {}, set(), [], False
        for declared in examples._properties:
            tracker = Tracker(scratch, declared)
            if declared.name in program.unit.properties:
                raise DefinitionError(f"{self._where}: the unit has a '{declared.name}' too.")
            if _hears_outcomes(tracker):
                raise DefinitionError(f"property {declared.name}: use done() or refused().")
            trackers.append(tracker)
        if unheard := scratch.routes.keys() - program.routes.keys():
            raise DefinitionError(f"{self._where}: the unit takes no signal '{min(unheard)}'.")
        self._temporals = [*map(Temporal, trackers)]
        self.timed = [each.tracker.name for each in self._temporals if each.is_timed]
        self.names = [
            *program.unit.budgets,
            *(name for name, _ in program.invariants),
            *(tracker.name for tracker in trackers),
            *(invariant.name for invariant in examples._invariants),
        ]

    @property
    def listens(self) -> bool:
        return bool(self._temporals)

    def hear(self, truth: Truth, happening: Happening) -> Iterator[Broken]:
        for temporal in self._temporals:
            yield from _guarded(temporal, temporal.hear(truth, happening))

    def see_the_world(self, truth: Truth) -> Iterator[Broken]:
        for temporal in self._temporals:
            yield from _guarded(temporal, temporal.see_the_world(truth))

    def see_the_time(self, truth: Truth) -> Iterator[Broken]:
        for temporal in self._temporals:
            yield from _guarded(temporal, temporal.see_the_time(truth))

    def of_the_unit(self, truth: Truth) -> dict[str, str | None]:
        """What each of the unit's invariants has against the true world."""
        return {
            name: _objection(check, SimpleNamespace(world=truth.world().model))
            for name, check in truth.program.invariants
        }

    def judge(self, truth: Truth, invariant: Invariant) -> Broken | None:
        takes, given = invariant.check.takes, SimpleNamespace()
        given.landed, given.status = truth.landed, partial(_status, truth)
        given.world = truth.world().model if "world" in takes else None
        given.reality = truth.reality if "reality" in takes else None
        objection = _objection(invariant.check, given)
        return None if objection is None else Broken(invariant.name, objection)


def _guarded(temporal: Temporal, findings: Iterator[Broken]) -> Iterator[Broken]:
    try:
        yield from findings
    except Exception as error:
        yield Broken(temporal.tracker.name, f"it raised {describe(error)}")


def _objection(check: Bound, given: Any) -> str | None:
    try:
        answer = check(given)
        if isinstance(answer, str):
            return brief(answer) or _FALSE
        return None if is_so(answer) else _FALSE
    except (NeedsLandings, DefinitionError):
        raise
    except Exception as error:
        return f"it raised {describe(error)}"


def _status(truth: Truth, key: object) -> str | None:
    """Of the latest run with this key, or None if there has been none."""
    ids = [run_id for _, run_id in truth.view.scan(keys.runs_with_key(str(key)))]
    run = read(truth.view, RunRecord, max(map(keys.run, ids))) if ids else None
    return run.status if run else None


def _hears_outcomes(tracker: Tracker) -> bool:
    parts = tracker.evaluator.parts
    return any(isinstance(p, SignalEvent) and issubclass(p.signal, Notice | Outcome) for p in parts)
