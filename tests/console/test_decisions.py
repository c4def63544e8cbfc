"""Reasons, edits, several approvers, passing on and plain words, as an approver meets them."""

from datetime import UTC, datetime

import pytest
from pydantic import AwareDatetime, BaseModel, SecretStr, model_validator

import bt_exec as bt
from tests.console.person import (
    approve,
    buttons,
    card,
    confirm,
    give_token,
    happen,
    has_count,
    is_told,
    press,
    see,
    sign_in,
)
from tests.console.till import Till, bill
from tests.executive.parts import Job, entries, finish, new_unit, nothing, on_each_job, until
from tests.server.office import HUGE, job
from tests.server.rig import token_of


@pytest.fixture
def opened(serve):
    """A till with the bill `a` waiting, and these people in the role besides bea."""

    def open_it(*others, amount=50, **terms):
        api = serve((till := Till(**terms)).unit, BT_EXEC_READERS="eve,sam")
        for person in others:
            api.executive.assign("boss", person, by="root")
        happen(api, bill("a", amount))
        return api, till

    return open_it


def review(page, amount):
    page.get_by_role("dialog").get_by_label("Amount").fill(amount)
    press(page.get_by_role("dialog"), "Review the change")


def change_to(page, amount, reason=""):
    press(page, "Change…")
    review(page, amount)
    page.get_by_label("Reason").fill(reason)
    press(page.get_by_role("dialog"), "Approve as changed")
    page.locator("dialog").last.wait_for(state="detached")


@pytest.mark.parametrize(("verb", "kind"), [("Approve", "approved"), ("Reject", "rejected")])
def test_a_reason_is_kept_as_a_draft_and_goes_in_the_ledger(page, opened, verb, kind):
    api, _ = opened()
    sign_in(page, api, "bea")
    press(page, f"{verb}…")
    page.get_by_label("Reason").fill('I "checked"\nit')
    page.reload()
    press(page, f"{verb}…")
    confirm(page, verb)
    [said] = entries(api.executive, f"request.{kind}")
    assert (said["by"], said["reason"]) == ("bea", 'I "checked"\nit')


def test_an_edit_is_checked_and_shown_before_it_is_sent_and_told_afterwards(page, opened):
    api, till = opened(edits=["amount"], amount="50.00")
    sign_in(page, api, "bea")
    press(page, "Change…")
    dialog = page.get_by_role("dialog")
    assert [each.input_value() for each in dialog.get_by_role("textbox").all()] == ["50.00"]
    review(page, "50.00")
    see(dialog, "Nothing is changed.")
    review(page, "0")
    see(dialog.locator("label"), "It must be above 0.")
    review(page, "120")
    see(dialog, "It spends 120 of daily cap, which has 100 of 100 left. It does not fit")
    press(dialog, "Go back")
    review(page, "20.10")
    see(dialog.locator(".edit"), "50.00 → 20.10")
    assert not entries(api.executive, "answer.given")
    press(dialog, "Approve as changed")
    is_told(page, "You changed and approved", "Done", "amount=20.10")
    page.locator("dialog").last.wait_for(state="detached")
    assert till.paid == [("a", "20.10")]


def test_an_edit_that_the_gate_refuses_is_told_as_not_done(page, opened):
    api, till = opened(edits=["amount"])
    sign_in(page, api, "bea")
    change_to(page, "120")
    is_told(page, "You changed", "Not done", "120 is more than the whole limit of 100")
    assert till.paid == []


class Line(BaseModel):
    item: str
    serial: int


class Order(BaseModel):
    lines: list[Line]
    note: str | None
    due: AwareDatetime
    is_urgent: bool
    key: SecretStr

    @model_validator(mode="after")
    def _has_lines(self):
        if not self.lines:
            raise ValueError("an order needs a line")
        return self


