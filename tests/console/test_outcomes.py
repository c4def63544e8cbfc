"""An action says beforehand what it will do, and afterwards what came of it."""

from decimal import Decimal

import pytest

from bt_exec.query.prospects import spending_of
from tests.console.person import (
    approve,
    card,
    confirm,
    forgive,
    happen,
    is_told,
    press,
    receipt,
    see,
    sign_in,
    visit,
)
from tests.console.refunds import bank, desk
from tests.console.till import alarm, bill
from tests.executive.parts import finish
from tests.refund_desk.signals import compromised, requested
from tests.server.office import job, office
from tests.server.restored import restore
from tests.server.rig import served

__all__ = ["bank", "desk"]


@pytest.fixture
def api(till, serve):
    return serve(till.unit, BT_EXEC_OPERATORS="bea")


def test_a_payment_past_the_cap_is_warned_of_and_then_told_as_not_done(page, api, till):
    happen(api, bill("first", "60.50"), bill("second", 50))
    sign_in(page, api, "bea")
    see(card(page, "for second"), "It spends 50 of daily cap, which has 100 of 100 left.")
    assert "does not fit" not in page.get_by_role("main").inner_text()
    till.is_open.clear()
    approve(page, "first")
    is_told(page, "pay for first", "On its way")
    see(card(page, "for second"), "which has 39.50 of 100 left. It does not fit")
    till.is_open.set()
    is_told(page, "pay for first", "Done")

    press(card(page, "for second"), "Approve…")
    see(page.get_by_role("dialog"), "It does not fit")
    confirm(page, "Approve")
    is_told(page, "pay for second", "Not done", "50 on top of 60.50 would pass the limit of 100")
    see(card(page, "second has failed"), "daily cap")
    assert till.paid == [("first", "60.50")]


def test_the_desk_tells_each_way_in_which_its_money_does_not_move(page, desk, bank):
    amounts = {"PAID": 3000, "OVER": 2500, "REFUSED": 600, "REJECTED": 700}
    happen(desk, *(requested(order, str(amount)) for order, amount in amounts.items()))
    sign_in(page, desk, "fiona")
    approve(page, "PAID")
    see(card(page, "for OVER"), "which has 2000.00 of 5000 left. It does not fit")
    approve(page, "OVER")
    is_told(page, "for OVER", "Not done", "would pass the limit of 5000")
    bank.refuses.add("pay")
    approve(page, "REFUSED")
    is_told(page, "for REFUSED", "Not done", "The receiver refuses pay")
    finish(desk.executive)
    bank.refuses |= {"release", "revoke"}
    press(card(page, "for REJECTED"), "Reject…")
    confirm(page, "Reject")
    see(card(page, "REJECTED has left something to clean up"), "release was refused")
    happen(desk, compromised())
    see(card(page, "The response to"), "revoke was refused")
    assert [order for order in amounts if "pay" in bank.booked(order)] == ["PAID"]


def test_an_open_dialog_learns_that_the_cap_is_spent_and_that_the_request_has_closed(page, api):
    happen(api, bill("a", 60), bill("b", 60))
    first, second = api.executive.approvals()
    sign_in(page, api, "bea")
    press(card(page, "for b"), "Approve…")
    api.executive.approve(first.id, by="bea")
    see(page.get_by_role("dialog"), "40 of 100 left. It does not fit")
    api.executive.reject(second.id, by="bea")
    see(page.get_by_role("dialog"), "It is no longer open. bea rejected it.")


def test_what_has_left_the_window_is_not_counted_as_spent(tmp_path, till):
    with served(till.unit, tmp_path) as api:
        happen(api, bill("a", 60), bill("b", 60))
        executive, (first, second) = api.executive, api.executive.approvals()
        executive.approve(first.id, by="bea")
        finish(executive)
        times = [executive._instant() + hours * 3600 * 10**6 for hours in (23, 24)]
        found = [spending_of(executive, executive.program, second.id, now)[0] for now in times]
    assert [(each.left, each.fits) for each in found] == [(Decimal(40), False), (100, True)]


def test_the_banks_refusal_stays_on_every_page_and_through_a_reload_until_cleared(page, api, till):
    happen(api, bill("a"), bill("b"), bill("c"))
    sign_in(page, api, "bea")
    till.refuses.add("pay")
    approve(page, "a")
    is_told(page, "pay for a", "Not done", "the bank will not pay", "The run has failed")
    till.refuses.clear()
    for name in "bc":
        approve(page, name)
        is_told(page, f"pay for {name}", "Done")
    visit(page, "Roles")
    page.reload()
    is_told(page, "pay for a", "Not done")
    see(page, "Earlier: 1 done, 1 not done.")
    press(receipt(page, "pay for a"), "Clear")
    receipt(page, "pay for a").wait_for(state="detached")


