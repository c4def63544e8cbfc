"""How each refund request is handled."""

from collections.abc import Callable
from datetime import timedelta

from py_trees.decorators import FailureIsSuccess
from pydantic import BaseModel

import bt_exec as bt
from trees.refund_desk.assessor import Assessment, assess
from trees.refund_desk.desk import CredentialCompromised, Desk, RefundRequested, unit
from trees.refund_desk.money import Amount
from trees.refund_desk.tools import Escalation, Payment, escalate, notify, pay, reserve, revoke


class Refund(BaseModel):
    order: str
    amount: Amount
    reason: str
    assessment: Assessment | None = None


finance = bt.Approval("finance", within=timedelta(hours=48), reason="Refunds over 500 need finance")

leaked_key = unit.reflex(
    "leaked key",
    when=lambda desk: desk.compromised,
    onset=lambda desk: desk.compromises,
    relies_on=CredentialCompromised,
    closes="payments",
    do=bt.Act(revoke),
    reason="The bank key has leaked, so payments wait for a new one",
)


# An order gets one run, so a second request for it is recorded as a duplicate.
@unit.tree(on=RefundRequested, key=lambda request: request.order, state=Refund)
def refund() -> bt.Behaviour:
    policy = bt.Modes(
        none=bt.Mode(when=order_is_closed, reason="resolved"),
        deterministic=bt.Mode(when=is_routine, do=settle(as_requested)),
        agent=bt.Mode(when=is_small, do=assess_then(settle(as_proposed))),
        hybrid=bt.Mode(when=is_payable, do=assess_then(settle(as_proposed, finance))),
        human=bt.Mode(do=bt.Act(escalate, too_large)),
    )
    # Human mode has had its one escalation already.
    hand_over = bt.Steps(bt.Condition(is_payable), bt.Act(escalate, went_wrong))
    return bt.Subsume(leaked_key, planner=bt.Simplex(advanced=policy, fallback=hand_over))


def assess_then(paying: bt.Behaviour) -> bt.Behaviour:
    return bt.Steps(
        bt.Ask(assess, into="assessment"),
        bt.Fallback(bt.Condition(is_declined), paying, name="decide"),
    )


def settle(
    payment: Callable[[Refund], Payment], approval: bt.Approval | None = None
) -> bt.Behaviour:
    return bt.Steps(
        bt.Act(reserve, payment),
        bt.Act(pay, payment, approval=approval),
        FailureIsSuccess("if possible", bt.Act(notify)),
        name="settle",
    )


def order_is_closed(refund: Refund, desk: Desk) -> bool:
    return refund.order in desk.closed


def is_routine(refund: Refund) -> bool:
    return refund.amount <= 50 and refund.reason in ("damaged", "late", "missing")


def is_small(refund: Refund) -> bool:
    return refund.amount <= 500


def is_payable(refund: Refund) -> bool:
    return refund.amount <= 5000


def is_declined(refund: Refund) -> bool:
    return refund.assessment is not None and refund.assessment.decision == "decline"


def as_requested(refund: Refund) -> Payment:
    return Payment(order=refund.order, amount=refund.amount)


def as_proposed(refund: Refund) -> Payment:
    assert refund.assessment is not None
    return Payment(order=refund.order, amount=refund.assessment.amount)


def too_large(refund: Refund) -> Escalation:
    return Escalation(order=refund.order, why=f"{refund.amount} is more than the desk may pay")


def went_wrong(refund: Refund, why: str) -> Escalation:
    return Escalation(order=refund.order, why=why)
