import asyncio
import socket
import threading
from contextlib import contextmanager

import pytest
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes import cloudevents_attributes, gen_ai_attributes

import bt_exec as bt
from bt_exec.adapters import traced
from bt_exec.adapters.otel import follower
from bt_exec.views.traces import past
from tests.executive.parts import PATIENCE, Alarm, Job, new_unit, on_each_job, one_call, until
from tests.telemetry import shop
from tests.telemetry.shop import alarm, order, unit

TRACE, SENDER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
TRACEPARENT = f"00-{TRACE}-{SENDER}-01"
ROUTINE = [
    "run order",
    "  mode.chosen",
    "  call reserve",
    "    attempt reserve",
    "  call pay",
    "    attempt pay",
]


@pytest.fixture(autouse=True)
def _brisk_and_patient(monkeypatch):
    monkeypatch.setattr(follower, "LOOK_SECONDS", 0.01)
    monkeypatch.setattr(follower, "LAST_SECONDS", PATIENCE)


@contextmanager
def running(folder, unit=unit):
    executive = bt.Executive(unit, folder / "db")
    with traced(executive), executive:
        yield executive
        executive.wait_until_idle()


def work_on(folder, *signals, unit=unit):
    with running(folder, unit) as executive:
        for signal in signals:
            executive.send(signal)
    return executive


def test_a_run_joins_its_signals_trace_with_its_calls_and_attempts(tmp_path, collector):
    executive = work_on(tmp_path, order("a", 5, traceparent=TRACEPARENT, tracestate="shop=7"))
    assert collector.outline() == ROUTINE
    [run] = collector.named("run order")
    assert (run.trace, run.parent, run.state, run.kind) == (TRACE, SENDER, "shop=7", "CONSUMER")
    started, *_, ended = executive.ledger(run="r1")
    assert (run.start / 1e9, run.end / 1e9) == pytest.approx(
        (started.time.timestamp(), ended.time.timestamp()), abs=1e-6, rel=0
    )
    assert run.resource["service.name"] == "shop"
    assert run.about == {
        "bt_exec.unit": "shop",
        "bt_exec.run": "r1",
        "bt_exec.tree": "order",
        "bt_exec.key": "a",
        "bt_exec.mode": "deterministic",
        "bt_exec.status": "succeeded",
        "bt_exec.version": ended.version,
        cloudevents_attributes.CLOUDEVENTS_EVENT_ID: "a",
        cloudevents_attributes.CLOUDEVENTS_EVENT_SOURCE: "shop",
        cloudevents_attributes.CLOUDEVENTS_EVENT_TYPE: "ordered",
    }


def test_model_requests_follow_the_genai_conventions(tmp_path, collector):
    work_on(tmp_path, order("garbled", 50))
    first, second = collector.named("chat small")
    names = gen_ai_attributes
    assert {name: value for name, value in second.about.items() if "bt_exec" not in name} == {
        names.GEN_AI_OPERATION_NAME: names.GenAiOperationNameValues.CHAT.value,
        names.GEN_AI_PROVIDER_NAME: "acme",
        names.GEN_AI_REQUEST_MODEL: "small",
        names.GEN_AI_RESPONSE_MODEL: "small-2",
        names.GEN_AI_OUTPUT_TYPE: names.GenAiOutputTypeValues.JSON.value,
        names.GEN_AI_PROMPT_NAME: "assess",
        names.GEN_AI_USAGE_INPUT_TOKENS: 100,
        names.GEN_AI_USAGE_OUTPUT_TOKENS: 20,
        names.GEN_AI_USAGE_CACHE_READ_INPUT_TOKENS: 60,
    }
    assert (first.about.get("bt_exec.cost"), second.about["bt_exec.cost"]) == (None, 0.002)
    assert (first.about[names.GEN_AI_USAGE_OUTPUT_TOKENS], first.kind) == (7, "CLIENT")
    assert collector.outline()[2:6] == [
        "  ask assess",
        "    chat small",
        "    reasoner.rejected",
        "    chat small",
    ]


def test_a_model_request_that_fails_is_an_error_with_no_usage(tmp_path, collector):
    with running(tmp_path) as executive:
        executive.send(order("down", 50))
    assert collector.outline()[0::2] == [
        "run order !failed",
        "  ask assess !refused",
        "    chat small !unknown",
    ]
    request = collector.named("chat small")[0]
    assert request.why == "ConnectionError: no route"
    assert [name for name in request.about if "usage" in name] == []


@pytest.mark.parametrize("remembered", [1, past.MOST_REMEMBERED])
def test_a_run_that_spans_restarts_is_one_trace(tmp_path, collector, monkeypatch, remembered):
    monkeypatch.setattr(past, "MOST_REMEMBERED", remembered)
    work_on(tmp_path, order("a", 500), order("b", 5))
    with running(tmp_path) as executive:
        executive.approve(executive.approvals()[0].id, by="fiona")
    assert collector.outline() == [*ROUTINE[:-1], "    approval pay", "    attempt pay"]
    assert collector.outline("r2") == ROUTINE
    assert len({span.trace for span in collector.spans}) == 2
    assert collector.named("approval pay")[0].about["bt_exec.by"] == "fiona"


