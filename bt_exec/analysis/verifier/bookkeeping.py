"""What the kernel stores that cannot bear on anything that the search explores.

Each function takes rows and returns rows that the kernel treats alike. A field that is not named
here is kept as it is, and `ranges` says which ranges go whole. What is dropped serves the ledger's
links, readers, late reports, redrives and changes of the definition.
"""

import hashlib
from functools import cache, lru_cache
from typing import Any, TypeVar

from msgspec import NODEFAULT
from msgspec.structs import fields, replace

from bt_exec.analysis.verifier import cells
from bt_exec.analysis.verifier.ranges import range_of
from bt_exec.analysis.verifier.rewriting import held_in, rewritten
from bt_exec.analysis.verifier.states import Rows
from bt_exec.kernel.build.program import Program
from bt_exec.kernel.build.site import Site
from bt_exec.kernel.flow import ordering
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.meanings import Meaning
from bt_exec.kernel.state.records import (
    SETTLED,
    CallRecord,
    Mark,
    OrderRecord,
    Record,
    ReflexRecord,
    RequestRecord,
    RunRecord,
    SignalRecord,
    SwitchRecord,
    decode,
    encode,
)
from bt_exec.nodes.agents.chat import Chat
from bt_exec.sdk.node import Node

R = TypeVar("R", bound=Record)

OF_ANY_CALL = ("sent", "done_by", "was_doubted")
OF_A_SETTLED_CALL = (
    "attempt_kind", "sends", "attempts", "excused", "first_sent", "not_before", "stop_asked",
    "wanted", "resend", "no_resend", "approved_as", "approved_until", "also_approved", "queues_as",
    "spends", "previously", "has_waited", "offered_by", "is_overtaken", "yeses",
)  # fmt: skip
OF_ANY_RUN = ("ticked", "refusals", "last_sent", "unanswered", "joinable_until")
"""At rest no wake-up is pending, so every change to come is later than every tick.
Refusals are counted only to stop a tree that never comes to rest.
Only a late report asks what was sent last, and only a reader what was dropped last.
Only a prune asks until when a run's calls may be joined."""
OF_AN_ENDED_RUN = (
    "priority", "called_off", "why", "state", "blackboard", "nodes", "polled", "last_refused",
    "switches", "suspended", "paused", "cut_short", "irreversible", "not_cleaned_up", "ended_at",
    "last_switches", "beyond_retry", "cancelled_by", "reactivated", "alternatives", "busy_until",
    "occasions",
)  # fmt: skip
OF_A_CLOSED_QUESTION = ("request", "askings", "asked_at", "asked_when")
"""In a chat's memory. Its next question sets them all anew."""
_FINAL = SETTLED - {"withdrawn"}
_CLOSED = "closed"
"""In a node's memory, in place of the id of a request that is no longer kept."""


