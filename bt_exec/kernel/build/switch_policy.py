"""A switch's declared rule for handing control back."""

from dataclasses import dataclass, field

from bt_exec.kernel.state.records import Back
from bt_exec.model.binding import Bound


@dataclass(frozen=True)
class SwitchPolicy:
    """`id` is a slash and the node's path; or, if unit-wide, the name, which nodes may share."""

    id: str
    name: str
    is_unit_wide: bool
    back: Back
    role: str | None = None
    dwell_span: int = 0
    dwell_digest: str = ""
    dwell: Bound | None = field(default=None, compare=False)
    poll: int = field(default=0, compare=False)


def unit_wide(name: str) -> str:
    """The trait of a node whose switch is the unit's."""
    return f"'{name}' of the unit"
