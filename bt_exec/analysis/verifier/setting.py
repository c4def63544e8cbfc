"""The examples made ready for one search of one program, and what that search may leave out."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pydantic_core import from_json

from bt_exec.analysis.scenario import callers, steps
from bt_exec.analysis.verifier import positions, reserved, times
from bt_exec.analysis.verifier.bookkeeping import Bookkeeping, chats_of, has_own_code
from bt_exec.analysis.verifier.examples import Examples
from bt_exec.analysis.verifier.numbering import responses_can_stand_apart
from bt_exec.drivers.simulator.simulator import Simulator
from bt_exec.kernel.build.program import Program, program_of
from bt_exec.kernel.flow.ordering import SKEW
from bt_exec.kernel.state.view import Overlay
from bt_exec.model.clock import to_instant
from bt_exec.model.errors import DefinitionError, Error
from bt_exec.model.notices import OfARequest
from bt_exec.model.tool import Tool
from bt_exec.model.values.codec import as_json
from bt_exec.nodes.agents.chat import Chat


class NeedsLandings(Exception):
    """An invariant asked what has landed of a tool whose landings the states do not hold."""


@dataclass(frozen=True)
class Setting:
    examples: Examples
    clock_runs: bool
    responses_stand_apart: bool
    remembered: frozenset[str] = frozenset()
    """The tools whose landings are part of a state."""
    slots_run_out: bool = False
    """A lane can be full, so every move must count the attempts that all runs have in flight."""
    places_matter: bool = False
    """Calls of several runs have met one limit together, so each must keep its exact place."""

    @classmethod
    def of(cls, examples: Examples) -> "Setting":
        program, simulator = program_of(examples.unit), Simulator(examples.unit, manual=True)
        signals = [signal for chain in examples._chains for signal in chain]
        calls = [call for chain in examples._calls for call in chain]
        if not (signals or calls or examples._sensors or program.standing):
            wanted = "calls" if any(tree.gateway for tree in program.trees.values()) else "signals"
            raise DefinitionError(f"{examples._where}: nothing would happen. Give {wanted}=.")
        for call in calls:
            try:
                call.check(simulator)
                if call.run is None:
                    call.apply(simulator.fork())
            except Error as error:
                raise DefinitionError(f"{examples._where}: calls: {call.tool}: {error}") from None
        for signal in signals:
            try:
                signal.require_fit(program)
                if (reply := signal.apply(simulator.fork())).reason in ("invalid", "unauthorised"):
                    raise Error(reply.detail)
            except Error as error:
                raise DefinitionError(f"{examples._where}: {signal.type}: {error}") from None
        effects = [effect for each in examples._effects.values() for effect in each]
        is_opaque = has_own_code(program)
        clock_runs = (
            examples._horizon is not None
            or bool(examples._moments)
            or is_opaque
            or bool(program.taken & {"now", "clock", "envelope"})
            # Such a notice has a date in it.
            or any(issubclass(route.signal, OfARequest) for route in program.routes.values())
            or any("now" in effect.takes for effect in effects)
            or not _are_all_past(signals, examples)
        )
        # The keys of a session's calls are made of its run's number.
        stand_apart = responses_can_stand_apart(program) and not (is_opaque or calls)
        return cls(examples, clock_runs, stand_apart, frozenset(_asked_about(examples)))

    @cached_property
    def program(self) -> Program:
        return program_of(self.examples.unit)

    @cached_property
    def rivals(self) -> frozenset[str]:
        """The tools of which one run's call can leave less room for another's."""
        contracts = self.program.contracts.items()
        return frozenset(
            name for name, c in contracts if c.spends or c.pays_from or c.changes or c.properties
        )

    @cached_property
    def speeches(self) -> list[str]:
        """The paths beneath which chats say things."""
        chats = (site.node for site in chats_of(self.program))
        return [chat._speech.site.path for chat in chats if isinstance(chat, Chat)]

    @cached_property
    def start(self) -> int:
        return self.calendar_start if self.clock_runs else times.STILL

    @cached_property
    def calendar_start(self) -> int:
        return to_instant(self.examples._start)

    @cached_property
    def chains(self) -> list[list[steps.Send]]:
        """Each signal with an id, because the keys of calls are made of it."""
        return [
            [
                signal.model_copy(update={"id": signal.id or f"example-{chain}.{place}"})
                for place, signal in enumerate(signals, 1)
            ]
            for chain, signals in enumerate(self.examples._chains, 1)
        ]

    @cached_property
    def calls(self) -> list[list[callers.Call]]:
        """Each that opens a session names its gateway, so that one session has one name."""
        only = next((name for name, t in self.program.trees.items() if t.is_of_sessions), None)
        return [
            [c if c.run or c.gateway else c.model_copy(update={"gateway": only}) for c in chain]
            for chain in self.examples._calls
        ]

    def bookkeeping(self) -> Bookkeeping:
        signals = [signal for chain in self.examples._chains for signal in chain]
        just_before = self.calendar_start - 1
        return Bookkeeping(
            self.program,
            ordered=self.rivals if self.places_matter else frozenset(),
            keeps_ids=any(signal.id for signal in signals),
            newest_before=just_before if _are_all_past(signals, self.examples) else None,
        )

    def admit_the_examples(self) -> None:
        examples = self.examples
        for text in self.program.world.missing(Overlay()).values():
            self.admit(text or "null")
        self.admit(as_json([examples._answers, examples._edits, examples._reality]))
        self.admit(as_json([[it.arguments, it.state] for chain in self.calls for it in chain]))

    def admit(self, text: str) -> None:
        """Raise if a value from the examples could be taken for a position or an instant."""
        if text in self._admitted:
            return
        try:
            scalars = [*reserved.scalars_in(from_json(text))]
        except ValueError:
            # A reasoner's reply that is no JSON.
            scalars = [text]
        positions.admit(scalars)
        if not self.clock_runs:
            times.admit(scalars)
        self._admitted.add(text)

    @cached_property
    def _admitted(self) -> set[str]:
        return set()


def _asked_about(examples: Examples) -> Iterator[str]:
    """A guess, from the names in each invariant. A tool that it misses restarts the search."""
    for check in (each.check for each in examples._invariants):
        if "landed" in check.takes and inspect.isfunction(function := check.function):
            named = (function.__globals__.get(name) for name in function.__code__.co_names)
            yield from (tool.name for tool in named if isinstance(tool, Tool))


def _are_all_past(signals: list[steps.Send], examples: Examples) -> bool:
    start = to_instant(examples._start)
    return all(to_instant(signal.time) < start - 1 - SKEW for signal in signals if signal.time)
