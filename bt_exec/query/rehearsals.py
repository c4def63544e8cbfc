"""What an operator's command would do, found by giving it to the kernel on a copy of the state.

No call is made, and nothing is kept. Only the runs in question are ticked. An undo is taken to
succeed, so that the next one shows; the rehearsal goes past no other call, whose result it lacks.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from bt_exec.kernel.build.program import Program
from bt_exec.kernel.calls import lifecycle
from bt_exec.kernel.flow import dispatch, gate, reflexes, runs
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import State, read
from bt_exec.kernel.state.records import CallRecord, RequestRecord, RunRecord, RunStatus, Waiter
from bt_exec.kernel.state.view import View, first
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.codes import Refusal
from bt_exec.ledger.events import Reply
from bt_exec.model.authority import Approval
from bt_exec.model.exposure import hiding_secrets
from bt_exec.model.values import redaction
from bt_exec.query.outcomes import calls_of, has_an_effect
from bt_exec.query.records import Records, run_named
from bt_exec.query.rows import Entry

MOST_TURNS = 300
MOST_RUNS = 8

Prospect = Literal[
    "sent", "asks", "held", "refused", "withdrawn", "undone", "may_be_undone", "unsettled"
]  # fmt: skip


@dataclass(frozen=True, slots=True)
class Foreseen:
    """`detail` is the role that is asked, the tool that undoes it, or why it is held or refused."""

    key: str
    tool: str
    arguments: Any
    prospect: Prospect
    detail: str = ""
    is_again: bool = False
    is_later: bool = False
    """The run has yet to reach it, so it is judged with the arguments that it had last time."""


@dataclass(frozen=True, slots=True)
class Rehearsal:
    """`entries` would be recorded. `status` and `reason` are the run's after them."""

    reply: Reply
    entries: list[Entry]
    calls: list[Foreseen]
    status: RunStatus
    reason: str


def can_be_rehearsed(program: Program, tree: str) -> bool:
    """A plain behaviour or a visitor may do anything when it is ticked (law 19)."""
    if (found := program.trees.get(tree)) is None:
        return True
    # What a node of the user's may graft is not known.
    if found.declaration.visitors or any(site.grafts_anything for site in found.sites.values()):
        return False
    return found.sites.keys().isdisjoint(program.foreign())


@hiding_secrets
def rehearse(
    records: Records, program: Program, now: int, asked: Asked, run_id: str
) -> Rehearsal | None:
    """None if its tree cannot be ticked without harm."""
    with records._snapshot() as view:
        if not can_be_rehearsed(program, run_named(view, run_id).tree):
            return None
        txn = _begin(view, program, now, asked)
        reply = txn.reply
        if reply.accepted:
            _play(txn, run_id, is_ending=txn.run(run_id).result is not None)
        later = [*_later_calls(txn, run_id)] if reply.accepted else []
        txn.finish()
        after = txn.run(run_id)
        calls = [*_changed_calls(view, txn, run_id), *later] if reply.accepted else []
        return Rehearsal(reply, [*map(Entry._of, txn.entries)], calls, after.status, after.reason)


@hiding_secrets
def rehearse_a_rearm(
    records: Records, program: Program, now: int, asked: Asked, switch: str, run_id: str | None
) -> list[Entry] | None:
    """What would be recorded as the first few runs that follow the switch take it up."""
    with records._snapshot() as view:
        rows = first(view, keys.watchers(keys.switch("", switch)), MOST_RUNS)
        ids = [run_id] if run_id else [Waiter.of(text).run for _, text in rows]
        followers = [run for id in ids if (run := read(view, RunRecord, keys.run(id)))]
        if not all(can_be_rehearsed(program, run.tree) for run in followers):
            return None
        txn = _begin(view, program, now, asked)
        if txn.needs_review:
            reflexes.review(txn)
        # The re-arm of a standing run that is over starts the next.
        started = [id for id in txn.to_tick if not txn.run(id).is_response]
        for id in dict.fromkeys([*(run.id for run in followers), *started]):
            txn.to_tick.setdefault(id, txn.cause)
            _play(txn, id, is_ending=False)
        return [*map(Entry._of, txn.entries)]


def _begin(view: View, program: Program, now: int, asked: Asked) -> Transaction:
    txn = Transaction(program, State(view), now)
    txn.cause = txn.enter(asked.KIND, None, None, {})
    asked.apply(txn)
    return txn


