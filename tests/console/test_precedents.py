"""Whoever is about to act is told of each no and hand-over before, and of what is held back."""

import pytest

import bt_exec as bt
from tests.console.person import (
    approve,
    buttons,
    card,
    confirm,
    happen,
    has_count,
    is_told,
    press,
    receipt,
    see,
    sign_in,
)
from tests.console.refunds import answer, bank, desk
from tests.console.till import alarm, bill
from tests.executive.parts import finish, new_unit, nothing, on_each_job
from tests.refund_desk.signals import requested
from tests.server.office import job
from tests.server.rig import served

__all__ = ["bank", "desk"]

HANDED_ON = "Its fallback handed the job on, with escalate("


@pytest.fixture
def api(till, serve):
    return serve(till.unit, BT_EXEC_OPERATORS="bea")


def test_a_request_after_a_retry_tells_of_all_that_came_before(page, desk):
    happen(desk, requested("R", "900"), requested("NEW", "900"))
    answer(desk, "R", "reject", {"reason": "Known scam, never pay"})
    desk.executive.dismiss("R", by="olga", reason="Paid by hand, ref 77")
    desk.executive.retry("R", by="root", not_acted=True)
    finish(desk.executive)
    sign_in(page, desk, "fiona")
    see(card(page, "for R"), "The agent 'assess' proposes")
    press(card(page, "for R"), "Approve…")
    for place in (card(page, "for R"), page.get_by_role("dialog")):
        no, handed, dismissed, retried = place.locator(".precedents li").all_inner_texts()
        assert ("fiona rejected pay(" in no, "“Known scam, never pay”" in no) == (True, True)
        assert HANDED_ON in handed
        assert "olga dismissed its failure: “Paid by hand, ref 77”" in dismissed
        assert "root had the run tried again." in retried
    assert card(page, "for NEW").locator(".precedents").count() == 0


def test_a_tree_that_asks_again_by_itself_tells_of_the_no(page, serve):
    unit = new_unit()
    work = unit.tool(nothing, name="work", approval=bt.Approval("boss"))
    happen(api := serve(on_each_job(unit, lambda: bt.Retry(2, bt.Act(work)))), job("a"))
    api.executive.reject(api.executive.approvals()[0].id, by="bea", reason="never")
    sign_in(page, api, "bea")
    see(card(page, "for a").locator(".precedents"), "bea rejected work(name=a): “never”")


def test_a_hand_over_is_on_the_receipt_the_card_and_the_dismissal(page, desk):
    happen(desk, requested("R", "900"))
    sign_in(page, desk, "fiona")
    press(page, "Reject…")
    confirm(page, "Reject")
    is_told(page, "You rejected", "Rejected", HANDED_ON)
    sign_in(page, desk, "olga")
    for words in (HANDED_ON, "it may be done twice", "Retry only if that no was a mistake"):
        see(failed := card(page, "R has failed"), words)
    assert "Mend the cause" not in failed.inner_text()
    press(failed, "Dismiss…")
    see(page.get_by_role("dialog"), HANDED_ON)
    confirm(page, "Dismiss")
    is_told(page, "You dismissed", "Dismissed", HANDED_ON)


def test_a_fallback_that_was_refused_has_handed_nothing_over(page, desk, bank):
    bank.refuses |= {"pay", "escalate"}
    happen(desk, requested("R"))
    sign_in(page, desk, "olga")
    see(failed := card(page, "R has left something"), "Mend the cause and retry")
    assert failed.locator(".precedents").count() == 0


def test_no_retry_is_advised_once_the_onset_is_over(page, api, till):
    till.refuses.add("revoke")
    happen(api, alarm())
    sign_in(page, api, "bea")
    see(failed := card(page, "The response to"), "Mend the cause and retry")
    happen(api, alarm(False))
    see(failed, "It cannot be retried: the onset that it responded to is over.")
    assert failed.get_by_role("link").last.inner_text() == "Open the run"


def test_a_suspended_run_waits_in_the_inbox_with_its_approved_payment(page, serve, till, tmp_path):
    with served(till.unit, tmp_path) as before:
        happen(before, bill("a"), bill("b"))
        before.executive.suspend("a", by="olga")
    api = serve(till.unit, BT_EXEC_OPERATORS="olga")
    sign_in(page, api, "bea")
    approve(page, "a")
    see(held := card(page, "a is suspended"), "amount=10) is approved, and has not been sent.")
    assert buttons(held) == []
    sign_in(page, api, "olga")
    has_count(page, 1)
    api.executive.suspend("b", by="olga")
    has_count(page, 2)
    press(held, "Resume…")
    confirm(page, "Resume the run")
    is_told(page, "You resumed a", "Ended")
    api.executive.cancel("b", by="olga")
    api.executive.resume("b", by="olga")
    has_count(page, 0)
    assert till.paid == [("a", "10")]


@pytest.mark.parametrize(
    "hold",
    [lambda api: happen(api, alarm()), lambda api: api.executive.suspend("a", by="olga")],
    ids=["reflex", "suspended"],
)
def test_the_cap_allows_for_what_is_approved_and_held(page, api, hold):
    happen(api, bill("a", 60), bill("b", 41), bill("c", 40))
    hold(api)
    sign_in(page, api, "bea")
    approve(page, "a")
    see(card(page, "for c").locator(".spending"), "Of that, 60 is for calls that are approved")
    press(card(page, "for b"), "Approve…")
    see(page.get_by_role("dialog"), "They do not all fit, so this or one of them would be refused.")


def test_receipts_leave_a_phone_its_screen_and_still_tell_of_each(page, api, till):
    page.set_viewport_size({"width": 390, "height": 664})
    happen(api, *map(bill, "abc"))
    till.refuses.add("pay")
    sign_in(page, api, "bea")
    for name in "abc":
        approve(page, name)
        is_told(page, f"pay for {name}", "Not done")
    tray = page.get_by_role("complementary")
    see(tray, "Earlier: 2 not done.")
    assert tray.bounding_box()["height"] < 664 / 5
    press(tray, "Show")
    assert receipt(page, "Not done").count() == 3
    press(tray, "Hide")
