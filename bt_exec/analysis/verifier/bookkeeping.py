"""What the kernel stores that cannot bear on anything that the search explores.

Each function takes rows and returns rows that the kernel treats alike. A field or a range that is
not named here is kept as it is. What is dropped serves the ledger's links, readers, late reports,
redrives and changes of the definition.
"""

import hashlib
from collections.abc import Set
from functools import lru_cache
from typing import Any

from msgspec import json
from msgspec.structs import replace

from bt_exec.analysis.verifier.states import Rows
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.flow import ordering
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import SETTLED, Mark, OrderRecord, encode

OF_ANY_CALL = frozenset({"sent", "done_by", "was_doubted"})
OF_A_SETTLED_CALL = frozenset(
    {"errand", "sends", "attempts", "excused", "first_sent", "not_before", "stop_asked", "wanted"}
    | {
        "resend",
        "no_resend",
        "approved_as",
        "approved_until",
        "also_approved",
        "queues_as",
        "spends",
        "previously",
    }
)
OF_ANY_RUN = frozenset({"ticked", "refusals"})
"""At rest no wake-up is pending, so every change to come is later than every tick.
Refusals are counted only to stop a tree that never comes to rest."""
OF_AN_ENDED_RUN = frozenset(
    {"priority", "called_off", "why", "reason", "state", "blackboard", "nodes", "polled"}
    | {"last_refused", "latches", "suspended", "paused", "cut_short"}
    | {"irreversible", "not_cleaned_up", "ended_at", "last_latches", "beyond_retry", "cancelled_by"}
)
_FINAL = SETTLED - {"withdrawn"}


class Bookkeeping:
    def __init__(self, program: Program, *, keeps_ids: bool, newest_before: int | None) -> None:
        """`newest_before` is an instant after every time that a signal states, and before now."""
        self._program = program
        self._dropped = {
            "open",
            "definition",
            "sketch",
            "uses",
            "used",
            "sealed",
            "migrations",
            "protections",
        } | (set() if keeps_ids else {"seen"})
        self._newest_before = newest_before
        is_opaque = has_own_code(program)
        self._keeps_arrival = is_opaque or "envelope" in program.taken
        routes = program.routes.values()
        self._keeps_start = (
            is_opaque or program.trackers or any(r.buffers or r.is_sampled for r in routes)
        )
        self._keeps_onset = {
            keys.reflex(name)
            for name, reflex in program.reflexes.items()
            if is_opaque or reflex.declared.aborts
        }
        self._unmonitored = {
            path
            for tree in program.trees.values()
            for path, site in tree.sites.items()
            if getattr(site.node, "monitors", None) == [] and not _is_the_users(site.node)
        }
        # Most of a run's rows are the same from one step to the next.
        self._call = lru_cache(4096)(self._call_row)
        self._input = lru_cache(256)(self._input_row)

    def drops(self, key: str) -> bool:
        return key.partition("/")[0] in self._dropped

    def shared_row(self, key: str, text: str) -> str:
        match key.partition("/")[0]:
            case "seen":
                return "0"
            case "mail":
                # A wait gets only the data, and the key has the position.
                return encode(_without(json.decode(text), {"seq", "arrived"}) | {"time": 0})
            case "order":
                return encode(OrderRecord([*map(self._mark, ordering.marks_in(text))]))
            case "reflex" if key not in self._keeps_onset:
                return encode(_without(json.decode(text), {"fired_at"}))
        return text

    def run_rows(self, run_id: str, rows: Rows) -> dict[str, str]:
        key = keys.run(run_id)
        run = _without(json.decode(rows[key]), OF_ANY_RUN)
        if "result" in run and run.get("status") == run["result"]:
            # A standing run leaves its switches to the next.
            left = {key: text for key, text in rows.items() if key.startswith(keys.SWITCHES)}
            dropped = OF_AN_ENDED_RUN - {"reason"} if left else OF_AN_ENDED_RUN
            return {key: encode(_without(run, dropped) | {"cause": 0})} | left
        # Where a run began only tells which signals and breaches came after that.
        run["cause"] = run["cause"] if self._keeps_start else 0
        run["nodes"] = dict(sorted(run.get("nodes", {}).items()))
        for path in self._unmonitored & run["nodes"].keys():
            # Only monitors ask when the advanced side of a Simplex last acted.
            status, stage, *memory = run["nodes"][path]
            memory = [_without(fields, {"last_active"}) for fields in memory]
            run["nodes"][path] = [status, stage, *filter(None, memory)]
        kept = {key: encode(run)}
        trail = tuple(key for key in rows if key.startswith("trail/"))
        for key, text in rows.items():
            match key.partition("/")[0]:
                case "call":
                    kept[key] = self._call(text, trail)
                case "input":
                    kept[key] = self._input(text)
                case "latch":
                    # Only a re-arm or a dwell asks when it switched.
                    switch = json.decode(text)
                    is_final = "back" not in switch
                    kept[key] = encode(_without(switch, {"engaged_at"})) if is_final else text
                case "run" | "superseded":
                    pass
                case _:
                    kept[key] = text
        return _with_requests_named(run_id, kept)

    def predicted_causes(self, rows: Rows) -> set[int]:
        """Positions that may yet order one run's prediction among those of others."""
        contracts = self._program.contracts
        if not any(contract.changes for contract in contracts.values()):
            return set()
        calls = (json.decode(text) for key, text in rows.items() if key.startswith("call/"))
        return {c["cause"] for c in calls if c["cause"] and contracts[c["tool"]].changes}

    def _mark(self, mark: Mark) -> Mark:
        if (before := self._newest_before) is None:
            return replace(mark, seq=0)
        if mark.clock is None:
            # It is newer than any signal that states its time, and older than any other.
            return Mark(before, before, 0)
        return replace(mark, seq=0, arrived=before)

    def _call_row(self, text: str, trail: tuple[str, ...]) -> str:
        call = _without(json.decode(text), OF_ANY_CALL)
        if call.get("phase") in _FINAL:
            call = _without(call, OF_A_SETTLED_CALL) | {"cause": 0}
        if call.get("phase") == "refused":
            call = _without(call, {"effect", "has_undo"})
        if call.get("trail") not in trail:
            call.pop("trail", None)
        if call.get("phase") != "approval":
            call.pop("request", None)
        if call.get("phase") in ("sent", "in_doubt", "held", "approval"):
            call.pop("not_before", None)
        if "first_sent" in call and not self._program.contracts[call["tool"]].tool.key_span:
            call["first_sent"] = 0
        return encode(call)

    def _input_row(self, text: str) -> str:
        signal = _without(json.decode(text), {"seq", "arrived"})
        return encode(signal if self._keeps_arrival else signal | {"time": 0})


