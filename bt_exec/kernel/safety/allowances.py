"""What each allowance above a call has had used of it, and whether any is left (law 18)."""

from collections.abc import Iterator
from decimal import Decimal

from bt_exec.kernel.build.site import Site
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import CallRecord, UsedRecord, encode
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.tool import Tool


def objection(txn: Transaction, call: CallRecord, site: Site, tool: Tool) -> str | None:
    """Tokens and cost are known afterwards, so the request that crosses a limit is the last."""
    if not _counts(call, tool):
        return None
    for owner, allowance in site.allowances:
        used = read(txn.view, UsedRecord, call.meters.get(owner.path, "")) or UsedRecord()
        for what in ("turns", "tokens", "cost") if tool.prompt else ("calls",):
            limit = getattr(allowance, what)
            if limit is not None and (getattr(used, what) or 0) >= limit:
                allowed = f"{limit:,} {'is' if what == 'cost' else 'are'} allowed"
                return f"{owner.node.name} has used up its {what}: {allowed}"
    return None


def count_attempt(txn: Transaction, call: CallRecord, tool: Tool) -> None:
    if _counts(call, tool):
        for key in call.meters.values():
            used = read(txn.view, UsedRecord, key) or UsedRecord()
            used.turns += bool(tool.prompt)
            used.calls += not tool.prompt
            txn.view.put(key, encode(used))


def count_reply(txn: Transaction, call: CallRecord, tokens: int, cost: Decimal | None) -> None:
    for key, used in _still_kept(txn, call):
        used.tokens += tokens
        used.cost = (used.cost or 0) + cost if cost else used.cost
        txn.view.put(key, encode(used))


def _counts(call: CallRecord, tool: Tool) -> bool:
    """An undo or a resend must never be held back for want of an allowance."""
    return not call.undoes and (bool(tool.prompt) or call.sends == 0)


def _still_kept(txn: Transaction, call: CallRecord) -> Iterator[tuple[str, UsedRecord]]:
    for key in call.meters.values():
        if (used := read(txn.view, UsedRecord, key)) is not None:
            yield key, used
