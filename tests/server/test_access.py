"""Who may use each route. The routes are read from the application, so none is overlooked."""

import re

import pytest

from bt_exec.server.identity import Identities, WrongSetting
from tests.refund_desk.signals import requested
from tests.server.rig import NAMES

OPEN = {"/healthz", "/docs", "/console/", "/", "/console/static/{name}"}
BODIES = {
    "/roles/assign": {"role": "finance", "person": "sam"},
    "/roles/unassign": {"role": "finance", "person": "fiona"},
    "/store/prune": {"keep_days": 0},
}


def statuses(desk, name, but=()):
    return {
        path: desk.ask(method, re.sub(r"{\w+}", "1", path), name).status
        for method in ("GET", "POST")
        for path in desk.routes(method)
        if path not in {*OPEN, *but}
    }


@pytest.mark.parametrize("name", [None, "nobody"])
def test_with_no_known_token_every_route_is_401(desk, name):
    found = statuses(desk, name)
    assert len(found) > 25
    assert found == dict.fromkeys(found, 401)


def test_a_source_may_only_send(desk):
    found = statuses(desk, "shop", but={"/me", "/signals"})
    assert found == dict.fromkeys(found, 403)


def test_a_reader_may_not_operate(desk):
    paths = [p for p in desk.routes("POST") if p.startswith(("/runs", "/kept"))]
    assert len(paths) == 7
    assert {desk.post(re.sub(r"{\w+}", "1", path), "sam").status for path in paths} == {403}


@pytest.mark.parametrize("path", BODIES)
def test_with_no_admin_named_nobody_changes_a_role_or_prunes(desk, path):
    assert {desk.post(path, name, BODIES[path]).status for name in NAMES} == {403}
    assert desk.executive.roles() == {"finance": ["fiona"]}


@pytest.mark.parametrize(
    ("settings", "is_a_source", "rights"),
    [
        ({}, False, "read operate"),
        ({}, True, "read"),
        ({"BT_EXEC_READERS": "a"}, False, "read"),
        ({"BT_EXEC_OPERATORS": "b"}, False, "read"),
        ({"BT_EXEC_OPERATORS": "a"}, False, "read operate"),
        ({"BT_EXEC_ADMINS": "b"}, False, "read operate"),
        ({"BT_EXEC_ADMINS": "a"}, False, "read operate administer"),
    ],
)
def test_the_rights_of_one_who_holds_a_role(settings, is_a_source, rights):
    identities = Identities.of({"BT_EXEC_TOKENS": "a=1,b=2", **settings})
    assert identities.rights_of("a", holds_a_role=True, is_a_source=is_a_source) == rights.split()


@pytest.mark.parametrize(
    "tokens",
    [
        "hush",
        "=hush",
        "a=hush,b=hush",
        "a=hush hush",
        "a=hushé",
        "a=hush,b=",
        '"a=hush"',
        "a=hush;b=hush2",
    ],
)
def test_a_wrong_setting_is_refused_without_being_quoted(tokens):
    with pytest.raises(WrongSetting, match="BT_EXEC_TOKENS") as refusal:
        Identities.of({"BT_EXEC_TOKENS": tokens})
    assert "hush" not in str(refusal.value)


def test_a_name_with_a_right_must_have_a_token():
    with pytest.raises(WrongSetting, match="BT_EXEC_ADMINS has a name"):
        Identities.of({"BT_EXEC_TOKENS": "root=1", "BT_EXEC_ADMINS": "rot"})


def test_a_token_counts_only_in_its_header(desk):
    for headers in ({"cookie": "token=sam-token"}, {"authorization": "Basic sam-token"}):
        assert desk.ask("GET", "/runs?token=sam-token", None, None, headers).status == 401


@pytest.mark.parametrize(
    "headers",
    [{"origin": "http://127.0.0.1:1"}, {"origin": "null"}, {"sec-fetch-site": "same-site"}],
)
def test_another_site_may_not_act_even_with_a_token(desk, headers):
    before = desk.executive.position()
    assert desk.post("/signals", "shop", requested(), **headers).status == 403
    assert desk.executive.position() == before