def _play(txn: Transaction, run_id: str, *, is_ending: bool) -> None:
    """If the run `is_ending`, what may have happened is taken not to have, to see what follows."""
    run = txn.run(run_id)
    for _ in range(MOST_TURNS):
        calls = [txn.call(run_id, id) for id in run.calls]
        if run_id in txn.to_tick:
            txn.cause = txn.to_tick.pop(run_id)
            runs.tick(txn, run)
        elif call := next((c for c in calls if c.phase == "queued"), None):
            dispatch.take_to_the_gate(txn, run, call)
        elif call := next((c for c in calls if c.undoes and c.phase == "sent"), None):
            lifecycle.done(txn, call, "null", "receiver")
        elif is_ending and (call := next((c for c in calls if not c.wanted), None)):
            call.doubt = False
            lifecycle.uncount(txn, call)
            lifecycle.drop(txn, call)
            txn.to_tick[run_id] = txn.cause
        elif held := [c for c in calls if c.phase == "held" and _is_let_go(txn, c)]:
            lifecycle.enqueue(txn, held[0])
        else:
            return


def _is_let_go(txn: Transaction, call: CallRecord) -> bool:
    """What held it before the rehearsal may have changed."""
    told = (entry.data.get("key") for entry in txn.entries if entry.kind == "call.held")
    return call.key not in told


def _changed_calls(view: View, txn: Transaction, run_id: str) -> Iterator[Foreseen]:
    run = txn.run(run_id)
    # Of a run with very many calls, those that the rehearsal has changed must not be left out.
    named = (e.data["key"].partition("-")[0] for e in txn.entries if e.kind.startswith("call."))
    changed = (read(txn.view, CallRecord, keys.call(run.id, id)) for id in dict.fromkeys(named))
    by_id = {call.id: call for call in (*calls_of(txn.view, run), *changed) if call}
    new = sorted(by_id.values(), key=lambda call: call.cause)
    undos = {call.undoes: call for call in new if call.undoes}
    held = {e.data["key"]: e.data["reason"] for e in txn.entries if e.kind == "call.held"}
    for call in new:
        was = read(view, CallRecord, keys.call(run.id, call.id))
        is_same = was is not None and was.key == call.key
        if was and is_same and (was.phase == "sent" or was.doubt):
            if has_an_effect(txn.program, call) and not call.undoes:
                undo = _undo_of(txn.program, call) if call.is_in_a_saga else ""
                yield _foreseen(call, "unsettled", undo)
        elif call.phase == "done" and call.undo_entry and run.result and not run.ended:
            if call.id in undos or txn.view.get(call.undo_entry):
                yield _foreseen(call, "may_be_undone", _undo_of(txn.program, call))
        elif was and is_same and was.phase == call.phase and call.settled:
            continue
        elif call.phase == "undone":
            yield _foreseen(call, "undone", undos[call.id].tool if call.id in undos else "")
        elif found := _prospect(txn, call, held):
            yield _foreseen(call, *found, is_again=was is not None and not is_same)


def _prospect(
    txn: Transaction, call: CallRecord, held: dict[str, str]
) -> tuple[Prospect, str] | None:
    match call.phase:
        case "sent" | "queued" | "backoff":
            return "sent", ""
        case "approval":
            return "asks", txn.load_or_new(RequestRecord, keys.request(call.request)).role
        case "held":
            return "held", held.get(call.key, "")
        case "refused":
            return "refused", call.reason
        case "withdrawn":
            return "withdrawn", ""
    return None


def _later_calls(txn: Transaction, run_id: str) -> Iterator[Foreseen]:
    """Those that the run is to make anew, as the gate would judge each now."""
    run = txn.run(run_id)
    if run.result:
        return
    for old in calls_of(txn.view, run):
        if old.undoes or old.phase == "done" or not old.is_to_be_made_anew:
            continue
        trial = txn.trial()
        arguments = old.proposed or old.arguments  # An approver's edit is not made again.
        call = CallRecord(run_id, old.id, old.path, old.tool, arguments, 0, old.generation + 1)
        call.lane, call.meters = old.lane, old.meters
        prospect: Prospect
        match gate.judge(trial, trial.run(run_id), trial.add(keys.call(run_id, old.id), call)):
            case Approval() as approval:
                prospect, detail = "asks", approval.role
            case gate.Hold(reason=reason):
                prospect, detail = "held", reason
            case (Refusal() as refusal) | gate.Repair(refusal=refusal):
                prospect, detail = "refused", f"{refusal.by}: {refusal.reason}"
            case _:
                prospect, detail = "sent", ""
        yield _foreseen(call, prospect, detail, is_again=True, is_later=True)


def _undo_of(program: Program, call: CallRecord) -> str:
    tool = program.unit.tools.get(call.tool)
    return tool.undo.name if tool and tool.undo else ""


def _foreseen(call: CallRecord, prospect: Prospect, detail: str, **when: bool) -> Foreseen:
    arguments = redaction.shown_to_people(call.arguments)
    return Foreseen(call.key, call.tool, arguments, prospect, detail, **when)
