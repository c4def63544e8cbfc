"""What a person must know of a run's past before acting on it: each no, hand-over and retry."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from bt_exec.kernel.build.program import Program
from bt_exec.query.facts import refusal_code
from bt_exec.query.hindsight import latest
from bt_exec.query.pages import Paged
from bt_exec.query.people import request_if_kept
from bt_exec.query.rows import Entry, Request

Kind = Literal["rejected", "handed_over", "dismissed", "retried"]


@dataclass(frozen=True, slots=True)
class Precedent:
    """A rejection or a hand-over is of a `tool` with its `arguments`, or else of a `question`."""

    kind: Kind
    seq: int
    time: datetime
    by: str = ""
    reason: str = ""
    tool: str | None = None
    arguments: Any = None
    question: str | None = None
    proposed: Any = None
    """The arguments before any edit."""


def precedents_of(records: Paged, program: Program, run_id: str) -> list[Precedent]:
    """Oldest first."""
    with records._snapshot():
        found = _rejections(records, run_id) + _retries(records, run_id)
        found += hand_overs_of(records, program, run_id) + _dismissals(records, run_id)
    return sorted(found, key=lambda each: each.seq)


def precedents_for(records: Paged, program: Program, request: Request) -> list[Precedent]:
    """None unless its run has been retried, or the same has been asked in it and rejected."""
    with records._snapshot():
        if _retries(records, request.run):
            return precedents_of(records, program, request.run)
        rejections = _rejections(records, request.run)
    asked = request.tool, request.question, request.proposed or request.arguments
    same = [each for each in rejections if (each.tool, each.question, each.proposed) == asked]
    return sorted(same, key=lambda each: each.seq)


def rejection_behind(records: Paged, refused: Entry | None) -> Precedent | None:
    """A no to a request that had closed leaves no entry but the answer and the call's refusal."""
    if refused is None or refused.kind != "call.refused":
        return None
    cause = next(records.causes(refused), None)
    if cause is None or refusal_code(refused.data) != "approval":
        return None
    is_late = cause.kind == "answer.given" and cause.data["decision"] == "reject"
    return _rejection(records, cause) if is_late or cause.kind == "request.rejected" else None


def hand_overs_of(records: Paged, program: Program, run_id: str) -> list[Precedent]:
    """What its fallbacks have asked or done for good. A refused call hands nothing on."""
    switches = [
        e for kind in ("switched", "followed") for e in latest(records, run_id, f"simplex.{kind}")
    ]
    if not (sides := tuple({f"{entry.data['node']}/fallback/" for entry in switches})):
        return []
    done = {entry.data["key"]: entry for entry in latest(records, run_id, "call.done")}
    found = []
    for call in (entry.data for entry in latest(records, run_id, "call.proposed")):
        tool, landed = program.unit.tools.get(call["tool"]), done.get(call["key"])
        is_final = (tool is None or tool.effect == "irreversible") and not call.get("undoes")
        if landed and is_final and call["node"].startswith(sides):
            what = {"tool": call["tool"], "arguments": call["arguments"]}
            found.append(Precedent("handed_over", landed.seq, landed.time, **what))
    declined = {entry.data["request"] for entry in latest(records, run_id, "request.rejected")}
    return found + [
        Precedent("handed_over", entry.seq, entry.time, question=entry.data.get("question"))
        for entry in latest(records, run_id, "request.opened")
        if entry.data.get("node", "").startswith(sides) and entry.data["request"] not in declined
    ]


def _rejections(records: Paged, run_id: str) -> list[Precedent]:
    found = [_rejection(records, entry) for entry in latest(records, run_id, "request.rejected")]
    behind = (rejection_behind(records, entry) for entry in latest(records, run_id, "call.refused"))
    return [*{each.seq: each for each in (*found, *behind) if each}.values()]


def _rejection(records: Paged, entry: Entry) -> Precedent:
    data, asked = entry.data, request_if_kept(records, entry.data["request"])
    said = entry.seq, entry.time, data["by"], data.get("reason") or data.get("remark", "")
    if asked is None:
        return Precedent("rejected", *said)
    proposed = asked.proposed or asked.arguments
    return Precedent("rejected", *said, asked.tool, asked.arguments, asked.question, proposed)


def _retries(records: Paged, run_id: str) -> list[Precedent]:
    """A retry of failed undos asks for nothing anew."""
    entries = (entry for entry in latest(records, run_id, "run.retried") if not entry.data["undos"])
    return [Precedent("retried", entry.seq, entry.time, entry.data["by"]) for entry in entries]


def _dismissals(records: Paged, run_id: str) -> list[Precedent]:
    return [
        Precedent("dismissed", each.seq, each.time, each.data["by"], each.data.get("reason", ""))
        for each in latest(records, run_id, "run.dismissed")
    ]
