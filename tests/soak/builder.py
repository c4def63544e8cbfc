"""Makes a real unit of a spec, on the public API."""

from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import Any

from py_trees import common, composites, decorators
from pydantic import BaseModel, Field, SecretStr, create_model, field_validator

import bt_exec as bt
from bt_exec.temporal import called, count, refused
from tests.soak.spec import (
    COMMANDS,
    GARBLED,
    GRANTED_UP_TO,
    HIGHEST_PRICE,
    REASONERS,
    ROLES,
    TANK,
    TIMEOUT,
    Release,
    first_name,
)


class Go(bt.Signal, type="go"):
    order: int
    amount: int
    card: SecretStr


class Breach(bt.Signal, type="breach"):
    site: int


class Clear(bt.Signal, type="clear"):
    site: int


class Set(bt.Signal, type="set"):
    values: dict[str, Any]


class Sample(bt.Signal, type="sample"):
    level: int
    number: int


class Progress(bt.Signal, type="progress"):
    job: str


class Ended(bt.Signal, type="ended"):
    job: str
    is_good: bool


class World(BaseModel):
    alarm: bool = False
    closed: bool = False
    leaked: bool = False
    breached: bool = False
    paused: bool = False
    halted: bool = False
    hot: bool = False
    epoch: int = 0
    price: int = 5
    used: int = 0
    level: int = 0
    measured: datetime | None = None

    @field_validator("price")
    @classmethod
    def _is_fair(cls, price):
        if price > HIGHEST_PRICE:
            raise ValueError("Planted")
        return price


class State(BaseModel):
    amount: int = 4
    answer: int = 0
    given: int = 0
    progress: Progress | None = None
    card: SecretStr = SecretStr("none")


class Order(BaseModel):
    amount: int = Field(gt=0)


class Command(Order):
    sample: int = 0


class JobOrder(Order):
    job: str


class Planted(Exception):
    """The only error that a node may raise."""


@cache
def _models(frozen, audited, note):
    """The world and the state, with the fields that deploys rename. Two are a level down."""
    desk = create_model("Desk", **({audited: (bool, False)} if audited else {}))
    flags = {frozen: (bool, False)} if frozen else {}
    notes = create_model("Notes", **{note: (str, "kept")})
    return (
        create_model("World", __base__=World, desk=(desk, desk()), **flags),
        create_model("State", __base__=State, notes=(notes, notes())),
    )


def _measure(world, sample: Sample, envelope: bt.Envelope):
    world.level, world.measured = sample.level, envelope.time


def _raise_the_alert(world, breach: Breach):
    world.breached = True


def _lift_the_alert(world, clear: Clear):
    world.breached = False


def _wants_a_run(signal):
    if signal.order % 11 == 0:
        raise Planted(f"cannot read {signal.card.get_secret_value()}")
    return True


def _never_asked(prompt):
    raise AssertionError("the receivers stand in for every reasoner")


def _never_called(order: Order, call: bt.Call) -> str:
    raise AssertionError("the receivers stand in for every tool")


def _never_commanded(command: Command, call: bt.Call) -> str:
    raise AssertionError("the receivers stand in for every tool")


def _never_told(order: JobOrder, call: bt.Call) -> str:
    raise AssertionError("the receivers stand in for every tool")


_BODIES = dict.fromkeys(COMMANDS, _never_commanded) | dict.fromkeys(
    ["retarget", "abort"], _never_told
)


def _take(world, arguments):
    world.used += arguments.amount


def _give_back(world, arguments):
    world.used -= arguments.amount


def _raise_on_alarm(world, state):
    if world.alarm:
        raise Planted(f"cannot charge {state.card.get_secret_value()}")
    return True


def _flag(name):
    return lambda world: getattr(world, name)


def _approval(approval):
    if approval:
        asker = (lambda: approval.asked_by) if approval.asked_by else ()
        terms = {"edits": ["amount"] * approval.edits, "asked_by": asker}
        return bt.Approval(**vars(approval) | terms)
    return None


def _site(signal):
    return signal.site


KEYS = {
    (False, False): lambda signal: signal.order,
    (False, True): lambda signal: str(signal.order),
    (True, False): lambda signal: f"order {signal.order}",
    (True, True): lambda signal: "order " + str(signal.order),
}
"""By whether a tree's key has been changed, and whether it has been rewritten."""
AMOUNTS = {
    "price": lambda world: {"amount": world.price},
    "asked": lambda state: {"amount": state.amount},
    "given": lambda state: {"amount": state.given},
    "invalid": lambda: {"amount": -1},
}


def build(spec, release=None):
    return _Builder(spec, release or Release()).unit


