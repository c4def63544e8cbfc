"""Each control of a run says beforehand what it will do, and afterwards what came of it."""

import py_trees
import pytest

import bt_exec as bt
from tests.console.person import (
    buttons,
    confirm,
    forgive,
    happen,
    open_run,
    press,
    see,
    sign_in,
    visit,
)
from tests.console.refunds import answer, bank, calls, desk, start_paying
from tests.executive.parts import finish, new_unit, on_each_job
from tests.refund_desk.signals import closed, compromised, requested
from tests.server.office import job, office

__all__ = ["bank", "desk"]


def ask_to(page, api, verb, run):
    if page.url == "about:blank":
        sign_in(page, api, "olga")
        open_run(page, run)
    press(page, f"{verb}…")
    return page.get_by_role("dialog")


def retry_all_the_same(page):
    page.get_by_role("dialog").get_by_role("checkbox").check()
    confirm(page, "Retry all the same")


def upshot(page):
    return page.locator(".upshot")


def test_a_retry_shows_its_calls_its_new_approval_and_the_hand_over(page, desk, bank):
    happen(desk, requested("A", "600"))
    answer(desk, "A", "reject")
    position = desk.executive.position()
    dialog = ask_to(page, desk, "Retry", "A")
    assert calls(dialog) == [
        ("Stands", "escalate"),
        ("Made again", "reserve"),
        ("Needs approval", "pay"),
    ]
    see(dialog, "It needs a new approval from finance.")
    see(dialog, "Its fallback handed the job on, with escalate(order=A")
    assert (desk.executive.position(), bank.asked("A")) == (position, "reserve release escalate")

    retry_all_the_same(page)
    see(upshot(page), "Waiting for finance to approve pay.")
    assert "rejected" not in page.locator(".heading").inner_text()
    answer(desk, "A", "approve")
    see(upshot(page), "Your retry has succeeded.")
    assert bank.booked("A") == "reserve release escalate reserve pay notify"


def test_a_retry_that_fails_again_says_so_and_the_next_is_told_of_it(page, desk, bank):
    bank.refuses.add("pay")
    happen(desk, requested("A"))
    assert ("Made again", "pay") in calls(ask_to(page, desk, "Retry", "A"))
    retry_all_the_same(page)
    see(upshot(page), "Your retry has failed too.")
    assert "Done" not in page.locator("#notices").inner_text()
    dialog = ask_to(page, desk, "Retry", "A")
    see(dialog, "Its fallback handed the job on, with escalate(order=A")
    see(dialog, "olga had the run tried again.")


def test_a_retry_foresees_that_the_cap_will_refuse_it(page, desk):
    happen(desk, requested("A", "3000"), requested("B", "3000"))
    answer(desk, "A", "approve")
    answer(desk, "B", "approve")
    dialog = ask_to(page, desk, "Retry", "B")
    assert ("Will be refused", "pay") in calls(dialog)
    see(dialog, "would pass the limit of 5000")


def test_a_retry_of_a_failed_undo_tries_only_that(page, desk, bank):
    happen(desk, requested("A", "600"))
    bank.refuses.add("release")
    answer(desk, "A", "reject")
    dialog = ask_to(page, desk, "Retry", "A")
    see(dialog, "Only the undo that failed is tried again.")
    assert ("Will be undone", "reserve") in calls(dialog)
    bank.refuses.clear()
    confirm(page, "Retry the run")
    see(upshot(page), "The undo has worked this time. The run stays failed.")


def test_a_retry_that_would_be_refused_says_why_and_is_not_offered(page, serve):
    unit = new_unit()
    never = [bt.Invariant("never", lambda world: False)]
    on_each_job(unit, lambda: bt.Simplex(advanced=bt.Wait(9), fallback=bt.Wait(0), monitors=never))
    api = serve(unit, BT_EXEC_OPERATORS="olga")
    happen(api, job("a"))
    dialog = ask_to(page, api, "Retry", "a")
    refusal = api.post("/runs/a/retry", "olga").body["detail"]
    see(dialog, f"It would be refused: {refusal}.")
    assert dialog.get_by_role("button", name="Retry the run").is_disabled()


