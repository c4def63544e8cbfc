"""`context.watch`: reflexes, switches and properties, for a node that guards its subtree."""

from typing import Any, NamedTuple, Protocol

from bt_exec.ledger.codes import Declined
from bt_exec.sdk.truth import Look


class ReflexView(NamedTuple):
    holds: bool = False
    fired_at: int = 0
    """The ledger position of its latest onset, or 0."""


class SwitchView(NamedTuple):
    """While it is engaged, the fallback has control."""

    armed_at: int
    """The ledger position at which control last went to the advanced side."""
    is_engaged: bool = False
    why: str = ""
    by_monitor: bool = False


class Retried(Protocol):
    """A person's request that a failed run be tried again."""

    @property
    def not_acted(self) -> bool:
        """Whether they state that whoever was handed the job has not done it."""

    def release(self, switch: str, *, by_monitor: bool) -> tuple[Declined, str] | None:
        """Let the retry stand for a re-arm. If it may not, returns why, as a code and words."""

    def refuse(self, reason: Declined, detail: str) -> None: ...


class Watch(Protocol):
    """The run is ticked when anything read here changes. `site.switch` gives a switch's id."""

    def look(self) -> Look:
        """A look at the world of its own, so that what one check read can be told from the rest."""

    def reflex(self, name: str) -> ReflexView: ...

    def switch(self, switch: str) -> SwitchView: ...

    def engage(self, switch: str, why: str, *, by_monitor: bool) -> None: ...

    def follow(self, switch: str, why: str | None) -> None:
        """Say why the run is on the fallback, or that it is not, for as long as that is so.

        People then see the switch, though it may have been released already.
        """

    def finish(self, switch: str) -> None:
        """The fallback has done its work, so no new run of a standing tree is to do it again."""

    def breach_of(self, name: str, since: int) -> dict[str, Any] | None:
        """The evidence, if a tracked property is broken, or was after the position `since`."""

    def note_error(self, place: str, what: str) -> None:
        """Say that a check has raised, and the node goes on without it. The verifier reports it."""

    @property
    def retried(self) -> Retried | None:
        """In `reopen`: the request, if it is a person who has the run tried again."""