class _Builder:
    def __init__(self, spec, release):
        self._spec, self._release = spec, release
        fields = [self._name(f"field {name}") for name in ("frozen", "audited", "note")]
        self._frozen, self._audited, _ = fields
        world, self._state = _models(*fields)
        self.unit = bt.Unit("soak", world=world, roles=ROLES)
        self._add_reducers()
        self._add_tools()
        self._add_rules()
        for reflex in spec.reflexes.values():
            self._add_reflex(reflex)
        for root in spec.trees:
            self._add_tree(root)
        for migration in release.migrations:
            self._add_migration(migration)

    def _add_migration(self, migration):
        """A line that names a tree follows it to its new name, or goes with it."""
        line, tree = migration.line, migration.tree
        if tree and (now := self._name(f"tree {first_name(tree)}")):
            exec(line.replace(f'tree="{tree}"', f'tree="{now}"'), {"unit": self.unit})
        elif not tree:
            exec(line, {"unit": self.unit})

    def _name(self, thing):
        """None if it has been dropped."""
        return None if self._release.has(thing, "drop") else self._release.name(thing)

    def _is_changed(self, thing):
        return self._release.has(thing, "change")

    def _add_reducers(self):
        unit, frozen, audited = self.unit, self._frozen, self._audited

        @unit.reducer
        def assign(world, signal: Set):
            for name, value in signal.values.items():
                holder = world.desk if name == "audited" else world
                if field := {"frozen": frozen, "audited": audited}.get(name, name):
                    setattr(holder, field, value)

        unit.reducer(_measure)
        order = self._name("order alert")
        key = _site if order and self._is_changed("order alert") else None
        unit.reducer(order=order, order_key=key, protective=bool(order))(_raise_the_alert)
        unit.reducer(order=order, order_key=key)(_lift_the_alert)

    def _add_tools(self):
        spec, name, audited = self._spec, self._name("budget cap"), self._audited
        limit, window = spec.cap_in(self._release), spec.window_in(self._release)
        cap = name and self.unit.budget(name, limit=limit, per=window)

        def is_small(arguments, world):
            is_audited = audited and getattr(world.desk, audited)
            return arguments.amount <= GRANTED_UP_TO and not is_audited

        for tool in sorted(spec.tools.values(), key=lambda tool: bool(tool.undo)):
            scope = self._name(f"scope of {tool.name}") and tool.scope
            grant = {None: False, "always": True, "small": is_small}[tool.grant]
            spends = tool.spends and not self._release.has("budget cap", "bypass")
            _declare(self.unit, replace(tool, scope=scope, spends=spends), grant, cap)

    def _add_rules(self):
        unit, frozen, pool = self.unit, self._frozen, self._spec.pool
        ruled = [unit.tools[tool.name] for tool in self._spec.tools.values() if tool.is_ruled]
        unit.rule(*ruled, name="thawed")(lambda world: not (frozen and getattr(world, frozen)))
        unit.invariant(lambda world: world.used <= pool, name="pool")
        if name := self._name("property paced"):
            most, seconds = self._release.pace
            unit.require(name, count(called(unit.tools["wire"]), within=seconds) <= most)

    def _add_reflex(self, reflex):
        thing = f"reflex {reflex.name}"
        onset = (lambda world: -world.epoch - 1) if self._is_changed(thing) else _flag("epoch")
        if name := self._name(thing):
            self.unit.reflex(
                name,
                when=_flag(reflex.name),
                closes=reflex.closes or (),
                aborts=reflex.aborts,
                strict=reflex.strict,
                onset=onset if reflex.has_onset_key else None,
                do=reflex.response and _behaviour(self.unit, reflex.response, self._release, name),
            )

    def _add_tree(self, root):
        unit, thing = self.unit, f"tree {root.name}"
        if not (name := self._name(thing)):
            return
        behaviour = _behaviour(unit, root, self._release, name)
        if root.name == "standing":
            unit.standing(self._state, name=name)(lambda: behaviour)
        else:
            key = KEYS[self._is_changed(thing), self._release.has(thing, "rewrite")]
            trigger = {"on": Go, "when": _wants_a_run, "key": key}
            unit.tree(**trigger, state=self._state, name=name)(lambda: behaviour)


def _declare(unit, tool, grant, cap):
    if tool.name in REASONERS:
        answers = Order if tool.name == "think" else bt.TaskGraph
        limits = {"tries": tool.tries, "timeout": TIMEOUT, "reasoner": _never_asked}
        unit.prompt(tool.name, instructions="Go on.", takes=Order, answers=answers, **limits)
        return
    terms = {
        "undo": tool.undo and unit.tools[tool.undo],
        "approval": _approval(tool.approval),
        "spends": tool.spends and cap and {cap: lambda arguments: arguments.amount},
        "changes": {1: _take, -1: _give_back}.get(tool.takes),
        "reconcile": tool.reconciles and (lambda: None),
    }
    same = ("name", "effect", "resend", "tries", "scope", "key_lifetime", "strict", "repeats")
    unit.tool(
        _BODIES.get(tool.name, _never_called),
        timeout=TIMEOUT,
        grant=grant,
        verify=lambda result: result != GARBLED,
        **{name: getattr(tool, name) for name in same},
        **{name: value for name, value in terms.items() if value},
    )


