"""What a Simplex monitor is. Write your own by subclassing `Monitor`."""

from dataclasses import dataclass, field
from typing import Any

from bt_exec.kernel.build.site import Site
from bt_exec.kernel.safety.proposal import Proposal
from bt_exec.kernel.state.truth import truth
from bt_exec.kernel.ticking.context import Context
from bt_exec.model.binding import Bound
from bt_exec.model.errors import DefinitionError


@dataclass(frozen=True)
class Breach:
    """Why control must pass to the fallback. `evidence` goes into the ledger."""

    reason: str
    evidence: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Duty:
    """What a monitor is told. Positions are in the ledger; instants are for `clock.reached`."""

    context: Context
    armed_at: int
    """The position since which the advanced side has been trusted."""
    last_active: int
    """The instant when it gained control or last sent a call that has an effect."""

    def read(self, function: Bound) -> Any:
        """Call a bound function. NaN in what it reads of the world raises, and so is unsafe."""
        world = self.context.watch.world()
        try:
            answer = function(With(self.context, world=world.model))
        finally:
            self.context.watch.subscribe(world)
        truth(True, world)
        return answer


class With:
    """The context, with some of what it offers replaced."""

    def __init__(self, context: Context, **replaced: Any) -> None:
        vars(self).update(replaced, _context=context)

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

    def judge(self, duty: Duty, proposal: Proposal) -> Breach | None:
        """Look at a call of the advanced side, which has passed the rules and is not yet sent."""
        return None