def test_a_call_in_doubt_shows_before_its_run_ends(tmp_path, collector):
    with running(tmp_path) as executive:
        executive.send(order("lost", 5))
        [mark] = until(lambda: collector.named("call.in_doubt"))
        assert (mark.why, collector.named("run order")) == ("TimeoutError: no answer", [])
        executive.settle("r1", executive.run("r1").in_doubt[0], happened=True, by="olga")
    assert collector.outline()[4:] == [
        "  call pay",
        "    attempt pay !unknown",
        "    call.in_doubt !call.in_doubt",
    ]


def test_an_attempt_that_a_stop_cut_short_ends_at_the_recovery(tmp_path, collector):
    began, go = threading.Event(), threading.Event()

    def hangs_once(name: str, call: bt.Call):
        began.set()
        if call.attempt == 1:
            go.wait(PATIENCE)

    jobs = one_call(hangs_once, resend="idempotent")
    executive = bt.Executive(jobs, tmp_path / "db")
    with traced(executive), executive:
        executive.send(Job(name="a"))
        began.wait(PATIENCE)
        executive.close(0)
    go.set()
    work_on(tmp_path, unit=jobs)
    assert collector.outline()[1:] == ["  call work", "    attempt work !crash", "    attempt work"]


def test_a_late_report_does_not_end_the_attempt_that_followed_it(tmp_path, collector):
    second_began, first_reported = threading.Event(), threading.Event()

    def slow_at_first(name: str, call: bt.Call):
        if call.attempt == 1:
            second_began.wait(PATIENCE)
        second_began.set()
        if call.attempt > 1:
            first_reported.wait(PATIENCE)

    with running(tmp_path, one_call(slow_at_first, resend="idempotent", timeout=0.3)) as executive:
        executive.send(Job(name="a"))
        [late] = until(lambda: collector.named("late report"))[:1]
        first_reported.set()
    first, second, *_ = collector.named("attempt work")
    assert first.end < second.start < late.start < second.end


def test_a_retried_run_goes_on_in_its_trace(tmp_path, collector):
    refusals = [bt.Refused("not yet")]

    def refuses_once(name: str):
        if refusals:
            raise refusals.pop()

    jobs = one_call(refuses_once)
    work_on(tmp_path, Job(name="a"), unit=jobs)
    with running(tmp_path, jobs) as executive:
        executive.retry("r1", by="olga")
    assert sorted(collector.outline()) == sorted(
        [
            *("run job !failed", "  call work !refused", "    attempt work !refused"),
            *("  retry job", "  call work", "    attempt work"),
        ]
    )


def test_a_reflexs_response_joins_the_alarms_trace(tmp_path, collector):
    work_on(tmp_path, alarm(True) | {"traceparent": TRACEPARENT})
    assert [(run.trace, run.parent) for run in collector.named("run alarm")] == [(TRACE, SENDER)]


def test_a_run_that_an_outcome_starts_links_to_the_run_of_that_call(tmp_path, collector):
    jobs = new_unit()

    @jobs.tool(grant=True)
    def work(name: str) -> None:
        pass

    on_each_job(jobs, lambda: bt.Act(work))
    jobs.tree(on=work.done, name="after")(lambda: bt.Condition(lambda: True, name="fine"))
    work_on(tmp_path, Job(name="a"), unit=jobs)
    assert collector.named("run after")[0].links == [collector.named("run job")[0].id]


@pytest.mark.parametrize("odd", ["nonsense", 7, None, f"00-{'0' * 32}-{SENDER}-01"])
def test_a_malformed_traceparent_starts_a_new_trace(tmp_path, collector, odd):
    work_on(tmp_path, order("a", 5, traceparent=odd))
    assert (collector.outline(), collector.named("run order")[0].parent) == (ROUTINE, "")


