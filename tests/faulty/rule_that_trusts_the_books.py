"""A prize may be paid only if none has been. But one can land before the unit hears of it.

Mend: count `called(pay_prize)`, not `done(pay_prize)`.
"""

import bt_exec as bt
from bt_exec.temporal import called, done, once


class Won(bt.Signal, type="draw.won"):
    player: str


unit = bt.Unit("prizes")


@unit.tool(grant=True, resend="same-key")
def pay_prize(player: str, call: bt.Call) -> None: ...


unit.require("only the first winner", called(pay_prize).implies(~once(done(pay_prize))))


@unit.tree(on=Won, key=lambda won: won.player)
def prize():
    return bt.Act(pay_prize)


examples = bt.Examples(unit, signals=[Won(player="ann"), Won(player="bob")])
