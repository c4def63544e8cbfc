"""A run's story and tree, when the one is long or the other is large."""

import pytest

import bt_exec as bt
from bt_exec.drivers.store import clock
from bt_exec.views import excerpt
from tests.console.person import happen, open_run, see, sign_in
from tests.console.refunds import answer, bank, desk
from tests.executive.parts import new_unit, on_each_job, one_call
from tests.refund_desk.signals import closed, requested
from tests.server.office import job
from tests.server.rig import served

__all__ = ["bank", "desk"]


def busy(turns):
    unit = new_unit()

    @unit.tool(grant=True)
    def water(name: str):
        pass

    def build():
        return bt.Modes(deterministic=bt.Mode(do=bt.Repeat(turns, bt.Act(water))))

    return on_each_job(unit, build)


def test_a_long_story_keeps_its_mode_and_its_gap_opens(page, serve, monkeypatch):
    monkeypatch.setattr(excerpt, "OPENED_AT_ONCE", 50)
    api = serve(busy(60))
    happen(api, job("a"))
    sign_in(page, api, "bea")
    open_run(page, "a")
    story = page.locator(".story")
    see(story, "Mode deterministic is chosen")
    for left_out in (81, 31):
        story.get_by_role("button", name=f"{left_out} steps left out").click()
    story.get_by_role("button").wait_for(state="detached")
    assert story.get_by_text("water is done.").count() == 60


def test_explain_keeps_the_mode_however_often_a_loop_chooses_one():
    unit = new_unit()
    modes = bt.Modes(deterministic=bt.Mode(do=bt.Wait(86_400)))
    sim = bt.Simulator(on_each_job(unit, lambda: bt.Repeat(20, modes)))
    sim.send(job("a"))
    sim.advance("30d")
    story = str(bt.explain(sim, "a", last=1)).splitlines()
    assert "Mode deterministic is chosen" in story[4]
    days = [line[:10] for line in story if line.endswith("(UTC)")]
    assert days == [f"2026-01-{day:02}" for day in (1, 2, 18, 19, 20, 21)]


def test_a_story_that_spans_days_has_each_date(page, serve, tmp_path, monkeypatch):
    def unit():
        return one_call(approval=bt.Approval("boss", within=10 * 86_400))

    with monkeypatch.context() as patch:
        read = clock._reading
        patch.setattr(clock, "_reading", lambda: (read()[0] - 3 * 86_400 * 10**9, read()[1]))
        with served(unit(), tmp_path) as earlier:
            happen(earlier, job("a"))
    api = serve(unit())
    api.executive.approve(api.executive.approvals()[0].id, by="bea")
    sign_in(page, api, "bea")
    open_run(page, "a")
    see(page.locator(".story"), "The run has succeeded.")
    days = sorted({entry.time.date() for entry in api.executive.ledger(run="a")})
    shown = page.locator(".story .day").all_inner_texts()
    assert shown == [f"{day:%A, %B} {day.day}, {day.year}" for day in days]
    assert len(shown) >= 2
    page.get_by_role("link", name="Replay").click()
    see(page.locator(".bt-viewer .log"), f"{days[0]:%m-%d} ")


@pytest.mark.parametrize("width", [1280, 390])
def test_a_finished_run_opens_on_the_branch_that_it_took(page, desk, width):
    happen(desk, requested("BIG", "600"), requested("HUGE", "9000"), closed("C"), requested("C"))
    answer(desk, "BIG", "approve")
    page.set_viewport_size({"width": width, "height": 700})
    sign_in(page, desk, "sam")
    for key, node in {"BIG": "/hybrid/", "HUGE": "/human/", "C": "%none"}.items():
        open_run(page, key)
        taken = page.locator(f'.picture .node.succeeded[data-path*="{node}"] .shape').last
        box, pane = taken.bounding_box(), page.locator(".picture").bounding_box()
        for start, size in (("x", "width"), ("y", "height")):
            assert pane[start] <= box[start] <= pane[start] + pane[size] - box[size], key
