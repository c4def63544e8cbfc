"""The text gateway sends every request that it gets, but its tool is declared safe to resend.

Mend: `resend="never"`, or a `reconcile=` that asks the gateway.
"""

import bt_exec as bt


class Shipped(bt.Signal, type="parcel.shipped"):
    phone: str


unit = bt.Unit("texts")


@unit.tool(grant=True, resend="idempotent")
def send_text(phone: str) -> None: ...


@unit.tree(on=Shipped, key=lambda shipped: shipped.phone)
def tell_the_customer():
    return bt.Act(send_text)


examples = bt.Examples(unit, signals=[Shipped(phone="555-0100")], ignores_key=[send_text])
