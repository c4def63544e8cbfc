"""A person approves or edits a call, answers a question, or says no to either (law 15)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import inf
from typing import Annotated, Self

from bt_exec.commands.declaring import (
    Argument,
    Driver,
    Option,
    R,
    Shell,
    Value,
    command,
    name_of,
    subcommand_of,
)
from bt_exec.kernel.calls import approvals, edits, lifecycle, requests, restores
from bt_exec.kernel.safety import roles
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import CallRecord, RequestRecord, RunRecord
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.grafts import site_of
from bt_exec.kernel.work.transaction import Transaction, id_of
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Declined
from bt_exec.ledger.facts import InputDeclined
from bt_exec.model.authority import THE_USER, is_among
from bt_exec.model.clock import to_text
from bt_exec.model.errors import Error, brief, describe
from bt_exec.model.values import redaction
from bt_exec.model.values.codec import as_json
from bt_exec.model.values.form import NOTHING, Form
from bt_exec.model.values.secrets import MASK
from bt_exec.query.records import name_in, open_requests_of
from bt_exec.query.rows import Request

LONGEST_REASON = 2_000
MOST_LISTED = 10


class AnswerRefused(InputDeclined):
    KIND = "answer.refused"


@dataclass(frozen=True)
class AnswerGiven(Asked):
    """A person's answer, given `at` that time, with their reason as a `remark`.

    `value` is JSON text: the answer to a question, or the arguments that an approver changes.
    """

    KIND = "answer.given"
    VALUE = "value"
    request: str
    by: str
    decision: str
    at: int
    value: str = "null"
    remark: str = ""

    def apply(self, txn: Transaction) -> None:
        request = txn.load(RequestRecord, keys.request(self.request))
        given_at = min(self.at, txn.now)
        if request is None:
            txn.decline(AnswerRefused("unknown", _why_unknown(txn, self.request)))
            return
        if request.status == "open" and (request.passes_at or inf) <= given_at < request.expires:
            requests.pass_on(txn, request)
        if objection := _objection(txn, request, self, given_at):
            txn.decline(AnswerRefused(*objection), request.run)
        elif self.decision == "approve":
            self._approve(txn, request, given_at)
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
            approvals.reject(txn, request, self.by, self.remark)

    def form_of_the_value(self, txn: Transaction) -> Form:
        """If it answers nothing that is open, it may have been meant for any question."""
        request = txn.load(RequestRecord, keys.request(self.request))
        if request and request.status == "open":
            if self._edits and (contract := txn.program.contracts.get(request.tool)):
                return contract.tool.arguments.form
            site = site_of(txn, txn.run(request.run), request.path)
            if site and site.answer:
                return site.answer.form
        return NOTHING

    def secret_names(self, txn: Transaction) -> set[str]:
        tools = txn.program.unit.tools.values() if self._edits else ()
        return txn.program.secret_names.union(*(tool.arguments.secret_names for tool in tools))

    def with_the_clock_put_right(self, error: int) -> Self:
        return replace(self, at=self.at + error)

    @property
    def _edits(self) -> bool:
        return self.decision == "approve" and self.value not in ("null", "{}")

    def _approve(self, txn: Transaction, request: RequestRecord, at: int) -> None:
        held = next(role for role in request.roles if roles.holds(txn, self.by, role))
        try:
            new = edits.at_a_request(txn, request, self.value) if self._edits else None
        except Exception as error:
            txn.decline(AnswerRefused("invalid", edits.why_not(error)), request.run)
            return
        restores.note_lost_edits(txn, request)
        if new is not None:
            approvals.edit(txn, request, self.by, held, at, self.remark, new)
        elif is_among(self.by, request.approved_by):
            again = f"{brief(self.by, 60)} has approved it already, and it needs someone else"
            txn.decline(AnswerRefused("duplicate", again), request.run)
        else:
            approvals.approve(txn, request, self.by, held, at, self.remark)


def _objection(
    txn: Transaction, request: RequestRecord, event: AnswerGiven, given_at: int
) -> tuple[Declined, str] | None:
    decisions, person = ("approve" if request.call else "answer", "reject"), brief(event.by, 60)
    is_a_late_no = event.decision == "reject" and approvals.goes_on(txn, request)
    if request.status != "open" and not is_a_late_no:
        return "resolved", f"request {request.id} is already {request.status}{_now(txn, request)}"
    if given_at >= request.expires:
        return "stale", f"request {request.id} expired at {to_text(request.expires)}"
    if request.role == THE_USER:
        return "unauthorised", f"only the user can answer request {request.id}, in the chat"
    if not any(roles.holds(txn, event.by, role) for role in request.roles):
        return "unauthorised", f"{person} does not hold the role {' or '.join(request.roles)}"
    if event.decision not in decisions:
        return "invalid", f"the decision is {brief(event.decision, 60)!r}, not one of {decisions}"
    if event.decision == "approve" and is_among(event.by, request.asked_by):
        return "unauthorised", f"{person} asked for this call, so someone else must approve it"
    if len(event.remark) > LONGEST_REASON:
        return "invalid", f"the reason is longer than {LONGEST_REASON:,} characters"
    if event.decision == "answer":
        site = site_of(txn, txn.run(request.run), request.path)
        if site is None or site.answer is None:
            return "stale", "the node that asked is no longer in the tree"
        try:
            site.answer.stored(event.value)
        except Exception as error:
            return "invalid", f"the answer does not fit: {describe(error)}"
    return None


def _now(txn: Transaction, closed: RequestRecord) -> str:
    call = read(txn.view, CallRecord, keys.call(closed.run, closed.call)) if closed.call else None
    return f". Its call now waits on {call.request}" if call and call.phase == "approval" else ""


def _why_unknown(txn: Transaction, name: str) -> str:
    """A run will not do, even with one request: an answer is to what its giver has seen."""
    if not name:
        words, ids = "it names no request", txn.view.first(keys.OPEN_REQUESTS, MOST_LISTED + 1)
        found = [*filter(None, (read(txn.view, RequestRecord, keys.request(id)) for _, id in ids))]
    elif (id := id_of(txn.view, name)) and (run := read(txn.view, RunRecord, keys.run(id))):
        words, found = f"'{brief(name, 60)}' is a run", open_requests_of(txn.view, run)
    else:
        return f"there is no request {brief(name, 60)}"
    listed = [
        f"{each.id} (approve {each.tool})"
        if each.tool
        else f"{each.id} ({brief(each.question, 60)})"
        for each in found[:MOST_LISTED]
    ] + ["and more"] * (len(found) > MOST_LISTED)
    if not listed:
        return f"{words}, and no request is open for it"
    return f"{words}. Give the id of an open request: {', '.join(listed)}"


def answer_given(
    request: str, by: str, decision: str, at: int, value: object = None, reason: str = ""
) -> AnswerGiven:
    if not isinstance(reason, str):
        raise TypeError(f"the reason is {reason!r}. Give it as text.")
    # One too long is still refused, but does not fill the ledger.
    remark = brief(reason.strip(), LONGEST_REASON + 1)
    return AnswerGiven(name_in(request), name_of(by), decision, at, as_json(value), remark)


@command("/approvals/{request}/approve", right="read")
def approve(
    self: Driver[R],
    request: str,
    *,
    by: str,
    reason: str = "",
    arguments: Mapping[str, Value] | None = None,
) -> R:
    """Say yes to a call that waits for an approval. It takes the request's role.

    `arguments` has new values for some of those that the approval lets people change. The call
    then meets the whole gate anew.
    """
    changes = {**arguments} if isinstance(arguments, Mapping) else arguments
    return self._submit(answer_given(request, by, "approve", self._instant(), changes, reason))


@command("/approvals/{request}/reject", "/questions/{request}/reject", right="read")
def reject(self: Driver[R], request: str, *, by: str, reason: str = "") -> R:
    """Say no to an approval, or decline to answer a question. It takes the request's role."""
    return self._submit(answer_given(request, by, "reject", self._instant(), reason=reason))


