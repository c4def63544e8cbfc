"""Moves what a run holds from its nodes' old paths to their new ones.

A call's key is made of its node's path, and must never change. So a run remembers each renaming,
and `first_path` leads back to the path under which a node was first reached.
"""

from collections.abc import Callable, Mapping
from typing import TypeVar

from msgspec.structs import replace

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import (
    CallRecord,
    RequestRecord,
    RunRecord,
    SwitchRecord,
    UndoEntry,
    decode,
    encode,
)
from bt_exec.kernel.work.transaction import Transaction

Renames = Mapping[str, str]
"""The new name of the node at each old path."""

V = TypeVar("V")


def renamed(path: str, renames: Renames) -> str:
    """It may go on below the node, as the key of something that the node keeps does."""
    parts = path.split("/")
    return "/".join(renames.get("/".join(parts[: n + 1]), part) for n, part in enumerate(parts))


def first_path(path: str, history: list[dict[str, str]]) -> str:
    for count, renames in reversed([*enumerate(history)]):
        former: list[str] = []
        for name in path.split("/"):
            here = "".join(f"{part}/" for part in former)
            siblings = {
                new: old[len(here) :]
                for old, new in renames.items()
                if old[: old.rfind("/") + 1] == here
            }
            # A node that has taken over a name is not the node that had it.
            taken_over = here + name in renames
            former.append(siblings.get(name) or (f"{name}%new{count}" if taken_over else name))
        path = "/".join(former)
    return path


def rename(txn: Transaction, run: RunRecord, renames: Renames) -> None:
    def new(path: str) -> str:
        return renamed(path, renames)

    run.renamed.append(dict(renames))
    run.nodes, run.grafts = _rekeyed(run.nodes, new), _rekeyed(run.grafts, new)
    run.reactivated = _rekeyed(run.reactivated, new)
    run.alternatives = _rekeyed(run.alternatives, new)
    run.busy_until = _rekeyed(run.busy_until, new)
    run.irreversible = _rekeyed(run.irreversible, new)
    run.not_cleaned_up = _rekeyed(run.not_cleaned_up, new)
    for paths in (run.suspended, run.paused, run.unwinding, run.cut_short):
        paths[:] = map(new, paths)
    run.calls = {id: replace(call, path=new(call.path)) for id, call in run.calls.items()}
    _rename_calls(txn, run, new)
    _rename_switches(txn, run, new)
    for request_id in run.questions:
        _rename_request(txn, request_id, new)
    for prefix in (keys.stashes_of(run.id), keys.graft(run.id, "")):
        rows = list(txn.view.scan(prefix))
        txn.view.apply({key: None for key, _ in rows})
        txn.view.apply({prefix + new(key[len(prefix) :]): text for key, text in rows})


def _rekeyed(by_path: dict[str, V], new: Callable[[str], str]) -> dict[str, V]:
    return {new(path): value for path, value in by_path.items()}


def _rename_calls(txn: Transaction, run: RunRecord, new: Callable[[str], str]) -> None:
    stashes = keys.stashes_of(run.id)

    def restashed(key: str) -> str:
        return key and stashes + new(key[len(stashes) :])

    for prefix in (keys.call(run.id, ""), keys.superseded(run.id, "")):
        for key, text in list(txn.view.scan(prefix)):
            call = decode(CallRecord, text)
            call.path, call.transcript = new(call.path), restashed(call.transcript)
            call.turn_of = call.turn_of and new(call.turn_of)
            call.offered_by = [(new(path), name) for path, name in call.offered_by]
            call.meters = {new(path): restashed(used) for path, used in call.meters.items()}
            txn.view.put(key, encode(call))
            if call.phase == "approval":
                _rename_request(txn, call.request, new)
    for key, text in list(txn.view.scan(keys.undo_log(run.id))):
        entry = decode(UndoEntry, text)
        txn.view.put(key, encode(entry._replace(path=new(entry.path))))


def _rename_request(txn: Transaction, request_id: str, new: Callable[[str], str]) -> None:
    if request := txn.load(RequestRecord, keys.request(request_id)):
        request.path = new(request.path)


def _rename_switches(txn: Transaction, run: RunRecord, new: Callable[[str], str]) -> None:
    """A failed run holds its own in `last_switches`."""
    pairs = [(txn.load(SwitchRecord, key), run.last_switches.get(key)) for key in run.switches]
    for key in run.switches:
        txn.view.delete(key)
    run.switches, run.last_switches = [], {}
    for live, last in pairs:
        if (switch := live or last) is None:
            continue
        if switch.rule.startswith("/"):
            switch.rule = f"/{new(switch.rule[1:])}"
        if rule := txn.program.switch_policies.get(switch.rule):
            switch.name = rule.name
        run.switches.append(key := keys.switch(run.id, switch.rule))
        if live:
            txn.add(key, switch)
        else:
            run.last_switches[key] = switch
