"""What is special about a call to a reasoner: what it is told, and how its reply is taken.

A reply is an answer, which must fit the contract, or calls that an agent proposes. One that is
neither goes back for repair, within the same call and its `tries` (law 18).
"""

from decimal import Decimal

from pydantic_core import from_json, to_json

from bt_exec.kernel.calls import lifecycle
from bt_exec.kernel.calls.acceptance import objection_to
from bt_exec.kernel.safety import allowances, budgets
from bt_exec.kernel.state import artifacts
from bt_exec.kernel.state.records import CallRecord
from bt_exec.kernel.state.transcript import messages_of, rows_before
from bt_exec.kernel.work.grafts import site_of
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.ledger.codes import Refusal
from bt_exec.ledger.events import AttemptEnded
from bt_exec.model.errors import brief
from bt_exec.model.tool import Tool

MOST_USES_IN_A_TURN = 32
LONGEST_REJECTED = 2_000
_USAGE = ("model", "input_tokens", "output_tokens", "cached_tokens", "cost")


def reasoner_request(txn: Transaction, call: CallRecord, tool: Tool) -> str:
    """JSON for the driver. It is put together for each request, so a turn stores only its news."""
    rows = rows_before(txn.view, call)
    earlier = call.attempts - call.excused - 1
    has_failed = earlier > len(call.rejected)
    about = {
        "rejected": call.rejected,
        "messages": messages_of(txn.view, call.messages),
        "turn": call.turn + earlier,
        "wants_fallback": has_failed or 0 < earlier == tool.tries - 1,
    }
    if tool.prompt and tool.prompt.listener:
        about["key"] = txn.run(call.run).key
    return f'{{"about":{to_json(about).decode()},"rows":[{",".join(rows)}]}}'


def note_cost(txn: Transaction, call: CallRecord, tool: Tool, event: AttemptEnded) -> None:
    usage = {name: value for name, value in (event.usage or {}).items() if name in _USAGE}
    txn.record(facts.ReasonerReplied(call.key, call.tool, version=tool.version, **usage), call.run)
    tokens = usage.get("input_tokens", 0) + usage.get("output_tokens", 0)
    cost = Decimal(usage.get("cost") or 0)
    allowances.count_reply(txn, call, tokens, cost)
    if call.phase == "sent" and (call.key, call.sends) == (event.key, event.send):
        budgets.free(txn, call)
    if not call.is_pending:
        call.spends = {}  # They were an estimate, which must not be spent as well.
    is_known = usage.get("cost", "0") is not None
    pay_for(txn, call, f"{event.key}.{event.send}", cost if is_known else None)


def pay_for(txn: Transaction, call: CallRecord, label: str, cost: Decimal | None) -> None:
    for budget, most in txn.program.contracts[call.tool].pays_from.items():
        if cost is None:
            budgets.charge_a_guess(txn, budget, call.tool, most, label)
        else:
            budgets.charge(txn, budget, call.tool, cost, label)


def take_reply(txn: Transaction, call: CallRecord, tool: Tool, event: AttemptEnded) -> None:
    if (event.usage or {}).get("cost", "0") is None and _is_cost_limited(txn, call):
        reason = (
            "its cost is limited, but its reasoner gave none: a server must report its usage, "
            "and a function return bt.Answer(..., cost=)"
        )
        lifecycle.refuse(txn, call, Refusal("budget", reason))
        return
    text = artifacts.fetch(txn.view, event.result)
    if event.ending == "proposed":
        objection = _objection_to_uses(call, len(from_json(text)))
    else:
        objection = event.reason or objection_to(txn, call, event.result)
    if event.message and (objection or call.transcript):
        call.messages[len(call.rejected)] = event.message
    if not objection:
        call.has_uses = event.ending == "proposed"
        lifecycle.done(txn, call, event.result, "receiver")
        return
    given = from_json(text) if text.startswith('"') else text
    call.rejected.append((brief(given, LONGEST_REJECTED), objection))
    txn.record(facts.ReasonerRejected(call.key, call.tool, reason=objection), call.run)
    if (tried := call.attempts - call.excused) >= tool.tries:
        lifecycle.refuse(txn, call, Refusal("tries", f"gave up after try {tried}: {objection}"))
    elif call.wanted:
        lifecycle.try_later(txn, call, 0, "a repair is asked for")
    else:
        lifecycle.drop(txn, call)


def _is_cost_limited(txn: Transaction, call: CallRecord) -> bool:
    site = site_of(txn, txn.run(call.run), call.path) if call.meters else None
    limits = [allowance.cost for _, allowance in site.allowances] if site else []
    return bool(txn.program.contracts[call.tool].pays_from) or limits.count(None) < len(limits)


def _objection_to_uses(call: CallRecord, count: int) -> str | None:
    if not call.may_use_tools:
        return "no tool can be used here, so give the answer"
    if count > MOST_USES_IN_A_TURN:
        return f"{count} calls are too many for one turn: the most is {MOST_USES_IN_A_TURN}"
    return None