@command("/questions/{request}/answer", right="read")
def answer(self: Driver[R], request: str, value: Value, *, by: str) -> R:
    """It takes the request's role. If the value does not fit, the question stays open."""
    return self._submit(answer_given(request, by, "answer", self._instant(), value))


Id = Annotated[str, Argument("ID", "A request, as `approvals` or `questions` lists it.")]
Reason = Annotated[
    str, Option("--reason", "Why. The story tells it, and the agent is told.", "TEXT")
]
_SET = Option("--set", "Change an argument, if the approval allows. Repeat it.", "NAME=VALUE")
_VALUE = Argument(
    "VALUE", "JSON, or plain text for a string. If it starts with a dash, put it last, after --."
)


@subcommand_of(approve)
def _approve(
    shell: Shell, request: Id, reason: Reason = "", sets: Annotated[list[str] | None, _SET] = None
) -> None:
    """Say yes to a call that waits for an approval.

    The answer is recorded whether or not an executive is up. If one is, its verdict is printed.
    """
    asked = _open_request(shell, request)
    if asked and not asked.tool:
        raise Error(f"request {request} is a question. Use `bt-exec answer`, or reject it.")
    changes = _changes_in(shell, asked, sets or [])
    posted = approve(shell.driver, request, by=shell.by, reason=reason, arguments=changes or None)
    changed = f" with changes to {', '.join(changes)}" if changes else ""
    _tell(shell, asked, f"approve {request}{changed}", posted)


@subcommand_of(reject)
def _reject(shell: Shell, request: Id, reason: Reason = "") -> None:
    """Say no to an approval, or decline to answer a question.

    The answer is recorded whether or not an executive is up. If one is, its verdict is printed.
    """
    asked = _open_request(shell, request)
    posted = reject(shell.driver, request, by=shell.by, reason=reason)
    _tell(shell, asked, f"reject {request}", posted)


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
    if its := [request for request in asked if name in (request.run, request.key)]:
        listed = "; ".join(f"{each.id} is for {shell.subject_of(each)}" for each in its)
        raise Error(f"'{name}' is a run. Give the id of its request: {listed}")
    return None


def _changes_in(shell: Shell, asked: Request | None, sets: list[str]) -> dict[str, object]:
    changes = shell.changes_in(sets, (asked and asked.schema) or {})
    if asked and (stray := [name for name in changes if name not in asked.edits]):
        raise Error(edits.why_not_of(stray[0], asked.edits))
    return changes


def _tell(shell: Shell, asked: Request | None, words: str, posted: object) -> None:
    is_judged, by = shell.tell({words: posted}), shell.by
    if asked is None or is_judged:
        return
    holders = shell.store.roles()
    if not any(by in holders.get(role or "", ()) for role in (asked.role, asked.passes_to)):
        shell.warn(f"{by} does not hold the role {asked.role}, so it is likely to be refused.")
    elif words.startswith("approve") and is_among(by, asked.asked_by):
        shell.warn(f"{by} asked for this call, so it will be refused.")
