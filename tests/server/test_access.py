"""Who may use each route. The routes are read from the application, so none is overlooked."""

import re

import pytest

import bt_exec as bt
from bt_exec.server.identity import Identities, WrongSetting
from tests.executive.parts import Job, new_unit
from tests.refund_desk.signals import requested
from tests.server.office import job
from tests.server.rig import NAMES, TOKENS, served, token_of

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
    found = statuses(desk, "shop", but={"/me", "/signals", "/runs/{run}/result"})
    assert found == dict.fromkeys(found, 403)


@pytest.mark.parametrize("name", ["sam", "fiona"])
def test_with_no_operator_named_neither_a_reader_nor_a_roles_holder_operates(desk, name):
    paths = [p for p in desk.routes("POST") if p.startswith(("/runs", "/kept"))]
    assert len(paths) == 8
    assert {desk.post(re.sub(r"{\w+}", "1", path), name).status for path in paths} == {403}


@pytest.mark.parametrize("path", BODIES)
def test_with_no_admin_named_nobody_changes_a_role_or_prunes(desk, path):
    assert {desk.post(path, name, BODIES[path]).status for name in NAMES} == {403}
    assert desk.executive.roles() == {"finance": ["fiona"]}


@pytest.mark.parametrize(
    ("settings", "rights"),
    [
        ({}, "read"),
        ({"BT_EXEC_READERS": "bea"}, "read"),
        ({"BT_EXEC_OPERATORS": "sam"}, "read"),
        ({"BT_EXEC_OPERATORS": "bea"}, "read operate"),
        ({"BT_EXEC_ADMINS": "sam"}, "read"),
        ({"BT_EXEC_ADMINS": "bea"}, "read operate administer"),
    ],
)
def test_the_rights_of_one_who_holds_a_role(settings, rights):
    identities = Identities.of({"BT_EXEC_TOKENS": TOKENS, **settings})
    assert identities.rights_of("bea", holds_a_role=True) == rights.split()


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
        Identities.of({"BT_EXEC_TOKENS": tokens.replace("hush", "hush" * 5)})
    assert "hush" not in str(refusal.value)


def test_a_token_has_at_least_twenty_characters():
    assert Identities.of({"BT_EXEC_TOKENS": f"a={'hush' * 5}"}).name_of("hush" * 5) == "a"
    with pytest.raises(WrongSetting, match=r"token 2 .* under 20 characters") as refusal:
        Identities.of({"BT_EXEC_TOKENS": f"a={'x' * 20},b={'hush' * 4}123"})
    assert "hush" not in str(refusal.value)


def test_a_name_with_a_right_must_have_a_token():
    with pytest.raises(WrongSetting, match="BT_EXEC_ADMINS has a name"):
        Identities.of({"BT_EXEC_TOKENS": TOKENS, "BT_EXEC_ADMINS": "rot"})


def test_a_token_counts_only_in_its_header(desk):
    token = token_of("sam")
    for headers in ({"cookie": f"token={token}"}, {"authorization": f"Basic {token}"}):
        assert desk.ask("GET", f"/runs?token={token}", None, None, headers).status == 401


@pytest.mark.parametrize(
    "headers",
    [{"origin": "http://127.0.0.1:1"}, {"origin": "null"}, {"sec-fetch-site": "same-site"}],
)
def test_another_site_may_not_act_even_with_a_token(desk, headers):
    before = desk.executive.position()
    assert desk.post("/signals", "shop", requested(), **headers).status == 403
    assert desk.executive.position() == before


def test_a_role_rearms_its_switch_though_another_of_that_name_has_no_role(tmp_path):
    def tripping(back):
        advanced, fallback = bt.Condition(lambda: False), bt.Wait(3600)
        return lambda: bt.Simplex(name="guard", advanced=advanced, fallback=fallback, back=back)

    unit = new_unit()
    for name, back in {"hers": bt.Rearm("boss"), "open": bt.Rearm()}.items():
        unit.tree(on=Job, name=name)(tripping(back))
    with served(unit, tmp_path) as api:
        hers, open = api.send(job("a")).body["runs"]
        asked = [
            api.post("/switches/rearm", "bea", {"switch": "guard", "run": r}) for r in (hers, open)
        ]
    assert [answer.status for answer in asked] == [200, 403]
