"""A dialog opens at its beginning, and takes no click that was meant for something else."""

import pytest

from tests.console.person import card, confirm, happen, is_told, press, see, sign_in
from tests.console.test_forms import asking
from tests.console.till import Till, bill
from tests.executive.parts import entries
from tests.server.office import job

# It clicks in the same task in which the page changes, as no finger could be quicker.
CLICK_AT_ONCE = """(words) => {
  const watcher = new MutationObserver(() => queueMicrotask(() => {
    const found = [...document.querySelectorAll("button")].filter((b) => b.textContent === words);
    if (found.length !== 1) return;
    watcher.disconnect();
    found[0].click();
    window.hasSent = found[0].form.hasAttribute("aria-busy");
  }));
  watcher.observe(document.body, { childList: true, subtree: true });
}"""


@pytest.fixture
def api(page, serve):
    happen(api := serve(Till(edits=["amount"]).unit), bill("a", 50), bill("b", 50))
    sign_in(page, api, "bea")
    return api


def review(page):
    press(card(page, "for a"), "Change…")
    page.get_by_label("Amount").fill("20")
    press(page, "Review the change")
    see(page, "with this change?")


def has_sent(page):
    page.wait_for_function("() => 'hasSent' in window")
    return page.evaluate("window.hasSent")


@pytest.mark.parametrize("opener", ["Approve…", "Reject…", "Change…", None])
def test_a_tall_dialog_opens_at_its_title_with_the_focus_in_view(page, api, opener):
    page.set_viewport_size({"width": 390, "height": 240})
    press(card(page, "for a"), opener) if opener else review(page)
    dialog = page.get_by_role("dialog")
    assert dialog.evaluate("(it) => [it.scrollHeight > it.clientHeight, it.scrollTop]") == [True, 0]
    assert dialog.locator(":focus").bounding_box()["y"] < 240


def test_a_tap_that_comes_as_a_dialog_opens_decides_nothing(page, api):
    page.evaluate(CLICK_AT_ONCE, "Approve as changed")
    review(page)
    assert not has_sent(page)
    press(page, "Approve as changed")
    is_told(page, "You changed", "Done")


def test_the_second_half_of_a_slow_double_click_decides_nothing(page, api):
    review(page)
    page.get_by_role("button", name="Approve as changed").click(trial=True)
    page.get_by_role("button", name="Approve as changed").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.locator("dialog[open]").count() == 2
    assert page.locator("[aria-busy]").count() == 0
    assert not entries(api.executive, "answer.given")


def test_nor_does_it_open_the_next_card(page, api):
    press(card(page, "for a"), "Approve…")
    confirm(page, "Approve")
    card(page, "for a").wait_for(state="detached")
    page.get_by_role("button", name="Approve…").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.locator("dialog").count() == 0


def test_a_question_that_moves_under_the_finger_is_not_answered(page, serve):
    happen(api := serve(asking(str)), job("a"), job("b"))
    sign_in(page, api, "bea")
    for name in "ba":
        card(page, f"about {name}").get_by_label("Your answer").fill("so")
    page.evaluate(CLICK_AT_ONCE, "Send the answer")
    press(card(page, "about a"), "Send the answer")
    assert not has_sent(page)


def test_a_button_that_is_tabbed_to_takes_enter_at_once(page, api):
    press(card(page, "for a"), "Approve…")
    page.keyboard.press("Tab")
    assert page.locator(":focus").get_attribute("aria-disabled") is None
    page.keyboard.press("Enter")
    is_told(page, "You approved", "Done")
