"""Law 3: the version tells which policy made a decision, so every setting counts toward it."""

import os
import subprocess
import sys
from datetime import UTC, datetime

import py_trees
import pytest
from py_trees.common import ParallelPolicy
from pydantic import create_model

import bt_exec as bt
from bt_exec.kernel.build.program import program_of
from bt_exec.model.tool import Terms
from bt_exec.temporal import called, count


class Allowed(py_trees.behaviour.Behaviour):
    def __init__(self, names):
        super().__init__("allowed")
        self.names, self.client = names, object()
        self.made_at = datetime.now(UTC).timestamp()

    def update(self):
        return bt.Status.SUCCESS


def work(amount: int = 1, *, call: bt.Call) -> None: ...


def version(node=None, tool=(), tree=(), reducer=(), reflex=(), source="a", default=0, more=None):
    class Go(bt.Signal, type="go", source=source): ...

    unit = bt.Unit("u", world=create_model("W", n=(int, default)), roles={"a": "x", "b": "y"})
    unit.undo = unit.tool(work, name="undo", effect="reversible")
    unit.cap = unit.budget("cap", limit=1, per=1)
    terms = {"effect": "reversible", "resend": "same-key", "name": "pay", "scope": "s"}
    unit.pay = unit.tool(work, **terms | dict(tool(unit) if callable(tool) else tool))
    unit.reducer(on=Go, **{"order": "o"} | dict(reducer))(lambda world: None)
    unit.reflex("r", when=lambda: False, **dict(reflex(Go) if callable(reflex) else reflex))
    root = node(unit) if node else bt.Wait(0)
    unit.tree(Go, name="t", key=lambda: 1, **dict(tree))(lambda: root)
    if more:
        more(unit)
    return program_of(unit).version


TERMS = {
    **dict.fromkeys(["version", "key_lifetime", "timeout", "tries", "backoff", "max_backoff"], 7),
    **dict.fromkeys(["name", "scope", "description"], "other"),
    **dict.fromkeys(["strict", "grant"], True),
    **dict.fromkeys(["verify", "reconcile", "simulate", "shows", "changes"], lambda: None),
    "effect": "irreversible",
    "resend": "never",
    "approval": bt.Approval("a"),
    "repeats": True,
}


def parallel(policy):
    return py_trees.composites.Parallel("p", policy, [bt.Wait(0)])


ALTERNATIVES = {
    "undo": lambda n: {"tool": lambda u: {"undo": u.undo} if n else {}},
    "undo_with": lambda n: {"tool": lambda u: {"undo": u.undo, "undo_with": lambda: n}},
    "spends": lambda n: {"tool": lambda u: {"spends": {u.cap: n}}},
    "arguments": lambda n: {"node": lambda u: bt.Act(u.pay, {"amount": n})},
    "role": lambda n: {"node": lambda u: bt.Act(u.pay, approval=bt.Approval("ab"[n]))},
    "within": lambda n: {
        "node": lambda u: bt.Act(u.pay, approval=bt.Approval("a", valid_for=n + 1))
    },
    "restrict": lambda n: {
        "node": lambda u: bt.Restrict(bt.Authority(tools=[u.pay, u.undo][: n + 1]), bt.Act(u.pay))
    },
    "allowance": lambda n: {"node": lambda u: bt.Restrict(bt.Allowance(calls=n + 1), bt.Wait(0))},
    "deadline": lambda n: {
        "node": lambda u: bt.Deadline(datetime(2030 + n, 1, 1, tzinfo=UTC), bt.Wait(0))
    },
    "back": lambda n: {
        "node": lambda u: bt.Simplex(
            advanced=bt.Wait(0), fallback=bt.Wait(0), back=bt.Rearm("ab"[n])
        )
    },
    "memory": lambda n: {
        "node": lambda u: py_trees.composites.Sequence("s", bool(n), [bt.Wait(0)])
    },
    "policy": lambda n: {"node": lambda u: parallel(ParallelPolicy.SuccessOnAll(bool(n)))},
    "own node": lambda n: {"node": lambda u: Allowed(["a", "b"][n:])},
    "again": lambda n: {"tree": {"again": bool(n)}},
    "poll": lambda n: {"tree": {"poll": n + 1}},
    "authority": lambda n: {"tree": {"authority": bt.Authority(scopes="st"[n])}},
    "order": lambda n: {"reducer": {"order": "op"[n]}},
    "protective": lambda n: {"reducer": {"protective": bool(n)}},
    "relies_on": lambda n: {"reflex": lambda go: {"relies_on": [go][n:]}},
    "source": lambda n: {"source": "ab"[n]},
    "default": lambda n: {"default": n},
    "judged": lambda n: {
        "more": lambda u: u.require("p", count(called(u.pay)) <= 1, on=[u.pay, u.undo][n])
    },
    "partition": lambda n: {"more": lambda u: u.partition(by=lambda signal: n)},
    "migration": lambda n: {"more": lambda u: u.migration("m", retires=f"budget {n}")},
}


def test_every_term_of_a_tool_is_tried():
    assert Terms.__annotations__.keys() <= TERMS.keys() | ALTERNATIVES.keys()


@pytest.mark.parametrize("term", TERMS)
def test_law_3_each_term_of_a_tool_changes_the_version(term):
    assert version(tool={term: TERMS[term]}) != version()


@pytest.mark.parametrize("setting", ALTERNATIVES)
def test_law_3_each_setting_changes_the_version_and_nothing_else_does(setting):
    one, same, other = (version(**ALTERNATIVES[setting](n)) for n in (0, 0, 1))
    assert one == same != other


def test_the_version_is_the_same_in_every_process():
    program = (
        "from bt_exec.kernel.build.program import program_of; import importlib\n"
        "for app in 'refund_desk', 'rover', 'airline_desk', 'incident_response':\n"
        "    print(program_of(importlib.import_module('trees.' + app).unit).version)"
    )
    one, other = (
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert one == other
