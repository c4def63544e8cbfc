"""A role that goes to a name with no token is warned of, before and after."""

import pytest

from tests.console.person import confirm, press, see, sign_in, visit
from tests.executive.parts import one_call


@pytest.fixture
def api(page, serve):
    api = serve(one_call(), BT_EXEC_ADMINS="root", BT_EXEC_AGENTS="bot")
    sign_in(page, api, "root")
    visit(page, "Roles")
    return api


def type_in(page, name):
    press(page, "Add someone…")
    page.get_by_label("Name").fill(name)
    return page.get_by_role("dialog")


def test_the_near_name_is_offered_beforehand(page, api):
    dialog = type_in(page, "Sam")
    see(dialog, "No token in BT_EXEC_TOKENS is named “Sam”")
    press(dialog, "Use “sam”")
    confirm(page, "Add")
    see(page.locator(".upshot"), "sam holds boss now, and can answer for it at once.")
    assert api.executive.roles() == {"boss": ["bea", "sam"]}


def test_it_is_offered_afterwards_too(page, api):
    see(type_in(page, "Sam"), "nobody can answer here in that name")
    confirm(page, "Add")
    see(page.locator(".upshot"), "Sam holds boss now, but cannot use it here.")
    page.reload()
    press(page, "Use “sam” instead…")
    confirm(page, "Replace")
    assert api.executive.roles() == {"boss": ["bea", "sam"]}


@pytest.mark.parametrize(
    ("name", "warning"), [("quentin", "No token in"), ("bot", "an agent gets nothing from a role")]
)
def test_a_name_like_no_token_or_an_agents_is_warned_of(page, api, name, warning):
    dialog = type_in(page, name)
    see(dialog, warning)
    assert dialog.locator(".caution button").count() == 0


def test_a_name_that_is_sent_before_its_warning_has_come_is_not_added(page, api):
    dialog = type_in(page, "")
    page.get_by_label("Name").evaluate("box => { box.value = 'Sam' }")
    press(dialog, "Add")
    see(dialog, "press Add again")
    assert api.executive.roles() == {"boss": ["bea"]}


def test_taking_the_last_holder_out_is_warned_of(page, api):
    press(page, "Remove bea from boss")
    see(page.get_by_role("dialog"), "That leaves nobody who can answer here")


def test_only_an_admin_learns_the_names_of_tokens(api):
    api.executive.assign("boss", "Sam", by="root")
    [role] = api.read("/console/data/roles", "bea")
    assert [(bool(each["warning"]), each["near"]) for each in role["holders"]][1] == (True, None)
    assert api.get("/console/data/holder?name=Sam", "bea").status == 403