def test_a_run_is_sampled_whole_or_not_at_all(tmp_path, collector, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
    monkeypatch.setenv("OTEL_TRACES_SAMPLER_ARG", "0.5")
    unwanted = order("unwanted", 5, traceparent=f"00-{TRACE}-{SENDER}-00")
    work_on(tmp_path, unwanted, *(order(str(n), 5) for n in range(40)))
    runs = {span.about["bt_exec.run"] for span in collector.spans}
    assert 0 < len(runs) < 40
    assert "r1" not in runs
    assert [run for run in runs if collector.outline(run) != ROUTINE] == []


def test_a_hung_collector_holds_up_neither_the_work_nor_leaving(tmp_path, collector, monkeypatch):
    monkeypatch.setattr(follower, "LAST_SECONDS", 0.01)
    collector.is_answering.clear()
    with running(tmp_path) as executive:
        executive.send(order("a", 5))
        until(lambda: collector.requests)
        executive.send(order("b", 5))
    assert ([run.status for run in executive.runs()], collector.spans) == (["succeeded"] * 2, [])
    collector.is_answering.set()
    until(lambda: all(thread.name != "bt-exec traces" for thread in threading.enumerate()))


def test_what_a_dead_collector_missed_is_sent_at_the_next_start(
    tmp_path, collector, monkeypatch, caplog
):
    with socket.socket() as deaf, monkeypatch.context() as patch:
        deaf.bind(("127.0.0.1", 0))
        patch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        patch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "0.2")
        assert work_on(tmp_path, order("a", 5)).run("a").status == "succeeded"
    assert [record.getMessage() for record in caplog.records if record.name == "bt_exec"] == [
        "spans cannot be sent, and wait in the store: the collector does not take them"
    ]
    work_on(tmp_path)
    work_on(tmp_path)
    assert collector.outline() == ROUTINE


def test_a_batch_that_is_always_refused_does_not_block_the_rest(tmp_path, collector, caplog):
    def status_for(spans):
        return 400 if any(span.about.get("bt_exec.key") == "a" for span in spans) else 200

    collector.status_for = status_for
    with running(tmp_path) as executive:
        executive.send(order("a", 5))
        until(lambda: "It is dropped" in caplog.text)
        executive.send(order("b", 5))
    assert collector.outline("r2") == ROUTINE


@pytest.mark.parametrize("status", [429, 502, 503, 504])
def test_back_pressure_loses_no_span(tmp_path, collector, monkeypatch, status):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "0.5")
    monkeypatch.setattr(follower, "LONGEST_PAUSE", 0.02)
    collector.status_for = lambda spans: status if spans and len(collector.requests) < 20 else 200
    with running(tmp_path) as executive:
        executive.send(order("a", 5))
        until(lambda: collector.named("run order"))
    assert {span.name for span in collector.spans} == {line.strip() for line in ROUTINE}


def test_a_batch_that_is_too_large_goes_in_parts(tmp_path, collector):
    collector.status_for = lambda spans: 413 if len(spans) > 1 else 200
    work_on(tmp_path, order("a", 5))
    assert collector.outline() == ROUTINE


@pytest.mark.parametrize(("ours", "theirs"), [("google", "GCP_GEMINI"), ("xai", "X_AI")])
def test_a_provider_goes_by_its_name_in_the_conventions(
    tmp_path, collector, monkeypatch, ours, theirs
):
    monkeypatch.setattr(shop.Assessor, "provider", ours)
    work_on(tmp_path, order("a", 50))
    [name] = {span.about["gen_ai.provider.name"] for span in collector.named("chat small")}
    assert name == gen_ai_attributes.GenAiProviderNameValues[theirs].value


def test_an_entry_that_makes_no_sense_does_not_block_the_rest(
    tmp_path, collector, caplog, monkeypatch
):
    class Mimic(bt.Node):
        def update(self):
            self.context.record(self, "deadline.missed")
            return bt.Status.SUCCESS

    monkeypatch.setattr("bt_exec.views.traces.spans._mark", None)
    jobs = new_unit()
    jobs.tree(on=Alarm, name="odd")(lambda: Mimic("mimic"))
    with running(tmp_path, one_call(unit=jobs)) as executive:
        executive.send(Alarm())
        until(lambda: "traces skip a page" in caplog.text)
        executive.send(Job(name="a"))
    assert collector.outline("r2") == ["run job", "  call work", "    attempt work"]


@pytest.mark.parametrize("bookmark", [None, b"\xff", b"999999", b"0"])
def test_what_came_long_before_tracing_is_not_sent(tmp_path, collector, monkeypatch, bookmark):
    with bt.Executive(unit, tmp_path / "db") as executive:
        for name in "abcdefgh":
            executive.send(order(name, 5))
        executive.wait_until_idle()
    if bookmark:
        (tmp_path / "db-traced").write_bytes(bookmark)
    monkeypatch.setattr(follower, "MOST_BEHIND", 100)
    work_on(tmp_path)
    work_on(tmp_path, order("new", 5))
    assert {span.about["bt_exec.run"] for span in collector.spans} == {"r9"}


def test_an_async_program_can_give_its_own_exporter(tmp_path):
    async def main():
        executive = bt.AsyncExecutive(unit, tmp_path / "new" / "db")
        with traced(executive, exporter):
            async with executive:
                await executive.send(order("a", 5))
                await executive.wait_until_idle()

    exporter = InMemorySpanExporter()
    asyncio.run(main())
    assert sorted(span.name for span in exporter.get_finished_spans()) == sorted(
        map(str.strip, ROUTINE)
    )


def test_only_an_executive_can_be_traced():
    with pytest.raises(bt.Error, match=r"takes a bt\.Executive"), traced(unit):
        pass
