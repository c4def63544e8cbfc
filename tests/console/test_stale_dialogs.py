"""An operator's dialog follows its run, and sends nothing that it has not shown."""

import pytest

from tests.console.person import (
    card,
    confirm,
    happen,
    is_told,
    open_run,
    press,
    receipt,
    see,
    sign_in,
    visit,
)
from tests.console.refunds import answer, bank, calls, desk, row
from tests.console.test_controls import ask_to
from tests.console.test_safeguards import look, tripped_with_no_run
from tests.console.till import alarm
from tests.executive.parts import entries, finish
from tests.refund_desk.signals import requested

__all__ = ["bank", "desk"]

CHANGED = "This has changed since you opened it"
DEAFEN = """
window.isDeaf = true;
addEventListener("refreshed", (event) => isDeaf && event.stopImmediatePropagation());
"""


@pytest.fixture(params=["it follows", "it has not heard yet"])
def meanwhile(request, page):
    """Does something behind an open dialog, which must then say that it has changed."""
    page.add_init_script(DEAFEN)

    def do(change, verb):
        see(dialog := page.get_by_role("dialog"), "Go back")
        change()
        if request.param == "it follows":
            page.evaluate("() => { isDeaf = false; dispatchEvent(new Event('refreshed')); }")
        else:
            press(dialog, verb)
        see(dialog, CHANGED)
        return dialog

    return do


def operate(desk, verb, **terms):
    assert getattr(desk.executive, verb)("A", by="root", **terms).accepted
    finish(desk.executive)


def fail_to_undo(desk, bank):
    bank.refuses.add("release")
    answer(desk, "A", "reject", {"reason": "A scam"})
    bank.refuses.clear()


def test_a_dismissal_does_not_cover_what_it_has_not_shown(page, desk, bank, meanwhile):
    def fail_worse():
        operate(desk, "retry", not_acted=True)
        fail_to_undo(desk, bank)

    happen(desk, requested("A", "600"))
    answer(desk, "A", "reject")
    sign_in(page, desk, "olga")
    press(page, "Dismiss…")
    page.get_by_label("Reason").fill("seen to")
    see(meanwhile(fail_worse, "Dismiss"), "This mends nothing")
    assert entries(desk.executive, "dismiss.asked") == []
    confirm(page, "Dismiss")
    assert entries(desk.executive, "run.dismissed")[0]["reason"] == "seen to"


def test_a_resumption_does_not_send_what_it_said_needs_approval(page, desk, bank, meanwhile):
    happen(desk, requested("A", "600"))
    operate(desk, "suspend")
    sign_in(page, desk, "olga")
    press(page, "Resume…")
    dialog = meanwhile(lambda: answer(desk, "A", "approve"), "Resume the run")
    assert ("Needs approval", "pay") not in calls(dialog)
    assert "pay" not in bank.asked("A")
    confirm(page, "Resume the run")
    is_told(page, "You resumed A", "Ended", "Done: reserve, pay, notify.")


def test_a_retry_of_an_undo_does_not_take_the_run_forward(page, desk, bank, meanwhile):
    happen(desk, requested("A", "600"))
    fail_to_undo(desk, bank)
    see(ask_to(page, desk, "Retry", "A"), "Only the undo that failed")
    dialog = meanwhile(lambda: operate(desk, "retry"), "Retry the run")
    assert ("Made again", "reserve") in calls(dialog)
    assert not dialog.get_by_role("checkbox").is_checked()
    assert len(entries(desk.executive, "retry.asked")) == 1


def test_a_rearm_learns_that_its_monitor_objects_again(page, serve, meanwhile):
    happen(api := tripped_with_no_run(serve, lambda world: not world.alarm), alarm(on=False))
    look(page, api, "bea")
    press(card(page, "oven"), "Re-arm…")
    see(meanwhile(lambda: happen(api, alarm()), "Re-arm"), "Re-arm all the same")
    assert entries(api.executive, "rearm.asked") == []


def test_a_cancel_learns_that_the_payment_has_gone(page, desk):
    happen(desk, requested("A", "600"))
    see(dialog := ask_to(page, desk, "Cancel", "A"), "has not been sent")
    answer(desk, "A", "approve")
    see(dialog, "It would be refused: r1 is already succeeded.")
    assert "has not been sent" not in dialog.inner_text()


@pytest.mark.parametrize("verb", ["retry", "dismiss"])
def test_a_receipt_asks_for_no_clean_up_that_has_been_seen_to(page, desk, bank, verb):
    happen(desk, requested("A", "600"))
    bank.refuses.add("release")
    sign_in(page, desk, "fiona")
    press(page, "Reject…")
    confirm(page, "Reject")
    is_told(page, "You rejected", "Rejected", "A person must clean up")
    finish(desk.executive)
    bank.refuses.clear()
    operate(desk, verb)
    receipt(page, "A person must clean up").wait_for(state="detached")
    assert receipt(page, "You rejected").count() == 1


def test_a_card_keeps_the_cause_once_its_undo_has_worked(page, desk, bank):
    happen(desk, requested("A", "600"))
    fail_to_undo(desk, bank)
    operate(desk, "retry")
    sign_in(page, desk, "olga")
    see(failed := card(page, "A has failed"), "The undo has since worked")
    see(failed, "What first went wrong: pay was refused (approval): fiona rejected it: A scam")
    open_run(page, "A")
    see(page.locator(".reason"), "The undo has since worked.")


def test_activity_gives_no_action_the_outcome_of_a_later_one(page, desk, bank):
    happen(desk, requested("A", "600"))
    answer(desk, "A", "reject")
    assert desk.post("/runs/A/retry", "olga", {"not_acted": True}).status == 200
    finish(desk.executive)
    bank.refuses.add("release")
    operate(desk, "cancel")
    bank.refuses.clear()
    operate(desk, "retry")
    sign_in(page, desk, "sam")
    visit(page, "Activity")
    see(row(page, "olga asks to retry A"), "It went on until root cancelled it.")
    see(row(page, "root asks to cancel A").locator(".badly"), "release was refused")
    see(row(page, "root asks to retry A"), "The undo has worked.")
