"""A hard limit on the capital that is committed at one time."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

import bt_exec as bt
from reflexes.wiring import Scopes


def capital_limit(
    unit: bt.Unit,
    name: str,
    *,
    limit: Decimal | int,
    committed: Callable[[Any], Decimal | int],
    tools: Iterable[bt.Tool],
    closes: Scopes = (),
    do: bt.Behaviour | None = None,
    priority: int = 700,
) -> bt.Reflex:
    """Refuse calls of `tools` that would pass `limit`, and fire when the world has reached it.

        capital_limit(
            unit, "capital", limit=10_000, committed=lambda book: book.exposure,
            tools=[buy], do=bt.Act(tell_risk),
        )

    List every tool that can commit capital. Their `changes=` say how much, so calls in flight or
    in doubt count too. A call that commits no more is allowed even above the limit. For a cap on
    what is spent in a period, use `unit.budget`.
    """
    if not (isinstance(limit, Decimal | int) and Decimal(limit).is_finite() and limit > 0):
        raise bt.DefinitionError(
            f"reflex {name}: limit is {limit!r}. Give an int or a Decimal, above zero."
        )
    judged = tuple(tools)
    for tool in judged:
        if isinstance(tool, bt.Tool) and tool.changes is None:
            raise bt.DefinitionError(
                f"reflex {name}: the gate cannot tell what {tool.name} commits. Give it changes=."
            )

    @unit.rule(*judged, name=name)
    def within_the_limit(world: Any, before: Any) -> bool | str:
        after = committed(world)
        if after <= limit or after <= committed(before):
            return True
        return f"{after} would be committed, and the limit is {limit}"

    return unit.reflex(
        name, when=lambda world: committed(world) >= limit, closes=closes, do=do, priority=priority
    )
