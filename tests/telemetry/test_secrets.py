import logging

import pytest

import bt_exec as bt
from bt_exec.adapters import traced
from tests.operating.test_secrets import (
    IN_ANSWER,
    IN_RESULT,
    IN_SIGNAL,
    Asked,
    Login,
    assert_hidden,
    build,
    event,
)
from tests.secrets import bank
from tests.secrets.bank import Plant, misspelt
from tests.secrets.test_errors import MASK, assert_masked, reasons
from tests.server.rig import served
from tests.telemetry.test_report import command


def test_no_secret_reaches_a_trace_a_log_a_metric_or_the_report(tmp_path, collector, caplog):
    caplog.set_level(logging.DEBUG, "bt_exec")
    seen = []
    with served(build(seen), tmp_path) as client, traced(executive := client.executive):
        executive.send(event(login={"user": 7, "passWord": IN_SIGNAL}))
        executive.send(Asked(login=Login(user="ann", passWord=IN_SIGNAL)))
        executive.wait_until_idle()
        executive.approve(executive.approvals()[0].id, by="olga")
        executive.wait_until_idle()
        executive.answer(executive.questions()[0].id, IN_ANSWER, by="olga")
        executive.wait_until_idle()
        metrics = client.read("/metrics", "olga")
    assert seen == [IN_SIGNAL, "ok", IN_RESULT, IN_ANSWER]
    traces = b"".join(body for _, _, body in collector.requests).decode(errors="replace")
    logs = repr([vars(record) for record in caplog.records])
    reports = [command("--db", tmp_path / "db", *more).stdout for more in ([], ["--json"])]
    for text in (traces, logs, metrics, *reports):
        assert "sign_in" in text
        assert_hidden(text)
    assert "********** is wrong" in traces
    assert "********** is wrong" in logs


@pytest.mark.parametrize(
    ("function", "source"),
    [("reducer", "signal"), ("guard", "answer"), ("rule", "world"), ("tool", "arguments")],
)
def test_no_page_trace_or_log_shows_a_secret_that_slips(
    function, source, tmp_path, collector, caplog
):
    caplog.set_level(logging.DEBUG, "bt_exec")
    unit = bank.build(plant := Plant(function, source, 0))
    with served(unit, tmp_path) as client, traced(executive := client.executive):
        replies = [executive.send(misspelt(plant)), executive.send(bank.opening(plant))]
        executive.wait_until_idle()
        for question in executive.questions():
            executive.answer(question.id, plant.text("answer"), by="olga")
        executive.wait_until_idle()
        paths = [path.replace("{run}", "r1") for path in client.routes("GET")]
        pages = [client.get(path, "olga").body for path in paths if "events" not in path]
    traces = [body.decode(errors="replace") for _, _, body in collector.requests]
    logs = [vars(record) for record in caplog.records]
    report = command("--db", tmp_path / "db", "--json").stdout
    assert_masked(replies, pages, traces, logs, report)
    assert MASK in reasons(bt.Store(tmp_path / "db"))
    assert MASK in str(pages)