class Bookkeeping:
    def __init__(
        self,
        program: Program,
        *,
        ordered: frozenset[str],
        keeps_ids: bool,
        newest_before: int | None,
    ) -> None:
        """`newest_before` is an instant after every time that a signal states, and before now.

        Calls of the `ordered` tools keep their order among those of other runs.
        """
        self._program = program
        self._keeps_ids = keeps_ids
        self._newest_before = newest_before
        is_opaque = has_own_code(program)
        self._keeps_arrival = is_opaque or "envelope" in program.taken
        self._chats = {site.path for site in chats_of(program)}
        self.orders_mail = is_opaque or bool(self._chats)
        """A node may ask whether a signal came, or was made, before some step of its own."""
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
            if getattr(site.node, "monitors", None) == [] and not is_the_users(site.node)
        }
        self._predicts = ordered | {
            name for name, each in program.contracts.items() if each.changes
        }
        # Most of a run's rows are the same from one step to the next.
        self._call = lru_cache(4096)(self._call_row)
        self._input = lru_cache(256)(self._input_row)
        self._predicted_cause = lru_cache(4096)(self._predicted_cause_of)

    def drops(self, key: str) -> bool:
        return range_of(key) == "seen" and not self._keeps_ids

    def shared_row(self, key: str, text: str) -> str:
        match range_of(key):
            case "seen":
                return "0"
            case "mail" if not self.orders_mail:
                # A wait gets only the data, and the key has the position.
                return encode(replace(decode(SignalRecord, text), seq=0, arrived=0, time=0))
            case "mail" | "letter":
                return encode(replace(decode(SignalRecord, text), seq=0, arrived=0))
            case "order":
                return encode(OrderRecord([*map(self._mark, ordering.marks_in(text))]))
            case "reflex" if key not in self._keeps_onset:
                return encode(replace(decode(ReflexRecord, text), fired_at=0))
        return text

    def run_rows(self, run_id: str, rows: Rows) -> dict[str, str]:
        key = keys.run(run_id)
        run = _without(decode(RunRecord, rows[key]), OF_ANY_RUN)
        # A gateway's caller may ask again after its run has ended.
        if run.ended and not self._program.trees[run.tree].gateway:
            # A standing run leaves its switches to the next.
            left = {key: text for key, text in rows.items() if key.startswith(keys.SWITCHES)}
            run.cause, run.hears_from, run.reason = 0, 0, run.reason if left else ""
            return {key: encode(_without(run, OF_AN_ENDED_RUN))} | left
        # Where a run began only tells which signals and breaches came after that.
        if not self._keeps_start:
            run.cause = run.hears_from = 0
        run.nodes = dict(sorted(run.nodes.items()))
        run.reactivated = dict(sorted(run.reactivated.items()))
        run.busy_until = dict(sorted(run.busy_until.items()))
        for path in self._unmonitored & run.nodes.keys():
            # Only monitors ask when the advanced side of a Simplex last acted.
            status, stage, *memory = run.nodes[path]
            for values in memory:
                values.pop("last_active", None)
                values.pop("last_tried", None)
            run.nodes[path] = [status, stage, *filter(None, memory)]
        kept = dict(rows)
        undo_log = tuple(key for key in rows if range_of(key) == "trail")
        requests = _of_use_to_a_repeat(rows) if self._program.trees[run.tree].gateway else ()
        for key, text in rows.items():
            match range_of(key):
                case "call":
                    kept[key] = self._call(text, undo_log, requests)
                case "input":
                    kept[key] = self._input(text)
                case "latch" if (switch := decode(SwitchRecord, text)).back == "never":
                    # Only a re-arm or a dwell asks when it switched.
                    kept[key] = encode(replace(switch, engaged_at=0))
        names = _name_the_requests(run_id, kept)
        if names and self.orders_mail:
            self._rename_in_memories(run, names)
        kept[keys.run(run_id)] = encode(run)
        names = {id: name for id, name in names.items() if name != _CLOSED}
        return rewritten(kept, Meaning.REQUEST, names) if names else kept

    def _rename_in_memories(self, run: RunRecord, names: dict[str, str]) -> None:
        """A chat remembers which request it has put to its user. A name may come again."""
        for path, (status, stage, *memory) in run.nodes.items():
            for values in memory:
                values |= {k: names[v] for k, v in values.items() if type(v) is str and v in names}
                if path in self._chats and values.get("request") == _CLOSED:
                    for name in OF_A_CLOSED_QUESTION:
                        values.pop(name, None)
            run.nodes[path] = [status, stage, *filter(None, memory)]

    def predicted_causes(self, rows: Rows) -> set[int]:
        """Positions that may yet order one run's call or prediction among those of others."""
        if not self._predicts:
            return set()
        calls = (text for key, text in rows.items() if range_of(key) == "call")
        return {*map(self._predicted_cause, calls)} - {0}

    def _predicted_cause_of(self, text: str) -> int:
        call = decode(CallRecord, text)
        return call.cause if call.tool in self._predicts else 0

    def _mark(self, mark: Mark) -> Mark:
        if (before := self._newest_before) is None:
            return replace(mark, seq=0)
        if mark.clock is None:
            # It is newer than any signal that states its time, and older than any other.
            return Mark(before, before, 0)
        return replace(mark, seq=0, arrived=before)

    def _call_row(self, text: str, undo_log: tuple[str, ...], requests: tuple[str, ...]) -> str:
        call = _without(decode(CallRecord, text), OF_ANY_CALL)
        if call.phase in _FINAL:
            call = replace(_without(call, OF_A_SETTLED_CALL), cause=0)
        if call.phase == "refused":
            call.effect, call.has_undo = "none", False
        if call.undo_entry not in undo_log:
            call.undo_entry = ""
        if call.phase != "approval" and not (call.ticket and call.request in requests):
            call.request = ""
        if call.phase in ("sent", "in_doubt", "held", "approval"):
            call.not_before = None
        if call.first_sent is not None and not self._program.contracts[call.tool].tool.key_span:
            call.first_sent = 0
        return encode(call)

    def _input_row(self, text: str) -> str:
        signal = replace(decode(SignalRecord, text), seq=0, arrived=0)
        return encode(signal if self._keeps_arrival else replace(signal, time=0))


