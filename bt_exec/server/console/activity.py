"""Who did what: the ledger's inputs that came from people, each with what became of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, takewhile
from typing import get_type_hints

from bt_exec.commands.table import EVENTS
from bt_exec.model.values import redaction
from bt_exec.query.hindsight import change_in
from bt_exec.query.pages import Page, Paged, is_like
from bt_exec.query.people import request_if_kept
from bt_exec.query.rows import Entry
from bt_exec.query.runs import details_if_kept
from bt_exec.query.stuck import tool_called
from bt_exec.query.unit import one_moment
from bt_exec.server.access import Reader
from bt_exec.server.console.data import data_router
from bt_exec.server.console.effects import change_text, subject_of
from bt_exec.server.console.sequels import Sequel, sequel_of
from bt_exec.server.reading import After
from bt_exec.server.service import Served, Service
from bt_exec.server.turned_away import Attempt
from bt_exec.views.text import shown
from bt_exec.views.wording import call_text, sentence, why_refused

ACTIONS_A_PAGE = 50
FIRST_FACTS = 4
"""Of an input. Its refusal or its edit is among them."""
MOST_READ = 2_000
"""For one page that is filtered: of each kind of action, or of one run's entries."""
# A gateway's caller is an agent, whose calls are in the story of its run.
_BY_PEOPLE = [
    kind
    for kind, event in EVENTS.items()
    if get_type_hints(event).get("by") is str and not kind.startswith("session.")
]

router = data_router()


@dataclass(frozen=True, slots=True)
class Action:
    """One that the server turned away is not in the ledger, and has no `seq`."""

    seq: int | None
    time: datetime
    by: str
    text: str
    run: str | None
    run_key: str | None
    refusal: str
    reason: str = ""
    """In the person's own words."""
    sequel: Sequel | None = None


@router.get("/activity")
def activity(
    _: Reader, service: Served, by: str = "", run: str = "", after: After = None
) -> Page[Action]:
    """`by` is a name in any case, and `run` an id or a key, or else a part of a key in any case."""
    executive, person = service.executive, by.strip().casefold()
    with one_moment(executive):
        about = run and (service.run_if_kept(run) or service.run_if_kept(run.strip()))
        part = "" if about else run.strip().casefold()
        if about:
            page = _about_a_run(executive, about.id, after)
        else:
            page = _of_every_kind(executive, after, MOST_READ if person or part else ACTIONS_A_PAGE)
        entries = [e for e in page.items if person in ("", e.data["by"].casefold())]
        if part:
            entries = [e for e in entries if _is_like(executive, _run_of(executive, e), part)]
        end = entries[ACTIONS_A_PAGE - 1].seq if len(entries) > ACTIONS_A_PAGE else page.next
        actions = [_action(service, entry) for entry in entries[:ACTIONS_A_PAGE]]
        attempts = (
            _attempt(service, each)
            for each in service.turned_away.between(end, after)
            if person in ("", each.by.casefold()) and (not about or each.run == about.id)
            if not part or _is_like(executive, each.run, part)
        )
        actions += islice(attempts, ACTIONS_A_PAGE)
    return Page(sorted(actions, key=lambda action: action.time, reverse=True), end)


def _of_every_kind(records: Paged, after: int | None, most: int) -> Page[Entry]:
    pages = [records.ledger_page(after, most, kind=kind, order="newest") for kind in _BY_PEOPLE]
    end = max((page.next for page in pages if page.next is not None), default=None)
    entries = [entry for page in pages for entry in page.items if entry.seq >= (end or 0)]
    return Page(sorted(entries, key=lambda entry: -entry.seq), end)


def _about_a_run(records: Paged, run: str, after: int | None) -> Page[Entry]:
    """An input is no run's entry, but it is the cause of one that names a person or a refusal."""
    page = records.ledger_page(after, MOST_READ, run=run, order="newest")
    own = {entry.seq for entry in page.items}
    firsts = (
        entry
        for entry in page.items
        if entry.cause not in own and entry.data.keys() & {"by", "person", "detail"}
    )
    asked = {c.seq: c for entry in firsts for c in _cause(records, entry) if c.kind in _BY_PEOPLE}
    entries = [
        entry for seq, entry in sorted(asked.items(), reverse=True) if seq < (after or seq + 1)
    ]
    return Page(entries, page.next and min([page.next, *asked]))


def _run_of(records: Paged, asked: Entry) -> str | None:
    """A program may have named it by its key, which a later run can have taken since."""
    if "request" in asked.data:
        request = request_if_kept(records, asked.data["request"])
        return request.run if request else None
    if not (name := asked.data.get("run")):
        return None
    later = records.ledger_page(asked.seq, FIRST_FACTS).items
    return next((entry.run for entry in later if entry.cause == asked.seq and entry.run), name)


def _is_like(records: Paged, run_id: str | None, part: str) -> bool:
    run = details_if_kept(records, run_id)
    return run is not None and is_like(part, run.id, run.key)


def _cause(records: Paged, entry: Entry) -> Iterator[Entry]:
    return islice(records.causes(entry), 1)


def _action(service: Service, asked: Entry) -> Action:
    records = service.executive
    run = details_if_kept(records, _run_of(records, asked))
    refused = f"{asked.kind.partition('.')[0]}.refused"
    later = records.ledger_page(asked.seq, FIRST_FACTS).items
    own = [*takewhile(lambda entry: entry.cause is not None, later)]
    refusal = next((why_refused(e.data) for e in own if e.kind == refused), "")
    found, key = (run.id, run.key) if run else (None, None)
    text = _told(records, asked, key, next((e for e in own if e.kind == "call.edited"), None))
    sequel = None if refusal else sequel_of(service, asked, found)
    by, reason = asked.data["by"], asked.data.get("remark") or asked.data.get("reason", "")
    return Action(asked.seq, asked.time, by, text, found, key, refusal, reason, sequel)


def _attempt(service: Service, attempt: Attempt) -> Action:
    run = details_if_kept(service.executive, attempt.run)
    found, key = (run.id, run.key) if run else (None, None)
    text = f"{attempt.by} asks to {' '.join(filter(None, [attempt.words, key or found]))}."
    return Action(None, attempt.time, attempt.by, text, found, key, attempt.refusal)


def _told(records: Paged, asked: Entry, key: str | None, edited: Entry | None) -> str:
    """The ledger names runs, requests and calls by ids, which mean nothing to a person."""
    data, call, change = asked.data, "", ""
    if edited and edited.run:
        call = call_text(edited.data["tool"], edited.data["arguments"])
        change = change_text(change_in(records, edited.run, edited))
    match asked.kind:
        case "answer.given" if edited:
            return f"{data['by']} changes {change}, and approves {call}."
        case "answer.given" if request := request_if_kept(records, data["request"]):
            verb = {"approve": "approves", "reject": "rejects"}.get(data["decision"], "answers")
            given = redaction.shown(data["value"])
            value = f" with {shown(given)}" if given else ""
            value = f": {shown(given)}" if verb == "answers" else value
            return f"{data['by']} {verb} {subject_of(request)}{value}."
        case "settle.asked" if edited:
            return f"{data['by']} says that {call} happened, and changes {change}."
        case "settle.asked" if tool := tool_called(records, data["run"], data["key"]):
            outcome = "happened" if data["happened"] else "did not happen"
            given = redaction.shown(data.get("changes") or "null")
            value = f" with {shown(given)}" if given else ""
            return f"{data['by']} says that {tool} {outcome}{value}."
    return sentence(asked.kind, {**data, "run": key} if key else data)
