import logging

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
