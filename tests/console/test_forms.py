"""Forms keep their drafts and place their errors. Cards and dialogs get over interruptions."""

from decimal import Decimal

import pytest
from pydantic import BaseModel, Secret, SecretStr, create_model, field_validator

import bt_exec as bt
from tests.console import survey
from tests.console.person import (
    card,
    confirm,
    forgive,
    happen,
    is_told,
    open_run,
    press,
    see,
    sign_in,
    visit,
)
from tests.executive.parts import Job, entries, new_unit
from tests.server.office import job, office

TYPED = {"Price": "1.50", "Serial": "7", "Due": "2027-01-02T03:04", "Extras": '{"x": 1}'}
CHOSEN = {"Urgent": "No", "Colour": "blue", "Delivery": "Pickup"}


class Access(BaseModel):
    user: str
    password: SecretStr
    spare: SecretStr | None = None
    pin: Secret[int]
    others: dict[str, SecretStr] = {}

    @field_validator("password")
    @classmethod
    def is_long(cls, password):
        if len(text := password.get_secret_value()) < 12:
            raise ValueError(f"{text} is too short")
        return password


def asking(kind):
    unit, state = new_unit(), create_model("State", given=(kind | None, None))
    question = lambda: bt.AskPerson("boss", "Well?", answer=kind, into="given")  # noqa: E731
    unit.tree(on=Job, key=lambda job: job.name, state=state, name="job")(question)
    return unit


def fill_the_survey(page):
    press(page, "Add an item")
    for label, text in (TYPED | {"Label": "a"}).items():
        page.get_by_label(label).fill(text)
    page.get_by_label("Give Spare").check()
    page.get_by_label("Label").last.fill("b")
    for label, choice in CHOSEN.items():
        page.get_by_label(label).select_option(label=choice)
    page.get_by_label("Day").fill("2027-05-06")


def errors(page):
    """By the name of the field that each is beside."""
    fields = page.locator("label.field:has(.error)").all()
    return {f.locator("span").first.inner_text(): f.locator(".error").inner_text() for f in fields}


def stored(page):
    return page.evaluate("JSON.stringify([{...sessionStorage}, {...localStorage}, history.state])")


@pytest.fixture
def surveying(page, serve):
    happen(api := serve(survey.unit), job("first"))
    sign_in(page, api, "bea")
    return api


def test_a_draft_outlives_navigation_and_a_reload_and_goes_once_it_is_sent(page, surveying):
    fill_the_survey(page)
    visit(page, "Roles")
    open_run(page, "first")
    assert page.get_by_label("Price").input_value() == "1.50"
    visit(page, "Inbox")
    page.reload()
    press(page, "Send the answer")
    is_told(page, "You answered", "Answered")
    form = surveying.executive.state("first").form
    assert (form.price, form.urgent, form.extras) == (Decimal("1.50"), False, {"x": 1})
    assert (form.parts[0].spare.label, str(form.delivery.day)) == ("b", "2027-05-06")
    assert form.due.astimezone().strftime("%H:%M") == "03:04"
    assert "1.50" not in stored(page)


def test_the_next_person_in_the_tab_sees_no_draft(page, surveying):
    page.get_by_label("Price").fill("1.50")
    sign_in(page, surveying, "bea")
    assert page.get_by_label("Price").input_value() == ""


def test_no_secret_is_stored_or_quoted(page, serve):
    happen(api := serve(asking(Access)), job("a"))
    sign_in(page, api, "bea")
    typed = {"Password": "hush-one", "Spare": "hush-two", "Pin": "987654", "User": "ann"}
    for label, text in ({"Others": '{"a": "hush-three"}'} | typed).items():
        page.get_by_label(label).fill(text)
    press(page, "Send the answer")
    see(page.locator(".error"), "is too short")
    assert "hush" not in errors(page)["Password"]
    kept = stored(page)
    assert ("ann" in kept, "hush" in kept, "987654" in kept) == (True, False, False)
    page.reload()
    assert [page.get_by_label(label).input_value() for label in typed] == ["", "", "", "ann"]
    forgive(page, "422")


@pytest.mark.parametrize("kind", [SecretStr, Secret[int]])
def test_an_answer_that_is_a_secret_as_a_whole_is_not_stored(page, serve, kind):
    happen(api := serve(asking(kind)), job("a"))
    sign_in(page, api, "bea")
    page.get_by_label("Your answer").fill("987654")
    assert "987654" not in stored(page)


def test_each_error_is_beside_its_field_in_plain_words_until_it_is_changed(page, surveying):
    page.get_by_label("Price").fill("1,50 €")
    press(page, "Send the answer")
    assert errors(page) == {
        "Price": "Give a number such as 12.50, with no commas or units.",
        "Serial": "Fill this in.",
        "Due": "Fill this in.",
        **dict.fromkeys(CHOSEN, "Choose one."),
    }
    see(page.locator("label:focus-within"), "Price")
    fill_the_survey(page)
    assert errors(page) == {}
    page.get_by_label("Price").fill("0")
    page.get_by_label("Extras").fill('{"x": "many"}')
    page.get_by_label("Day").fill("12027-05-06")
    press(page, "Send the answer")
    see(page, "See what is marked above.")
    found = errors(page)
    assert ([*found], found["Price"]) == (
        ["Price", "Day", "Extras (optional)"],
        "It must be above 0.",
    )
    forgive(page, "422")


def test_a_card_gets_over_requests_that_fail(page, serve):
    happen(api := serve(office()), job("a"))
    for pattern in ("**/background", "**/approve"):
        page.route(pattern, lambda route: route.fulfill(status=503), times=1)
    sign_in(page, api, "bea")
    see(card(page, "for a"), "test sent job")
    press(page, "Approve…")
    press(page.get_by_role("dialog"), "Approve")
    see(page.get_by_role("dialog"), "The server answered 503.")
    confirm(page, "Approve")
    is_told(page, "You approved finish", "Done")
    assert sum("503" in said for said in page.problems) == 2
    forgive(page, "503")


def test_back_closes_a_dialog_and_no_dialog_leaves_a_step_in_the_history(page, serve):
    happen(api := serve(office()), job("a"))
    sign_in(page, api, "bea")
    visit(page, "Roles")
    visit(page, "Inbox")
    for leave in (
        page.go_back,
        lambda: press(page, "Go back"),
        lambda: page.keyboard.press("Escape"),
    ):
        press(page, "Approve…")
        leave()
        page.locator("dialog").wait_for(state="detached")
        assert page.url.endswith("#inbox")
        see(page.locator(":focus"), "Approve…")
    assert not entries(api.executive, "answer.given")
    page.go_back()
    page.get_by_role("heading", name="Roles", level=1).wait_for()


def test_after_the_last_card_the_focus_is_on_the_heading(page, serve):
    happen(api := serve(office()), job("a"))
    sign_in(page, api, "bea")
    press(page, "Approve…")
    confirm(page, "Approve")
    page.locator("h1:focus").wait_for()
