"""`POST /signals` in each mode of CloudEvents, and what it refuses."""

import json
from datetime import UTC, datetime

import pytest
from cloudevents.core.bindings.http import to_binary_event, to_structured_event
from cloudevents.core.v1.event import CloudEvent

from bt_exec.server.signal_parsing import BATCH, STRUCTURED
from tests.executive.parts import entries, until
from tests.refund_desk.signals import compromised, event, requested
from tests.server.rig import answer_on, bearer

MIB = 1024 * 1024
BINARY = {"ce-specversion": "1.0", "ce-source": "shop", "ce-type": "refund.requested"}
DATA = '{"order": "X", "amount": 1, "reason": "late"}'


def keys(desk):
    return {run.key for run in desk.executive.runs()}


def by_the_sdk(id, order):
    attributes = {"specversion": "1.0", "id": id, "source": "shop", "type": "refund.requested"}
    attributes["time"] = datetime(2026, 3, 2, 9, tzinfo=UTC)
    return CloudEvent(attributes, {"order": order, "amount": 19.9, "reason": "damaged"})


@pytest.mark.parametrize("mode", [to_structured_event, to_binary_event])
def test_the_official_sdk_is_understood_and_a_repeat_counts_once(desk, mode):
    id, order = f'é 100% "{mode.__name__}"', f"开始 {mode.__name__}"
    message = mode(by_the_sdk(id, order))
    first, again = (
        desk.ask("POST", "/signals", "shop", message.body, message.headers) for _ in "12"
    )
    run = desk.executive.run(order)
    assert first[:2] == (202, {"id": id, "reason": "", "detail": "", "runs": [run.id]})
    assert (again.status, again.body["reason"]) == (202, "duplicate")
    until(lambda: desk.executive.run(order).status == "succeeded")
    [accepted] = [each for each in entries(desk.executive, "signal.accepted") if each["id"] == id]
    assert accepted["time"].startswith("2026-03-02T09:00:00")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("mode", ["structured", "batch", "binary"])
