"""An operator gets a unit going again in the console: after a restore, a hand-over or deaths."""

from tests.console.person import (
    buttons,
    card,
    confirm,
    happen,
    open_run,
    press,
    see,
    sign_in,
    visit,
)
from tests.executive.parts import Hold, entries, finish, new_unit, statuses
from tests.server import troubles
from tests.server.office import job
from tests.server.restored import approve_all, restore


def state_it_and_confirm(page, api, verb, kind):
    dialog = page.get_by_role("dialog", name=verb)
    asked = len(entries(api.executive, kind))
    press(dialog, verb)
    assert dialog.locator("input:invalid").count() == 1
    dialog.get_by_role("checkbox").check()
    confirm(page, verb)
    assert len(entries(api.executive, kind)) == asked + 1, "it was sent with no statement"
    finish(api.executive)


def test_a_restore_is_told_on_every_page_and_worked_through(page, serve, tmp_path):
    unit, worked = restore(tmp_path)
    api = serve(unit, BT_EXEC_OPERATORS="olga")
    happen(api, job("d"))
    approve_all(api.executive)
    sign_in(page, api, "bea")
    see(card(page, "is held for a"), "sending it again does it twice")
    see(card(page, "restored from a backup"), "ask olga")
    assert buttons(page.get_by_role("main")) == []

    sign_in(page, api, "olga")
    press(card(page, "is held for a"), "It happened…")
    confirm(page, "Record as done")
    press(card(page, "is held for b"), "Cancel the run…")
    confirm(page, "Cancel the run")
    open_run(page, "c")
    see(page.locator(".banner"), "this store is a backup from")
    press(card(page, "is held for c"), "Resume the run…")
    confirm(page, "Resume the run")
    see(page.locator("h1"), "Succeeded")
    assert worked == ["c"]

    visit(page, "Inbox")
    press(page, "Release every run…")
    state_it_and_confirm(page, api, "Release every run", "release.asked")
    card(page, "Approve work for d").wait_for()
    approve_all(api.executive)
    page.locator(".banner").wait_for(state="detached")
    assert (worked, statuses(api.executive)["b"]) == (["c", "d"], "cancelled")
    visit(page, "Activity")
    see(page, "olga asks to release every run.")


def test_a_retry_after_a_hand_over_takes_a_statement(page, serve):
    api = serve(troubles.handing_over(calls := []), BT_EXEC_OPERATORS="olga")
    happen(api, job("a"))
    sign_in(page, api, "olga")
    open_run(page, "a")
    press(page, "Retry…")
    see(page.get_by_role("dialog", name="Retry all the same"), "a retry does it twice")
    assert calls == ["work", "hand over"]
    state_it_and_confirm(page, api, "Retry all the same", "retry.asked")
    assert calls == ["work", "hand over", "work"]


def test_a_tool_that_is_set_aside_is_told_and_rearmed(page, serve, tmp_path):
    troubles.set_the_tool_aside(tmp_path)
    api = serve(troubles.unit, BT_EXEC_OPERATORS="olga")
    sign_in(page, api, "olga")
    see(page.locator(".banner"), "The tool “work” is set aside")
    visit(page, "Safeguards")
    press(card(page, "is set aside for the whole unit"), "Re-arm…")
    confirm(page, "Re-arm")
    page.locator(".banner").wait_for(state="detached")
    finish(api.executive)
    assert statuses(api.executive) == {"a": "succeeded"}


def test_a_function_that_blocks_the_unit_is_named_while_it_does(page, serve):
    hold = Hold(unit := new_unit())
    api = serve(unit)
    sign_in(page, api, "bea")
    hold.take(api.executive)
    see(page.locator(".banner"), "Nothing moves: the reducer _wait")
    hold.release()
    page.locator(".banner").wait_for(state="detached")
