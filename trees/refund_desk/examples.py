"""What `bt-exec verify trees.refund_desk` explores, and what must hold there."""

from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from typing import Any

import bt_exec as bt
from bt_exec.temporal import called, count, done, once, signal, world
from trees.refund_desk import unit
from trees.refund_desk.assessor import Assessment, Case, assess
from trees.refund_desk.desk import (
    CredentialCompromised,
    CredentialRotated,
    OrderClosed,
    RefundRequested,
)
from trees.refund_desk.tools import notify, pay, release, reserve

Landed = Callable[[bt.Tool], list[Any]]


def request(order: str, amount: int, reason: str = "the wrong sofa") -> RefundRequested:
    return RefundRequested(order=order, amount=Decimal(amount), reason=reason)


competing = bt.Examples(
    unit,
    name="two requests compete for the cap",
    signals=[
        request("A", 3000),
        request("B", 3000),
        OrderClosed(order="A"),
        [CredentialCompromised(), CredentialRotated()],
    ],
    faults=1,
    crashes=1,
)