def _with_requests_named(run_id: str, rows: dict[str, str]) -> dict[str, str]:
    """An id is a hash of a ledger position. Name each request after its holder instead."""
    for key in [key for key in rows if key.startswith("request/")]:
        request = json.decode(rows.pop(key))
        if "call" in request:
            holder = None if "status" in request else request["call"]
        else:
            holder = next((k for k, text in rows.items() if text == request["id"]), None)
        if holder is not None:
            expires = 0 if "status" in request else request["expires"]
            rows[key] = encode(request | {"cause": 0, "expires": expires})
    for key in [key for key in rows if key.startswith("request/")]:
        request = json.decode(rows[key])
        holder = request.get("call") or next(k for k, text in rows.items() if text == request["id"])
        old, new = request["id"], f"{run_id}-{hashlib.sha256(holder.encode()).hexdigest()[:12]}"
        if old != new:
            rows = {k.replace(old, new): text.replace(old, new) for k, text in rows.items()}
    return rows


def _without(record: dict[str, Any], fields: Set[str]) -> dict[str, Any]:
    return {name: value for name, value in record.items() if name not in fields}


def has_own_code(program: Program) -> bool:
    """A node or monitor of the user's own may read anything that the context offers."""
    nodes = [site.node for tree in program.trees.values() for site in tree.sites.values()]
    durable = [node for node in nodes if hasattr(node, "site")]
    monitors = [monitor for node in durable for monitor in getattr(node, "monitors", ())]
    return any(map(_is_the_users, [*durable, *monitors]))


def _is_the_users(part: object) -> bool:
    return not type(part).__module__.startswith("bt_exec.")
