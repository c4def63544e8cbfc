"""The same decisions on the command line and over HTTP."""

import json

import bt_exec as bt
from tests.cli.commands import DB, bt_exec, rows
from tests.executive.parts import finish
from tests.people.served import unit
from tests.server.rig import served, token_of

ASKED = {"specversion": "1.0", "id": "1", "source": "fay", "type": "asked", "data": {}}
RUN = ("run", "tests.people.served", "--signals", "-", *DB)


def test_on_the_command_line(tmp_path):
    def decide(verb, by, *more):
        [request] = store.approvals()
        return bt_exec(tmp_path, verb, request.id, "--as", by, *DB, *more)

    bt_exec(tmp_path, *RUN, stdin=json.dumps(ASKED).encode())
    store = bt.Store(tmp_path / "s.db")
    assert "asked for this call" in decide("approve", "fay").stderr
    assert "only amount, to can" in decide("approve", "fiona", "--set", "due=now").stderr
    assert decide("approve", "fiona", "--set", "amount").returncode == 2
    decide("approve", "fiona", "--set", "amount=12.10", "--set", "to=007", "--reason", "Less")
    bt_exec(tmp_path, *RUN)
    [request] = store.approvals()
    assert (request.arguments["amount"], request.arguments["to"]) == ("12.10", "007")
    listed = " ".join(bt_exec(tmp_path, "approvals", *DB).stdout.split())
    assert all(it in listed for it in ("need two of finance", "Changed by fiona", "So far: fiona"))
    decide("reject", "frank", "--reason", "Wrong payee")
    bt_exec(tmp_path, *RUN)
    assert "frank rejected it: Wrong payee" in store.run("r1").reason
    [report] = rows(bt_exec(tmp_path, "report", *DB, "--json"))
    assert [(role["asked"], role["edited"], role["rejected"]) for role in report["roles"]] == [
        (2, 1, 1)
    ]
    assert "edited" in bt_exec(tmp_path, "report", *DB).stdout.lower()


def test_over_http(tmp_path):
    def post(verb, by, **body):
        finish(api.executive)
        [request] = api.ask("GET", "/approvals", by).body["items"]
        headers = {"content-type": "application/json"}
        return api.ask("POST", f"/approvals/{request['id']}/{verb}", by, json.dumps(body), headers)

    tokens = ",".join(f"{name}={token_of(name)}" for name in ("fiona", "frank", "fay"))
    with served(unit, tmp_path, BT_EXEC_TOKENS=tokens) as api:
        api.executive.send(ASKED)
        assert post("approve", "fay").status == 403
        assert post("approve", "fiona", arguments={"amount": "lots"}).status == 422
        assert post("approve", "fiona", reason=5).status == 422
        assert post("approve", "fiona", arguments={"amount": "12.10"}, reason="Less").status == 200
        assert post("approve", "fiona").status == 409
        assert post("approve", "frank", reason="Agreed").status == 200
        finish(api.executive)
        [edited] = api.executive.ledger(kind="request.edited")
        assert (edited.data["arguments"]["amount"], edited.data["reason"]) == ("12.10", "Less")
        assert api.executive.run("r1").status == "succeeded"
