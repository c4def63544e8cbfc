"""What a Simplex monitor is. Write your own by subclassing `Monitor`."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bt_exec.model.binding import Bound
from bt_exec.model.errors import DefinitionError
from bt_exec.model.tool import Tool
from bt_exec.sdk.context import Context
from bt_exec.sdk.proposal import Proposal
from bt_exec.sdk.site import Site
from bt_exec.sdk.truth import Look, truth


@dataclass(frozen=True)
class Breach:
    """Why control must pass to the fallback. `evidence` goes into the ledger.

    From `judge`, it may offer other arguments `instead`, as a model or a dict. They meet the gate
    and every monitor as a new proposal, and control passes only if that is refused too.
    """

    reason: str
    evidence: dict[str, Any] = field(default_factory=dict)
    instead: object = None


class Duty(NamedTuple):
    """What a monitor is told. Positions are in the ledger; instants are for `clock.reached`."""

    context: Context
    armed_at: int
    """The position since which the advanced side has been trusted."""
    last_active: int
    """The instant when it gained control or last sent a call that has an effect."""

    def read(self, function: Bound, world: Look | None = None) -> Any:
        """Call a bound function on a world, by default the real one.

        NaN in what it reads of the world raises, and so is unsafe.
        """
        world = world or self.context.watch.look()
        answer = function(_InAWorld(self.context, world.model))
        truth(True, world)
        return answer


class _InAWorld:
    """The context, with another world."""

    def __init__(self, context: Context, world: object) -> None:
        self._context = context
        self.world = world

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


class Monitor:
    """An exception in a monitor is a breach. A `shadow` monitor records, and does not switch.

    Each Simplex prepares a copy of it, so one monitor can be given to several.
    """

    def __init__(self, name: str, *, shadow: bool = False) -> None:
        if not isinstance(name, str) or not name:
            raise DefinitionError(f"{type(self).__name__} takes its name first, not {name!r}.")
        self.name = name
        self.shadow = shadow

    def prepare(self, site: Site) -> None:
        """Called when the unit is built, with the Simplex's site."""

    def in_words(self) -> str:
        """What a diagram says of it, beside its name."""
        return type(self).__name__

    def check(self, duty: Duty) -> Breach | None:
        """Look at the world, before each tick of the advanced side."""
        return None

    def judges(self, tool: Tool) -> bool:
        """Whether `judge` is to see this tool's calls. A call that none judges costs less."""
        return overrides(self, "judge")

    def judge(self, duty: Duty, proposal: Proposal) -> Breach | None:
        """Look at a call of the advanced side, which has passed the rules and is not yet sent."""
        return None


def overrides(monitor: Monitor, method: str) -> bool:
    return getattr(getattr(monitor, method), "__func__", None) is not getattr(Monitor, method)
