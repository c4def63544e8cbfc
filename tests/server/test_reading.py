"""Runs, the ledger, live updates and the API's own page."""

import json
import re

import pytest

from bt_exec.drivers.store import pages
from bt_exec.server import live
from tests.executive.parts import ROOT, finish, until
from tests.refund_desk.signals import event, requested
from tests.server.rig import bearer

AMOUNTS = {"A": 10, "B": 600, "C": 100, "D/1": 700, "E": 9000}


@pytest.fixture(scope="module", autouse=True)
def day(desk):
    desk.send([requested(order, amount) for order, amount in AMOUNTS.items()])
    finish(desk.executive)


@pytest.mark.parametrize("searched", [1, 5000])
@pytest.mark.parametrize(
    ("query", "keys"),
    [
        ("", ["E", "D/1", "C", "B", "A"]),
        ("status=waiting", ["D/1", "B"]),
        ("status=succeeded&mode=agent", ["C"]),
        ("key=D/1&tree=refund", ["D/1"]),
        ("tree=' OR 1 --", []),
    ],
)
def test_runs_come_newest_first_filtered_and_paged(desk, monkeypatch, searched, query, keys):
    monkeypatch.setattr(pages, "MOST_SEARCHED", searched)
    found = desk.every_page(f"/runs?limit=2&{query.replace(' ', '+')}", "sam")
    assert [run["key"] for run in found] == keys


def test_a_run_is_found_by_id_or_key_and_explained(desk):
    assert desk.read("/runs/r2", "sam") == desk.read("/runs/B", "sam")
    assert "waiting for finance" in desk.read("/runs/B/explanation", "sam")[-1]["text"]
    assert desk.read("/unit", "sam")["runs"] == {"succeeded": 3, "waiting": 2}


def test_approvals_show_the_exact_call(desk):
    shown = [(a["tool"], a["arguments"]) for a in desk.every_page("/approvals?limit=1", "sam")]
    assert sorted(shown, key=str) == [
        ("pay", {"order": "B", "amount": "600.00"}),
        ("pay", {"order": "D/1", "amount": "700.00"}),
    ]
    assert desk.read("/questions", "sam") == {"items": [], "next": None}


def test_pages_of_the_ledger_add_up_to_it_either_way(desk, monkeypatch):
    monkeypatch.setattr(pages, "PAGE_CHARACTERS", 5000)
    whole = [entry.seq for entry in desk.executive.ledger()]
    assert len(desk.read("/ledger?limit=1000", "sam")["items"]) < len(whole)
    assert [e["seq"] for e in desk.every_page("/ledger?limit=40", "sam")] == whole
    assert [e["seq"] for e in desk.every_page("/ledger?order=newest", "sam")] == whole[::-1]
    done = desk.every_page("/ledger?run=A&kind=call.done&limit=2", "sam")
    assert [entry["data"]["tool"] for entry in done] == ["reserve", "pay", "notify"]


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/runs/nope", 404, "no run with the id or key 'nope'"),
        ("/ledger?run=nope", 404, "no run"),
        ("/runs?status=asleep", 422, "query.status"),
        ("/runs?limit=1001", 422, "query.limit"),
        (f"/ledger?after={2**64}", 422, "query.after"),
        ("/events?after=999999", 409, "the ledger ends at"),
        ("/nowhere", 404, "Not Found"),
    ],
)
def test_a_wrong_read_is_told_its_cause(desk, path, status, cause):
    answer = desk.get(path, "sam")
    assert (answer.status, cause in answer.body["detail"]) == (status, True)


def stream(connection, path, **headers):
    connection.request("GET", path, None, bearer("sam") | headers)
    response = connection.getresponse()
    assert response.headers["content-type"].startswith("text/event-stream")
    return (json.loads(line[6:]) for line in response if line.startswith(b"data: "))


def test_live_updates_start_now_and_resume_with_no_gap(desk):
    start = desk.executive.position()
    with desk.connect() as connection:
        entries = stream(connection, "/events")
        desk.send(event("line\n\ndata: {}", "shop"))
        assert [next(entries)["seq"] for _ in "12"] == [start + 1, start + 2]
    desk.send(event("while away", "shop"))
    with desk.connect() as connection:
        entries = stream(connection, "/events?after=0", **{"last-event-id": str(start + 2)})
        first = next(entries)
        assert (first["seq"], "while away" in first["data"]["text"]) == (start + 3, True)
    with desk.connect() as connection:
        assert next(stream(connection, "/events?after=0&run=C&kind=run.ended"))["run"] == "r3"


def test_streams_are_bounded_and_a_closed_one_frees_its_place(desk, monkeypatch):
    monkeypatch.setattr(live, "STREAMS_OF_A_NAME", 1)
    until(lambda: not desk.service.streams["sam"])
    with desk.connect() as connection:
        entries = stream(connection, "/events?after=0")
        assert next(entries)["seq"] == 1
        assert desk.get("/events", "sam").status == 429
    until(lambda: not desk.service.streams["sam"])


def test_the_apis_page_lists_every_route_and_loads_nothing(desk):
    page, api = desk.read("/docs", None), desk.read("/openapi.json", None)
    assert all(f"<code>{path}</code>" in page for path in api["paths"])
    assert not re.search(r"<script|<link|src=|://", page)
    assert set(re.findall(r'href="#([^"]+)', page)) <= set(re.findall(r'id="([^"]+)', page))


def test_the_manual_names_every_route(desk):
    manual = (ROOT / "docs" / "lookup" / "server.md").read_text(encoding="utf-8")
    for path in desk.read("/openapi.json", None)["paths"]:
        whole, last = re.sub(r"{\w+}", "[A-Z]+", path), path.rpartition("/")[2]
        assert re.search(rf"{whole}`|`/runs/RUN/cancel`.*`/{re.escape(last)}`", manual), path
