"""A temporal property with its functions bound: which events it hears, and whose they are."""

import hashlib
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from bt_exec.kernel.build.binder import Binder
from bt_exec.kernel.build.history import Evaluator
from bt_exec.kernel.state.world import World
from bt_exec.model.binding import Bound, Offer, required_parameters
from bt_exec.model.errors import DefinitionError, Error, brief
from bt_exec.model.formula import (
    AtMost,
    CallEvent,
    Formula,
    Previously,
    Property,
    SignalEvent,
    Since,
    WorldHolds,
    require_formula,
)
from bt_exec.model.values.secrets import as_key
from bt_exec.sdk.truth import truth


@dataclass(frozen=True)
class Happening:
    """`what` is "signal", or what happened to a call. `subject` is the signal or the arguments."""

    what: str
    name: str
    subject: Any
    run: str = ""


class Tracker:
    def __init__(self, binder: Binder, declared: Property) -> None:
        self.declared = declared
        self.name, self.per = declared.name, declared.per
        self.evaluator = Evaluator(require_formula(declared.formula))
        self._where = f"property {declared.name}"
        self._hears: dict[tuple[str, str], list[tuple[Formula, Bound | None]]] = {}
        self.world_checks: dict[Formula, Bound] = {}
        for part in self.evaluator.parts:
            binder.note_settings(part)
            self._add(binder, part)
        self.lookbacks = [part for part in self.evaluator.parts if isinstance(part, Previously)]
        self._check_scope()
        per, *parts = outline = self._outline()
        self.shape = _digest(outline)
        self.form = _digest([per, *([*part[:2], *part[4:]] for part in parts)])
        """Its shape, whatever its tools and signals are named."""

    def hears(self, what: str, name: str) -> bool:
        return (what, name) in self._hears

    def needs_subject(self, what: str, name: str) -> bool:
        return callable(self.per) or any(check for _, check in self._hears[what, name])

    def key_of(self, happening: Happening) -> str:
        if not callable(self.per):
            return happening.run if self.per == "run" else ""
        if (key := self.per(happening.subject)) is None:
            raise Error("per= returned None")
        return brief(as_key(key), 1024)

    def atoms(self, happening: Happening | None, world: World) -> dict[Formula, bool]:
        subject = happening and happening.subject
        given = SimpleNamespace(world=world.model, signal=subject, arguments=subject)
        heard = self._hears.get((happening.what, happening.name), []) if happening else []
        checks = [*heard, *self.world_checks.items()]
        return {
            part: check is None or truth(check(given), world, subject) for part, check in checks
        }

    def _add(self, binder: Binder, part: Formula) -> None:
        world, where = binder.world_offer, self._where
        if isinstance(part, WorldHolds):
            self.world_checks[part] = binder.bind(part.check, [world], where, "world")
        elif isinstance(part, SignalEvent):
            binder.route(part.signal, where)
            offers = [world, Offer("signal", part.signal)]
            check = part.where and binder.bind(part.where, offers, where, "signal")
            self._hears.setdefault(("signal", part.signal.__signal_type__), []).append(
                (part, check)
            )
        elif isinstance(part, CallEvent):
            for tool in part.tools or binder.unit.tools.values():
                binder.require_own(tool, where)
                offers = [world, Offer("arguments", tool.arguments_type)]
                check = part.where and binder.bind(part.where, offers, where, "arguments")
                self._hears.setdefault((part.what, tool.name), []).append((part, check))

    def _check_scope(self) -> None:
        parts, problem = self.evaluator.parts, None
        remembered = [
            p for t in parts if isinstance(t, Since | Previously | AtMost) for p in t.parts()
        ]
        if callable(self.per) and len(required_parameters(self.per)) != 1:
            problem = "per= takes one parameter: a signal, or a call's arguments."
        elif not callable(self.per) and self.per not in ("unit", "run"):
            problem = f"per is {self.per!r}. Give 'unit', 'run' or a function that returns a key."
        elif self.per == "run" and any(isinstance(part, SignalEvent) for part in parts):
            problem = "a signal belongs to no run. Give per= a function that returns a key."
        elif self.per != "unit" and any(isinstance(part, WorldHolds) for part in remembered):
            problem = "the world's past is kept only per unit. Use a signal, or per='unit'."
        if problem:
            raise DefinitionError(f"{self._where}: {problem}")

    def _outline(self) -> list[Any]:
        """What its stored memory depends on: all but its functions and a count's limit."""
        parts = self.evaluator.parts
        return ["key" if callable(self.per) else self.per] + [
            [
                type(part).__name__,
                [parts.index(operand) for operand in part.operands()],
                part.signal.__signal_type__ if isinstance(part, SignalEvent) else None,
                [part.what, *(t.name for t in part.tools)] if isinstance(part, CallEvent) else None,
                [getattr(part, bound, None) for bound in ("after", "within")],
            ]
            for part in parts
        ]


def _digest(outline: list[Any]) -> str:
    return hashlib.sha256(repr(outline).encode()).hexdigest()[:12]
