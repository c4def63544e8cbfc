"""The properties of control loops and reactions: what may go out, be dropped or be made anew."""

from collections.abc import Iterator
from typing import Any

from bt_exec.analysis.verifier.bookkeeping import is_the_users
from bt_exec.analysis.verifier.laws import FRESH, HARMLESS, Broken, named, records_of
from bt_exec.analysis.verifier.truth import Truth, of_run
from bt_exec.kernel.build.site import Site
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import CallRecord, RunRecord, SignalRecord, decode
from bt_exec.kernel.state.view import View
from bt_exec.ledger.events import Entry, Send
from bt_exec.model.tool import Tool
from bt_exec.nodes.control.deadline import Deadline
from bt_exec.nodes.control.every import Every
from bt_exec.nodes.leaves.act import Act
from bt_exec.nodes.leaves.wait_for_job import WaitForJob
from bt_exec.sdk.node import Node


def on_entry(truth: Truth, entry: Entry, before: View) -> Iterator[Broken]:
    # A reasoner that is asked to mend its reply is still planning.
    is_a_wait = entry.kind == "call.held" or (
        entry.kind == "call.delayed"
        and (entry.data["seconds"] > 0 or not _tool(truth, entry.data["tool"]).is_reasoner)
    )
    if not entry.run or not (is_a_wait or entry.kind == "call.withdrawn"):
        return
    call_id, tool = entry.data["key"].partition("-")[0], _tool(truth, entry.data["tool"])
    if is_a_wait:
        call = read(truth.view, CallRecord, keys.call(entry.run, call_id))
        if call and _is_harmless(tool) and (site := truth.site(call.run, call.path)):
            truth.save(of_run(call.run, "waited", call_id), bool(site.turn_of))
    elif entry.data.get("reason") or entry.data.get("may_have_happened"):
        call = read(before, CallRecord, keys.call(entry.run, call_id))
        is_stopped = not entry.data.get("reason")
        if why := _why_it_is_owed(truth, tool, call, before, is_stopped=is_stopped):
            yield Broken(HARMLESS, f"{tool.name} was dropped, though {why}")


def on_sending(truth: Truth, send: Send) -> Iterator[Broken]:
    if send.attempt_kind != "call" or not truth.load(of_run(send.run, "waited", send.call), False):
        return
    run, call = records_of(truth.view, send)
    site = truth.site(run.id, call.path)
    if site and site.turn_of and site.perishes and not call.undoes:
        why = _why_it_is_stale(truth, run, site, site.turn_of)
        if why and not _is_committed(truth, run, site.turn_of):
            yield Broken(FRESH, f"{named(send)} had had to wait, and went out though {why}")


def on_landing(truth: Truth, send: Send) -> Iterator[Broken]:
    """Before it is noted. Those of an `Every`'s past turns have been forgotten by now."""
    tool, (_, call) = _tool(truth, send.tool), records_of(truth.view, send)
    others = (landing for id, landing in truth.landings(send.run) if id != send.call)
    if call.undoes or not any((o.path, o.tool) == (call.path, call.tool) for o in others):
        return
    site = truth.site(send.run, call.path)
    if site is None or site.is_grafted or site.is_a_clean_up or site.may_repeat:
        return
    # A job starts anew and updates its goal, and a node of the user's own may begin anew at will.
    above = (each.node for each in site.ancestors() if isinstance(each.node, Node))
    if type(site.node) is not Act or any(map(is_the_users, above)):
        return
    keeps_turns = site.bodies or tool.undo or not all(isinstance(n, Every) for n in site.loops)
    if not (_is_harmless(tool) or (site.loops and keeps_turns)):
        yield Broken(HARMLESS, f"{named(send)} was made anew, though that is not harmless")


def at_rest(truth: Truth, run: RunRecord) -> None:
    for key, _ in list(truth.view.scan(of_run(run.id, "waited"))):
        if key.rpartition("/")[2] not in run.calls:
            truth.view.delete(key)


def _why_it_is_owed(
    truth: Truth, tool: Tool, call: CallRecord | None, before: View, *, is_stopped: bool
) -> str | None:
    if not _is_harmless(tool):
        return "it is not harmless to lose"
    if call is None or (site := truth.site(call.run, call.path)) is None:
        return None
    is_replaced = site.turn_of or any(up.alternatives or up.commands for up in site.ancestors())
    is_of_a_job = isinstance(site.node.parent, WaitForJob)
    if is_stopped and not call.undoes and (is_of_a_job or (is_replaced and site.perishes)):
        return None
    if call.undoes or site.is_a_clean_up or site.turn_of is None:
        return "no later turn makes up for it"
    for _, text in before.scan(keys.call(call.run, "")):
        other = decode(CallRecord, text)
        is_of_this_turn = not other.reopened and other.phase not in ("refused", "withdrawn")
        if is_of_this_turn and _is_costly(_tool(truth, other.tool)):
            place = truth.site(call.run, other.path)
            if place and place.turn_of is site.turn_of and not (other.undoes or call.settled):
                return f"its turn has asked for {other.tool}"
    return None


def _why_it_is_stale(truth: Truth, run: RunRecord, site: Site, body: Site) -> str | None:
    for above in (each for each in site.ancestors() if body.contains(each.path)):
        due = _memory(run, above).get("due") if isinstance(above.node, Deadline) else None
        if due is not None and due <= truth.now:
            return "its deadline had passed"
    assert body.parent is not None
    loop, beat = body.parent.node, _memory(run, body.parent).get("beat")
    if not isinstance(loop, Every) or beat is None:
        return None
    if loop._signal is None:
        return "a newer period had come" if beat + loop._period <= truth.now else None
    newest = read(truth.view, SignalRecord, keys.sample(loop._signal.__signal_type__))
    return "a newer sample had come" if newest and newest.seq > beat else None


def _is_committed(truth: Truth, run: RunRecord, body: Site) -> bool:
    """The call that committed the turn may be gone, with a turn of a loop inside it."""
    stashes = truth.view.scan(keys.stashes(run.id, body.path)) if body.may_commit else ()
    return any(key.endswith("%committed") for key, _ in stashes)


def _is_harmless(tool: Tool) -> bool:
    """From its terms, so that a fault in the kernel's own answer shows."""
    return tool.resend == "idempotent" and not _is_costly(tool)


def _is_costly(tool: Tool) -> bool:
    return tool.effect == "irreversible" or bool(tool.undo or tool.spends)


def _memory(run: RunRecord, site: Site) -> dict[str, Any]:
    return next((part for part in run.nodes.get(site.path, ()) if isinstance(part, dict)), {})


def _tool(truth: Truth, name: str) -> Tool:
    return truth.program.contracts[name].tool
