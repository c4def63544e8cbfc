"""The rules by which a switch gives control back to its advanced side (law 17)."""

from dataclasses import dataclass

from bt_exec.model.binding import Function, name_of
from bt_exec.model.clock import Duration
from bt_exec.sdk.drawing import in_words


@dataclass(frozen=True)
class Rearm:
    """When an operator says so: anyone who can write the store, or only a holder of `role`."""

    role: str | None = None

    def in_words(self) -> str:
        return f"back when {self.role or 'an operator'} re-arms"


@dataclass(frozen=True)
class Dwell:
    """When `when` has held of the world for `time` without a break, since the switch.

    Make it stricter than the monitors, or control will swing to and fro.
    """

    when: Function
    time: Duration

    def in_words(self) -> str:
        return f"back after {in_words(self.time)} of {name_of(self.when, 'its condition')}"
