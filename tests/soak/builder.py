"""Makes a real unit of a spec, on the public API."""

from datetime import datetime
from typing import Any

from py_trees import common, composites, decorators
from pydantic import BaseModel, Field

import bt_exec as bt
from bt_exec.temporal import called, count, refused
from tests.soak.spec import GARBLED, GRANTED_UP_TO, PACE, ROLES, TANK, TIMEOUT


class Go(bt.Signal, type="go"):
    amount: int


class Set(bt.Signal, type="set"):
    values: dict[str, Any]


class Sample(bt.Signal, type="sample"):
    level: int


class World(BaseModel):
    alarm: bool = False
    closed: bool = False
    leaked: bool = False
    paused: bool = False
    halted: bool = False
    frozen: bool = False
    audited: bool = False
    hot: bool = False
    epoch: int = 0
    price: int = 5
    used: int = 0
    level: int = 0
    measured: datetime | None = None


class State(BaseModel):
    amount: int = 4
    answer: int = 0


class Order(BaseModel):
    amount: int = Field(gt=0)


class Planted(Exception):
    """The only error that a node may raise."""


def _assign(world: World, signal: Set):
    for name, value in signal.values.items():
        setattr(world, name, value)


def _measure(world: World, sample: Sample, envelope: bt.Envelope):
    world.level, world.measured = sample.level, envelope.time


def _never_called(order: Order, call: bt.Call) -> str:
    raise AssertionError("the receivers stand in for every tool")


def _take(world, arguments):
    world.used += arguments.amount


def _give_back(world, arguments):
    world.used -= arguments.amount


def _raise_on_alarm(world):
    if world.alarm:
        raise Planted
    return True


def _flag(name):
    return lambda world: getattr(world, name)


def _approval(approval):
    return approval and bt.Approval("finance", within=approval.within, valid_for=approval.valid_for)


AMOUNTS = {
    "price": lambda world: {"amount": world.price},
    "asked": lambda state: {"amount": state.amount},
    "invalid": lambda: {"amount": -1},
}
GRANTS = {
    None: False,
    "always": True,
    "small": lambda arguments, world: arguments.amount <= GRANTED_UP_TO and not world.audited,
}


def build(spec):
    unit = bt.Unit("soak", world=World, roles=ROLES)
    unit.reducer(_assign)
    unit.reducer(_measure)
    cap, pool = unit.budget("cap", limit=spec.cap, per=spec.window), spec.pool
    for tool in sorted(spec.tools.values(), key=lambda tool: bool(tool.undo)):
        _declare(unit, tool, cap)
    ruled = [unit.tools[tool.name] for tool in spec.tools.values() if tool.is_ruled]
    unit.rule(*ruled, name="thawed")(lambda world: not world.frozen)
    unit.invariant(lambda world: world.used <= pool, name="pool")
    unit.require("paced", count(called(unit.tools["wire"]), within=PACE[1]) <= PACE[0])
    for reflex in spec.reflexes.values():
        unit.reflex(
            reflex.name,
            when=_flag(reflex.name),
            closes=reflex.closes or (),
            aborts=reflex.aborts,
            onset=_flag("epoch") if reflex.has_onset_key else None,
            do=reflex.response and _behaviour(unit, reflex.response),
        )
    for root in spec.trees:
        _plant(unit, root.name, _behaviour(unit, root))
    return unit


def _plant(unit, name, root):
    if name == "standing":
        unit.standing(State, name=name)(lambda: root)
    else:
        unit.tree(on=Go, state=State, name=name)(lambda: root)


def _declare(unit, tool, cap):
    terms = {
        "undo": tool.undo and unit.tools[tool.undo],
        "approval": _approval(tool.approval),
        "spends": tool.spends and {cap: lambda arguments: arguments.amount},
        "changes": {1: _take, -1: _give_back}.get(tool.takes),
        "reconcile": tool.reconciles and (lambda: None),
    }
    same = ("name", "effect", "resend", "tries", "scope", "key_lifetime", "strict")
    unit.tool(
        _never_called,
        timeout=TIMEOUT,
        grant=GRANTS[tool.grant],
        verify=lambda result: result != GARBLED,
        **{name: getattr(tool, name) for name in same},
        **{name: value for name, value in terms.items() if value},
    )


