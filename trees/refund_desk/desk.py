"""What the desk hears, and what it knows."""

from typing import Annotated

from pydantic import BaseModel, Field

import bt_exec as bt
from trees.refund_desk.money import Amount

OrderId = Annotated[str, Field(min_length=1, max_length=1024)]


class RefundRequested(bt.Signal, type="refund.requested", source="shop"):
    order: OrderId
    amount: Amount
    reason: str


class OrderClosed(bt.Signal, type="order.closed", source="shop"):
    order: OrderId


class CredentialCompromised(bt.Signal, type="credential.compromised", source="security"):
    pass


class CredentialRotated(bt.Signal, type="credential.rotated", source="security"):
    pass


class Desk(BaseModel):
    requested: bt.Table[str, Amount] = bt.Table()
    closed: bt.Table[str, bool] = bt.Table()
    compromised: bool = False
    compromises: int = 0


unit = bt.Unit("refund-desk", world=Desk, roles={"finance": ["fiona"]})


@unit.reducer
def note_first_request(desk: Desk, request: RefundRequested) -> None:
    desk.requested.setdefault(request.order, request.amount)


@unit.reducer
def close(desk: Desk, closed: OrderClosed) -> None:
    desk.closed[closed.order] = True


@unit.reducer(on=CredentialCompromised, order="credential", protective=True)
def compromise(desk: Desk) -> None:
    desk.compromised = True
    desk.compromises += 1


@unit.reducer(on=CredentialRotated, order="credential")
def rotate(desk: Desk) -> None:
    desk.compromised = False
