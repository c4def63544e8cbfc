"""What a person does in the console, by the words on the page."""

from tests.executive.parts import finish
from tests.server.rig import token_of


def happen(api, *signals):
    for signal in signals:
        assert api.send(signal).status == 202
    finish(api.executive)


def give_token(page, token):
    page.get_by_label("Your token").fill(token)
    press(page, "Sign in")


def sign_in(page, api, name):
    if page.url == "about:blank":
        page.goto(api.url)
    else:
        press(page, "Sign out")
    give_token(page, token_of(name))
    see(page.locator(".me"), name)


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def confirm(page, name):
    press(page.get_by_role("dialog"), name)
    page.get_by_role("dialog").wait_for(state="detached")


def visit(page, tab):
    page.get_by_role("navigation", name="Pages").get_by_role("link", name=tab).click()
    page.get_by_role("heading", name=tab, level=1).wait_for()


def open_run(page, name):
    visit(page, "Runs")
    page.get_by_label("Key or id").fill(name)
    press(page, "Find")


def see(place, text):
    """Wait until the text is there."""
    place.get_by_text(text).locator("visible=true").first.wait_for()


def card(page, text):
    return page.get_by_role("article").filter(has=page.get_by_role("heading", name=text))


def buttons(place):
    place.wait_for()
    return place.get_by_role("button").all_inner_texts()


def forgive(page, *causes):
    """Chromium logs each request that is refused or fails."""
    page.problems[:] = [said for said in page.problems if not any(c in said for c in causes)]


def approve(page, name):
    press(card(page, f"for {name}"), "Approve…")
    confirm(page, "Approve")


def receipt(page, text):
    tray = page.get_by_role("complementary", name="What came of your actions")
    return tray.get_by_role("listitem").filter(has_text=text)


def is_told(page, action, label, *words):
    """Wait until the receipt of that action has this label, and these words."""
    receipt(page, action).get_by_text(label, exact=True).wait_for()
    for text in words:
        see(receipt(page, action), text)


def has_count(page, count):
    """Wait until the Inbox's tab shows it."""
    name = f"Inbox {count}" if count else "Inbox"
    page.get_by_role("navigation", name="Pages").get_by_role(
        "link", name=name, exact=True
    ).wait_for()
