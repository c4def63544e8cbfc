"""A long queue of approvals is a compact list by deadline, of which all can be reached."""

import pytest

import bt_exec as bt
from tests.console.person import card, confirm, happen, has_count, press, see, sign_in
from tests.executive.parts import Job, finish, new_unit, nothing
from tests.server.office import PASSWORD, job, login, office


def queue():
    """The later a job comes, the sooner it is due, if its name says that it is urgent."""
    unit = bt.Unit("queue", world=new_unit().world, roles={"boss": "bea", "clerk": "bea"})
    work, rush = (unit.tool(nothing, name=name) for name in ("work", "rush"))

    @unit.tree(on=Job, key=lambda job: job.name, state=Job)
    def jobs():
        is_urgent = bt.Condition(lambda state: state.name.startswith("urgent"))
        urgent = bt.Steps(is_urgent, bt.Act(rush, approval=bt.Approval("clerk", within=600)))
        return bt.Fallback(urgent, bt.Act(work, approval=bt.Approval("boss", within=7200)))

    return unit


@pytest.fixture
def api(serve):
    api = serve(queue())
    assert api.send([job(f"A-{number}") for number in range(1, 250)]).status == 202
    finish(api.executive)
    happen(api, job("urgent"))
    return api


def names(page):
    return page.locator(".entry > summary strong bdi").all_inner_texts()


def test_250_approvals_are_counted_listed_by_deadline_and_all_reached(page, api):
    sign_in(page, api, "bea")
    has_count(page, 250)
    see(page, "1 to 20 of 250")
    assert (names(page)[:3], page.get_by_role("article").count()) == (["urgent", "A-1", "A-2"], 0)
    assert page.locator(".entry").nth(9).bounding_box()["y"] < 700
    page.get_by_role("link", name="See all 250").click()
    found = []
    for shown in ("1 to 100", "101 to 200", "201 to 250"):
        if found:
            page.get_by_role("link", name="Next").click()
        see(page, f"{shown} of 250")
        found += names(page)
    assert sorted(found) == sorted(request.key for request in api.executive.approvals())
    page.locator("summary", has_text="A-249").click()
    press(card(page, "for A-249"), "Approve…")
    confirm(page, "Approve")
    has_count(page, 249)
    see(page, "201 to 249 of 249")


def test_a_search_and_the_filters_look_at_the_whole_queue_and_outlive_a_reload(page, api):
    sign_in(page, api, "bea")
    search = page.get_by_label("Search the inbox")
    search.click()  # Typing does not wait for it to be shown.
    search.press_sequentially(" a-24", delay=120)
    see(page.get_by_role("navigation", name="Kind"), "For you 11")
    page.keyboard.type("9 ")
    card(page, "for A-249").or_(page.get_by_text("For you 1", exact=True)).first.wait_for()
    page.reload()
    card(page, "for A-249").wait_for()
    assert (names(page), search.input_value()) == (["A-249"], " a-249 ")
    has_count(page, 250)
    page.get_by_label("Role", exact=True).select_option("clerk")
    see(page, "Nothing here matches.")
    search.fill("")
    card(page, "for urgent").wait_for()
    assert names(page) == ["urgent"]
    page.get_by_label("Role", exact=True).select_option("")
    page.get_by_label("Action", exact=True).select_option("work")
    see(page, "1 to 20 of 249")


def test_the_focus_moves_to_the_next_card_which_opens(page, api):
    sign_in(page, api, "bea")
    page.locator("summary", has_text="name A-2").first.click()
    press(card(page, "for A-2"), "Approve…")
    confirm(page, "Approve")
    card(page, "for A-3").wait_for()
    see(page.locator("summary:focus"), "A-3")
    assert len(api.executive.approvals()) == 249


def test_a_search_cannot_find_a_secret(serve):
    api = serve(office())
    happen(api, login("ann"))

    def found(text):
        parts = api.read(f"/console/data/inbox?search={text}", "bea")["parts"]
        return sum(part["count"] for part in parts)

    assert (found("ANN"), found(PASSWORD)) == (1, 0)
