"""Safeguards tells what holds and since when, what has not worked, and what came of a re-arm."""

import bt_exec as bt
from bt_exec.server.console import safeguards
from tests.cli import plant
from tests.console.person import card, confirm, happen, is_told, press, see, sign_in, visit
from tests.console.refunds import answer, bank, desk, row, start_paying
from tests.console.till import alarm
from tests.executive.parts import Job, entries, new_unit, one_call
from tests.refund_desk.signals import compromised, event, requested, rotated
from tests.server.office import job

__all__ = ["bank", "desk"]


def look(page, api, name="sam"):
    sign_in(page, api, name)
    visit(page, "Safeguards")


def test_a_compromise_shows_since_when_by_what_its_response_and_the_runs_held(
    page, desk, monkeypatch
):
    monkeypatch.setattr(safeguards, "MOST_LINKED", 2)
    happen(desk, requested("DONE"), requested("A", "600"))
    happen(desk, leak := compromised())
    happen(desk, requested("B"), requested("C"))
    look(page, desk)
    holding = card(page, "is holding work back")
    see(holding, f"credential.compromised from security (signal {leak['id']})")
    see(holding, "Succeeded Done: revoke.")
    see(holding, "3 runs: A, B and 1 more")
    holding.get_by_role("link", name="3 runs").click()
    see(page, "Suspended 3")
    assert page.locator("tbody td:first-child").all_inner_texts() == ["C", "B", "A"]
    happen(desk, rotated())
    see(page, "No run here matches.")


def test_since_is_when_it_began_to_hold_though_it_has_fired_again(page, desk):
    for signal in (compromised(), rotated(), compromised(), compromised()):
        happen(desk, signal)
    look(page, desk)
    since = card(page, "is holding work back").locator("header time").get_attribute("datetime")
    _, second, _ = desk.executive.ledger(kind="reflex.fired")
    assert since == second.time.isoformat().replace("+00:00", "Z")


def reading(heat):
    return event("reading", "test", {"heat": heat})


def test_a_rearm_while_the_monitor_objects_is_told_before_and_after(page, serve):
    api = serve(plant.unit)
    happen(api, reading(200))
    look(page, api, "olga")
    press(card(page, "too hot"), "Re-arm…")
    see(page.get_by_role("dialog"), "it will switch straight back")
    assert not entries(api.executive, "switch.released")
    confirm(page, "Re-arm all the same")
    see(page.locator(".receipt"), "It is on its fallback again.")
    see(page.locator(".receipt"), "the monitor 'cool' objects")

    happen(api, reading(20))
    press(card(page, "too hot"), "Re-arm…")
    confirm(page, "Re-arm")
    see(page.locator(".receipt"), "It did not trip again at once.")
    visit(page, "Activity")
    see(page.locator("tbody"), "It tripped again at once.")
    assert page.locator(".sequel.badly").count() == 1


def test_a_rearm_of_one_runs_switch_is_told_on_its_page(page, serve):
    api = serve(plant.unit, BT_EXEC_OPERATORS="olga")
    happen(api, event("batch", "test", {"name": "b7"}))
    look(page, api, "olga")
    card(page, "mixer").get_by_role("link", name="b7").click()
    see(page.locator("h1"), "b7")
    press(card(page, "mixer"), "Re-arm…")
    confirm(page, "Re-arm all the same")
    see(page.locator(".receipt"), "It is on its fallback again.")


def test_a_stale_rearm_is_in_the_ledger(serve):
    api = serve(plant.unit)
    happen(api, reading(200))
    asked = {"switch": "too hot", "since": "2020-01-01T00:00:00Z"}
    assert api.post("/switches/rearm", "olga", asked).body["reason"] == "stale"
    [action] = api.read("/console/data/activity", "olga")["items"]
    assert "has switched again" in action["refusal"]


