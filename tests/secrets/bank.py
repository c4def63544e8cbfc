"""A unit with a secret in every place, and every kind of function. One of them slips."""

import json
import random
from dataclasses import dataclass, field
from urllib.parse import quote, quote_plus

import py_trees
from py_trees.common import Access, Status
from pydantic import BaseModel, Secret, SecretBytes, SecretStr, field_validator

import bt_exec as bt
from bt_exec import temporal

MARK = "zq7"
"""It recurs all through each secret, so that any sizeable piece of one is found."""

KINDS = {"str": SecretStr, "bytes": SecretBytes, "generic": Secret[str]}
ODDITIES = ["", " ", "'", '"', "'\"", "\\", "\n", "é", "/", "&", "%", "😀"]


def chained(text):
    try:
        raise KeyError(text)
    except KeyError as error:
        raise RuntimeError(f"the lookup failed: {error}") from error


def raising(words):
    def slip(text):
        raise ValueError(words(text))

    return slip


class Whole(BaseModel):
    number: int


def nested(text):
    try:
        Whole(number=text)
    except ValueError as error:
        raise RuntimeError(str(error)) from None


SLIPS = {
    "int": int,
    "float": float,
    "key": {}.__getitem__,
    "file": open,
    "chained": chained,
    "cut by pydantic": nested,
    "plain": raising("it is {}".format),
    "late": raising(lambda text: "x" * 400 + text),
    "ascii": raising(ascii),
    "json": raising(json.dumps),
    "url": raising(lambda text: f"https://bank.example/{quote(text)}?key={quote_plus(text)}"),
    "bytes": raising(str.encode),
    "upper": raising(str.upper),
}

IN_A_RUN = ("signal", "world", "state", "result", "answer")
SOURCES = {
    "validator": ("signal",),
    "validator of raw data": ("signal",),
    "reducer": ("signal", "world"),
    "order key": ("signal", "world"),
    "reducer of an outcome": ("arguments", "result"),
    "trigger": ("signal", "world"),
    "key": ("signal", "world"),
    "start": ("signal", "world"),
    "reflex": ("world",),
    "onset": ("world",),
    "property": ("signal",),
    "property of a call": ("arguments",),
    "guard": IN_A_RUN,
    "update": IN_A_RUN,
    "arguments": IN_A_RUN,
    "question": ("signal", "world", "state", "result"),
    "node": IN_A_RUN,
    "node's reason": IN_A_RUN,
    "behaviour": ("blackboard",),
    "behaviour's end": ("blackboard",),
    "rule": ("arguments", "world"),
    "rule's reason": ("arguments", "world"),
    "rule's answer": ("arguments", "world"),
    "invariant": ("world",),
    "grant": ("arguments", "world"),
    "spends": ("arguments",),
    "changes": ("arguments", "world"),
    "verify": ("arguments", "result", "world"),
    "undo_with": ("arguments", "result"),
    "shows": ("result",),
    "monitor": ("world",),
    "monitor's reason": ("world",),
    "dwell": ("world",),
    "tool": ("arguments", "setting"),
    "tool's refusal": ("arguments", "setting"),
    "reconcile": ("arguments", "setting"),
    "reasoner": ("arguments", "setting"),
}


def revealed(secret):
    value = secret.get_secret_value()
    return value.decode() if isinstance(value, bytes) else value


@dataclass
class Plant:
    """Which function slips, with a secret from where. The seed chooses all the rest."""

    function: str
    source: str
    seed: int
    told: list = field(default_factory=list)
    has_slipped: bool = False

    def __post_init__(self):
        chance = random.Random(f"{self.function} {self.source} {self.seed}")
        # The blackboard cannot store a generic secret.
        self.kind = KINDS[chance.choice([*KINDS][: 2 if self.source == "blackboard" else 3])]
        self.how = chance.choice([*SLIPS])
        self._odd, self._length = chance.choice(ODDITIES), chance.choice([2, 8, 60])

    def text(self, source):
        return self._odd.join([f"{MARK}{source[:2]}"] * self._length)

    def secret(self, source):
        text = self.text(source)
        return self.kind(text.encode() if self.kind is SecretBytes else text)

    def quotes(self, function, **holders):
        """The secret as text, if this is the function that slips."""
        if function != self.function:
            return None
        self.has_slipped = True
        holder = holders[self.source]
        if self.source in ("result", "answer") and hasattr(holder, self.source):
            holder = getattr(holder, self.source)
        return revealed(getattr(holder, "pin", holder))

    def slip(self, function, **holders):
        if text := self.quotes(function, **holders):
            SLIPS[self.how](text)
        return True


