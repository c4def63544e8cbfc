"""A broker delivers the signals of several sources, in the way that its own protocol asks."""

import base64

import pytest

from bt_exec.server import backlog
from bt_exec.server.identity import Identities, WrongSetting
from tests.executive.parts import Job, entries, one_call
from tests.refund_desk.signals import event
from tests.server.rig import TOKENS, served
from tests.server.test_order import accepted, after_a_backlog, site, some
from tests.server.test_senders import unit

RELAYS = "test=shop, test=/apis/v1/feeds?a=b, test=bea, sam=shop, shop=sam"


@pytest.fixture
def api(tmp_path):
    with served(unit, tmp_path, BT_EXEC_READERS="sam", BT_EXEC_SOURCES=RELAYS) as client:
        yield client


def test_the_webhook_handshake_allows_a_sender_that_has_a_token(api):
    asked = {"WebHook-Request-Origin": "events.example.com", "WebHook-Request-Rate": "120"}
    known, unknown = (api.ask("OPTIONS", "/signals", name, None, asked) for name in ("shop", None))
    assert (known.status, unknown.status) == (200, 401)
    assert known.headers["WebHook-Allowed-Origin"] == "events.example.com"
    assert (known.headers["WebHook-Allowed-Rate"], known.headers["Allow"]) == ("*", "OPTIONS, POST")
    assert "WebHook-Allowed-Origin" not in unknown.headers


@pytest.mark.parametrize(
    ("origin", "status"), [("events.example.com", 202), ("https://example.com", 403), ("null", 403)]
)
def test_a_webhook_may_name_its_origin_and_a_page_may_not(api, origin, status):
    assert api.post("/signals", "shop", event("open", "shop"), origin=origin).status == status


@pytest.mark.parametrize("wish", ["reply", "wait=5, Reply"])
def test_a_sender_that_prefers_a_reply_gets_an_empty_202(api, wish):
    answer = api.post("/signals", "shop", event("open", "shop"), prefer=wish)
    assert (answer.status, answer.body, answer.headers["content-type"]) == (202, "", None)
    assert len(entries(api.executive, "run.started")) == 1


def test_a_refusal_and_another_preference_keep_their_bodies(api):
    assert api.post("/signals", "shop", {}, prefer="reply").body["reason"] == "invalid"
    assert api.post("/signals", "shop", event("open", "shop"), prefer="wait=5").body["runs"]


def test_json_in_data_base64_is_the_signals_data(tmp_path):
    data = base64.b64encode(Job(name="é").model_dump_json().encode()).decode()
    signal = {"id": "1", "source": "test", "type": "job", "data_base64": data}
    with served(one_call(), tmp_path) as api:
        assert api.send(signal | {"datacontenttype": "application/json"}).status == 202
        assert entries(api.executive, "call.proposed")[0]["arguments"] == {"name": "é"}


def test_a_token_sends_as_each_of_its_sources_and_no_other(api):
    batch = [event("open", source) for source in ("test", "shop", "/apis/v1/feeds?a=b")]
    refusal = api.send([*batch, event("open", "security")], "test")
    assert (refusal.status, entries(api.executive, "signal.received")) == (403, [])
    assert "test=security in BT_EXEC_SOURCES" in refusal.body["detail"]
    assert [r["runs"] for r in api.send(batch, "test").body["signals"]] == [["r1"], ["r2"], ["r3"]]
    assert api.send(batch[1], "shop").body["reason"] == "duplicate"
    assert api.send(event("open", "test"), "shop").status == 403


def test_more_sources_give_a_person_no_more_classes(api):
    assert api.send(event("open", "shop"), "sam").status == 403
    assert api.send(event("open", "bea"), "test").status == 403
    assert api.send(event("named", "bea"), "test").body["runs"] == ["r1"]
    assert api.send(event("named", "shop"), "test").body["reason"] == "unauthorised"


def test_a_source_gives_none_of_its_rights(api):
    assert api.get("/runs", "shop").status == 403


def test_law_2_a_source_does_not_pass_what_it_sent_through_a_broker(tmp_path):
    relayed = some(1, "order", "test") + some(150, "order", "security")
    sent = relayed, some(1, "alarm", "security")
    with after_a_backlog(site(), tmp_path, *sent, BT_EXEC_SOURCES="test=security") as executive:
        assert accepted(executive)[-1] == "alarm"


def test_law_16_a_brokers_alarm_is_taken_under_overload(tmp_path, monkeypatch):
    monkeypatch.setattr(backlog, "MOST_WAITING", 0)
    with served(site(), tmp_path, BT_EXEC_SOURCES="test=security") as api:
        assert api.send(event("order", "security"), "test").status == 429
        assert api.send(event("alarm", "security"), "test").status == 202


@pytest.mark.parametrize(
    ("setting", "said"), [("shop", "item 1 .* NAME=SOURCE"), ("nobody=shop", "has no token")]
)
def test_a_wrong_list_of_sources_says_what_is_wrong(setting, said):
    with pytest.raises(WrongSetting, match=said):
        Identities.of({"BT_EXEC_TOKENS": TOKENS, "BT_EXEC_SOURCES": setting})