def test_a_file_from_windows_may_be_posted_as_it_stands(desk, mode, encoding):
    order = f"é {mode} {encoding}"
    data = {"order": order, "amount": 1, "reason": "late"}
    whole = {"id": order, "source": "shop", "type": "refund.requested", "data": data}
    value, headers = {
        "structured": (whole, {"content-type": STRUCTURED}),
        "batch": ([whole], {"content-type": BATCH}),
        "binary": (data, BINARY | {"ce-id": f"binary-{encoding}"}),
    }[mode]
    text = json.dumps(value, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    assert desk.ask("POST", "/signals", "shop", text.encode(encoding), headers).status == 202
    assert order in keys(desk)


def test_a_batch_of_the_sdks_events_is_taken_in_order(desk):
    bodies = [to_structured_event(by_the_sdk(f"b{n}", f"B{n}")).body for n in (1, 2, 1)]
    headers = {"content-type": f"{BATCH}; charset=UTF-8"}
    answer = desk.ask("POST", "/signals", "shop", b"[%s]" % b",".join(bodies), headers)
    assert answer.status == 202
    receipts = [(each["id"], each["reason"]) for each in answer.body["signals"]]
    assert receipts == [("b1", ""), ("b2", ""), ("b1", "duplicate")]
    assert desk.ask("POST", "/signals", "shop", "[]", headers).status == 202


def test_a_binary_event_may_have_no_data_and_keeps_its_trace(desk):
    parent = f"00-{'1' * 32}-{'2' * 16}-01"
    headers = {"ce-id": "r", "ce-source": "security", "ce-type": "credential.rotated"}
    assert (
        desk.ask("POST", "/signals", "security", None, headers | {"traceparent": parent})[0] == 202
    )
    assert any(parent in each["text"] for each in entries(desk.executive, "signal.received"))


@pytest.mark.parametrize("mode", ["structured", "binary", "batch"])
def test_no_mode_rounds_a_number(desk, mode):
    data = '{"order": "N", "amount": 19.900000000000000001, "reason": "late"}'
    whole = f'{{"id": "n", "source": "shop", "type": "refund.requested", "data": {data}}}'
    body, headers = {
        "structured": (whole, {}),
        "binary": (data, BINARY | {"ce-id": "n"}),
        "batch": (f"[{whole}]", {"content-type": BATCH}),
    }[mode]
    answer = desk.ask("POST", "/signals", "shop", body, headers)
    assert (answer.status, "amount" in answer.body["detail"]) == (422, True)


def test_an_invalid_signal_does_not_use_up_its_id(desk):
    assert desk.send(requested("I", amount="-1", id="i")).status == 422
    assert desk.send(requested("I", id="i")).body["runs"]


def test_a_batch_with_invalid_signals_is_not_202_and_its_others_are_taken(desk):
    answer = desk.send([requested("M1"), requested("M2", amount="x"), 7, requested("M3")])
    assert (answer.status, answer.body["detail"][:16]) == (422, "signal 2: amount")
    assert [each["reason"] for each in answer.body["signals"]] == ["", "invalid", "invalid", ""]
    assert keys(desk) >= {"M1", "M3"}


def test_a_signal_that_comes_to_nothing_is_no_error(desk):
    signals = [event("weather", "shop"), event("credential.compromised", "shop")]
    answers = [desk.send(signal) for signal in signals]
    assert [(a.status, a.body["reason"]) for a in answers] == [
        (202, "irrelevant"),
        (202, "unauthorised"),
    ]


def test_a_token_cannot_speak_as_another_in_any_mode(desk):
    assert desk.send(compromised(), "shop").status == 403
    assert desk.send([requested("X"), compromised()]).status == 403
    assert desk.ask("POST", "/signals", "fiona", DATA, BINARY | {"ce-id": "x"}).status == 403
    assert "X" not in keys(desk)
    assert not desk.executive.world.compromised


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        ("", {}, 400, "not JSON"),
        (b"\xff{}", {}, 400, "not UTF-8"),
        ('{"source": "shop", "type": "t"}', {}, 400, "id is missing"),
        ('{"id": "1", "source": "shop", "source": "security", "type": "t"}', {}, 400, "twice"),
        ("[]", {"content-type": STRUCTURED}, 400, "Send a batch as"),
        ("{}", {"content-type": BATCH}, 400, "JSON array"),
        ("[" * 50_000, {"content-type": BATCH}, 400, "more than 64 deep"),
        (json.dumps([{}] * 1001), {"content-type": BATCH}, 413, "1,000 signals"),
        ("{}", {"content-type": "application/cloudevents+xml"}, 415, "not supported"),
        (DATA, BINARY, 400, "id is missing"),
        (f'{DATA}, "subject": "more"', BINARY | {"ce-id": "x"}, 400, "not JSON"),
        (DATA, BINARY | {"ce-id": "%ff"}, 400, "not UTF-8"),
        (DATA, BINARY | {"ce-id": "x", "ce-time": "noon"}, 400, "RFC 3339"),
        ("hi", BINARY | {"ce-id": "x", "content-type": "text/plain"}, 415, "application/json"),
        (" " * (MIB - 2) + "{}", BINARY | {"ce-id": "x", "ce-a": "b"}, 422, "order"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_told_its_cause(desk, body, headers, status, cause):
    answer = desk.ask("POST", "/signals", "shop", body, headers)
    assert (answer.status, cause in answer.body["detail"]) == (status, True), answer.body
    assert "X" not in keys(desk)


def test_a_signal_of_exactly_the_limit_is_taken_and_one_byte_more_is_not(desk):
    body = json.dumps(requested("L")).ljust(MIB)
    assert desk.ask("POST", "/signals", "shop", body + " ").status == 413
    in_chunks = iter([body.encode(), b" "])
    assert desk.ask("POST", "/signals", "shop", in_chunks).status == 413
    assert "L" not in keys(desk)
    assert desk.ask("POST", "/signals", "shop", body).status == 202


def test_a_body_that_is_said_to_be_too_large_is_refused_unread(desk):
    headers = bearer("shop") | {"content-type": BATCH, "content-length": str(4 * MIB + 1)}
    with desk.connect() as connection:
        connection.request("POST", "/signals", None, headers)
        assert answer_on(connection)[:2] == (
            413,
            {"reason": "too_large", "detail": "the body is over 4 MiB"},
        )


def test_a_body_that_never_comes_is_given_up(desk, monkeypatch):
    monkeypatch.setattr("bt_exec.server.request_guard.BODY_SECONDS", 0.05)
    with desk.connect() as connection:
        connection.request("POST", "/signals", None, bearer("shop") | {"content-length": "9"})
        assert answer_on(connection).status == 408
