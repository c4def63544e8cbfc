"""No part of a request is ignored. The routes are read from the application, so none is missed."""

import re

import pytest

from tests.executive.parts import finish
from tests.server.office import job, office
from tests.server.rig import served

JSON = {"content-type": "application/json"}


@pytest.fixture
def api(tmp_path):
    with served(office(), tmp_path, BT_EXEC_ADMINS="bea") as client:
        client.send(job("a"))
        finish(client.executive)
        client.approve = f"/approvals/{client.executive.approvals()[0].id}/approve"
        yield client


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_every_route_refuses_a_member_that_it_does_not_take(api, method):
    before = api.executive.position()
    for path in {*api.routes(method)} - {"/signals", "/mcp", "/mcp/{gateway}"}:
        answer = api.ask(method, re.sub(r"{\w+}", "1", path), "bea", '{"stray": 1}', JSON)
        assert (answer.status, "stray" in answer.body["detail"]) == (422, True), path
    assert api.executive.position() == before


@pytest.mark.parametrize(
    ("query", "body", "headers"),
    [
        ("", '{"arguments": {"name": "b"}}', JSON),
        ("", '{"arguments": {"name": "b"}}', {}),
        ("", "name=b", {"content-type": "application/x-www-form-urlencoded"}),
        ("", "false", JSON),
        ("", "[" * 5000, JSON),
        ("?name=b", None, {}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_approval_with_something_more_to_say_approves_nothing(api, query, body, headers):
    assert api.ask("POST", api.approve + query, "bea", body, headers).status in (400, 415, 422)
    assert len(api.executive.approvals()) == 1


@pytest.mark.parametrize("body", [None, "{}", "null", "\n"])
def test_an_empty_body_is_no_body(api, body):
    assert api.ask("POST", api.approve, "bea", body).status == 200


def test_a_member_that_is_given_twice_is_refused(api):
    answer = api.ask("POST", "/store/prune", "bea", '{"keep_days": 90, "keep_days": 0}', JSON)
    assert (answer.status, "'keep_days' is given twice" in answer.body["detail"]) == (422, True)


def test_a_signal_may_have_extension_attributes_but_no_data_beside_its_data(api):
    refusal = api.send(job("b") | {"payload": {"name": "c"}})
    assert (refusal.status, "'payload'" in refusal.body["detail"]) == (422, True)
    assert api.send(job("b") | {"tenant": "{acme}", "hops": 2}).body["runs"] == ["r2"]


def test_the_body_of_a_get_is_bounded(api):
    assert api.ask("GET", "/healthz", None, " " * 20_000).status == 413
