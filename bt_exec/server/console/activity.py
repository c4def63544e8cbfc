"""Who did what: the ledger's inputs that came from people, each with what became of it."""

from dataclasses import dataclass
from datetime import datetime
from typing import get_type_hints

from bt_exec.commands.table import EVENTS
from bt_exec.model.values import redaction
from bt_exec.query.pages import Page, Paged
from bt_exec.query.people import request_if_kept
from bt_exec.query.rows import Entry
from bt_exec.query.runs import details_if_kept
from bt_exec.query.stuck import tool_called
from bt_exec.query.unit import one_moment
from bt_exec.server.access import Reader
from bt_exec.server.console.data import data_router
from bt_exec.server.reading import After
from bt_exec.server.service import Served
from bt_exec.views.text import shown
from bt_exec.views.wording import sentence

ACTIONS_A_PAGE = 50
# A gateway's caller is an agent, whose calls are in the story of its run.
_BY_PEOPLE = [
    kind
    for kind, event in EVENTS.items()
    if get_type_hints(event).get("by") is str and not kind.startswith("session.")
]

router = data_router()


@dataclass(frozen=True, slots=True)
class Action:
    seq: int
    time: datetime
    by: str
    text: str
    run: str | None
    run_key: str | None
    refusal: str


@router.get("/activity")
def activity(_: Reader, service: Served, after: After = None) -> Page[Action]:
    page = service.executive.ledger_page
    with one_moment(service.executive):
        pages = [page(after, ACTIONS_A_PAGE, kind=kind, order="newest") for kind in _BY_PEOPLE]
        end = max((each.next for each in pages if each.next is not None), default=None)
        entries = [entry for each in pages for entry in each.items if entry.seq >= (end or 0)]
        entries.sort(key=lambda entry: -entry.seq)
        if len(entries) > ACTIONS_A_PAGE:
            del entries[ACTIONS_A_PAGE:]
            end = entries[-1].seq
        return Page([_action(service.executive, entry) for entry in entries], end)


def _action(records: Paged, asked: Entry) -> Action:
    text, run_id = _told(records, asked)
    run = details_if_kept(records, run_id)
    refused = f"{asked.kind.partition('.')[0]}.refused"
    later = records.ledger_page(asked.seq, 1).items
    refusal = next((e.data["detail"] for e in later if e.kind == refused), "")
    found, key = (run.id, run.key) if run else (None, None)
    return Action(asked.seq, asked.time, asked.data["by"], text, found, key, refusal)


def _told(records: Paged, asked: Entry) -> tuple[str, str]:
    """The ledger names requests and calls by ids, which mean nothing to a person."""
    data = asked.data
    match asked.kind:
        case "answer.given" if request := request_if_kept(records, data["request"]):
            call = f"{request.tool}({shown(request.arguments)})"
            verb = {"approve": "approves", "reject": "rejects"}.get(data["decision"], "answers")
            subject = call if request.tool else shown(request.question or "")
            value = f": {shown(redaction.shown(data['value']))}" if verb == "answers" else ""
            return f"{data['by']} {verb} {subject}{value}.", request.run
        case "settle.asked" if tool := tool_called(records, data["run"], data["key"]):
            outcome = "happened" if data["happened"] else "did not happen"
            return f"{data['by']} says that {tool} {outcome}.", data["run"]
    return sentence(asked.kind, data), data.get("run", "")
