"""The wire. Backoff is real here, so one executive takes an order for every case at once."""

import time
from collections import defaultdict
from email.utils import formatdate

import pytest

from tests.refund_desk.embedded import run_desk
from tests.refund_desk.servers import HANG_UP, Answer, Bank
from tests.refund_desk.signals import compromised, requested


def lost(land):
    land()
    return HANG_UP


def landed(answer):
    return lambda land: land() and answer


def busy(retry_after):
    return Answer(429, headers={"Retry-After": retry_after})


def busy_until_a_date(land):
    return busy(formatdate(time.time() + 3, usegmt=True))


RESENT = "succeeded", "reserve pay pay notify"
DONE = "succeeded", "reserve pay notify"
REFUSED = "failed", "reserve pay release escalate"
NOTICE_IN_DOUBT = "in_doubt", "reserve pay notify"
CASES = {
    **{f"pay {code}": ("pay", [Answer(code)], *REFUSED) for code in (400, 402, 422, 499)},
    **{f"pay {code}": ("pay", [Answer(code)], *RESENT) for code in (408, 409, 429, 500, 503)},
    **{f"pay {code}": ("pay", [landed(Answer(code, {"id": 7}))], *DONE) for code in (201, 202)},
    "pay 204": ("pay", [landed(Answer(204, b""))], *DONE),
    "pay redirected": ("pay", [Answer(307, headers={"Location": "/elsewhere"})], *RESENT),
    "pay lost": ("pay", [lost], *RESENT),
    "pay hung up on": ("pay", [HANG_UP], *RESENT),
    "pay cut short": ("pay", [landed(Answer(200, b'{"id"', {"Content-Length": 50}))], *DONE),
    "pay not JSON": ("pay", [landed(Answer(200, b"OK"))], *DONE),
    "pay null id": ("pay", [landed(Answer(200, {"id": None}))], *DONE),
    "pay 409, then 400": ("pay", [Answer(409), Answer(400)], "in_doubt", "reserve pay pay"),
    "pay after 2": ("pay", [busy("2")], *RESENT),
    "pay after a date": ("pay", [busy_until_a_date], *RESENT),
    **{f"pay after {x}": ("pay", [busy(x)], *RESENT) for x in ("soon", "-5", "nan", "0")},
    "pay after an hour": ("pay", [busy("3600")], "running", "reserve pay"),
    "pay lost, then 400": ("pay", [lost, Answer(400)], "in_doubt", "reserve pay pay"),
    "pay 500, then 400": ("pay", [Answer(500), Answer(400)], "in_doubt", "reserve pay pay"),
    "pay 429, then 400": (
        "pay", [Answer(429), Answer(400)], "failed", "reserve pay pay release escalate"
    ),
    "reserve 403": ("reserve", [Answer(403)], "failed", "reserve escalate"),
    "reserve lost": ("reserve", [lost], "succeeded", "reserve reserve pay notify"),
    "notify 400": ("notify", [Answer(400)], "succeeded", "reserve pay notify"),
    "notify 429": ("notify", [Answer(429)], "succeeded", "reserve pay notify notify"),
    "notify 408": ("notify", [Answer(408)], "succeeded", "reserve pay notify notify"),
    "notify 500": ("notify", [Answer(500)], *NOTICE_IN_DOUBT),
    "notify lost": ("notify", [lost], *NOTICE_IN_DOUBT),
}  # fmt: skip


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    scripts = {(order, name): list(script) for order, (name, script, *_) in CASES.items()}

    def meddle(post, land):
        script = scripts.get((post.order, post.name))
        answer = script.pop(0) if script else land()
        return answer(land) if callable(answer) else answer

    signals = [*map(requested, CASES), requested("开始", 7), requested("large", 9000)]
    with Bank(meddle) as bank:
        folder = tmp_path_factory.mktemp("day")
        yield bank, run_desk(folder, signals, [compromised()], BANK_URL=f"{bank.url}/v1/")


@pytest.mark.parametrize("order", CASES)
def test_an_answer_means_done_refused_or_unknown(day, order):
    bank, desk = day
    *_, status, calls = CASES[order]
    assert bank.asked(order) == calls
    # The day ends in a compromise, which suspends whatever is still running.
    assert desk.run(order).status == status.replace("running", "suspended")
    assert status != "succeeded" or bank.booked(order).count("pay") == 1


def test_each_body_has_exactly_its_fields_with_money_as_a_two_decimal_string(day):
    bank, _ = day
    bodies = {(post.order, post.path): post.body for post in bank.posts}
    assert bodies["开始", "/v1/reserve"] == {"order": "开始", "amount": "7.00"}
    assert bodies["开始", "/v1/pay"] == {"order": "开始", "amount": "7.00"}
    assert bodies["开始", "/v1/notify"] == {"order": "开始"}
    assert bodies["pay 402", "/v1/release"] == {"order": "pay 402"}
    assert bodies["large", "/v1/escalate"].keys() == {"order", "why"}
    assert "402" in bodies["pay 402", "/v1/escalate"]["why"]
    assert bodies[None, "/v1/revoke"] == {}
    assert {post.headers["Content-Type"] for post in bank.posts} == {"application/json"}


def test_each_call_has_a_key_of_its_own_and_keeps_it(day):
    bank, _ = day
    keys = defaultdict(set)
    for post in bank.posts:
        keys[post.order, post.name].add(post.key)
    assert {len(each) for each in keys.values()} == {1}
    assert len({post.key for post in bank.posts if post.key}) == len(keys)


@pytest.mark.parametrize(
    ("order", "least", "most"),
    [("pay 429", 1, 1), ("pay 500", 1, 1), ("pay after 2", 2, 2), ("pay after a date", 1, 3)],
)
def test_the_pause_is_the_longer_of_the_backoff_and_retry_after(day, order, least, most):
    _, desk = day
    [delay] = desk.ledger(run=order, kind="call.delayed")
    assert least <= delay.data["seconds"] <= most


def test_a_resend_does_not_reach_the_bank_before_its_retry_after(day):
    bank, _ = day
    first, second = (p.time for p in bank.posts if (p.order, p.name) == ("pay after 2", "pay"))
    assert second >= first + 2
