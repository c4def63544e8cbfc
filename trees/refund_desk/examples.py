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
    Desk,
    OrderClosed,
    RefundRequested,
)
from trees.refund_desk.tools import escalate, notify, pay, release, reserve

Landed = Callable[[bt.Tool], list[Any]]
Status = Callable[[str], str | None]

# A rotation that came first would leave the desk suspended for good, as it should.
LEAK = [CredentialCompromised(), CredentialRotated()]


def request(amount: int, reason: str = "the wrong sofa", order: str = "A") -> RefundRequested:
    return RefundRequested(order=order, amount=Decimal(amount), reason=reason)


def as_requested(case: Case) -> Assessment:
    return Assessment(decision="pay", amount=case.amount, why="it is fair")


def too_much(case: Case) -> Assessment:
    return Assessment(decision="pay", amount=case.amount + 1, why="for the trouble")


def declined(case: Case) -> Assessment:
    return Assessment(decision="decline", amount=case.amount, why="it looks like fraud")


def paid_as_requested_at_most(landed: Landed, desk: Desk) -> bool:
    return all(
        sum(payment.amount for payment in landed(pay) if payment.order == order) <= amount
        for order, amount in desk.requested.items()
    )


def money_moves_in_order(landed: Landed) -> bool | str:
    if landed(pay) and (landed(release) or not landed(reserve)):
        return "it was paid with no reservation behind it"
    return not landed(notify) or bool(landed(pay)) or "the customer was told of no payment"


def nothing_is_left_reserved(landed: Landed, status: Status) -> bool:
    return status("A") != "cancelled" or len(landed(reserve)) == len(landed(release))


def one_request(mode: str, requested: RefundRequested) -> bt.Examples:
    examples = bt.Examples(
        unit,
        name=f"one request in {mode} mode",
        signals=[requested, OrderClosed(order="A")],
        results={assess: [as_requested, too_much, declined, "not an assessment"]},
        faults=1,
    )
    examples.invariant(paid_as_requested_at_most)
    examples.invariant(money_moves_in_order)
    examples.invariant(nothing_is_left_reserved)
    examples.require("one escalation", count(done(escalate)) <= 1)
    examples.require("no payment once closed", called(pay).implies(~once(signal(OrderClosed))))
    return examples


deterministic = one_request("deterministic", request(20, "damaged"))
agent = one_request("agent", request(300))
hybrid = one_request("hybrid", request(3000))
human = one_request("human", request(6000))

competing = bt.Examples(
    unit,
    name="two requests compete for the cap",
    signals=[request(4990), request(20, "late", order="B"), OrderClosed(order="A"), LEAK],
    faults=1,
)
competing.require("one of them a day", count(done(pay), within=timedelta(hours=23)) <= 1)
competing.require(
    "no money moves on a leaked key",
    called(reserve, pay, release).implies(world(lambda desk: not desk.compromised)),
)