def test_a_release_that_the_bank_refuses_is_a_warning_until_it_is_mended(page, desk, bank):
    happen(desk, requested("A", "600"), requested("PLAIN", "600"))
    answer(desk, "PLAIN", "reject")
    bank.refuses.add("release")
    answer(desk, "A", "reject")
    look(page, desk)
    warning = card(page, "has left something to clean up")
    see(warning, "release was refused (receiver)")
    assert warning.get_by_role("heading").all_inner_texts() == ["A has left something to clean up"]
    page.get_by_role("link", name="Safeguards 1", exact=True).wait_for()
    bank.refuses.clear()
    desk.post("/runs/A/retry", "olga")
    warning.wait_for(state="detached")


def test_a_revoke_that_the_bank_refuses_is_a_warning_until_it_is_dismissed(page, desk, bank):
    bank.refuses.add("revoke")
    happen(desk, compromised())
    look(page, desk)
    see(card(page, "is holding work back"), "Failed revoke was refused (receiver)")
    happen(desk, rotated())
    see(row(page, "leaked key"), "Quiet")
    see(warning := card(page, "The response to"), "revoke was refused (receiver)")
    assert desk.post("/runs/r1/dismiss", "olga", {"reason": "Revoked by phone"}).status == 200
    warning.wait_for(state="detached")
    visit(page, "Activity")
    see(row(page, "olga asks to dismiss").locator("blockquote"), "Revoked by phone")
    visit(page, "Runs")
    see(row(page, "leaked key"), "Dismissed by olga: Revoked by phone")


def test_a_budget_shows_what_is_left_with_a_call_in_flight_counted(page, desk, bank):
    happen(desk, requested("A", "400"))
    start_paying(desk, bank, requested("B", "100"))
    look(page, desk)
    see(row(page, "daily cap"), "4500.00")
    see(row(page, "daily cap"), "5000 in any 24 h")


def test_a_reflex_and_a_budget_are_told_in_their_own_words(page, serve):
    unit = one_call()
    unit.budget("fuel", limit=3, per=60, reason="The tank is small")
    unit.reflex("fire", when=lambda site: site.alarm, reason="Nobody works in a fire")
    api = serve(unit)
    happen(api, event("alarm", "test", {}))
    look(page, api, "bea")
    see(row(page, "fuel"), "The tank is small")
    see(card(page, "is holding work back"), "Nobody works in a fire")


def tripped_with_no_run(serve, holds):
    unit, monitors = new_unit(), [bt.Invariant("calm", holds)]
    terms = {"name": "oven", "scope": "unit", "back": bt.Rearm("boss"), "monitors": monitors}
    unit.tree(on=Job, key=lambda job: job.name, state=Job, name="job")(
        lambda: bt.Simplex(advanced=bt.Wait(600), fallback=bt.Wait(0), **terms)
    )
    api = serve(unit)
    happen(api, alarm(), job("a"))
    return api


def test_a_rearm_with_no_run_says_that_the_monitor_still_objects(page, serve):
    look(page, tripped_with_no_run(serve, lambda world: not world.alarm), "bea")
    press(card(page, "oven"), "Re-arm…")
    see(page.get_by_role("dialog"), "The monitor 'calm' still objects: it does not hold.")
    confirm(page, "Re-arm all the same")
    is_told(page, "oven", "Will trip again", "still objects")


def test_a_rearm_that_no_monitor_has_judged_is_green_only_once_one_has(page, serve):
    api = tripped_with_no_run(serve, lambda world, state: not (world.alarm and state.name == "a"))
    look(page, api, "bea")
    press(card(page, "oven"), "Re-arm…")
    see(page.get_by_role("dialog"), "Whether it will hold is not known.")
    confirm(page, "Re-arm")
    is_told(page, "oven", "Not yet tested", "no monitor was asked")
    assert page.locator(".receipt.succeeded").count() == 0
    happen(api, job("b"))
    is_told(page, "oven", "Re-armed")
