"""Rolling budgets. A call that may have happened counts as happening now (law 13).

Its amount is *pending* from the moment it is sent until it settles. Once it is done, the amount
is *spent* for the length of the window, which is half open: what was spent exactly one window
ago no longer counts.

What a request to a reasoner costs is known only afterwards. It goes out while anything is left,
and meanwhile an estimate is pending.
"""

from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import BudgetRecord, CallRecord
from bt_exec.kernel.work import wakeups
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.budget import Budget

# Sums are never rounded, whatever precision the application has set.
_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)
_TIDIED_EACH_TIME = 2
_A_TRIFLE = Decimal("1e-12")
_FADING = Decimal("0.9")
_SHARE_IF_NONE_IS_KNOWN = Decimal("0.01")


def objection(txn: Transaction, budget: Budget, call: CallRecord, amount: Decimal) -> str | None:
    if amount > budget.limit:
        return f"{amount} is more than the whole limit of {budget.limit}"
    record = _record(txn, budget.name)
    own = call.spends.get(budget.name, 0) if call.is_pending else 0
    others = _EXACT.subtract(record.pending, own)
    room = _EXACT.subtract(_EXACT.subtract(budget.limit, others), amount)
    if _fits(txn, budget, room):
        return None
    used = _EXACT.add(record.spent, others)
    return f"{amount} on top of {used} would pass the limit of {budget.limit}"


def is_used_up(txn: Transaction, budget: Budget, most: Decimal | None) -> bool:
    return not _fits(txn, budget, _EXACT.subtract(budget.limit, most or _A_TRIFLE))


def estimate(txn: Transaction, budget: Budget, prompt: str, most: Decimal | None) -> Decimal | None:
    """What to hold for a request, or None if it must first see what others have cost."""
    record = _record(txn, budget.name)
    amount = record.latest.get(prompt) if most is None else most
    room = _EXACT.subtract(_EXACT.subtract(budget.limit, record.pending), most or _A_TRIFLE)
    if record.pending and (amount is None or not _fits(txn, budget, room)):
        return None
    return _A_TRIFLE if amount is None else amount


def charge(txn: Transaction, budget: Budget, prompt: str, cost: Decimal, label: str) -> None:
    """One cheap request must not let a crowd of dear ones through."""
    latest = _record(txn, budget.name).latest
    faded = _EXACT.quantize(_EXACT.multiply(latest.get(prompt, 0), _FADING), _A_TRIFLE)
    latest[prompt] = max(cost, faded)
    if cost:
        _spend(txn, budget.name, cost, label)


def charge_a_guess(
    txn: Transaction, budget: Budget, prompt: str, most: Decimal | None, label: str
) -> None:
    """For a request that may have been billed, and did not say for how much."""
    share = _EXACT.multiply(budget.limit, _SHARE_IF_NONE_IS_KNOWN)
    if amount := _record(txn, budget.name).latest.get(prompt, share) if most is None else most:
        _spend(txn, budget.name, amount, label)


def _fits(txn: Transaction, budget: Budget, room: Decimal) -> bool:
    """Whether what was spent within the window is at most `room`."""
    record, prefix = _record(txn, budget.name), keys.spending(budget.name)
    window_start = prefix + keys.instant(txn.elapsed - budget.window + 1)
    expired: list[str] = []
    for key, spent in txn.view.scan(prefix):
        if key >= window_start or (record.spent <= room and len(expired) >= _TIDIED_EACH_TIME):
            break
        record.spent = _EXACT.subtract(record.spent, Decimal(spent))
        expired.append(key)
    for key in expired:
        txn.view.delete(key)
    return record.spent <= room


def hold(txn: Transaction, call: CallRecord, spends: dict[str, Decimal]) -> None:
    free(txn, call)
    for name, amount in spends.items():
        record = _record(txn, name)
        record.pending = _EXACT.add(record.pending, amount)
    call.spends, call.is_pending = spends, bool(spends)


def free(txn: Transaction, call: CallRecord) -> None:
    for name, amount in call.spends.items() if call.is_pending else ():
        record = _record(txn, name)
        record.pending = _EXACT.subtract(record.pending, amount)
        wakeups.changed(txn, keys.BUDGETS_TOPIC)
    call.is_pending = False


def spend(txn: Transaction, call: CallRecord, label: str) -> None:
    for name, amount in call.spends.items():
        _spend(txn, name, amount, label)
    free(txn, call)


def _spend(txn: Transaction, name: str, amount: Decimal, label: str) -> None:
    record = _record(txn, name)
    record.spent = _EXACT.add(record.spent, amount)
    txn.view.put(f"{keys.spending(name)}{keys.instant(txn.elapsed)}/{label}", str(amount))


def _record(txn: Transaction, name: str) -> BudgetRecord:
    return txn.load_or_new(BudgetRecord, keys.budget(name))
