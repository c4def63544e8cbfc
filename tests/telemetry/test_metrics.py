import threading

from prometheus_client.parser import text_string_to_metric_families

import bt_exec as bt
from bt_exec.drivers.store.gauges import Gauges
from tests.executive.parts import PATIENCE, Alarm, Job, new_unit, one_call, until
from tests.server.rig import served
from tests.telemetry.shop import alarm, build, order

ODD = 'say "hi"\\\nbt_exec_up 7'


def scrape(client):
    answer = client.get("/metrics", "sam")
    assert answer.status == 200
    assert answer.headers["content-type"].startswith("text/plain; version=0.0.4")
    return {
        (sample.name.removeprefix("bt_exec_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(answer.body)
        for sample in family.samples
    }


def assert_has(found, expected):
    assert {series: found.get(series) for series in expected} == expected


def test_totals_and_gauges_follow_the_work(tmp_path):
    with served(build(), tmp_path, BT_EXEC_READERS="sam") as client:
        assert_has(scrape(client), {("up",): 1, ("escalations_total",): 0, ("runs", "parked"): 0})
        for signal in (order("a", 5), order("a", 5), order("b", 50), order("c", 500)):
            client.executive.send(signal)
        client.executive.send(order("d", 5000))
        client.executive.send(order("lost", 5))
        client.executive.wait_until_idle()
        found = scrape(client)
        assert found["ledger_position",] == client.executive.position()
    assert found["oldest_request_seconds",] > 0
    assert_has(
        found,
        {
            ("signals_received_total",): 6,
            ("signals_ignored_total", "duplicate"): 1,
            ("runs_started_total", "order"): 5,
            ("runs_ended_total", "succeeded"): 2,
            ("runs_ended_total", "failed"): 1,
            ("runs", "waiting"): 1,
            ("runs", "in_doubt"): 1,
            ("runs", "running"): 0,
            ("open_requests",): 1,
            ("modes_chosen_total", "hybrid"): 2,
            ("calls_done_total", "pay"): 2,
            ("calls_refused_total", "ceiling", "pay"): 1,
            ("tokens_total", "input", "assess"): 100,
            ("tokens_total", "output", "assess"): 20,
            ("attempt_seconds_count", "done", "pay"): 2,
            ("attempt_seconds_bucket", "unknown", "+Inf", "pay"): 1,
        },
    )


def test_work_in_hand_and_a_reflex_with_an_odd_name_show(tmp_path):
    go, unit = threading.Event(), new_unit()
    unit.reflex(ODD, when=lambda site: site.alarm, closes="work")

    def slow(name: str):
        go.wait(PATIENCE)

    with served(one_call(slow, unit=unit, scope="work"), tmp_path, BT_EXEC_READERS="sam") as client:
        client.executive.send(Job(name="a"))
        until(lambda: scrape(client)["calls_in_flight",] == 1)
        assert scrape(client)["reflex_holds", ODD] == 0
        client.executive.send(Alarm())
        client.service.backlog.refusal()
        found = scrape(client)
        go.set()
    expected = {("reflex_holds", ODD): 1, ("reflex_onsets_total", ODD): 1, ("up",): 1}
    assert_has(found, expected | {("requests_turned_away_total",): 1})


def test_the_gauges_cost_the_same_however_many_runs_have_ended(tmp_path, monkeypatch):
    # Or the length of the tail, which is bounded, would count too.
    monkeypatch.setattr("bt_exec.drivers.store.tail.MOST_BYTES", 1)

    def instructions(executive):
        counted = []
        with executive._transaction() as db:
            db.set_progress_handler(lambda: counted.append(1), 1)
            Gauges.of(executive)
        return len(counted)

    costs = []
    with bt.Executive(one_call(), tmp_path / "db") as executive:
        for names in (range(100), range(100, 500)):
            for name in names:
                executive.submit(Job(name=str(name)))
            executive.wait_until_idle()
            costs.append(instructions(executive))
    assert 0 < costs[1] <= 1.25 * costs[0]


def test_every_series_that_rises_was_there_at_0(tmp_path):
    with served(build(), tmp_path, BT_EXEC_READERS="sam") as client:
        before = scrape(client)
        for signal in (order("a", 5), order("a", 5), order("b", 50), order("c", 500)):
            client.executive.send(signal)
        for signal in (order("d", 5000), order("lost", 5), alarm(True)):
            client.executive.wait_until_idle()
            client.executive.send(signal)
        client.executive.wait_until_idle()
        after = scrape(client)
    assert after.keys() == before.keys()
    assert_has(before, {("calls_refused_total", "ceiling", "pay"): 0})
    assert any(series[0] == "reflex_onsets_total" and after[series] for series in after)


def test_a_switch_and_its_monitors_refusals_start_at_0(tmp_path):
    unit = new_unit()
    work = unit.tool(lambda: None, name="work", effect="none")
    calm = bt.Invariant("calm", lambda site: not site.alarm)
    guarded = bt.Simplex(advanced=bt.Act(work), fallback=bt.Wait(0), monitors=[calm], name="guard")
    unit.tree(on=Job, name="job")(lambda: guarded)
    with served(unit, tmp_path, BT_EXEC_READERS="sam", BT_EXEC_OPERATORS="olga") as client:
        refusals = {("calls_refused_total", by, "work"): 0 for by in ("calm", "olga")}
        assert_has(scrape(client), {("fallbacks_total", "guard"): 0} | refusals)
