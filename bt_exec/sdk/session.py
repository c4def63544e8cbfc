"""`context.session`: how a gateway takes the calls of an agent that runs elsewhere."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from bt_exec.model.reasoner import ToolSpec
from bt_exec.model.tool import Tool
from bt_exec.sdk.calls import CallView


@dataclass(frozen=True)
class Service:
    """What a gateway offers. Its functions are called with the run mounted."""

    specs: Mapping[str, ToolSpec]
    hidden: Mapping[str, Sequence[str]]
    """The fields of each tool that the run fills in."""
    caller: Callable[[], object]
    arguments: Callable[[Tool, str], object]
    """From those that the caller wrote."""
    keeps: Collection[str]
    keep: Callable[[CallView], None]
    """Put the result of one of those tools in the state."""
    idle: int
    joins_for: int
    is_limited: bool
    """It has an allowance, which a new session would renew."""
    needs_closing: bool
    """Silence fails it, since something above could undo its work or take it over."""


class Wanted(NamedTuple):
    """A call to make. Its `number` comes again if the caller withdraws it and then asks anew."""

    number: int
    tool: str
    mark: str
    """A digest of its arguments, for its key. After a restore, a number may come again."""


class Session(Protocol):
    """The run is ticked whenever its caller does anything."""

    def take(self) -> Wanted | None:
        """The next call to make. Repeats that join an earlier one are passed over."""

    def arguments(self, number: int) -> str:
        """As the caller wrote them. They are kept until the call is made."""

    def is_wanted(self, number: int) -> bool: ...

    def failure(self) -> str | None:
        """None until the caller closes it, and then why they gave it up, or no text."""

    def end(self) -> None:
        """The gateway finishes, as the caller has closed it or gone silent."""

    def turn_away(self, numbers: Sequence[int], reason: str) -> None:
        """These calls are no longer wanted, and nor is any that waits to be taken."""

    def tell(self, news: str) -> None:
        """The caller's next call with an effect is refused with these words."""
