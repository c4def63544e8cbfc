"""What the console says of an edit is true, whatever the kernel makes of it."""

import pytest
from pydantic import BaseModel, Secret, field_validator

import bt_exec as bt
from tests.console.person import (
    approve,
    buttons,
    card,
    confirm,
    happen,
    is_told,
    press,
    receipt,
    see,
    sign_in,
)
from tests.console.test_decisions import change_to, opened, review
from tests.console.test_forms import stored
from tests.executive.parts import Job, entries, finish, new_unit, on_each_job
from tests.server.office import job

__all__ = ["opened"]


class Address(BaseModel):
    floor: int | None = None
    door: int | None = 1
    note: str = "ring"
    copies: int = 1


class Parcel(BaseModel):
    to: Address
    amount: int

    @field_validator("amount")
    @classmethod
    def _at_least_five(cls, amount):
        return max(amount, 5)


PARCEL = Parcel(to=Address(floor=3, door=None, note="knock", copies=2), amount=9)


def posting(posted, **terms):
    unit = new_unit()

    @unit.tool(approval=bt.Approval("boss", edits=["to", "amount"]), **terms)
    def post(parcel: Parcel) -> int:
        posted.append(parcel)
        return 1

    return on_each_job(unit, lambda: bt.Act(post, lambda: PARCEL))


def edit_as(api, name, amount):
    [request] = api.executive.approvals()
    assert api.executive.approve(request.id, by=name, arguments={"amount": amount}).accepted
    finish(api.executive)
    return request


def test_a_yes_that_an_edit_has_voided_is_never_told_as_done(page, opened):
    api, till = opened("olga", "sam", people=2, edits=["amount"])
    sign_in(page, api, "bea")
    approve(page, "a")
    edit_as(api, "olga", "30")
    is_told(page, "You approved", "Not counted", "olga changed it", "That voided your yes")
    see(receipt(page, "You approved"), "Open the new request")
    api.executive.approve(api.executive.approvals()[0].id, by="sam")
    is_told(page, "You approved", "Not counted", "That voided your yes", "pay is done.")
    assert till.paid == [("a", "30")]


def test_a_change_that_a_validator_alters_is_not_called_a_yes(page, serve):
    happen(api := serve(posting(posted := [])), job("a"))
    sign_in(page, api, "bea")
    press(page, "Change…")
    review(page, "1")
    see(page.get_by_role("dialog"), "9 → 5")
    see(page.get_by_role("dialog"), "it does not count as your yes")
    press(page, "Make the change")
    is_told(page, "You changed post", "Not counted", "your change carried no yes")
    assert posted == []
    approve(page, "a")
    see(page, "Earlier: 1 done.")
    assert [parcel.amount for parcel in posted] == [5]


def test_nested_fields_can_be_cleared_and_an_empty_one_stays_empty(page, serve):
    happen(api := serve(posting(posted := [])), job("a"))
    sign_in(page, api, "bea")
    press(page, "Change…")
    for label in ("Floor", "Note", "Copies"):
        page.get_by_label(label).fill("")
    press(page, "Review the change")
    press(page, "Approve as changed")
    is_told(page, "You changed", "Done")
    assert posted[0].to == Address(floor=None, door=None, note="", copies=1)


@pytest.mark.parametrize(("typed", "sent"), [("1e1", "10"), ("1.250E1", "12.50"), ("5e-2", "0.05")])
def test_an_amount_is_sent_with_no_exponent(page, opened, typed, sent):
    api, till = opened(edits=["amount"])
    sign_in(page, api, "bea")
    change_to(page, typed)
    is_told(page, "You changed", "Done")
    assert till.paid == [("a", sent)]


