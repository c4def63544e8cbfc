"""What a node can see and do while a run is ticked."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from py_trees.behaviour import Behaviour

from bt_exec.model.binding import Bound
from bt_exec.model.clock import Clock, Duration
from bt_exec.model.signal import Envelope, Signal
from bt_exec.sdk.calls import Calls
from bt_exec.sdk.perishables import Perishables
from bt_exec.sdk.questions import Questions
from bt_exec.sdk.session import Session
from bt_exec.sdk.site import Mailbox
from bt_exec.sdk.subtrees import Subtrees
from bt_exec.sdk.transcript import Place, Transcript
from bt_exec.sdk.undo import Undo
from bt_exec.sdk.watch import Watch


class Heard(NamedTuple):
    """`position` is where the ledger accepted it. `instant` is its date."""

    signal: Signal
    position: int
    instant: int


class Context(Protocol):
    """Whatever a tick reads through it, the run then waits for: the world, the clock, a reflex."""

    # What the run knows

    @property
    def world(self) -> Any: ...

    @property
    def state(self) -> Any: ...

    @property
    def signal(self) -> Any:
        """The signal that started the run."""

    @property
    def envelope(self) -> Envelope: ...

    @property
    def why(self) -> str:
        """The reason of the latest failure in this run."""

    @property
    def position(self) -> int:
        """The ledger's length. Everything that happens from now on has a higher position."""

    def take(self, mailbox: Mailbox, values: Mapping[str, Any]) -> Signal | None:
        """The oldest such signal since the run began that the run has not taken yet."""

    def hear(self, mailbox: Mailbox | None, values: Mapping[str, Any]) -> Heard | None:
        """As `take`. With no mailbox: the run's own signal, and then each later one for its key."""

    def take_sample(self, node: Behaviour, signal: type[Signal], after: int | None) -> int | None:
        """Keep the newest such signal for the node, if its ledger position is past `after`.

        Returns that position. With no `after`, the signal must have come since the run began.
        """

    def newest_sample(self, signal: type[Signal]) -> int:
        """The ledger position of the newest such signal, or 0."""

    def sample(self, node: Behaviour, signal: type[Signal]) -> Signal:
        """The one that was last kept for the node."""

    # Time

    @property
    def clock(self) -> Clock: ...

    @property
    def instant(self) -> int:
        """Now, in microseconds. Unlike `clock.now`, reading it does not have the run polled."""

    def due_in(self, time: Duration) -> int:
        """The instant that long from now, to remember and give to `clock.reached`."""

    def poll(self) -> None:
        """Tick the run again after the tree's `poll` interval."""

    def again(self) -> None:
        """Tick the run once more in this step."""

    # What the run keeps

    def store(self, field: str | None, value: object) -> None:
        """Set a field of the run's state. With no field, do nothing."""

    def change_state(self, change: Bound) -> None:
        """Call a function that alters the state in place. It stands even if a later node raises."""

    def stash(self, node: Behaviour, name: str, value: object) -> None:
        """Keep a value for this activation of the node, apart from the run's own record."""

    def stashed(self, node: Behaviour, name: str) -> Any: ...

    def activation_of(self, node: Behaviour) -> str:
        """A name for the node in this turn of the loops above it, which outlives a renaming."""

    def record(self, node: Behaviour, kind: str, /, **data: Any) -> None:
        """Write an entry in the ledger."""

    def set_mode(self, mode: str) -> bool:
        """Name the run's mode. Only the first choice is kept; returns whether this is it."""

    def call_off(self, reason: str) -> None:
        """If the tree goes on to succeed, the run ends as cancelled."""

    # Its parts

    @property
    def calls(self) -> Calls: ...

    @property
    def perishables(self) -> Perishables: ...

    @property
    def questions(self) -> Questions: ...

    @property
    def session(self) -> Session: ...

    @property
    def subtrees(self) -> Subtrees: ...

    @property
    def undo(self) -> Undo: ...

    @property
    def watch(self) -> Watch: ...

    def transcript(self, node: Behaviour, place: Place) -> Transcript:
        """What this activation of the node has told its reasoner, up to `place`."""