def test_a_form_starts_from_the_call_and_sends_only_what_has_changed(page, serve):
    unit, placed = new_unit(), []
    due = datetime(2027, 1, 2, 3, 4, 5, tzinfo=UTC)
    first = Order(
        lines=[Line(item="a\nb", serial=HUGE)], note="x", due=due, is_urgent=True, key="hush"
    )

    @unit.tool(approval=bt.Approval("boss", edits=[*Order.model_fields]))
    def place(order: Order):
        placed.append(order)

    happen(api := serve(on_each_job(unit, lambda: bt.Act(place, lambda: first))), job("a"))
    sign_in(page, api, "bea")
    press(page, "Change…")
    dialog = page.get_by_role("dialog")
    press(dialog, "Add an item")
    dialog.get_by_label("Item").last.fill("c")
    dialog.get_by_label("Serial").last.fill("2")
    dialog.get_by_label("Note").fill("")
    with page.expect_request("**/edit") as asked:
        press(dialog, "Review the change")
    assert [name in asked.value.post_data for name in ("note", "due", "key")] == [
        True,
        False,
        False,
    ]
    press(dialog, "Approve as changed")
    is_told(page, "You changed", "Done")
    lines = [*first.lines, Line(item="c", serial=2)]
    assert placed == [first.model_copy(update={"lines": lines, "note": None})]


def test_a_preview_names_a_broken_validator_shows_no_secret_and_takes_the_role(serve):
    unit = new_unit()
    first = Order(
        lines=[Line(item="a", serial=1)],
        note=None,
        due=datetime.now(UTC),
        is_urgent=True,
        key="hush",
    )

    @unit.tool(approval=bt.Approval("boss", edits=["lines", "key"]))
    def place(order: Order): ...

    api = serve(on_each_job(unit, lambda: bt.Act(place, lambda: first)), BT_EXEC_READERS="sam")
    happen(api, job("a"))

    def preview(text, name="bea"):
        asked = {"request": api.executive.approvals()[0].id, "text": text}
        return api.post("/console/data/edit", name, asked)

    assert preview('{"lines": []}').body["complaints"][0]["text"] == "An order needs a line."
    assert "cannot be changed" in preview('{"note": "x"}').body["complaints"][0]["text"]
    right, wrong = (preview(f'{{"key": "{key}"}}').body for key in ("hush", "guess"))
    assert (right == wrong, "hush" in str(right), len(right["changes"])) == (True, False, 1)
    assert preview("{}", "sam").status == 403


def test_two_people_see_each_others_yes_and_edit_and_nobody_approves_twice(page, opened):
    api, till = opened("olga", people=2, edits=["amount"])
    sign_in(page, api, "bea")
    see(page, "It needs 2 different people. Nobody has approved yet.")
    press(page, "Approve…")
    see(page.get_by_role("dialog"), "It is sent only once 1 more person has approved.")
    page.get_by_label("Reason").fill("fine by me")
    confirm(page, "Approve")
    is_told(page, "You approved", "Waiting", "It needs a yes from 1 more person in boss.")
    see(card(page, "for a"), "You have approved this. It needs someone else now.")
    assert buttons(card(page, "for a")) == ["Reject…", "Change…"]
    has_count(page, 0)

    sign_in(page, api, "olga")
    has_count(page, 1)
    see(card(page, "for a"), "bea has approved, and 1 more must.")
    see(card(page, "for a"), "bea: fine by me")
    change_to(page, "30", "only one was broken")
    is_told(page, "You changed", "Waiting")

    sign_in(page, api, "bea")
    for words in ("olga has changed what was proposed", "50 → 30", "olga: only one was broken"):
        see(card(page, "for a"), words)
    assert till.paid == []
    approve(page, "a")
    is_told(page, "You approved", "Done")
    assert till.paid == [("a", "30")]


def test_the_first_approver_is_told_that_the_second_has_rejected_it(page, opened):
    api, _ = opened("olga", people=2)
    sign_in(page, api, "bea")
    approve(page, "a")
    api.executive.reject(api.executive.approvals()[0].id, by="olga", reason="paid last week")
    is_told(page, "You approved", "Rejected", "olga rejected it: “paid last week”")


def test_whoever_asked_is_told_why_not_and_too_few_people_are_warned_of(page, opened):
    api, _ = opened("olga", people=2, asked_by=lambda payment: "Bea")
    sign_in(page, api, "bea")
    see(shown := card(page, "for a"), "You asked for this, so someone else must approve it.")
    see(shown, "Only 1 in the role boss can still give a yes, and it needs 2.")
    assert buttons(shown) == ["Reject…"]
    has_count(page, 0)
    api.executive.assign("boss", "sam", by="root")
    shown.locator(".warning").wait_for(state="detached")