def test_a_dialog_whose_request_has_closed_leads_to_the_new_one(page, opened):
    api, _ = opened("olga", people=2, edits=["amount"])
    sign_in(page, api, "bea")
    press(page, "Approve…")
    edit_as(api, "olga", "30")
    see(dialog := page.get_by_role("dialog"), "It is no longer open. olga changed it.")
    assert dialog.get_by_role("button", name="Approve").evaluate("(it) => it.disabled")
    dialog.get_by_role("link", name="Open the new request").click()
    see(page, "See all that is waiting")
    see(card(page, "for a"), "50 → 30")
    assert (page.url.endswith(api.executive.approvals()[0].id), dialog.count()) == (True, 0)
    page.go_back()
    see(page, "Waiting for your answer")


@pytest.mark.parametrize("is_held", [False, True])
def test_a_no_that_comes_after_an_edit_still_counts_and_is_told_so(page, opened, is_held):
    api, till = opened("olga", people=2, edits=["amount"])
    sign_in(page, api, "bea")
    press(page, "Reject…")
    if is_held:
        api.executive.suspend("a", by="olga")
    old = edit_as(api, "olga", "30")
    see(page.get_by_role("dialog"), "your no still stops it")
    press(page, "Go back")
    page.goto(f"{api.url}/console/#inbox?request={old.id}")
    press(closed := card(page, "is closed"), "Reject…")
    page.get_by_label("Reason").fill("a scam")
    confirm(page, "Reject")
    is_told(page, "You rejected", "Rejected", "pay is not made.")
    assert till.paid == []
    sign_in(page, api, "olga")
    see(closed, "bea rejected it: “a scam”")
    assert buttons(closed) == []


def restored(folder, unit):
    with bt.Executive(unit, folder / "lost") as executive:
        executive.send(Job(name="a"))
        finish(executive)
        bt.Store(folder / "lost").backup(folder / "db")
    return unit


def found() -> int:
    return 7


def test_a_call_in_doubt_only_as_to_its_arguments_is_given_them(page, serve, tmp_path):
    unit = restored(tmp_path, posting(posted := [], resend="never", reconcile=found))
    sign_in(page, api := serve(unit, BT_EXEC_OPERATORS="olga"), "olga")
    see(doubt := card(page, "With what was post made"), "its result is known")
    assert buttons(doubt) == ["Give its arguments…"]
    press(doubt, "Give its arguments…")
    assert page.get_by_label("Result").count() == 0
    page.get_by_label("Amount").fill("950")
    confirm(page, "Record as done")
    is_told(page, "You recorded", "Done")
    [edit], [done] = (entries(api.executive, f"call.{kind}") for kind in ("edited", "done"))
    assert (edit["arguments"]["amount"], done["result"], posted) == (950, 7, [])


def test_a_held_call_is_given_its_result_and_its_arguments(page, serve, tmp_path):
    api = serve(restored(tmp_path, posting([], resend="never")), BT_EXEC_OPERATORS="olga")
    happen(api, job("since"))
    sign_in(page, api, "olga")
    press(card(page, "post is held for since"), "It happened…")
    page.get_by_label("Result").fill("8")
    page.get_by_label("Amount").fill("950")
    confirm(page, "Record as done")
    is_told(page, "You recorded", "Done")
    [edit], [done] = (entries(api.executive, f"call.{kind}") for kind in ("edited", "done"))
    assert (edit["arguments"]["amount"], done["result"]) == (950, 8)


class Login(BaseModel):
    user: str
    pin: Secret[int]


class Given(BaseModel):
    login: Login | None = None


class Grafting(bt.Node):
    def grow(self, data):
        return bt.AskPerson("boss", "Well?", answer=Login, into="login")

    def update(self):
        return self.run(self.context.subtrees.graft(self, 1))


def test_a_secret_of_a_grafted_question_is_not_drafted(page, serve):
    unit = new_unit()
    unit.tree(on=Job, key=lambda job: job.name, state=Given, name="job")(lambda: Grafting("grafts"))
    happen(api := serve(unit), job("a"))
    assert api.executive.questions(), api.executive.run("a")
    sign_in(page, api, "bea")
    page.get_by_label("Pin").fill("987654")
    page.get_by_label("User").fill("ann")
    assert ("ann" in stored(page), "987654" in stored(page)) == (True, False)
