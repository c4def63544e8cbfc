"""A run's story closes with what it waits for, and its replay has room for each step."""

import pytest

import bt_exec as bt
from bt_exec.views.explanation import explain
from tests.console.person import happen, open_run, see, sign_in
from tests.console.till import Till, bill
from tests.executive.parts import Alarm, Job, finish, new_unit, on_each_job


def test_it_says_who_has_approved_and_to_whom_it_will_pass(page, serve):
    api = serve(Till(people=2, edits=["amount"], passes_to="chief", passes_after=600).unit)
    happen(api, bill("a"))
    api.executive.approve(api.executive.approvals()[0].id, by="bea", arguments={"amount": "5"})
    finish(api.executive)
    sign_in(page, api, "bea")
    open_run(page, "a")
    see(page.locator(".story"), "(approved by 1 of 2: bea; it passes to chief at")


def test_it_names_the_role_that_a_request_has_passed_to():
    till = Till(passes_to="chief", passes_after=600)
    unit = bt.Simulator(till.unit)
    unit.send(bill("a"))
    unit.advance(601)
    story = " ".join(line.text for line in explain(unit, "a"))
    assert "waiting for boss or chief to answer" in story
    assert "(it has passed to chief)" in story


def test_a_simplex_that_has_begun_anew_is_not_said_to_be_on_its_fallback():
    def tree():
        calm = bt.Invariant("calm", lambda world: not world.alarm)
        inner = bt.Simplex(advanced=bt.Wait(900), fallback=bt.Wait(900), monitors=[calm], **terms)
        return bt.Repeat(3, bt.Fallback(bt.Deadline(60, inner), bt.Wait(10)))

    def has_control():
        return any("'oven' has control" in line.text for line in explain(unit, "a"))

    terms = {"name": "oven", "scope": "unit", "back": bt.Rearm()}
    unit = bt.Simulator(on_each_job(new_unit(), tree))
    unit.send(Alarm())
    unit.send(Job(name="a"))
    assert has_control()
    unit.advance(65)
    assert not has_control()
    unit.send(Alarm(on=False))
    unit.rearm("oven", by="bea")
    unit.advance(10)
    assert not has_control()
    assert not [*unit.ledger(kind="simplex.returned")]


@pytest.mark.parametrize("width", [1280, 390])
def test_each_step_of_a_replay_takes_the_whole_of_its_line(page, serve, width):
    api = serve(Till().unit)
    happen(api, bill("a"))
    page.set_viewport_size({"width": width, "height": 800})
    sign_in(page, api, "bea")
    open_run(page, "a")
    page.get_by_role("link", name="Replay").click()
    step = page.locator(".bt-viewer .row").first
    line, time, text = (
        each.bounding_box() for each in (step, *map(step.locator("span").nth, (0, 1)))
    )
    assert text["x"] < time["x"] + time["width"] + 12
    assert text["y"] < line["y"] + line["height"] / 2
    assert text["width"] > line["width"] / 2