def _behaviour(unit, node, release, name=None):
    name, terms = name or node.name, node.terms
    branches = [] if node.kind == "job" else node.children
    if node.kind in ("modes", "simplex"):
        branches = [saga.children[0] for saga in branches]
    children = [_behaviour(unit, child, release) for child in branches]
    match node.kind:
        case "act":
            return bt.Act(
                unit.tools[terms["tool"]],
                _arguments(node),
                again=terms["again"],
                approval=_approval(terms["approval"]),
                immediate=terms["immediate"],
                name=name,
            )
        case "job":
            return bt.WaitForJob(
                unit.tools["launch"],
                AMOUNTS["price"],
                ended=Ended,
                match={"job": lambda result: result},
                succeeded=lambda ended: ended.is_good,
                feedback=Progress,
                feedback_into="progress",
                update=unit.tools["retarget"],
                cancel=unit.tools["abort"],
                cancel_within=12,
                name=name,
            )
        case "write":
            return bt.Update(lambda state: setattr(state, "amount", terms["amount"]), name=name)
        case "subtree":
            ends = {"inputs": {"amount": terms["input"]}, "outputs": {"given": "amount"}}
            return bt.Subtree(*children, state=State, **ends, name=name)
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
        case "agent" | "plan":
            kind, prompt = (bt.Agent, "think") if node.kind == "agent" else (bt.Plan, "scheme")
            return kind(
                unit.tools[prompt],
                AMOUNTS["asked"],
                tools=[unit.tools[tool] for tool in terms["tools"]],
                permission=terms["permission"],
                asks=_approval(terms["asks"]),
                allowance=bt.Allowance(turns=terms["turns"], calls=terms["calls"]),
                name=name,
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
        case "race":
            return composites.Parallel(name, common.ParallelPolicy.SuccessOnOne(), children)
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
            reflexes = [unit.reflexes[release.name(f"reflex {each}")] for each in terms["reflexes"]]
            return bt.Subsume(*reflexes, planner=children[0], name=name)
        case "restrict":
            tools = [unit.tools[tool] for tool in terms["tools"]] if "tools" in terms else None
            authority = bt.Authority(tools=tools, up_to=terms.get("up_to", "irreversible"))
            return bt.Restrict(authority, *children, name=name)
        case "allowance":
            return bt.Restrict(bt.Allowance(**terms), *children, name=name)
        case "simplex":
            return _simplex(unit, node, release, *children)
    raise AssertionError(f"no node is of the kind {node.kind}")


def _arguments(act):
    amount, loop = act["amount"], act.loop
    if act["tool"] in COMMANDS and loop and loop["beat"] == "sample" and amount == "price":
        return lambda world, sample: {"amount": world.price, "sample": sample.number}
    return AMOUNTS.get(amount, {"amount": amount})


def _a_little_less(arguments):
    return {"amount": max(arguments.amount - 2, 1)}


def _simplex(unit, node, release, advanced, fallback):
    backs = {
        "rearm": bt.Rearm("safety"),
        "dwell": bt.Dwell(lambda world: not (world.hot or world.alarm), node["dwell"]),
    }
    return bt.Simplex(
        advanced=advanced,
        fallback=fallback,
        monitors=[_monitor(unit, node, name) for name in node["monitors"]],
        back=backs.get(node["back"]),
        name=release.name(f"switch {node.name}"),
        scope="unit" if node.is_unit_wide(release) else "run",
        **{term: node[term] for term in ("immediate", "recovers")},
    )


def _monitor(unit, simplex, name):
    terms, repairs = simplex["monitors"][name], simplex["repairs"]
    match name:
        case "cool":
            return bt.Invariant(name, lambda world: not world.hot)
        case "room":
            # No pool is that large, so the gate refuses the offer before a monitor sees it.
            blindly = (lambda: {"amount": 99}) if terms < HIGHEST_PRICE else _a_little_less
            repair = {"blindly": blindly, "well": lambda: {"amount": 1}}.get(repairs)
            return bt.Invariant(name, lambda world: world.used <= terms, repair=repair)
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
        repair={"blindly": lambda _, it: _a_little_less(it), "well": {"amount": 1}}.get(repairs),
        **terms,
    )
