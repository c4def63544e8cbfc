"""All that has gone wrong is in the Inbox and its count, until it is mended or dismissed."""

from datetime import timedelta

import pytest

from bt_exec.query import following
from tests.cli import plant
from tests.console.person import (
    buttons,
    card,
    confirm,
    happen,
    has_count,
    is_told,
    press,
    see,
    sign_in,
)
from tests.console.till import alarm, bill
from tests.executive.parts import entries, finish
from tests.promises.format_1 import clock_at, depot, restore
from tests.refund_desk.signals import event
from tests.server import restored
from tests.server.rig import served


@pytest.fixture
def api(till, serve):
    return serve(till.unit, BT_EXEC_OPERATORS="olga")


def test_a_release_that_is_refused_after_a_rejection_is_told_and_has_a_card(page, api, till):
    happen(api, bill("a"))
    till.refuses.add("release")
    sign_in(page, api, "bea")
    press(page, "Reject…")
    confirm(page, "Reject")
    is_told(page, "You rejected pay", "Rejected", "must clean up", "the bank will not release")
    see(left := card(page, "a has left something to clean up"), "ask olga")
    assert buttons(left) == []
    has_count(page, 0)

    sign_in(page, api, "olga")
    has_count(page, 1)
    see(left, "the bank will not release")
    left.get_by_role("link", name="Open it to retry").click()
    see(page.locator("h1"), "Failed")
    page.get_by_role("button", name="Retry…").wait_for()


def test_the_most_serious_come_first_beginning_with_a_refused_revoke(page, api, till):
    till.refuses |= {"reserve"}
    happen(api, bill("plain"))
    till.refuses = {"release", "revoke"}
    happen(api, bill("untidy"), bill("open"))
    api.executive.reject(api.executive.approvals()[0].id, by="bea")
    happen(api, alarm())
    sign_in(page, api, "olga")
    see(card(page, "The response to"), "the bank will not revoke")
    has_count(page, 3)
    assert page.get_by_role("heading", level=2).all_inner_texts() == [
        "Reflexes whose response failed 1",
        "Left for a person to clean up 1",
        "Failed runs 1",
        "Waiting for someone else 1",
    ]


def test_a_dismissed_failure_leaves_and_comes_back_when_a_retry_fails(page, api, till):
    till.refuses.add("reserve")
    happen(api, bill("a"))
    sign_in(page, api, "olga")
    press(card(page, "a has failed"), "Dismiss…")
    page.get_by_label("Reason").fill("a test order")
    confirm(page, "Dismiss")
    see(page, "Nothing is waiting for a person.")
    has_count(page, 0)
    assert entries(api.executive, "run.dismissed") == [{"by": "olga", "reason": "a test order"}]
    api.executive.retry("a", by="olga")
    see(card(page, "a has failed"), "the bank will not reserve")
    has_count(page, 1)


def test_an_old_failure_is_found_beneath_many_with_the_ledger_at_rest(page, api, till, monkeypatch):
    monkeypatch.setattr(following, "MOST_READ", 2)
    till.refuses.add("reserve")
    happen(api, bill("n0"), *map(bill, "abcdefghijk"))
    for name in "abcdefghijk":
        api.executive.dismiss(name, by="olga")
    finish(api.executive)
    sign_in(page, api, "olga")
    card(page, "n0 has failed").wait_for()
    has_count(page, 1)


def test_a_switch_that_waits_for_a_rearm_counts_for_whoever_may_give_it(page, serve):
    api = serve(plant.unit, BT_EXEC_ADMINS="root")
    happen(api, *(event("reading", "test", {"heat": heat}) for heat in (200, 20)))
    happen(api, event("batch", "test", {"name": "b7"}))
    counts = {name: api.read("/console/data/summary", name)["inbox"] for name in ("root", "olga")}
    sign_in(page, api, "olga")
    assert buttons(card(page, "too hot")) == ["Re-arm…"]
    assert buttons(card(page, "mixer")) == []
    assert counts == {"root": 1, "olga": 1}
    api.executive.rearm("too hot", by="olga")
    card(page, "too hot").wait_for(state="detached")
    has_count(page, 0)


def test_what_an_older_release_has_left_is_all_listed(tmp_path):
    restore(tmp_path / "db")
    unit = depot.declare(lambda *_: None)
    with clock_at(timedelta(hours=2)), served(unit, tmp_path, BT_EXEC_OPERATORS="olga") as api:
        finish(api.executive)
        parts = {part["name"]: part for part in api.read("/console/data/inbox", "olga")["parts"]}
        requests = [*api.executive.approvals(), *api.executive.questions()]
        links = [api.read(f"/console/data/request?id={each.id}", "olga") for each in requests]
    assert "failed" in [card["failure"]["run_key"] for card in parts["failures"]["cards"]]
    assert [parts[name]["count"] for name in ("doubts", "switches", "kept")] == [1, 1, 1]
    assert parts["mine"]["count"] + parts["others"]["count"] == 4
    assert [link["is_open"] for link in links] == [True] * 4


def test_a_restore_counts_for_an_operator_before_it_holds_any_call(serve, tmp_path):
    api = serve(restored.restore(tmp_path)[0], BT_EXEC_OPERATORS="olga")
    for name in "abc":
        api.executive.cancel(name, by="olga")
    finish(api.executive)
    assert api.read("/console/data/summary", "olga")["inbox"] == 1
    api.executive.release_runs(by="olga")
    finish(api.executive)
    assert api.read("/console/data/summary", "olga")["inbox"] == 0