def _of_use_to_a_repeat(rows: Rows) -> tuple[str, ...]:
    """To ask again reopens a withdrawn request, and joins a call that was rejected."""
    texts = (text for key, text in rows.items() if key.startswith(keys.REQUESTS))
    requests = (decode(RequestRecord, text) for text in texts)
    return tuple(each.id for each in requests if each.status in ("withdrawn", "rejected"))


def _name_the_requests(run_id: str, rows: dict[str, str]) -> dict[str, str]:
    """An id is a hash of a ledger position. Name each after its holder, or else drop its row."""
    names = {}
    for key in [key for key in rows if key.startswith(keys.REQUESTS)]:
        request = decode(RequestRecord, rows.pop(key))
        names[request.id] = _CLOSED
        if holder := _holder_of(request, rows):
            may_expire = request.status == "open" or (
                request.call and request.status == "withdrawn"
            )
            request.cause, request.expires = 0, request.expires if may_expire else 0
            rows[key] = encode(request)
            digest = hashlib.sha256(holder.encode()).hexdigest()[:12]
            names[request.id] = cells.request_name(run_id, digest)
    return names


def _holder_of(request: RequestRecord, rows: Rows) -> str | None:
    """The call that waits for an approval, or the row by which a node knows its question."""
    if request.call:
        text = rows.get(keys.call(request.run, request.call))
        return request.call if text and decode(CallRecord, text).request == request.id else None
    stashes = (row for row in rows.items() if range_of(row[0]) == "stash")
    return next((key for key, text in stashes if request.id in held_in(key, text).requests), None)


def _without(record: R, names: tuple[str, ...]) -> R:
    return replace(record, **_defaults(type(record), names))


@cache
def _defaults(kind: type[Record], names: tuple[str, ...]) -> dict[str, Any]:
    """A name that the record does not have is a KeyError."""
    by_name = {field.name: field for field in fields(kind)}
    chosen = (by_name[name] for name in names)
    return {f.name: f.default_factory() if f.default is NODEFAULT else f.default for f in chosen}


def chats_of(program: Program) -> list[Site]:
    sites = (site for tree in program.trees.values() for site in tree.sites.values())
    return [site for site in sites if isinstance(site.node, Chat)]


def has_own_code(program: Program) -> bool:
    """A node or monitor of the user's own may read anything that the context offers."""
    nodes = [site.node for tree in program.trees.values() for site in tree.sites.values()]
    durable = [node for node in nodes if isinstance(node, Node)]
    monitors = [monitor for node in durable for monitor in getattr(node, "monitors", ())]
    return any(map(is_the_users, [*durable, *monitors]))


def is_the_users(part: object) -> bool:
    return not type(part).__module__.startswith("bt_exec.")
