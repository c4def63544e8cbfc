"""The unsettled calls that change the world, listed by tool, so that a check reads only those that
can bear on it (law 20).

Which fields a tool's `changes` uses is read from its code. If that does not show, the tool may use
any field, and its calls bear on every check that reads the world.
"""

from collections.abc import Iterator, Set

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import CallRecord, PredictionRecord, decode, encode
from bt_exec.kernel.work import wakeups
from bt_exec.kernel.work.transaction import Transaction

_ANY_FIELD = ""


def add(txn: Transaction, call: CallRecord, record: PredictionRecord) -> None:
    call.predicted = keys.PREDICTED + keys.number(call.cause)
    txn.view.put(call.predicted, encode(record))
    txn.view.put(_listing(txn, record.tool, call.predicted), call.predicted)


def forget(txn: Transaction, key: str) -> None:
    if record := read(txn.view, PredictionRecord, key):
        txn.view.delete(_listing(txn, record.tool, key))
    txn.view.delete(key)
    wakeups.changed(txn, keys.PREDICTION_TOPIC)


def adopt(txn: Transaction) -> None:
    """New code may use other fields, so the calls are listed anew."""
    txn.view.apply({key: None for key, _ in txn.view.scan(keys.CHANGING)})
    for key, text in list(txn.view.scan(keys.PREDICTED)):
        txn.view.put(_listing(txn, decode(PredictionRecord, text).tool, key), key)


def lists_bearing_on(txn: Transaction, fields: Set[str], proposed: str) -> frozenset[str]:
    """The lists whose calls may change these fields, or what a call that does so reads.

    A call of the tool `proposed` comes after them all.
    """
    footprints = txn.program.footprints
    if not (fields and txn.view.first(keys.CHANGING)):
        return frozenset()
    present = {tool: used for tool, used in footprints.items() if _has_calls(txn, tool)}
    if _has_calls(txn, _ANY_FIELD):
        return frozenset({*present, _ANY_FIELD})
    if txn.program.contracts[proposed].changes and proposed not in footprints:
        return frozenset(present)
    links, reached = [*present.values(), footprints.get(proposed, set())], {*fields}
    while wider := [used for used in links if used & reached and not used <= reached]:
        reached = reached.union(*wider)
    return frozenset(tool for tool, used in present.items() if used & reached)


def listed(txn: Transaction, lists: Set[str], but: str) -> Iterator[PredictionRecord]:
    """In the order in which the calls were made."""
    found = sorted(key for name in lists for _, key in txn.view.scan(keys.changing(name)))
    return filter(None, (read(txn.view, PredictionRecord, key) for key in found if key != but))


def _has_calls(txn: Transaction, name: str) -> bool:
    return bool(txn.view.first(keys.changing(name)))


def _listing(txn: Transaction, tool: str, key: str) -> str:
    name = tool if tool in txn.program.footprints else _ANY_FIELD
    return keys.changing(name) + key.removeprefix(keys.PREDICTED)
