"""What a node is given when the unit is built: its place in the tree, and what it may declare."""

from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, Protocol

from py_trees.behaviour import Behaviour
from pydantic import BaseModel

from bt_exec.model.allowance import Allowance
from bt_exec.model.authority import Approval, Authority
from bt_exec.model.binding import Bound, Function, Offer
from bt_exec.model.clock import Duration
from bt_exec.model.declarations import Reflex
from bt_exec.model.errors import DefinitionError
from bt_exec.model.formula import Property
from bt_exec.model.signal import Signal
from bt_exec.model.tool import Tool
from bt_exec.model.unit import Unit
from bt_exec.sdk.back import Dwell, Rearm
from bt_exec.sdk.session import Service

Scope = Literal["run", "unit"]
A_DAY = timedelta(hours=24)


class Mailbox(Protocol):
    """The signals of one type, sorted by the values of some fields. Give it to `context.take`."""

    @property
    def signal(self) -> type[Signal]: ...

    def address(self, values: Mapping[str, Any]) -> str: ...


class Site(Protocol):
    """A node gets its own in `prepare`, and before that its parent gets it in `enclose`."""

    # Where it is

    @property
    def node(self) -> Behaviour: ...

    @property
    def path(self) -> str: ...

    @property
    def unit(self) -> Unit: ...

    @property
    def is_standing(self) -> bool:
        """Whether its tree starts with the unit."""

    @property
    def turns(self) -> Sequence[int | None]:
        """The `activation` of each loop above it, the outermost first."""

    def contains(self, path: str) -> bool:
        """Whether that is its path, or one beneath it."""

    def error(self, problem: str) -> DefinitionError: ...

    # What its functions get

    @property
    def offers(self) -> Sequence[Offer]: ...

    def bind(
        self, function: Function, *, subject: str | None = None, also: Sequence[Offer] = ()
    ) -> Bound:
        """Match a user's function to what is on offer here. Call the result with the context."""

    def state_field(self, name: str | None, kind: type | None = None) -> Any:
        """The type of the state's field `name`. Raises if there is none that can hold a `kind`."""

    # What it declares

    def calls(
        self,
        tool: Tool,
        approval: Approval | None = None,
        *,
        again: bool = False,
        perishes: bool = True,
        takes_back: bool = False,
    ) -> None:
        """The one tool that the node calls. An `approval` adds to what the tool asks.

        `again` is as for `Act`. Unless it `perishes`, no `Every` above drops the call as stale.
        One that `takes_back` an earlier call is, like an undo, beyond monitors and `restrict`.
        """

    def may_call(self, tool: Tool, approval: Approval | None = None) -> None:
        """A tool that a subtree which it grafts may call, to have it checked now."""

    def asks(self, role: str, answer: Any, *, within: Duration = A_DAY) -> None:
        """It asks someone in `role` for a value of the type `answer`."""

    def awaits(self, signal: type[Signal], fields: Sequence[str]) -> Mailbox:
        """It waits for a `signal` with certain values in `fields`."""

    def hears(self, signal: type[Signal], fields: Sequence[str] | None) -> Mailbox | None:
        """It talks with a user, and so can have calls beneath it confirmed.

        With no `fields`, the user's messages are the tree's own signals for the run's key.
        """

    def serves(self, service: Service) -> None:
        """It is its tree's gateway: see `context.session`."""

    def changes_state(self, change: Bound) -> None:
        """It gives this pure function to `context.change_state`, once.

        What that works out from a call's result then follows the call, if it is made again.
        """

    def keeps(self, state: type[BaseModel] | None) -> None:
        """Its children have this state and a blackboard of their own, in `subtrees.inside`."""

    def samples(self, signal: type[Signal]) -> None:
        """It looks at the newest `signal`, which is therefore kept."""

    def switch(self, scope: Scope, back: Rearm | Dwell | None) -> str:
        """It has a switch. Returns the id to give to `context.watch`."""

    def tracks(self, declared: Property) -> None:
        """It asks whether a temporal property is broken, whose history is therefore kept."""

    def require(self, part: Tool | Reflex | Approval) -> None:
        """Raise unless the unit has this tool or reflex, or the role of this approval."""

    def provide(self, tool: Tool) -> None:
        """Add a tool with no effect that the node brings with it. No `restrict` applies to it."""

    def note_settings(self, part: object) -> None:
        """Let the settings of a part of it, such as a monitor, count toward the unit's version."""

    @property
    def facts(self) -> dict[str, Any]:
        """What a diagram may say of it, as JSON values. No run depends on them."""

    @property
    def traits(self) -> dict[str, Any]:
        """What must stay the same for a run that has reached it to go on (law 21)."""

    # What it has declared

    @property
    def tool(self) -> Tool | None: ...

    @property
    def tools(self) -> Sequence[Tool]:
        """Those of `may_call`."""

    @property
    def service(self) -> Service | None: ...

    @property
    def takes(self) -> set[str]:
        """The names of the offers that its functions ask for."""

    @property
    def is_reactive(self) -> bool:
        """Whether it holds "a condition, or else act", and only calls that may be repeated."""

    @property
    def may_ask_someone(self) -> bool:
        """Whether it has a question, or a call that a person may have to approve."""

    # What holds here and beneath, for the parent to set in `enclose`

    immediate: bool
    """Calls have slots of their own, and do not wait for what they replace to unwind."""
    undoable: bool
    """A node above may undo the calls."""
    is_a_clean_up: bool
    """Calls are never dropped as stale, nor made again when a condition turns."""
    no_reasoner: str
    """If set, the kind of place this is, in which a reasoner is a definition error."""
    is_a_job: bool
    """Each turn of this subtree is a job of its own, which may repeat an earlier turn's calls."""

    ticket: int
    """Its own call is the one of this number in `context.session`."""
    mark: str
    """Its own call has another key for each value of this."""

    @property
    def authorities(self) -> Sequence[Authority]: ...

    def offer(self, offer: Offer) -> None:
        """Let functions ask for one more value."""

    def restrict(self, limit: Authority | Allowance) -> None:
        """The gate refuses calls outside the authority, or past the parent's allowance."""

    def submit_calls(self, only: Callable[[Tool], bool] | None = None) -> None:
        """The parent's `judge` sees each call at the gate, or those of the tools `only` accepts."""

    def let_calls_perish(self) -> None:
        """Calls that are harmless to repeat belong to their turn: see `context.perishables`."""

    def ignore_turns(self) -> None:
        """Calls stay the same ones when the parent's `activation` changes."""
