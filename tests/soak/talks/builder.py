"""Makes a real unit of the terms."""

from py_trees.decorators import SuccessIsRunning
from pydantic import BaseModel

import bt_exec as bt
from tests.soak.spec import GRANTED_UP_TO, ROLES, TIMEOUT
from tests.soak.talks.terms import CONTEXT


class World(BaseModel):
    leaked: bool = False
    paused: bool = False
    hot: bool = False
    busy: bool = False


class Set(bt.Signal, type="set"):
    values: dict[str, bool]


class Go(bt.Signal, type="go"):
    customer: str


class Wrote(bt.Signal, type="wrote"):
    customer: str
    text: str


class Talk(BaseModel):
    customer: str
    mood: str = ""


def build(terms, version=0, dropped=()):
    """Another `version` parks the runs that have reached the gateway, the chat or the waits."""
    unit = bt.Unit("talks", world=World, roles=ROLES)

    @unit.reducer
    def set_the_flags(world: World, given: Set):
        for name, value in given.values.items():
            setattr(world, name, value)

    unit.reflex("leaked", when=lambda world: world.leaked, closes="payments")
    unit.reflex("paused", when=lambda world: world.paused)
    _declare_tools(unit, terms)
    usual = {
        "tools": [unit.tools[name] for name in terms.offered if name not in dropped],
        "bind": {"customer": lambda state: state.customer},
        "idle": terms.idle,
    }
    declare = {"gateways": _gateway, "chats": _chat, "letters": _waits}[terms.theme]
    declare(unit, terms, version, usual)
    return unit


def _declare_tools(unit, terms):
    def declare(name, function=None, **more):
        def usual(customer: str, amount: int, call: bt.Call, owner: str = "") -> str: ...

        tool = terms.tools[name]
        more |= {"repeats": True} if tool.repeats else {}
        return unit.tool(
            function or usual, name=name, effect=tool.effect, resend=tool.resend, tries=tool.tries,
            reconcile=(lambda: None) if tool.reconciles else None, timeout=TIMEOUT, **more,
        )  # fmt: skip

    def say(customer: str, text: str, call: bt.Call) -> str: ...

    def is_small(arguments):
        return arguments.amount <= GRANTED_UP_TO

    declare("read")
    declare("hold", undo=declare("free"))
    declare("wire", grant=True)
    declare("say", say, grant=True)
    spends = {unit.budget("cap", limit=terms.cap, per=1000): lambda arguments: arguments.amount}
    approval = bt.Approval("finance", within=15, valid_for=20)
    pay = declare("pay", scope="payments", grant=is_small, approval=approval, spends=spends)

    @unit.rule(pay)
    def is_their_own(arguments, talk: Talk):
        return arguments.owner in ("", talk.customer) or "that is another customer's"


def _gateway(unit, terms, version, usual):
    usual |= {"permission": "act", "joins_for": terms.joins_for}
    if terms.is_in_a_job:
        _tree(unit, terms, Go, lambda: bt.Gateway(caller="ann", version=version, **usual))
    else:
        unit.gateway(state=Talk, around=lambda node: _around(unit, terms, node, version), **usual)


def _chat(unit, terms, version, usual):
    purse = unit.budget("purse", limit=terms.purse, per=terms.window)
    spends = {purse: terms.most} if terms.most else purse
    serve = unit.prompt(
        "serve", instructions="Help.", reasoner=print, tries=2, timeout=TIMEOUT, spends=spends
    )
    usual |= {"hears": Wrote, "says": unit.tools["say"], "context": CONTEXT, "max_turns": 4}
    usual |= {"permission": "ask" if terms.confirms else "act", "version": version}
    usual |= {"asks": bt.Confirmation(within=20, valid_for=30)} if terms.confirms else {}
    usual |= {"until": lambda: True} if terms.answers_once else {}
    usual |= {} if terms.apologises else {"apology": None}
    usual |= {"match": {"customer": lambda state: state.customer}} if terms.is_in_a_job else {}
    allowance = bt.Allowance(turns=None, cost=terms.allowance)
    on = Go if terms.is_in_a_job else Wrote
    _tree(unit, terms, on, lambda: bt.Chat(serve, allowance=allowance, **usual))


def _waits(unit, terms, version, _):
    """It waits for its own trigger twice, with calls between in which more of those can come."""

    def step(name):
        match = {"customer": lambda state: state.customer}
        wait = bt.WaitForSignal(Wrote, match=match, name=f"wait {name}")
        read = bt.Act(
            unit.tools["read"],
            lambda state: {"customer": state.customer, "amount": 1},
            name=f"read {name}",
            version=version,
        )
        return bt.Steps(bt.Deadline(terms.idle // 3, wait), read, name=name)

    _tree(unit, terms, Wrote, lambda: bt.Steps(step("one"), step("two")))


def _tree(unit, terms, on, make):
    declare = unit.tree(
        on=on, key=lambda signal: signal.customer, again=terms.again, state=Talk, name="talk"
    )
    declare(lambda: _around(unit, terms, make()))


def _around(unit, terms, node, version=0):
    for kind in terms.around:
        match kind:
            case "saga":
                node = bt.Saga(node)
            case "subsume":
                node = bt.Subsume(unit.reflexes["paused"], planner=node)
            case "simplex":
                cool = bt.Invariant("cool", lambda world: not world.hot)
                node = bt.Simplex(advanced=node, fallback=bt.Wait(2), monitors=[cool])
            case "deadline":
                node = bt.Deadline(40, node)
            case "retry":
                node = bt.Retry(2, node)
            case "repeat":
                node = bt.Repeat(2, node)
            case "hold_off":
                is_busy = SuccessIsRunning("while", bt.Condition(lambda world: world.busy))
                node = bt.Fallback(is_busy, node)
    return bt.Steps(bt.Wait(0, version=version), node) if version else node
