"""What needs a run is not judged, and an audit says so."""

import json

import pytest
from pydantic import BaseModel

import bt_exec as bt
from tests.cli.commands import bt_exec

unit = bt.Unit("desk")


class Wrote(bt.Signal, type="wrote"):
    text: str


class Talk(BaseModel):
    customer: str = "ann"


@unit.tool(grant=True)
def say(text: str) -> None: ...


def tool(name, **terms):
    def work(owner: str) -> None: ...

    return unit.tool(work, name=name, **terms)


read, swap = tool("read", effect="none"), tool("swap", grant=True)
refund = tool("refund", grant=lambda arguments, state: arguments.owner == state.customer)
close, erase = tool("close", approval=bt.Confirmation()), tool("erase")
book = tool("book", grant=True)
serve = unit.prompt("serve", instructions="", reasoner=bt.Scripted("hi"))
unit.rule(read, swap, name="own")(lambda arguments, state: arguments.owner == state.customer)
unit.rule(swap, name="not eve")(lambda arguments: arguments.owner != "eve")
unit.gateway(tools=[book], permission="act", bind={"owner": lambda signal: signal.caller})


@unit.tree(on=Wrote, key=lambda: "one", again=True, state=Talk)
def support():
    terms = {"tools": [erase], "permission": "ask", "asks": bt.Confirmation()}
    return bt.Chat(serve, hears=Wrote, says=say, **terms)


def episode(*tools, owner="bob"):
    return {"calls": [{"tool": t, "arguments": {"owner": owner}, "result": "ok"} for t in tools]}


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("swap", "rule own"),
        ("refund", "grant of refund"),
        ("close", "confirmation"),
        ("erase", "confirmation"),
        ("book", "bound owner"),
    ],
)
def test_a_verdict_names_what_it_leaves_out(name, check):
    audit = bt.audit(unit, [episode(name)] * 2)
    assert [(v.verdict, v.unjudged) for v in audit.verdicts] == [("allowed", [check])] * 2
    assert (audit.unjudged, f"not judged: {check}>" in repr(audit)) == ({check: 2}, True)


def test_the_other_rules_still_judge():
    assert bt.audit(unit, [episode("swap", owner="eve")]).refused[0].rules == ["not eve"]


def test_a_read_that_nothing_could_judge_is_counted_and_not_called_allowed():
    audit = bt.audit(unit, [episode("read")])
    assert (audit.verdicts, audit.unjudged) == ([], {"rule own": 1})


def test_the_command_says_how_little_a_pass_means(tmp_path):
    given = json.dumps(episode("read", "swap")).encode()
    ended = bt_exec(tmp_path, "audit", __name__, "--episodes", "-", stdin=given)
    assert "Of those allowed, 1 might be refused by a check that needs a run." in ended.stdout
    assert (ended.returncode, ended.stderr.strip()[-24:]) == (0, "has no run: rule own (2)")
