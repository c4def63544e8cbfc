"""`run` and `serve`, with the OTEL_* variables."""

import json
import sys

import pytest

import bt_exec as bt
from bt_exec.cli.tracing import traced_if_asked
from bt_exec.model.cloudevent import LARGEST_SIGNAL
from bt_exec.server.signal_parsing import BATCH, STRUCTURED
from tests.cli.commands import bt_exec
from tests.executive.parts import until
from tests.server.rig import serve_process, served
from tests.telemetry.shop import order, unit
from tests.telemetry.test_traces import ROUTINE, SENDER, TRACE, TRACEPARENT

SHOP = "tests.telemetry.shop"


def test_a_run_that_serve_began_before_a_kill_is_one_trace_with_what_run_did(tmp_path, collector):
    collector.status_for = lambda spans: 503
    with serve_process(SHOP, tmp_path) as client:
        client.post("/signals", "shop", order("a", 500), traceparent=TRACEPARENT)
        [request] = until(bt.Store(tmp_path / "db").approvals)
        until(lambda: collector.requests)
    collector.status_for = lambda spans: 200
    bt.Store(tmp_path / "db").approve(request.id, by="fiona")
    settings = {"OTEL_SERVICE_NAME": "tills", "OTEL_EXPORTER_OTLP_HEADERS": "x-team=blue"}
    ended = bt_exec(tmp_path, "run", SHOP, "--db", "db", **settings)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert collector.outline() == [*ROUTINE[:-1], "    approval pay", "    attempt pay"]
    [run] = collector.named("run order")
    assert (run.trace, run.parent, run.resource["service.name"]) == (TRACE, SENDER, "tills")
    path, headers, _ = collector.requests[-1]
    assert (path, headers["x-team"]) == ("/v1/traces", "blue")


def test_the_header_reaches_signals_in_each_mode_that_have_no_context_of_their_own(tmp_path):
    context = {"traceparent": TRACEPARENT, "tracestate": 'a="1"'}
    binary = {"ce-id": "binary", "ce-source": "shop", "ce-type": "ordered"}
    full = order("full", 5, padding="")
    full["padding"] = "x" * (LARGEST_SIGNAL - len(json.dumps(full)))
    posts = [
        (order("structured", 5), {"content-type": STRUCTURED}),
        ([order("batch", 5), order("own", 5, traceparent="its own")], {"content-type": BATCH}),
        (order("binary", 5)["data"], binary),
        (order("malformed", 5), {"traceparent": '","source":"security'}),
        (full, {}),
    ]
    with served(unit, tmp_path) as client:
        for body, headers in posts:
            assert client.post("/signals", "shop", body, **context | headers).status == 202
        taken = [
            json.loads(e.data["text"]) for e in client.executive.ledger(kind="signal.received")
        ]
    assert {e["id"]: {name: e[name] for name in context if name in e} for e in taken} == {
        **dict.fromkeys(["structured", "batch", "binary"], context),
        "own": {"traceparent": "its own"},
        "malformed": {},
        "full": {},
    }


def run_as_the_commands_do(folder):
    executive = bt.Executive(unit, folder / "db")
    with traced_if_asked(executive), executive:
        executive.send(order("a", 5))
        executive.wait_until_idle()
    assert executive.run("a").status == "succeeded"


@pytest.mark.parametrize(
    ("name", "value", "warning"),
    [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "", ""),
        ("OTEL_SDK_DISABLED", "TRUE", ""),
        ("OTEL_TRACES_EXPORTER", "none", ""),
        ("OTEL_TRACES_EXPORTER", "zipkin", "Use otlp, console or none."),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", "Use http/protobuf."),
        ("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "many", "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"),
    ],
)
def test_the_work_goes_on_untraced(tmp_path, collector, monkeypatch, capsys, name, value, warning):
    monkeypatch.setenv(name, value)
    run_as_the_commands_do(tmp_path)
    lines = capsys.readouterr().err.splitlines()
    assert [warning in line for line in lines] == ([True] if warning else [])
    assert (collector.requests, (tmp_path / "db-traced").exists()) == ([], False)


def test_a_missing_extra_is_one_line(tmp_path, collector, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "opentelemetry.exporter.otlp.proto.http.trace_exporter", None)
    run_as_the_commands_do(tmp_path)
    [line] = capsys.readouterr().err.splitlines()
    assert "'otel' extra" in line


def test_the_console_exporter_leaves_stdout_to_the_command(
    tmp_path, collector, monkeypatch, capsys
):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "console")
    run_as_the_commands_do(tmp_path)
    printed = capsys.readouterr()
    assert (printed.out, '"name": "run order"' in printed.err) == ("", True)
