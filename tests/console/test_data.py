"""What the console is served, without a browser."""

import re

import pytest

import bt_exec as bt
from bt_exec.server.console import activity, assets
from bt_exec.server.console.data import fields_of
from tests.console.person import happen
from tests.executive.parts import finish, new_unit
from tests.server.office import job, office
from tests.server.rig import served


@pytest.fixture
def api(tmp_path):
    with served(office(), tmp_path, BT_EXEC_ADMINS="root", BT_EXEC_OPERATORS="bea") as client:
        yield client


@pytest.mark.parametrize(
    ("value", "rows"),
    [
        (None, []),
        (7, [("", "7")]),
        ({"a": {"b": [True, None]}}, [("a.b[1]", "true"), ("a.b[2]", "null")]),
        ({"a.b": 1, "a": {"b": 2}}, [('"a.b"', "1"), ("a.b", "2")]),
        (
            {"a": "", "b": " ", "c": [], "d": {}},
            [("a", '""'), ("b", '" "'), ("c", "[]"), ("d", "{}")],
        ),
        ({"a": "x\ny\r\u202e\ud800"}, [("a", "x\ny\\r\\u202e\\ud800")]),
        ({"a": "x" * 100_000}, [("a", "x" * 100_000)]),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_arguments_are_shown_whole_and_unmistakably(value, rows):
    assert fields_of(value) == rows


def test_the_page_has_a_strict_policy_and_its_files_name_no_other_site(api):
    policy = api.get("/console/", None).headers["content-security-policy"]
    assert {word for rule in policy.split(";") for word in rule.split()[1:]} == {"'none'", "'self'"}
    assert api.get("/console/static/assets.py", None).status == 404
    for name in assets._FILES:
        text = api.read(f"/console/static/{name}", None).replace("http://www.w3.org/2000/svg", "")
        assert not re.search(r"https?://|innerHTML|insertAdjacentHTML|\beval\(", text), name


def test_pages_of_activity_add_up_in_order(api, monkeypatch):
    monkeypatch.setattr(activity, "ACTIONS_A_PAGE", 2)
    happen(api, job("a"))
    verbs = ["suspend", "suspend", "suspend", "resume", "retry", "suspend", "cancel"]
    statuses = [api.post(f"/runs/a/{verb}", "bea").status for verb in verbs]
    actions = api.every_page("/console/data/activity?", "bea")[::-1]
    assert [action["text"] for action in actions] == [f"bea asks to {verb} a." for verb in verbs]
    assert [bool(action["refusal"]) for action in actions] == [code != 200 for code in statuses]


def test_every_page_still_loads_after_a_prune(api):
    happen(api, job("refused"), job("a"), job("lost"), job("poison"))
    api.post("/runs/refused/retry", "bea")
    finish(api.executive)
    api.post("/store/prune", "root", {"keep_days": 0})
    finish(api.executive)
    assert api.get("/runs/refused", "bea").status == 404
    for path in api.routes("GET"):
        if path.startswith("/console/data"):
            api.read(f"{path.replace('{run}', 'a')}?name=a", "root")


def test_the_switch_of_a_standing_run_that_is_over_is_shown_and_rearmed(tmp_path):
    unit, fails = new_unit(), bt.Condition(lambda: False)
    guard = bt.Simplex(name="guard", advanced=fails, fallback=bt.Wait(3600), back=bt.Rearm("boss"))
    unit.standing(name="watch")(lambda: guard)
    with served(unit, tmp_path, BT_EXEC_ADMINS="root") as api:
        finish(api.executive)
        assert api.post("/runs/r1/cancel", "root").status == 200
        assert api.post("/store/prune", "root", {"keep_days": 0}).status == 200
        finish(api.executive)
        [switch] = api.read("/console/data/safeguards", "bea")["switches"]
        asked = {"switch": "guard", "run": switch["run"]}
        assert [api.post("/switches/rearm", n, asked).status for n in ("root", "bea")] == [403, 200]
