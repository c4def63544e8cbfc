"""How much a subtree may use up. Unlike a budget, it belongs to one node in one run."""

from dataclasses import dataclass
from decimal import Decimal

from bt_exec.model.budget import amount_of
from bt_exec.model.clock import Duration, positive_span
from bt_exec.model.errors import DefinitionError, require


@dataclass(frozen=True, kw_only=True)
class Allowance:
    """Requests to reasoners (`turns`), their `tokens` and `cost`, other `calls`, and `time`.

    None sets no limit. Nothing gives any of it back: not a restart, a repair or a `Retry`.
    """

    turns: int | None = 20
    tokens: int | None = None
    calls: int | None = None
    time: Duration | None = None
    cost: Decimal | float | None = None

    def __post_init__(self) -> None:
        for name in ("turns", "tokens", "calls"):
            limit = getattr(self, name)
            is_right = limit is None or (type(limit) is int and limit >= 0)
            require(is_right, "Allowance", name, limit, "Give a whole number, or None.")
        self.span()
        try:
            object.__setattr__(self, "cost", None if self.cost is None else amount_of(self.cost))
        except ValueError as error:
            raise DefinitionError(f"Allowance: the cost {error}.") from None

    def span(self) -> int | None:
        return None if self.time is None else positive_span(self.time, "Allowance: time")


NO_LIMIT = Allowance(turns=None)
