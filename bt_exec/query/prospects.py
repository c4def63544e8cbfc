"""What would meet a call if it were approved now: what it would spend, and what would hold it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import MAX_PREC, Decimal, localcontext
from itertools import islice
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic_core import from_json

from bt_exec.kernel.build.contracts import Contract
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.calls import approvals, edits
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import State, read
from bt_exec.kernel.state.records import (
    BudgetRecord,
    CallRecord,
    ReflexRecord,
    RequestRecord,
    RunRecord,
    Waiter,
)
from bt_exec.kernel.state.view import View
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.budget import Budget, amount_of
from bt_exec.model.values import redaction
from bt_exec.query.records import Records, meta_of

T = TypeVar("T")

MOST_SCANNED = 20_000
MOST_CALLS = 2_000
"""Of each place in which calls wait."""


@dataclass(frozen=True, slots=True)
class Spending:
    """`amount` is None if it cannot be worked out. `left` allows for calls that are unsettled."""

    budget: Budget
    amount: Decimal | None
    left: Decimal

    @property
    def fits(self) -> bool:
        return self.amount is not None and self.amount <= self.left


class Hindrance(NamedTuple):
    """`name` is that of the person, the reflex or the tool."""

    kind: Literal["parked", "suspended", "subsumed", "closed", "set_aside", "restored"]
    name: str = ""


class Edited(NamedTuple):
    """A call's arguments after an edit, and the `names` of those that it gave."""

    stored: str
    shown: dict[str, Any]
    names: list[str]
    is_as_typed: bool


why_an_edit_fails = edits.why_not


def edited(records: Records, program: Program, request_id: str, changes: str, now: int) -> Edited:
    """Raises what would make the kernel decline these changes."""
    with records._snapshot() as view:
        trial = Transaction(program, State(view), now)
        request = trial.load(RequestRecord, keys.request(request_id))
        assert request is not None
        edit = edits.at_a_request(trial, request, changes)
        stored = edit.arguments if edit else request.arguments
    is_as_typed = edit is None or edit.is_as_typed
    return Edited(stored, redaction.shown_to_people(stored), [*from_json(changes)], is_as_typed)


def takes_a_late_no(records: Records, program: Program, request_id: str, now: int) -> bool:
    """Whether a rejection of this closed request would still refuse its call."""
    with records._snapshot() as view:
        trial = Transaction(program, State(view), now)
        request = trial.load(RequestRecord, keys.request(request_id))
        return request is not None and now < request.expires and approvals.goes_on(trial, request)


def on_trial(
    records: Records,
    program: Program,
    run_id: str,
    now: int,
    ask: Callable[[Transaction, RunRecord], T],
) -> T | None:
    """What one of a command's own checks says of a run. None if that has been pruned."""
    with records._snapshot() as view:
        trial = Transaction(program, State(view), now)
        run = trial.find_run(run_id)
        return ask(trial, run) if run else None


def promised(records: Records, program: Program, now: int) -> dict[str, Decimal]:
    """By budget, what approved calls are to spend. A budget counts none until it is sent."""
    totals: dict[str, Decimal] = {}
    with records._snapshot() as view, localcontext(prec=MAX_PREC):
        for call in _waiting_calls(view, program):
            is_approved = call.approved_until is not None and now < call.approved_until
            if (
                is_approved
                and not call.is_pending
                and (contract := program.contracts.get(call.tool))
            ):
                for budget in contract.spends:
                    amount = _amount(contract, budget, call.arguments) or 0
                    totals[budget.name] = totals.get(budget.name, Decimal(0)) + amount
    return totals


def _waiting_calls(view: View, program: Program) -> Iterator[CallRecord]:
    """Those that are queued, held, or to be tried again."""
    topics = [keys.RESTORE_TOPIC, keys.PREDICTION_TOPIC, keys.BUDGETS_TOPIC]
    topics += [
        *map(keys.reflex, program.unit.reflexes),
        *map(keys.set_aside, meta_of(view).set_aside),
    ]
    by_any_run = keys.watchers(keys.run_topic("")).removesuffix("/")
    for place in (keys.QUEUES, keys.TIMERS, by_any_run, *map(keys.watchers, topics)):
        waiters = (Waiter.of(text) for _, text in islice(view.scan(place), MOST_SCANNED))
        for waiter in islice((each for each in waiters if each.call), MOST_CALLS):
            if call := read(view, CallRecord, keys.call(waiter.run, waiter.call)):
                yield call


def spending_of(
    records: Records, program: Program, request_id: str, now: int, arguments: str | None = None
) -> list[Spending]:
    """With the request's own arguments, unless others are given as they would be stored."""
    with records._snapshot() as view:
        request = read(view, RequestRecord, keys.request(request_id))
        if request is None or (contract := program.contracts.get(request.tool)) is None:
            return []
        call = read(view, CallRecord, keys.call(request.run, request.call))
        own = call.spends if call and call.is_pending else {}
        return [
            Spending(
                budget,
                _amount(contract, budget, arguments or request.arguments),
                room_in(view, budget, now, own.get(budget.name, Decimal(0))),
            )
            for budget in contract.spends
        ]


def hindrances_of(records: Records, program: Program, request_id: str) -> list[Hindrance]:
    with records._snapshot() as view:
        request = read(view, RequestRecord, keys.request(request_id))
        if request is None or (run := read(view, RunRecord, keys.run(request.run))) is None:
            return []
        found = [Hindrance("parked")] if run.parked else []
        if run.suspended_by is not None:
            found.append(Hindrance("suspended", run.suspended_by))
        call = read(view, CallRecord, keys.call(run.id, request.call)) if request.call else None
        contract = program.contracts.get(request.tool)
        holds = [*_of_the_call(view, contract, run, call)] if call and contract else []
    is_subsumed = any(f"{request.path}/".startswith(f"{path}/") for path in run.suspended)
    if is_subsumed and not any(each.kind == "closed" for each in holds):
        found.append(Hindrance("subsumed"))
    return found + holds


def _of_the_call(
    view: View, contract: Contract, run: RunRecord, call: CallRecord
) -> list[Hindrance]:
    meta, found = meta_of(view), []
    for name in contract.closed_for(run, call):
        if (reflex := read(view, ReflexRecord, keys.reflex(name))) and reflex.holds:
            found.append(Hindrance("closed", name))
    if call.lane == "ordinary" and call.tool in meta.set_aside:
        found.append(Hindrance("set_aside", call.tool))
    restore = meta.restore
    is_held = restore and restore.last_run is None and run.released < restore.seq
    if is_held and call.lane == "ordinary" and contract.tool.effect != "none":
        found.append(Hindrance("restored"))
    return found


def _amount(contract: Contract, budget: Budget, arguments: str) -> Decimal | None:
    try:
        given = SimpleNamespace(arguments=contract.tool.arguments.load(arguments))
        return amount_of(contract.spends[budget](given))
    except Exception:
        # The gate will refuse the call, and say why.
        return None


def room_in(view: View, budget: Budget, now: int, own: Decimal) -> Decimal:
    record = read(view, BudgetRecord, keys.budget(budget.name)) or BudgetRecord()
    prefix = keys.spending(budget.name)
    window_start = prefix + keys.instant(now - meta_of(view).skipped - budget.window + 1)
    with localcontext(prec=MAX_PREC):
        left = budget.limit - record.spent - record.pending + own
        # The kernel drops what has left the window only when it next needs the room.
        for key, spent in view.scan(prefix):
            if key >= window_start:
                break
            left += Decimal(spent)
    return max(left, Decimal(0))
