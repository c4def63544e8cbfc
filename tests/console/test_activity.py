"""Activity tells what came of each action, by person and by run, on a phone too."""

import pytest

import bt_exec as bt
from bt_exec.server.console import activity
from tests.console.person import happen, open_run, press, see, sign_in, visit
from tests.console.refunds import answer, bank, desk, row
from tests.console.till import Till, alarm, bill
from tests.executive.parts import finish, new_unit, on_each_job, one_call
from tests.refund_desk.signals import requested
from tests.server.office import job, office

__all__ = ["bank", "desk"]


@pytest.fixture
def day(page, desk, bank):
    happen(desk, *(requested(order, "3000") for order in ("PAID", "OVER", "KEPT")))
    answer(desk, "PAID", "approve")
    answer(desk, "OVER", "approve")
    for name, action in [("sam", "KEPT/cancel"), ("olga", "PAID/retry"), ("olga", "KEPT/cancel")]:
        desk.post(f"/runs/{action}", name)
    finish(desk.executive)
    sign_in(page, desk, "sam")
    visit(page, "Activity")


def said(page, count):
    page.locator(f"tbody tr:nth-child({count}):last-child").wait_for()
    return page.locator("tbody td:nth-child(4)").all_inner_texts()


def test_each_action_has_its_outcome_and_a_refused_one_its_reason(page, day):
    for action, outcome in {
        "approves pay(order=PAID": "pay is done",
        "approves pay(order=OVER": "pay is refused (daily cap)",
        "sam asks to cancel": "Refused sam may not operate.",
        "olga asks to retry": "Refused r1 has not failed",
        "olga asks to cancel": "The run is cancelled. Undone: reserve.",
    }.items():
        see(row(page, action), outcome)


def test_it_filters_by_person_and_by_run(page, day):
    page.get_by_label("Person").fill("Olga ")
    press(page, "Filter")
    assert said(page, 2) == ["olga asks to cancel KEPT.", "olga asks to retry PAID."]
    page.get_by_label("Run", exact=True).fill("PAID")
    press(page, "Filter")
    assert said(page, 1) == ["olga asks to retry PAID."]
    page.get_by_label("Person").fill("")
    page.keyboard.press("Enter")
    page.wait_for_function("() => !location.hash.includes('by=Olga')")
    page.locator("[aria-label=Person]:not([value=Olga]):focus").wait_for()
    open_run(page, "KEPT")
    page.get_by_role("link", name="Who did what").click()
    assert said(page, 2) == ["olga asks to cancel KEPT.", "sam asks to cancel KEPT."]


def test_it_and_the_other_pages_fit_a_phone(page, day):
    page.set_viewport_size({"width": 360, "height": 700})
    overflows = "all => all.some(each => each.scrollWidth > each.clientWidth)"
    for tab in ("Activity", "Runs", "Safeguards", "Roles"):
        visit(page, tab)
        page.locator("tbody tr").first.wait_for()
        assert not page.locator("html, .sheet").evaluate_all(overflows), tab
    visit(page, "Activity")
    assert row(page, "sam asks").locator("td").nth(3).bounding_box()["width"] > 280


@pytest.mark.parametrize("narrowed", ["by=olga", "run=a", "by=olga&run=a"])
@pytest.mark.parametrize("most_read", [1, 2, 3, 50])
def test_filtered_pages_add_up(serve, monkeypatch, narrowed, most_read):
    monkeypatch.setattr(activity, "ACTIONS_A_PAGE", 2)
    monkeypatch.setattr(activity, "MOST_READ", most_read)
    api = serve(office(), BT_EXEC_OPERATORS="olga,root")
    happen(api, job("a"), job("b"))
    verbs = ["suspend", "suspend", "resume", "retry", "suspend", "cancel"]
    for verb in verbs:
        api.post(f"/runs/a/{verb}", "olga")
        api.post(f"/runs/b/{verb}", "root")
    actions = api.every_page(f"/console/data/activity?{narrowed}", "bea")[::-1]
    assert [action["text"] for action in actions] == [f"olga asks to {verb} a." for verb in verbs]


def test_a_redrive_that_fails_again_says_so(page, serve):
    api = serve(office(), BT_EXEC_OPERATORS="olga")
    happen(api, job("poison"))
    api.post(f"/kept/{api.executive.kept()[0].number}/redrive", "olga")
    sign_in(page, api, "olga")
    visit(page, "Activity")
    see(page.locator(".sequel.badly"), "no such job")


def test_a_partial_yes_an_edit_and_a_reason_are_told(page, serve):
    api = serve(one_call(approval=bt.Approval("boss", within=600, people=2, edits=["name"])))
    api.executive.assign("boss", "sam", by="root")
    happen(api, job("a"))
    for name, body in [
        ("bea", {"reason": "<b>looks right</b>"}),
        ("bea", {}),
        ("sam", {"arguments": {"name": "b"}}),
        ("bea", {}),
    ]:
        api.post(f"/approvals/{api.executive.approvals()[0].id}/approve", name, body)
        finish(api.executive)
    sign_in(page, api, "bea")
    visit(page, "Activity")
    rows = page.locator("tbody tr")
    see(rows.nth(0), "bea approves work(name=b).")
    see(rows.nth(0), "work is done.")
    see(rows.nth(1), "sam changes name from a to b, and approves work(name=b).")
    see(rows.nth(1), "work is done.")
    see(rows.nth(2), "Refused bea has approved it already")
    see(rows.nth(3), "<b>looks right</b>")
    see(rows.nth(3), "Void This yes no longer counts: sam changed name from a to b.")