def test_a_cancel_with_pay_in_flight_tells_that_the_payment_stands(page, desk, bank):
    start_paying(desk, bank, requested("A"))
    dialog = ask_to(page, desk, "Cancel", "A")
    assert calls(dialog) == [("May be undone", "reserve"), ("May stand", "pay")]
    see(dialog, "If it lands, it stands, and cannot be undone.")
    see(dialog, "release undoes it, unless pay lands.")
    confirm(page, "Cancel the run")
    see(upshot(page), "It waits to learn whether pay(order=A, amount=19.90) happened.")
    bank.is_open.set()
    see(upshot(page), "What stands: reserve(order=A, amount=19.90), pay(order=A, amount=19.90).")
    page.reload()
    see(page.locator("h1"), "Effects stand")
    assert calls(page.locator(".effects")) == [("Stands", "reserve"), ("Stands", "pay")]
    see(page.locator(".picture .node.succeeded"), "pay")
    assert bank.booked("A") == "reserve pay"


def test_a_cancel_before_the_approval_withdraws_and_undoes(page, desk, bank):
    happen(desk, requested("A", "600"))
    dialog = ask_to(page, desk, "Cancel", "A")
    assert calls(dialog) == [("Will be undone", "reserve"), ("Withdrawn", "pay")]
    confirm(page, "Cancel the run")
    see(upshot(page), "It is cancelled, and nothing stands.")
    assert bank.booked("A") == "reserve release"


def test_a_cancel_under_a_reflex_foresees_that_its_undo_is_held(page, desk):
    happen(desk, requested("A", "600"))
    happen(desk, compromised())
    dialog = ask_to(page, desk, "Cancel", "A")
    assert ("Will be held", "release") in calls(dialog)
    confirm(page, "Cancel the run")
    see(upshot(page), "has not ended yet")


def test_a_suspension_tells_of_the_call_in_flight_and_a_resumption_of_the_next(page, desk, bank):
    start_paying(desk, bank, requested("A"))
    assert ("May stand", "pay") in calls(ask_to(page, desk, "Suspend", "A"))
    confirm(page, "Suspend the run")
    see(upshot(page), "pay(order=A, amount=19.90) is on its way, and may land.")
    bank.is_open.set()
    finish(desk.executive)
    assert calls(ask_to(page, desk, "Resume", "A"))[-1] == ("Will be sent", "notify")
    confirm(page, "Resume the run")
    see(upshot(page), "Its status is now succeeded.")


def test_a_resumption_under_a_reflex_is_not_called_a_success(page, desk):
    happen(desk, requested("A", "600"))
    desk.post("/runs/A/suspend", "olga")
    happen(desk, compromised())
    see(ask_to(page, desk, "Resume", "A"), "suspended while the reflex 'leaked key' holds")
    confirm(page, "Resume the run")
    see(upshot(page), "You resumed it, but it is still held.")


def test_a_plain_behaviour_is_never_ticked_for_a_forecast(page, serve):
    class Siren(py_trees.behaviour.Behaviour):
        def update(self):
            ticks.append(self.name)
            return py_trees.common.Status.FAILURE

    unit, ticks = new_unit(), []

    @unit.tool(grant=True)
    def hand_over(name: str):
        pass

    on_each_job(unit, lambda: bt.Simplex(advanced=Siren("siren"), fallback=bt.Act(hand_over)))
    api = serve(unit, BT_EXEC_OPERATORS="olga")
    happen(api, job("a"))
    dialog = ask_to(page, api, "Retry", "a")
    see(dialog, "cannot be tried out beforehand")
    assert (calls(dialog), ticks) == ([("Stands", "hand_over")], ["siren"])
    press(dialog, "Retry the run")
    see(page.get_by_role("dialog", name="Retry all the same"), "a retry does it twice")
    retry_all_the_same(page)
    see(upshot(page), "Your retry has failed too.")
    forgive(page, "409")


