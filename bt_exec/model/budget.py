"""A rolling budget: the ready-made rule for caps and rate limits."""

from dataclasses import dataclass
from decimal import Decimal
from numbers import Real

from bt_exec.model.optional import optional


@dataclass(frozen=True)
class Budget:
    """At most `limit` is spent in any `window` microseconds. Made by `Unit.budget`."""

    name: str
    limit: Decimal
    window: int
    reason: str = optional("")


def amount_of(value: object) -> Decimal:
    """An exact amount to spend, or ValueError."""
    if isinstance(value, Decimal | Real) and not isinstance(value, bool):
        amount = Decimal(str(value if isinstance(value, Decimal | int) else float(value)))
        if amount.is_finite() and amount >= 0:
            return amount
    raise ValueError(f"{value!r} is not a finite number of zero or more")