def test_a_payment_in_doubt_is_told_so_and_its_settlement_is_followed(page, api, till):
    happen(api, bill("a"))
    sign_in(page, api, "bea")
    till.loses.add("pay")
    approve(page, "a")
    is_told(page, "You approved", "In doubt", "Nobody knows whether pay happened")
    till.refuses.add("release")
    press(card(page, "Did pay happen"), "It did not happen…")
    confirm(page, "Record as not done")
    is_told(page, "You recorded", "Not done", "A person must clean up", "will not release")
    is_told(page, "You approved", "Not done")


@pytest.mark.parametrize(
    ("hold", "let_go", "words"),
    [
        (
            lambda api: api.executive.suspend("a", by="olga"),
            lambda api: api.executive.resume("a", by="olga"),
            "olga has suspended its run",
        ),
        (lambda api: happen(api, alarm()), lambda api: happen(api, alarm(False)), "leak"),
    ],
    ids=["suspended", "reflex"],
)
def test_an_approval_that_will_be_held_says_so_before_and_after(
    page, api, till, hold, let_go, words
):
    happen(api, bill("a"))
    sign_in(page, api, "bea")
    hold(api)
    see(card(page, "for a").locator(".warning"), words)
    press(page, "Approve…")
    see(page.get_by_role("dialog"), words)
    confirm(page, "Approve")
    is_told(page, "pay for a", "Held", "pay has not been sent.", words)
    assert till.paid == []
    let_go(api)
    is_told(page, "pay for a", "Done")
    assert till.paid == [("a", "10")]


def test_an_approval_whose_answer_is_lost_is_followed_all_the_same(page, api, till):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    happen(api, bill("a"))
    sign_in(page, api, "bea")
    page.route("**/approve", lose_the_answer)
    press(page, "Approve…")
    press(page.get_by_role("dialog"), "Approve")
    see(page.get_by_role("dialog"), "The server did not answer.")
    press(page, "Go back")
    is_told(page, "Sent with no answer", "Done")
    assert till.paid == [("a", "10")]
    forgive(page, "ERR_FAILED")


def test_a_redrive_tells_whether_it_failed_again_and_what_its_run_did(page, serve):
    api = serve(office(mended := set()), BT_EXEC_OPERATORS="bea")
    happen(api, job("poison"))
    sign_in(page, api, "bea")
    press(page, "Try again…")
    see(page.get_by_role("dialog"), "it will fail again")
    confirm(page, "Try again")
    is_told(page, "You tried job", "Failed again", "no such job")
    mended.add("poison")
    press(page, "Try again…")
    confirm(page, "Try again")
    is_told(page, "It started the run r1", "Waiting", "for boss to approve finish")
    forgive(page, "409")


@pytest.mark.parametrize("migrates", [True, False])
def test_a_migration_tells_what_the_run_does_next_or_why_it_stays(page, serve, tmp_path, migrates):
    with served(office(), tmp_path) as before:
        happen(before, job("old"))
    api = serve(office(step="end", migrates=migrates), BT_EXEC_OPERATORS="bea")
    sign_in(page, api, "bea")
    see(card(page, "Approve finish"), "Its run is parked.")
    press(page, "Migrate…")
    if migrates:
        confirm(page, "Migrate the run")
        is_told(page, "You migrated old", "Waiting", "for boss to approve finish")
    else:
        see(page.get_by_role("dialog"), "It would be refused: r1: no migration of the tree")
        assert page.get_by_role("button", name="Migrate the run").is_disabled()


def test_a_release_counts_the_held_calls_and_follows_each(page, serve, tmp_path):
    unit, worked = restore(tmp_path)
    api = serve(unit, BT_EXEC_OPERATORS="bea")
    for request in api.executive.approvals():
        api.executive.approve(request.id, by="bea")
    finish(api.executive)
    sign_in(page, api, "bea")
    api.executive.suspend("a", by="olga")
    press(page, "Release every run…")
    see(page.get_by_role("dialog"), "The restore holds 3 calls now.")
    page.get_by_role("dialog").get_by_role("checkbox").check()
    confirm(page, "Release every run")
    is_told(page, "You released work for c", "Done")
    is_told(page, "You released work for a", "Held", "olga has suspended its run")
    finish(api.executive)
    assert sorted(worked) == ["b", "c"]
