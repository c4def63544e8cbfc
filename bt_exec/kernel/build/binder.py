"""Binds the functions of a unit that is being built, and checks what its parts refer to."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bt_exec.kernel.build import settings
from bt_exec.kernel.build.fingerprint import fingerprint
from bt_exec.kernel.state.signal_buffer import SignalBuffer
from bt_exec.kernel.state.view import Overlay
from bt_exec.kernel.state.world import WorldSchema
from bt_exec.model.authority import THE_USER, Approval
from bt_exec.model.binding import Bound, Function, Offer, bind
from bt_exec.model.clock import Clock
from bt_exec.model.errors import DefinitionError, NotStorable
from bt_exec.model.signal import Signal
from bt_exec.model.tool import Tool
from bt_exec.model.unit import Unit


@dataclass
class Heard:
    """A type of signal that the unit takes, and how it is kept for nodes."""

    signal: type[Signal]
    buffers: dict[tuple[str, ...], SignalBuffer] = field(default_factory=dict)
    is_sampled: bool = False


def clock_offers() -> tuple[Offer, ...]:
    return Offer("clock", Clock), Offer("now", None, lambda given: given.clock.now)


class Binder(ABC):
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.taken: set[str] = set()
        """The names of the offers that any function asks for."""
        self.provided: dict[str, Tool] = {}
        """The tools that nodes bring with them."""
        self._code: list[Any] = []
        self._is_built = False

        self.world = WorldSchema(unit.world)
        try:
            self.world.missing(Overlay())
        except NotStorable as error:
            raise DefinitionError(f"the default of {error}") from None
        self.world_offer = Offer("world", unit.world)

    @abstractmethod
    def route(self, signal: type[Signal], where: str) -> Heard:
        """Have the unit take this type of signal."""

    def bind(
        self, function: Function, offers: Sequence[Offer], where: str, subject: str | None = None
    ) -> Bound:
        if not self._is_built:
            self._code.append(fingerprint(function))
        bound = bind(function, offers, where, subject)
        self.taken |= bound.takes
        return bound

    def note_settings(self, part: object) -> None:
        """Let the settings of a node, monitor or formula count toward the version."""
        if not self._is_built:
            self._code.append(settings.of_part(part))

    def buffer(self, signal: type[Signal], fields: Sequence[str], where: str) -> SignalBuffer:
        buffers, names = self.route(signal, where).buffers, tuple(sorted(fields))
        if names not in buffers:
            buffers[names] = SignalBuffer(signal, names, where)
        return buffers[names]

    def require_own(self, tool: Tool, where: str) -> None:
        if not isinstance(tool, Tool):
            raise DefinitionError(f"{where}: {tool!r} is not a tool. Declare it with @unit.tool.")
        if self.unit.tools.get(tool.name, self.provided.get(tool.name)) is not tool:
            raise DefinitionError(f"{where}: {tool.name} belongs to another unit. Declare it here.")

    def require_role(self, role: str, where: str) -> None:
        if role not in self.unit.roles:
            raise DefinitionError(
                f"{where}: the unit has no role '{role}'. "
                f"Say who holds it: bt.Unit(..., roles={{'{role}': [...]}})."
            )

    def require_approval(self, approval: Approval, where: str) -> None:
        for role in (approval.role, approval.passes_to):
            if role is not None and role != THE_USER:
                self.require_role(role, where)
        tools = self.unit.tools.values()
        for name in approval.editable:
            if not any(name in tool.arguments_type.model_fields for tool in tools):
                raise DefinitionError(f"{where}: edits names '{name}', which no tool takes.")

    def _refuse_if_built(self, where: str) -> None:
        if self._is_built:
            raise DefinitionError(f"{where}: it concerns the whole unit, so it cannot be grafted.")
