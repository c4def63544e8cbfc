"""A person approves a call, answers a question, or says no to either (law 15)."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

from bt_exec.commands.declaring import (
    Argument,
    Driver,
    R,
    Shell,
    Value,
    command,
    name_of,
    subcommand_of,
)
from bt_exec.kernel.calls import lifecycle, requests
from bt_exec.kernel.safety import roles
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import (
    RequestRecord,
)
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.grafts import site_of
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Declined
from bt_exec.ledger.facts import InputDeclined
from bt_exec.model.authority import THE_USER
from bt_exec.model.clock import to_text
from bt_exec.model.errors import Error, brief, describe
from bt_exec.model.values import redaction
from bt_exec.model.values.codec import as_json
from bt_exec.model.values.form import NOTHING, Form
from bt_exec.model.values.secrets import MASK
from bt_exec.query.records import name_in
from bt_exec.query.rows import Request


class AnswerRefused(InputDeclined):
    KIND = "answer.refused"


@dataclass(frozen=True)
class AnswerGiven(Asked):
    """A person's answer, given `at` that time. For a question, `value` is JSON text."""

    KIND = "answer.given"
    VALUE = "value"
    request: str
    by: str
    decision: str
    at: int
    value: str = "null"

    def apply(self, txn: Transaction) -> None:
        request = txn.load(RequestRecord, keys.request(self.request))
        given_at = min(self.at, txn.now)
        if request is None:
            txn.decline(AnswerRefused("unknown", f"there is no request {brief(self.request, 60)}"))
        elif objection := _objection(txn, request, self, given_at):
            txn.decline(AnswerRefused(*objection), request.run)
        elif self.decision == "approve":
            requests.approve(txn, request, self.by, given_at)
        elif self.decision == "answer":
            site = site_of(txn, txn.run(request.run), request.path)
            assert site is not None and site.answer is not None
            request.answer = site.answer.stored(self.value)
            given = redaction.shown(request.answer)
            lifecycle.close_request(
                txn, facts.RequestAnswered(request.id, by=self.by, answer=given)
            )
            txn.to_tick.setdefault(request.run, txn.meta.seq)
        else:
            lifecycle.close_request(txn, facts.RequestRejected(request.id, by=self.by))
            requests.turn_down(txn, request, f"{self.by} rejected it")

    def form_of_the_value(self, txn: Transaction) -> Form:
        """If it answers nothing that is open, it may have been meant for any question."""
        request = txn.load(RequestRecord, keys.request(self.request))
        if request and request.status == "open":
            site = site_of(txn, txn.run(request.run), request.path)
            if site and site.answer:
                return site.answer.form
        return NOTHING

    def with_the_clock_put_right(self, error: int) -> Self:
        return replace(self, at=self.at + error)


def _objection(
    txn: Transaction, request: RequestRecord, event: AnswerGiven, given_at: int
) -> tuple[Declined, str] | None:
    decisions = ("approve" if request.call else "answer", "reject")
    if request.status != "open":
        return "resolved", f"request {request.id} is already {request.status}"
    if given_at >= request.expires:
        return "stale", f"request {request.id} expired at {to_text(request.expires)}"
    if request.role == THE_USER:
        return "unauthorised", f"only the user can answer request {request.id}, in the chat"
    if not roles.holds(txn, event.by, request.role):
        return "unauthorised", f"{brief(event.by, 60)} does not hold the role {request.role}"
    if event.decision not in decisions:
        return "invalid", f"the decision is {brief(event.decision, 60)!r}, not one of {decisions}"
    if event.decision == "answer":
        site = site_of(txn, txn.run(request.run), request.path)
        if site is None or site.answer is None:
            return "stale", "the node that asked is no longer in the tree"
        try:
            site.answer.stored(event.value)
        except Exception as error:
            return "invalid", f"the answer does not fit: {describe(error)}"
    return None


def answer_given(
    request: str, by: str, decision: str, at: int, value: object = None
) -> AnswerGiven:
    return AnswerGiven(name_in(request), name_of(by), decision, at, as_json(value))


@command("/approvals/{request}/approve", right="read")
def approve(self: Driver[R], request: str, *, by: str) -> R:
    """Say yes to a call that waits for an approval. It takes the request's role."""
    return self._submit(answer_given(request, by, "approve", self._instant()))


@command("/approvals/{request}/reject", "/questions/{request}/reject", right="read")
def reject(self: Driver[R], request: str, *, by: str) -> R:
    """Say no to an approval, or decline to answer a question. It takes the request's role."""
    return self._submit(answer_given(request, by, "reject", self._instant()))


@command("/questions/{request}/answer", right="read")
def answer(self: Driver[R], request: str, value: Value, *, by: str) -> R:
    """It takes the request's role. If the value does not fit, the question stays open."""
    return self._submit(answer_given(request, by, "answer", self._instant(), value))


Id = Annotated[str, Argument("ID", "A request, as `approvals` or `questions` lists it.")]
_VALUE = Argument(
    "VALUE", "JSON, or plain text for a string. If it starts with a dash, put it last, after --."
)


@subcommand_of(approve)
def _approve(shell: Shell, request: Id) -> None:
    """Say yes to a call that waits for an approval.

    The answer is recorded whether or not an executive is up. If one is, its verdict is printed.
    """
    asked = _open_request(shell, request)
    if asked and not asked.tool:
        raise Error(f"request {request} is a question. Use `bt-exec answer`, or reject it.")
    _tell(shell, asked, f"approve {request}", approve(shell.driver, request, by=shell.by))


@subcommand_of(reject)
def _reject(shell: Shell, request: Id) -> None:
    """Say no to an approval, or decline to answer a question.

    The answer is recorded whether or not an executive is up. If one is, its verdict is printed.
    """
    asked = _open_request(shell, request)
    _tell(shell, asked, f"reject {request}", reject(shell.driver, request, by=shell.by))


@subcommand_of(answer)
def _answer(shell: Shell, request: Id, text: Annotated[str, _VALUE]) -> None:
    """Answer an open question.

    The answer is recorded whether or not an executive is up. The executive judges it, and if it
    does not fit the question's type, the question stays open.
    """
    asked = _open_request(shell, request)
    if asked and asked.tool:
        raise Error(f"request {request} is an approval. Use `bt-exec approve`, or reject it.")
    schema = asked.schema if asked else {}
    value = shell.value_of(text, schema)
    posted = answer(shell.driver, request, value, by=shell.by)
    shown = MASK if "writeOnly" in repr(schema) else value
    _tell(shell, asked, f"answer {request} with {shell.as_written(shown)}", posted)


def _open_request(shell: Shell, name: str) -> Request | None:
    """None leaves it to the store to say why. A run will not do: an answer is to one call."""
    asked = [*shell.store.approvals(), *shell.store.questions()]
    if found := next((request for request in asked if request.id == name), None):
        return found
    if its := next((request for request in asked if name in (request.run, request.key)), None):
        subject = shell.subject_of(its)
        raise Error(f"'{name}' is a run. Give the id of its request: {its.id} is for {subject}")
    return None


def _tell(shell: Shell, asked: Request | None, words: str, posted: object) -> None:
    is_judged, by = shell.tell({words: posted}), shell.by
    if asked and not is_judged and by not in shell.store.roles().get(asked.role, ()):
        shell.warn(f"{by} does not hold the role {asked.role}, so it is likely to be refused.")
