"""When the first provider is slow the card is charged at a second, though the first may yet land.

Mend: put the two under a `bt.Simplex` that `recovers`, which waits for the first to settle.
"""

import bt_exec as bt
from bt_exec.temporal import count, done


class CheckedOut(bt.Signal, type="basket.checked_out"):
    basket: str


unit = bt.Unit("checkout")


@unit.tool(grant=True, resend="same-key", timeout=30)
def charge_at_first(basket: str, call: bt.Call) -> None: ...


@unit.tool(grant=True, resend="same-key", timeout=30)
def charge_at_second(basket: str, call: bt.Call) -> None: ...


@unit.tree(on=CheckedOut, key=lambda signal: signal.basket)
def checkout():
    return bt.Fallback(bt.Deadline(5, bt.Act(charge_at_first)), bt.Act(charge_at_second))


examples = bt.Examples(unit, signals=[CheckedOut(basket="B-1")])
examples.require("one charge", count(done(charge_at_first, charge_at_second)) <= 1)