def _behaviour(unit, node):
    name, terms = node.name, node.terms
    branches = node.children
    if node.kind in ("modes", "simplex"):
        branches = [saga.children[0] for saga in branches]
    children = [_behaviour(unit, child) for child in branches]
    match node.kind:
        case "act":
            return bt.Act(
                unit.tools[terms["tool"]],
                AMOUNTS.get(terms["amount"], {"amount": terms["amount"]}),
                approval=_approval(terms["approval"]),
                immediate=terms["immediate"],
                name=name,
            )
        case "condition":
            return bt.Condition(_flag("alarm"), name=name)
        case "raises":
            return bt.Condition(_raise_on_alarm, name=name)
        case "wait_until":
            return bt.WaitUntil(lambda world: not world.alarm, name=name)
        case "wait":
            return bt.Wait(terms["time"], name=name)
        case "wait_for_signal":
            return bt.WaitForSignal(Sample, name=name)
        case "ask_person":
            return bt.AskPerson(
                "safety", "how many?", answer=int, into="answer", within=9, name=name
            )
        case "steps":
            return bt.Steps(*children, name=name)
        case "fallback":
            return bt.Fallback(*children, name=name)
        case "sequence":
            return composites.Sequence(name, memory=False, children=children)
        case "selector":
            return composites.Selector(name, memory=True, children=children)
        case "stock_parallel":
            return composites.Parallel(name, common.ParallelPolicy.SuccessOnAll(), children)
        case "inverter":
            return decorators.Inverter(name, *children)
        case "optional":
            return decorators.FailureIsSuccess(name, *children)
        case "while_true":
            return decorators.SuccessIsRunning(name, *children)
        case "parallel":
            return bt.Parallel(*children, until=terms["until"], name=name)
        case "saga":
            return bt.Saga(*children, name=name)
        case "retry":
            return bt.Retry(terms["tries"], *children, pause=terms["pause"], name=name)
        case "repeat":
            return bt.Repeat(terms["turns"], *children, name=name)
        case "for_each":
            items = [*range(terms["turns"])]
            return bt.ForEach(lambda: items, *children, name=name)
        case "every":
            beat = Sample if terms["beat"] == "sample" else terms["beat"]
            return bt.Every(beat, *children, name=name)
        case "deadline":
            return bt.Deadline(terms["time"], *children, name=name)
        case "finally":
            return bt.Finally(*children, name=name)
        case "modes":
            return bt.Modes(
                none=bt.Mode(when=_flag("closed")),
                deterministic=bt.Mode(when=lambda state: state.amount <= 5, do=children[0]),
                human=bt.Mode(do=children[1]),
                name=name,
            )
        case "subsume":
            reflexes = [unit.reflexes[reflex] for reflex in terms["reflexes"]]
            return bt.Subsume(*reflexes, planner=children[0], name=name)
        case "restrict":
            tools = [unit.tools[tool] for tool in terms["tools"]] if "tools" in terms else None
            authority = bt.Authority(tools=tools, up_to=terms.get("up_to", "irreversible"))
            return bt.Restrict(authority, *children, name=name)
        case "allowance":
            return bt.Restrict(bt.Allowance(**terms), *children, name=name)
        case "simplex":
            return _simplex(unit, node, *children)
    raise AssertionError(f"no node is of the kind {node.kind}")


def _simplex(unit, node, advanced, fallback):
    backs = {
        "rearm": bt.Rearm("safety"),
        "dwell": bt.Dwell(lambda world: not (world.hot or world.alarm), node["dwell"]),
    }
    return bt.Simplex(
        advanced=advanced,
        fallback=fallback,
        monitors=[_monitor(unit, node, name) for name in node["monitors"]],
        back=backs.get(node["back"]),
        name=node.name,
        **{term: node[term] for term in ("scope", "immediate", "recovers")},
    )


def _monitor(unit, simplex, name):
    terms = simplex["monitors"][name]
    match name:
        case "cool":
            return bt.Invariant(name, lambda world: not world.hot)
        case "room":
            return bt.Invariant(name, lambda world: world.used <= terms)
        case "fresh":
            return bt.Fresh(name, _flag("measured"), within=terms)
        case "steady":
            return bt.Holds(f"{name} {simplex.name}", count(refused(), within=10) <= terms)
        case "timely":
            return bt.Timely(name, within=terms)
    return bt.LookAhead(
        name,
        unit.tools["pump"],
        state=_flag("level"),
        measured=_flag("measured"),
        plant=lambda level, order, time: level + order.amount * time.total_seconds(),
        safe=lambda level: level <= TANK,
        **terms,
    )