def two_must_approve(serve):
    api = serve(Till(people=2, edits=["amount"]).unit)
    api.executive.assign("boss", "sam", by="root")
    happen(api, bill("a", 9))
    return api, api.executive.approvals()[0].id


def look(page, api):
    finish(api.executive)
    sign_in(page, api, "bea")
    visit(page, "Activity")


def test_a_yes_that_is_not_enough_and_a_refused_edit_are_told(page, serve):
    api, request = two_must_approve(serve)
    api.post(f"/approvals/{request}/approve", "bea")
    api.post(f"/approvals/{request}/approve", "sam", {"arguments": {"amount": "-1"}})
    look(page, api)
    see(row(page, "bea approves"), "It still lacked 1 more to say yes.")
    see(row(page, "sam approves pay(name=a, amount=9) with amount=-1."), "Refused")


def test_a_no_to_a_request_that_was_edited_says_what_it_stopped(page, serve):
    api, request = two_must_approve(serve)
    api.post(f"/approvals/{request}/approve", "sam", {"arguments": {"amount": "15"}})
    finish(api.executive)
    assert api.post(f"/approvals/{request}/reject", "bea").status == 200
    look(page, api)
    see(no := row(page, "bea rejects"), "Before this, sam changed amount from 9 to 15.")
    see(no, "the no still counts. The run has failed")
    see(row(page, "sam changes amount from 9 to 15"), "bea rejected it")


def test_a_no_to_a_request_that_was_withdrawn_is_told_there_and_before_a_retry(page, serve):
    unit = new_unit()

    @unit.tool()
    def work(name: str):
        pass

    def tree():
        shelter = bt.Parallel(bt.Condition(lambda world: world.alarm), bt.Wait(600))
        return bt.Fallback(shelter, bt.Act(work, approval=bt.Approval("boss", within=600)))

    api = serve(on_each_job(unit, tree), BT_EXEC_OPERATORS="bea")
    happen(api, job("a"))
    [request] = api.executive.approvals()
    happen(api, alarm())
    assert api.post(f"/approvals/{request.id}/reject", "bea", {"reason": "A scam"}).status == 200
    happen(api, alarm(on=False))
    look(page, api)
    see(row(page, "bea rejects work(name=a)."), "Before this, the request was withdrawn.")
    open_run(page, "a")
    press(page, "Retry…")
    see(page.get_by_role("dialog"), "bea rejected work(name=a): “A scam”")


def test_a_settlement_with_other_arguments_says_what_changed(page, serve, tmp_path):
    unit = one_call(resend="never", approval=bt.Approval("boss", within=600, edits=["name"]))
    with bt.Executive(unit, tmp_path / "lost") as executive:
        executive.send(job("a"))
        finish(executive)
        bt.Store(tmp_path / "lost").backup(tmp_path / "db")
    api = serve(unit)
    api.executive.approve(api.executive.approvals()[0].id, by="bea")
    finish(api.executive)
    [held] = api.executive.restored().held
    api.executive.settle("a", held.key, happened=True, arguments={"name": "b"}, by="olga")
    look(page, api)
    see(page, "olga says that work(name=b) happened, and changes name from a to b.")


def test_a_retry_that_mends_an_undo_has_gone_well_and_the_cause_is_kept(page, desk, bank):
    happen(desk, requested("A", "600"))
    bank.refuses.add("release")
    answer(desk, "A", "reject", {"reason": "A scam"})
    desk.post("/runs/A/retry", "root")
    finish(desk.executive)
    bank.refuses.clear()
    desk.post("/runs/A/retry", "olga")
    finish(desk.executive)
    sign_in(page, desk, "sam")
    visit(page, "Activity")
    see(row(page, "root asks to retry").locator(".badly"), "The receiver refuses release")
    see(row(page, "olga asks to retry").locator(".well"), "The undo has worked. release is done")
    open_run(page, "A")
    see(
        page.locator(".reason"),
        "What first went wrong: pay was refused (approval): fiona rejected it: A scam.",
    )


@pytest.mark.parametrize(("part", "count"), [("kept", 2), ("E", 3), ("R2", 1)])
def test_it_finds_runs_by_what_the_list_of_runs_takes(page, day, part, count):
    page.get_by_label("Run", exact=True).fill(part)
    press(page, "Filter")
    assert not any("PAID" in text for text in said(page, count))


def test_refusals_name_what_was_asked_and_no_flag(page, desk):
    happen(desk, requested("A", "600"))
    answer(desk, "A", "reject")
    desk.post("/runs/A/retry", "olga")
    desk.post("/roles/assign", "olga", {"role": "finance", "person": "sam"})
    sign_in(page, desk, "sam")
    visit(page, "Activity")
    see(row(page, "olga asks to assign finance to sam."), "Refused")
    see(row(page, "olga asks to retry"), "its fallback has handed the job on")
    assert "not_acted" not in page.locator("tbody").inner_text()


def test_a_command_that_named_its_run_by_key_leads_to_it(page, desk):
    happen(desk, requested("ORDER", "600"))
    desk.executive.cancel("ORDER", by="olga")
    finish(desk.executive)
    sign_in(page, desk, "sam")
    visit(page, "Activity")
    see(cancel := row(page, "olga asks to cancel"), "The run is cancelled. Undone: reserve.")
    assert cancel.get_by_role("link", name="ORDER").get_attribute("href").endswith("r1")