def test_a_request_says_when_it_will_pass_and_is_not_yet_the_other_roles(page, opened):
    api, _ = opened(passes_to="chief", passes_after=1800)
    sign_in(page, api, "eve")
    see(card(page, "for a"), "chief can answer it too.")
    assert buttons(card(page, "for a")) == []
    has_count(page, 0)


def test_a_request_that_has_passed_is_the_other_roles_in_counts_and_filters(page, serve):
    api = serve((till := Till(passes_to="chief", passes_after=1)).unit)
    sign_in(page, api, "eve")
    api.send(bill("a"))
    until(api.executive.approvals)
    api.read("/console/data/summary", "eve")
    has_count(page, 1)
    page.get_by_label("Role", exact=True).select_option("chief")
    see(card(page, "for a"), "it has passed to chief")
    approve(page, "a")
    is_told(page, "You approved", "Done")
    assert till.paid == [("a", "10")]


@pytest.mark.parametrize(
    ("of_the_approval", "of_the_mode", "lead"),
    [
        ("Big jobs need the boss", "It is unusual", "Big jobs need the boss"),
        ("", "It is unusual", "It is unusual"),
        ("", "", "work needs a yes from boss before it is sent."),
    ],
)
def test_the_card_leads_with_plain_words(page, serve, of_the_approval, of_the_mode, lead):
    def is_routine():
        return False

    unit = new_unit()
    work = unit.tool(nothing, name="work", grant=True)

    @unit.tree(on=Job, key=lambda job: job.name)
    def jobs():
        asking = bt.Act(work, approval=bt.Approval("boss", reason=of_the_approval))
        return bt.Modes(
            deterministic=bt.Mode(when=is_routine, do=bt.Act(work)),
            hybrid=bt.Mode(do=asking, **({"reason": of_the_mode} if of_the_mode else {})),
        )

    happen(api := serve(unit), job("a"))
    sign_in(page, api, "bea")
    see(shown := card(page, "for a"), "test sent job")
    assert shown.locator(".lead").inner_text() == lead
    assert not any(word in shown.inner_text() for word in ("is_routine", "deterministic", "hybrid"))


def test_a_link_opens_its_card_through_signing_in_and_then_says_what_became_of_it(page, opened):
    api, _ = opened()
    happen(api, *map(bill, "bcdefghijklmnopqrstuvwxyz"))
    *_, expected, rejected = api.executive.approvals()
    page.goto(f"{api.url}/console/#inbox?request={expected.id}")
    give_token(page, token_of("bea"))
    approve(page, "y")
    see(closed := card(page, "The approval of pay for y is closed"), "bea approved it.")
    see(closed, "pay is done.")
    assert page.get_by_role("article").count() == 1

    api.executive.reject(rejected.id, by="bea", reason="a duplicate")
    finish(api.executive)
    page.goto(f"{api.url}/console/#inbox?request={rejected.id}")
    see(card(page, "for z is closed"), "bea rejected it: “a duplicate”")
    api.executive.retry("z", by="olga")
    finish(api.executive)
    api.executive.approve(api.executive.approvals()[-1].id, by="bea")
    finish(api.executive)
    page.reload()
    see(card(page, "for z is closed Rejected"), "Since then the run has proposed pay anew.")
    page.goto(f"{api.url}/console/#inbox?request=no/such")
    see(card(page, "There is no such request"), "It may have been pruned")
    page.get_by_role("link", name="See all that is waiting").click()
    see(page, "1 to 20 of 24")


def test_a_link_to_a_request_that_has_expired_says_so(page, serve):
    happen(api := serve(Till(within=0.2).unit), bill("a"))
    [expired] = until(lambda: entries(api.executive, "request.expired"))
    page.goto(f"{api.url}/console/#inbox?request={expired['request']}")
    give_token(page, token_of("bea"))
    see(closed := card(page, "is closed"), "It expired before it had its answer.")
    see(closed, "Not done")