def build(plant, name="bank"):
    kind, slip, setting = plant.kind, plant.slip, plant.secret("setting")

    class Opened(bt.Signal, type="opened"):
        pin: kind

        @field_validator("pin", mode="before")
        @classmethod
        def raw(cls, pin):
            if plant.function == "validator of raw data":
                plant.has_slipped = True
                SLIPS[plant.how](pin)
            return pin

        @field_validator("pin")
        @classmethod
        def typed(cls, pin):
            slip("validator", signal=pin)
            return pin

    class Card(BaseModel):
        pin: kind

    class Bank(BaseModel):
        pin: kind = plant.secret("world")
        opened: int = 0
        paid: int = 0

    class Visit(BaseModel):
        pin: kind
        result: Card | None = None
        answer: kind | None = None

    class Done(BaseModel):
        note: str = ""

    unit = bt.Unit(name, world=Bank, roles={"ops": "olga"})

    def in_a_run(function, signal, world, state, how=slip):
        return how(function, signal=signal, world=world, state=state, result=state, answer=state)

    def at(function, answer=True):
        return lambda signal, world: slip(function, signal=signal, world=world) and answer

    @unit.reducer(order="opening", order_key=at("order key"))
    def count(world: Bank, signal: Opened):
        world.opened += slip("reducer", signal=signal, world=world)

    unit.reflex(
        "watch",
        when=lambda world: slip("reflex", world=world),
        onset=lambda world: slip("onset", world=world),
    )

    @unit.tool(effect="none", shows=lambda result: slip("shows", result=result))
    def fetch() -> Card:
        return Card(pin=plant.secret("result"))

    @unit.tool(effect="reversible", resend="idempotent")
    def refund() -> None: ...

    def reconcile(arguments):
        slip("reconcile", arguments=arguments, setting=setting)
        raise bt.Refused("there is no such payment")

    def changes(world, arguments):
        world.paid += slip("changes", arguments=arguments, world=world)

    def verify(arguments, result, world):
        return slip("verify", arguments=arguments, result=result, world=world)

    def undo_with(arguments, result):
        return slip("undo_with", arguments=arguments, result=result) and {}

    cap = unit.budget("cap", limit=9, per=60)

    @unit.tool(
        effect="reversible",
        resend="never",
        tries=1,
        grant=lambda arguments, world: slip("grant", arguments=arguments, world=world),
        spends={cap: lambda arguments: int(slip("spends", arguments=arguments))},
        changes=changes,
        verify=verify,
        reconcile=reconcile,
        undo=refund,
        undo_with=undo_with,
    )
    def pay(pin: kind) -> Card:
        slip("tool", arguments=pin, setting=setting)
        if text := plant.quotes("tool's refusal", arguments=pin, setting=setting):
            raise bt.Refused(f"{text!r} is wrong")
        if plant.function == "reconcile":
            raise ConnectionError
        return Card(pin=plant.secret("result"))

    @unit.reducer(on=pay.done)
    def hear(world, signal):
        slip("reducer of an outcome", arguments=signal.arguments, result=signal.result)

    @unit.rule(pay)
    def judge(arguments, world):
        if text := plant.quotes("rule's answer", arguments=arguments, world=world):
            return [text]
        reason = plant.quotes("rule's reason", arguments=arguments, world=world)
        return reason or slip("rule", arguments=arguments, world=world)

    @unit.invariant
    def solvent(world):
        return world.paid < 9 and slip("invariant", world=world)

    opened = temporal.signal(Opened, where=lambda signal: slip("property", signal=signal))
    paying = temporal.called(
        pay, where=lambda arguments: slip("property of a call", arguments=arguments)
    )
    unit.require("opened first", ~paying | temporal.once(opened), on=pay)

    def reasoner(prompt):
        plant.told.append(repr([prompt.history, prompt.rejected]))
        slip("reasoner", arguments=prompt.case, setting=setting)
        return {} if prompt.history else bt.Use("fetch")

    advise = unit.prompt(
        "advise", instructions="", takes=Card, answers=Done, reasoner=reasoner, tries=1
    )

    class Own(bt.Node):
        def update(self):
            given = self.context.signal, self.context.world, self.context.state
            in_a_run("node", *given)
            reason = in_a_run("node's reason", *given, plant.quotes)
            return self.fail(reason) if reason else Status.SUCCESS

    class Plain(py_trees.behaviour.Behaviour):
        def __init__(self, name):
            super().__init__(name)
            self.board = self.attach_blackboard_client()
            self.board.register_key("pin", Access.WRITE)

        def update(self):
            if self.name == "read":
                slip("behaviour", blackboard=self.board)
            else:
                self.board.pin = plant.secret("blackboard") if kind != Secret[str] else None
            return Status.SUCCESS

        def terminate(self, new_status):
            if self.name == "read":
                slip("behaviour's end", blackboard=self.board)

    class Watch(bt.Monitor):
        def check(self, duty):
            slip("monitor", world=duty.context.world)
            reason = plant.quotes("monitor's reason", world=duty.context.world)
            return bt.Breach(reason or "unsafe") if reason or plant.function == "dwell" else None

    def arguments(signal, world, state):
        return in_a_run("arguments", signal, world, state) and {"pin": plant.secret("arguments")}

    def update(signal, world, state):
        in_a_run("update", signal, world, state)

    def question(signal, world, state):
        return in_a_run("question", signal, world, state) and "Which pin?"

    start = at("start", {"pin": plant.secret("state")})

    @unit.tree(on=Opened, when=at("trigger"), key=at("key", "ann"), state=Visit, start=start)
    def visit():
        steps = bt.Steps(
            Plain("write"),
            bt.Act(fetch, into="result"),
            bt.AskPerson("ops", question, answer=kind, into="answer"),
            Plain("read"),
            bt.Condition(lambda signal, world, state: in_a_run("guard", signal, world, state)),
            bt.Update(update),
            Own("own"),
            bt.Act(pay, arguments),
            bt.Agent(advise, lambda: {"pin": plant.secret("arguments")}, tools=[fetch]),
            bt.Simplex(
                advanced=bt.Wait(0),
                fallback=bt.Wait(0),
                monitors=[Watch("watch")],
                back=bt.Dwell(lambda world: slip("dwell", world=world), 600),
                scope="unit",
            ),
            bt.Condition(lambda: False, name="undo it all"),
        )

        return bt.Saga(steps)

    return unit


def opening(plant):
    return {"id": "e", "source": "test", "type": "opened", "data": {"pin": plant.text("signal")}}


def misspelt(plant):
    return opening(plant) | {"id": "misspelt", "data": {"pni": plant.text("signal")}}
