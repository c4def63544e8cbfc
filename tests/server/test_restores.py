"""An operator works through a restored store over HTTP."""

import pytest

from tests.executive.parts import entries, finish
from tests.server.office import job
from tests.server.restored import approve_all, restore
from tests.server.rig import served


@pytest.fixture
def api(tmp_path):
    unit, worked = restore(tmp_path)
    with served(unit, tmp_path, BT_EXEC_OPERATORS="olga") as client:
        client.worked = worked
        approve_all(client.executive)
        yield client


def held(api, query=""):
    finish(api.executive)
    return api.read(f"/restored{query}", "bea")


def test_the_held_calls_are_listed_a_page_at_a_time(api):
    first = held(api, "?limit=2")
    rest = held(api, f"?limit=2&after={first['next']}")
    names = [[call["arguments"]["name"] for call in page["held"]] for page in (first, rest)]
    assert (names, rest["next"], api.worked) == ([["a", "b"], ["c"]], None, [])


def test_each_held_call_is_settled_resumed_or_cancelled(api):
    key = held(api)["held"][0]["key"]
    assert api.post(f"/runs/a/calls/{key}/settle", "olga", {"happened": True}).status == 200
    assert [api.post(path, "olga").status for path in ("/runs/b/resume", "/runs/c/cancel")] == [
        200
    ] * 2
    assert (held(api)["held"], api.worked) == ([], ["b"])
    assert [run.status for run in api.executive.runs()] == ["succeeded", "succeeded", "cancelled"]


def test_only_an_operator_releases_the_runs_and_only_once(api):
    statuses = [api.post("/restored/release", name).status for name in ("bea", "olga", "olga")]
    assert (statuses, held(api), sorted(api.worked)) == ([403, 200, 409], None, ["a", "b", "c"])
    assert entries(api.executive, "store.released") == [{"by": "olga"}]


def test_a_release_that_names_runs_releases_none(api):
    assert api.post("/restored/release", "olga", {"runs": ["a"]}).status == 422
    assert api.send(job("d")).status == 202
    assert (len(held(api)["held"]), api.worked) == (4, [])