def test_a_cancel_with_a_call_in_doubt_waits_for_it(page, serve):
    api = serve(office(), BT_EXEC_OPERATORS="olga")
    happen(api, job("lost"))
    assert calls(ask_to(page, api, "Cancel", "lost")) == [("May stand", "begin")]
    confirm(page, "Cancel the run")
    see(upshot(page), "It waits to learn whether begin(name=lost) happened.")


def test_a_run_can_be_cancelled_though_no_forecast_comes(page, desk, bank):
    happen(desk, requested("A", "600"))
    page.route("**/forecast?*", lambda route: route.abort())
    see(ask_to(page, desk, "Cancel", "A"), "What it will do is not known.")
    confirm(page, "Cancel the run")
    see(upshot(page), "It is cancelled, and nothing stands.")
    forgive(page, "ERR_FAILED")


def test_forecasts_beside_a_busy_executive_leave_its_ledger_replayable(desk, tmp_path):
    happen(desk, requested("A", "600"))
    sent = [desk.executive.submit(requested(f"busy {n}")) for n in range(60)]
    while not all(each.done() for each in sent) or desk.executive.run_counts().get("running"):
        forecast = desk.read("/console/data/runs/A/forecast?action=cancel", "olga")
        assert [call["code"] for call in forecast["calls"]] == ["undone", "withdrawn"]
    assert desk.executive.run_counts() == {"waiting": 1, "succeeded": 60}
    assert bt.check_replay(desk.service.program.unit, desk.executive).difference is None


def test_a_retry_shows_why_people_rejected_and_dismissed_it_beside_the_statement(page, desk):
    happen(desk, requested("A", "600"))
    answer(desk, "A", "reject", {"reason": "Known scam, never pay"})
    desk.post("/runs/A/dismiss", "root", {"reason": "Paid by hand, <b>ref 77</b>"})
    said = ask_to(page, desk, "Retry", "A").locator(".precedents li")
    see(said.nth(0), "fiona rejected pay(order=A, amount=600.00): “Known scam, never pay”")
    see(said.nth(2), "root dismissed its failure: “Paid by hand, <b>ref 77</b>”")
    assert said.count() == 3
    see(page.locator(".heading"), "Dismissed by root: Paid by hand, <b>ref 77</b>")


def test_a_run_that_is_being_cancelled_says_so_and_offers_no_more(page, desk, bank):
    start_paying(desk, bank, requested("A"))
    desk.post("/runs/A/cancel", "root")
    sign_in(page, desk, "olga")
    visit(page, "Runs")
    see(page.locator("tbody .badge"), "Cancelling")
    open_run(page, "A")
    see(page.locator("h1"), "Cancelling")
    see(page.locator(".reason"), "root has cancelled it.")
    assert buttons(page.locator(".heading")) == []
    bank.is_open.set()
    see(page.locator(".story"), "The run is cancelled by root.")


@pytest.mark.parametrize("by_a_reflex", [False, True])
def test_a_suspended_run_shows_why_and_its_approved_call(page, desk, by_a_reflex):
    happen(desk, requested("A", "600"))
    desk.post("/runs/A/suspend", "olga")
    answer(desk, "A", "approve")
    if by_a_reflex:
        happen(desk, compromised())
        desk.post("/runs/A/resume", "olga")
    sign_in(page, desk, "sam")
    visit(page, "Runs")
    why = "The reflex 'leaked key' has suspended it" if by_a_reflex else "suspended by olga"
    see(page.locator("tbody"), why)
    see(page.locator("tbody"), "Approved, and not yet sent: pay.")
    open_run(page, "A")
    assert calls(page.locator(".effects")) == [("Stands", "reserve"), ("Approved, not sent", "pay")]


def test_a_run_that_its_tree_called_off_says_each_thing_once(page, desk):
    happen(desk, requested("A", "600"))
    happen(desk, closed("A"))
    sign_in(page, desk, "sam")
    visit(page, "Runs")
    see(page.locator("tbody"), "Nothing stands Undone: reserve.")
    see(page.locator("tbody"), "Its own tree called it off: resolved.")
