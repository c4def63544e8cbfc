"""A small shop with one tree, whose tools and reasoners note what reaches them."""

from collections import defaultdict
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel, Field

import bt_exec as bt


class World(BaseModel):
    alarm: bool = False
    closed: bool = False
    leaked: bool = False


class Go(bt.Signal, type="go"):
    order: str = "A"
    kind: str = ""


class Set(bt.Signal, type="set"):
    values: dict[str, bool]


class Case(BaseModel):
    order: str
    notes: Any = None


class Verdict(BaseModel):
    text: str


class Order(BaseModel):
    total: int = Field(alias="totalDue")
    owner: str
    card: str


class State(BaseModel):
    order: str
    verdict: Verdict | None = None
    draft: Verdict | None = None
    results: dict[str, Any] = {}
    orders: dict[str, Order] = {}


DONE = Verdict(text="done")
FINANCE = bt.Approval("finance")


class Outside:
    """What outlives a crash. Its receivers honour keys, and refuse the item "bad"."""

    def __init__(self):
        self.effects = {}
        self.prompts = defaultdict(dict)

    def reach(self, call, effect):
        if effect.endswith(" bad"):
            raise bt.Refused("out of stock")
        self.effects.setdefault(call.key, effect)

    def hear(self, prompt):
        heard = repr((prompt.case, prompt.turn, prompt.history, prompt.rejected))
        self.prompts[prompt.name][heard] = prompt


def declare(build, scripts, outside):
    """`build` takes the tools by name and returns the tree. `scripts` are the prompts' answers."""
    unit = bt.Unit("shop", world=World, roles={"finance": "fiona", "ops": "olga"})
    terms = {"resend": "same-key", "backoff": 0, "scope": "work"}

    @unit.tool(effect="none", backoff=0, shows=lambda result: {"total": result.total})
    def look_up(order: str) -> Order:
        """Find an order."""
        return Order(totalDue=40, owner="ann", card="4111")

    @unit.tool(effect="none", backoff=0)
    def echo(value: Any = None, times: int = 1) -> Any:
        return value if times == 1 else value * times

    @unit.tool(effect="reversible", **terms)
    def release(item: str, call: bt.Call) -> None:
        outside.reach(call, f"release {item}")

    def find_hold(item, call):
        if call.key not in outside.effects:
            raise bt.Refused("there is no such hold")
        return f"held {item}"

    @unit.tool(undo=release, reconcile=find_hold, **terms)
    def reserve(item: str, call: bt.Call) -> str:
        outside.reach(call, f"reserve {item}")
        return f"held {item}"

    @unit.tool(grant=lambda payment: payment.amount <= 100, **terms)
    def pay(call: bt.Call, amount: float = 1) -> str:
        """Send money."""
        outside.reach(call, f"pay {amount:g}")
        return "receipt"

    @unit.tool(grant=True, repeats=True, **terms)
    def tip(call: bt.Call, amount: int = 1) -> None:
        outside.reach(call, f"tip {amount}")

    @unit.tool(approval=bt.Approval("ops"), **terms)
    def wipe(call: bt.Call) -> None:
        outside.reach(call, "wipe")

    @unit.rule(pay)
    def positive(payment):
        return payment.amount > 0 or "the amount must be positive"

    @unit.reducer
    def set_fields(world: World, signal: Set):
        for name, value in signal.values.items():
            setattr(world, name, value)

    def reasoner(prompt):
        outside.hear(prompt)
        return bt.Scripted(*scripts.get(prompt.name, [DONE]))(prompt)

    unit.tier("fast", reasoner)
    contract = {"instructions": "Help.", "takes": Case, "tier": "fast", "backoff": 0}
    for name in ("solve", "research", "judge"):
        unit.prompt(name, answers=Verdict, **contract)
    unit.prompt("planner", answers=bt.TaskGraph, **contract)
    leak = unit.reflex("leak", when=lambda world: world.leaked, closes="work")
    root = build(SimpleNamespace(unit=unit, leak=leak, **unit.tools))
    unit.tree(on=Go, name="job", state=State, key=lambda go: go.order)(lambda: root)
    return unit


def task(id, tool, after=(), inputs=None, **arguments):
    return bt.Task(id=id, tool=tool, arguments=arguments, inputs=inputs or {}, after=[*after])


def graph(*tasks):
    return bt.TaskGraph(tasks=[*tasks])


def unless_alarm(work):
    """An alarm stops `work`, and its end ticks `work` again."""
    alarm = bt.Condition(lambda world: world.alarm, name="alarm")
    calm = bt.WaitUntil(lambda world: not world.alarm, name="calm")
    return bt.Fallback(bt.Steps(alarm, calm, bt.Condition(lambda: False), name="alarmed"), work)


def unless_closed(work):
    """Closing the order preempts `work`, and undoes it."""
    return bt.Modes(none=bt.Mode(when=lambda world: world.closed), agent=bt.Mode(do=work))


def twice(work):
    """`work` is done, undone because the next step fails, and then tried again."""
    last = bt.Condition(lambda world: world.alarm, name="last")
    return bt.Retry(2, bt.Saga(bt.Steps(work, last)), pause=10)
