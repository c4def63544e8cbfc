"""The list of runs: what came of each, finding one, and the counts."""

import pytest

import bt_exec as bt
from bt_exec.drivers.store import pages
from bt_exec.query import finding
from tests.console.person import happen, open_run, see, sign_in, visit
from tests.console.refunds import answer, bank, desk, row
from tests.executive.parts import new_unit, on_each_job, one_call
from tests.refund_desk.signals import closed, requested
from tests.server.office import job

__all__ = ["bank", "desk"]


def listed(page, last):
    see(page.locator("tbody"), last)
    return page.locator("tbody td:first-child").all_inner_texts()


def chips(page):
    return page.get_by_role("navigation", name="Status").get_by_role("link").all_inner_texts()


def test_paid_declined_closed_and_handed_over_runs_are_told_apart(page, desk):
    happen(desk, closed("SHUT"), requested("SHUT"), requested("PAID"), requested("HUGE", "9000"))
    happen(desk, requested("DECLINED", "100", "fraud"), requested("REJECTED", "600"))
    answer(desk, "REJECTED", "reject")
    sign_in(page, desk, "sam")
    visit(page, "Runs")
    for key, words in {
        "PAID": "Carried out Done: reserve, pay, notify.",
        "DECLINED": "No action taken assess answered: decision=decline",
        "SHUT": "order_is_closed is true",
        "HUGE": "Handed over Done: escalate.",
        "REJECTED": "Handed over Done: escalate. Undone: reserve. Not done: pay.",
    }.items():
        see(row(page, key), words)
    assert page.locator("tbody tr:has(.badge.succeeded) a").all_inner_texts() == ["PAID"]


def test_the_calls_of_a_loops_past_turns_count(page, serve):
    unit = new_unit()

    @unit.tool(grant=True)
    def water(name: str):
        pass

    api = serve(on_each_job(unit, lambda: bt.Repeat(5, bt.Act(water))))
    happen(api, job("a"))
    sign_in(page, api, "bea")
    visit(page, "Runs")
    see(page.locator("tbody"), "Done: water (5 times).")


@pytest.mark.parametrize(
    ("typed", "found"),
    [("a-5", ["A-50", "A-5"]), ("A-", ["A-6", "A-50", "A-5"]), (" -5", ["B-5", "A-50", "A-5"])],
)
def test_a_key_is_found_in_any_case_and_by_a_part(page, serve, typed, found):
    api = serve(one_call())
    happen(api, *map(job, ["A-5", "A-50", "A-6", "B-5"]))
    sign_in(page, api, "bea")
    open_run(page, typed)
    see(page, "Runs whose key has")
    assert listed(page, "A-5") == found
    assert chips(page) == [f"All {len(found)}", f"Succeeded {len(found)}"]


def test_a_key_with_a_space_after_it_opens_its_run_and_a_wrong_link_leads_on(page, serve):
    api = serve(one_call())
    happen(api, job("A-5"), job("A-50"))
    sign_in(page, api, "bea")
    open_run(page, "A-5 ")
    see(page, "Run r1 of job")
    page.goto(f"{api.url}/console/#run?id=r2")
    see(page, "Run r2 of job")
    page.goto(f"{api.url}/console/#run?name=a-50")
    page.get_by_role("link", name="Look for keys like it").click()
    assert listed(page, "A-50") == ["A-50"]


def test_a_search_reads_only_so_many_runs_yet_finds_an_old_key_by_its_start(
    page, serve, monkeypatch
):
    for module in (pages, finding):
        monkeypatch.setattr(module, "MOST_SEARCHED", 4)
    api = serve(one_call())
    happen(api, *map(job, ["Öl/5%-x", "my öl/5%", *(f"other {n}" for n in range(4))]))
    sign_in(page, api, "bea")
    open_run(page, "öL/5%")
    see(page, "Only so many runs are searched at a time.")
    assert (listed(page, "Öl/5%-x"), chips(page)) == (["Öl/5%-x"], ["All 1+", "Succeeded 1+"])
    page.get_by_role("link", name="Older").click()
    assert listed(page, "my öl/5%") == ["my öl/5%", "Öl/5%-x"]


def test_the_counts_follow_the_filters(page, desk):
    happen(desk, requested("A"), requested("B"), requested("C", "100"), requested("D", "600"))
    sign_in(page, desk, "sam")
    visit(page, "Runs")
    see(page, "All 4")
    assert chips(page) == ["All 4", "Waiting 1", "Succeeded 3"]
    page.get_by_label("Mode").select_option("deterministic")
    see(page, "All 2")
    assert chips(page) == ["All 2", "Succeeded 2"]
    page.get_by_label("Tree").select_option("leaked key")
    see(page, "All 0")
