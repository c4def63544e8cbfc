"""A wrong definition gives one DefinitionError that says where it is and what to change."""

import threading
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

import pytest
from py_trees import behaviours, composites, decorators
from py_trees.common import ParallelPolicy
from pydantic import BaseModel, ConfigDict

import bt_exec as bt
from tests.nodes.rig import (
    Case,
    Ended,
    Go,
    Set,
    State,
    Verdict,
    World,
    alarm,
    bump,
    declare,
    ready,
    seq,
)


class Plain(BaseModel):
    n: int = 0


class Needy(BaseModel):
    order: str


class Untyped(bt.Signal):
    pass


class Twin(bt.Signal, type="go"):
    pass


class Locked(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)
    lock: threading.Event = threading.Event()


class WrongDefault(BaseModel):
    limit: Decimal = "ten"


class ListForTable(BaseModel):
    rows: bt.Table[str, int] = []


@dataclass
class NotAModel:
    n: int = 0


class NoDefaultMemory(bt.Node):
    @dataclass
    class Memory:
        count: int

    def update(self):
        return bt.Status.SUCCESS


class NoSuperInit(bt.Node):
    def __init__(self):
        pass

    def update(self):
        return bt.Status.SUCCESS


class NoUpdate(bt.Node):
    pass


class BadPrepare(NoDefaultMemory):
    Memory = bt.Node.Memory

    def prepare(self, site):
        raise KeyError("setting")


class BadSetup(behaviours.Success):
    def setup(self):
        raise OSError("no camera")


def ambiguous(thing: BaseModel):
    return True


def misspelt(wrld, sate):
    return True


def wrong_type(world: Plain):
    return True


async def awaiting(world):
    return True


def generating(world):
    yield True


def bare(n: int) -> None: ...
def unannotated(n): ...
def starred(*numbers: int): ...
def takes_a_lock(lock: threading.Event): ...
def returns_a_lock() -> threading.Event: ...
def yields(n: int):
    yield n


def two_signals(one: Go, other: Set): ...
def no_world(signal: Set): ...
def reduce(world: World, signal: Set): ...
async def reduce_later(world: World, signal: Set): ...


def wait(name="wait"):
    return bt.Wait(1, name=name)


def mode(**given):
    return bt.Mode(**{"do": wait()} | given)


def shared(t):
    node = wait()
    return bt.Steps(bt.Steps(node, name="x"), bt.Steps(node, name="y"))


def shared_by_stock(t):
    node = wait()
    return bt.Steps(seq(node, name="x"), seq(node, name="y"))


def cyclic(t):
    root = bt.Steps(wait())
    root.children.append(root)
    return root


def too_deep(t):
    node = wait()
    for _ in range(2000):
        node = bt.Steps(node)
    return node


def selects_a_stranger(t):
    return composites.Parallel("par", ParallelPolicy.SuccessOnSelected([wait("x")]), [wait()])


def tool(t, function=bare, **terms):
    return t.unit.tool(function, **{"name": "new", "effect": "reversible"} | terms)


def stranger():
    return declare(lambda t: wait())[1]


def ask(**given):
    given = {"role": "ops", "question": "How many?", "answer": int, "into": "count"} | given
    return bt.AskPerson(**given)


def job(t, **given):
    return bt.WaitForJob(t.a, **{"ended": Ended, "match": {"job": lambda result: result}} | given)


# Each case is the mistake, then what the message must contain.
TREES = {
    "ambiguous parameter": (
        lambda t: bt.Steps(bt.Condition(ambiguous)),
        "job/ambiguous",
        "Name it 'world' or",
    ),
    "unknown parameter": (
        lambda t: bt.Steps(bt.Condition(misspelt)),
        "job/misspelt",
        "'wrld'",
        "world: World",
    ),
    "parameter of the wrong type": (
        lambda t: bt.Condition(wrong_type),
        "wrong_type",
        "world: World",
    ),
    "item outside a loop": (lambda t: bt.Steps(bt.Act(t.a, lambda item: {})), "job/a", "'item'"),
    "async guard": (lambda t: bt.Condition(awaiting), "awaiting", "plain function"),
    "generator guard": (lambda t: bt.Condition(generating), "generating", "plain function"),
    "guard called too soon": (lambda t: bt.Condition(True), "job", "expected a function"),
    "builtin as guard": (lambda t: bt.Condition(max), "job", "max"),
    "tool as guard": (lambda t: bt.Steps(bt.Condition(t.pay)), "job/", "bt.Act"),
    "tool as arguments": (lambda t: bt.Steps(bt.Act(t.a, t.pay)), "job/a", "pay"),
    "node as guard": (lambda t: bt.WaitUntil(bt.Condition(ready)), "job", "expected a function"),
    "unreachable mode": (
        lambda t: bt.Modes(agent=mode(), human=mode()),
        "job",
        "human can never be reached. Give agent a when=",
    ),
    "none with no guard": (
        lambda t: bt.Modes(none=bt.Mode(), human=mode()),
        "job",
        "Give none a when=",
    ),
    "one guard for two modes": (
        lambda t: bt.Modes(agent=mode(when=ready), hybrid=mode(when=ready)),
        "job",
        "hybrid can never be reached",
    ),
    "no modes": (lambda t: bt.Modes(), "job", "at least one"),
    "mode with no work": (lambda t: bt.Modes(human=bt.Mode()), "job", "Give it a do="),
    "none with work": (lambda t: bt.Modes(none=mode(when=ready)), "job", "Move its do="),
    "node for a mode": (lambda t: bt.Modes(human=wait()), "job", "bt.Mode(when="),
    "tool for a mode's work": (lambda t: bt.Modes(human=bt.Mode(do=t.a)), "human", "bt.Act"),
    "mode guard called too soon": (
        lambda t: bt.Modes(human=mode(when=False)),
        "job",
        "expected a function",
    ),
    "misspelt mode": (lambda t: bt.Modes(manual=mode()), "job", "manual"),
    "reasoner in deterministic mode": (
        lambda t: bt.Modes(deterministic=mode(do=bt.Ask(t.judge, into="text"))),
        "job/deterministic/judge",
        "Move it out",
    ),
    "reasoner in a fallback": (
        lambda t: bt.Simplex(advanced=wait(), fallback=bt.Ask(t.judge, into="text")),
        "job/fallback/judge",
        "Move it out",
    ),
    "twin siblings": (
        lambda t: bt.Steps(bt.Act(t.a), bt.Act(t.a)),
        "job",
        "two children are named 'a'",
        "name=",
    ),
    "twin subtrees": (
        lambda t: bt.Steps(bt.Steps(wait()), bt.Steps(wait())),
        "job",
        "'steps'",
        "name=",
    ),
    "two parents": (shared, "job/y/wait", "job/x/wait", "Build a new node"),
    "two stock parents": (shared_by_stock, "job", "wait", "parent"),
    "cycle": (cyclic, "job/steps", "also at job"),
    "too deep": (too_deep, "job", "Flatten it"),
    "no return": (lambda t: None, "job", "root node, got None"),
    "tool as root": (lambda t: t.a, "job", "bt.Act"),
    "builder raises": (lambda t: 1 / 0, "job", "ZeroDivisionError"),
    "tool as child": (lambda t: bt.Steps(t.a), "job", "Wrap a tool in bt.Act"),
    "guard as child": (lambda t: bt.Fallback(ready), "job", "bt.Condition"),
    "list of children": (lambda t: bt.Steps([wait("x"), wait("y")]), "job", "steps", "*"),
    "name first, as in py_trees": (lambda t: bt.Steps("settle", wait()), "job", "name="),
    "no children": (lambda t: bt.Steps(wait(), bt.Fallback()), "job", "fallback"),
    "empty name": (lambda t: bt.Steps(wait("")), "job", "name"),
    "parallel policy": (lambda t: bt.Parallel(wait(), until="one"), "job", "'all' or 'any'"),
    "selected stranger": (selects_a_stranger, "job", "not children"),
    "function for a tool": (lambda t: bt.Steps(bt.Act(bare)), "job/", "@unit.tool"),
    "another unit's tool": (lambda t: bt.Steps(bt.Act(stranger().a)), "job/a", "another unit"),
    "into no field": (lambda t: bt.Steps(bt.Act(t.a, into="nope")), "job/a", "Add it to State"),
    "arguments of no kind": (lambda t: bt.Steps(bt.Act(t.a, "x")), "job/a", "arguments"),
    "fixed arguments that do not fit": (
        lambda t: bt.Steps(bt.Act(t.a, {"itme": "x"})),
        "job/a",
        "itme",
    ),
    "role for an approval": (
        lambda t: bt.Steps(bt.Act(t.a, approval="ops")),
        "job/a",
        "bt.Approval",
    ),
    "unknown approver": (
        lambda t: bt.Steps(bt.Act(t.a, approval=bt.Approval("cfo"))),
        "job/a",
        "roles=",
    ),
    "ask of a tool": (lambda t: bt.Steps(bt.Ask(t.a, into="text")), "job/a", "unit.prompt()"),
    "question to an unknown role": (lambda t: bt.Steps(ask(role="cfo")), "job/ask cfo", "roles="),
    "answer that cannot be stored": (
        lambda t: bt.Steps(ask(answer=threading.Event)),
        "job/ask ops",
        "pydantic can store",
    ),
    "choices for an answer type": (
        lambda t: bt.Steps(ask(answer=["yes", "no"])),
        "job/ask ops",
        "answer",
    ),
    "no time to answer": (lambda t: ask(within=0), "ask ops", "above zero"),
    "negative wait": (lambda t: bt.Steps(bt.Wait(-1)), "job/wait", "timedelta or seconds"),
    "text for a time": (lambda t: bt.Steps(bt.Wait("5 secs")), "job/wait", "such as '90s'"),
    "naive moment": (lambda t: bt.Steps(bt.Wait(datetime(2026, 1, 1))), "job/wait", "tzinfo=UTC"),
    "signal for a wait": (lambda t: bt.Steps(bt.Wait(Ended)), "job/wait"),
    "deadline swapped": (lambda t: bt.Deadline(wait(), 5), "job", "deadline", "5 is not a node"),
    "retry swapped": (lambda t: bt.Retry(wait(), 3), "job", "retry"),
    "no tries": (lambda t: bt.Retry(0, wait()), "job", "1 or more"),
    "negative repeat": (lambda t: bt.Repeat(-1, wait()), "job", "0 or more"),
    "repeat until a value": (
        lambda t: bt.Repeat(None, wait(), until=False),
        "job",
        "expected a function",
    ),
    "for each over a list": (lambda t: bt.ForEach([1, 2], wait()), "job", "expected a function"),
    "item hides the state": (
        lambda t: bt.ForEach(lambda: [1], bt.Update(bump), called="state"),
        "job",
        "called",
    ),
    "update with no state": (lambda t: bt.Update(alarm), "alarm", "does not take the state"),
    "wait for a signal's name": (lambda t: bt.WaitForSignal("ended"), "job", "bt.Signal"),
    "match of no field": (
        lambda t: bt.WaitForSignal(Ended, match={"id": lambda: 1}),
        "job",
        "no field 'id'",
    ),
    "match of a value": (
        lambda t: bt.WaitForSignal(Ended, match={"job": "j1"}),
        "job",
        "expected a function",
    ),
    "match as a predicate": (
        lambda t: bt.WaitForSignal(Ended, match=lambda signal: True),
        "job",
        "match",
    ),
    "job with no match": (lambda t: job(t, match=None), "job", "Map fields"),
    "no room for a job's end": (lambda t: job(t, into="count"), "job", "cannot hold"),
    "no room for a signal": (lambda t: bt.WaitForSignal(Ended, into="count"), "job", "cannot hold"),
    "no room for an answer": (lambda t: ask(answer=Verdict), "job", "cannot hold"),
    "job with an untyped end": (lambda t: job(t, ended=Untyped), "job", 'type="..."'),
    "restrict to a list": (lambda t: bt.Restrict([t.a], wait()), "job", "bt.Authority"),
    "authority by tool names": (
        lambda t: bt.Restrict(bt.Authority(tools=["a"]), wait()),
        "job",
        "Authority",
    ),
    "subsume of nothing": (lambda t: bt.Subsume(planner=wait()), "job", "unit.reflex()"),
    "another unit's reflex": (
        lambda t: bt.Subsume(stranger().leak, planner=wait()),
        "job/leak",
        "another unit",
    ),
    "stock retry": (
        lambda t: decorators.Retry("r", bt.Steps(bt.Act(t.a)), 2),
        "job/steps/a",
        "Use bt.Retry",
    ),
    "stock timeout": (lambda t: decorators.Timeout("r", bt.Act(t.a)), "job/a", "Use bt.Deadline"),
    "stock for each": (
        lambda t: decorators.ForEach("r", bt.Act(t.a), "xs", "x"),
        "job/a",
        "Use bt.ForEach",
    ),
    "stock repeat of a wait": (
        lambda t: decorators.Repeat("r", wait(), 2),
        "job/wait",
        "Use bt.Repeat",
    ),
    "stock retry of a question": (
        lambda t: decorators.Retry("r", ask(), 2),
        "job/ask ops",
        "Use bt.Retry",
    ),
    "memory with no default": (lambda t: bt.Steps(NoDefaultMemory("mine")), "job/mine", "count"),
    "node with no super().__init__": (lambda t: bt.Steps(NoSuperInit()), "NoSuperInit", "__init__"),
    "node with no update": (lambda t: NoUpdate("mine"), "job", "update"),
    "prepare raises": (lambda t: bt.Steps(BadPrepare("mine")), "job/mine", "KeyError"),
    "setup raises": (lambda t: bt.Steps(BadSetup("mine")), "job/mine", "no camera"),
}


def tree(t, build=wait, **options):
    t.unit.tree(**{"on": Go, "name": "other"} | options)(build)


def reflex(t, **options):
    t.unit.reflex("stop", **{"when": alarm} | options)


def prompt(t, **options):
    given = {"instructions": "", "takes": Case, "answers": Verdict, "reasoner": print} | options
    t.unit.prompt("p", **given)


def uses(t, **terms):
    new = tool(t, **terms)
    tree(t, lambda: bt.Steps(bt.Act(new)))


DECLARATIONS = {
    "world instance": (lambda t: bt.Unit("u", world=World()), "unit u", "model class"),
    "dataclass world": (lambda t: bt.Unit("u", world=NotAModel), "unit u", "pydantic"),
    "world for a name": (lambda t: bt.check(bt.Unit(World)), "name"),
    "roles as a list": (lambda t: bt.Unit("u", roles=["ops"]), "unit u", "roles"),
    "world with no default": (
        lambda t: bt.check(bt.Unit("u", world=Needy)),
        "Needy.order",
        "starts with",
    ),
    "world of locks": (lambda t: bt.check(bt.Unit("u", world=Locked)), "Locked.lock", "can store"),
    "default of the wrong type": (
        lambda t: bt.check(bt.Unit("u", world=WrongDefault)),
        "WrongDefault.limit",
    ),
    "list for a table": (lambda t: bt.check(bt.Unit("u", world=ListForTable)), "ListForTable.rows"),
    "check of a module": (lambda t: bt.check(bt), "expected a bt.Unit"),
    "signal with no type": (lambda t: tree(t, on=Untyped), "other", 'type="..."'),
    "model for a signal": (lambda t: tree(t, on=Plain), "other", "bt.Signal"),
    "signal's name": (lambda t: tree(t, on="go"), "other", "bt.Signal"),
    "two classes of one type": (lambda t: tree(t, on=Twin), "Twin and Go", "Keep one"),
    "no sources": (
        lambda t: type("S", (bt.Signal,), {}, type="s", source=[]),
        "S",
        "source is empty",
    ),
    "two trees of one name": (lambda t: tree(t, name="job"), "two trees named 'job'", "Rename"),
    "tree and reflex of one name": (
        lambda t: (reflex(t, do=wait()), tree(t, name="stop")),
        "'stop'",
        "Rename",
    ),
    "tree with no parentheses": (lambda t: t.unit.tree(wait), "on="),
    "node for a builder": (lambda t: tree(t, wait()), "other", "function"),
    "builder takes the signal": (lambda t: tree(t, lambda signal: wait()), "other", "built once"),
    "state instance": (lambda t: tree(t, state=Plain()), "other", "model class"),
    "state that the signal cannot fill": (
        lambda t: tree(t, state=Needy),
        "other",
        "'order'",
        "start=",
    ),
    "state of locks": (lambda t: tree(t, state=Locked), "Locked.lock"),
    "start with no state": (lambda t: tree(t, start=lambda signal: {}), "other", "state="),
    "into with no state": (lambda t: tree(t, lambda: bt.Act(t.a, into="text")), "other", "state="),
    "field name for a key": (lambda t: tree(t, key="key"), "other", "expected a function"),
    "again with no key": (lambda t: tree(t, again=True), "other", "key="),
    "trigger called too soon": (lambda t: tree(t, when=False), "other", "expected a function"),
    "zero poll": (lambda t: tree(t, poll=0), "other", "above zero"),
    "list for an authority": (lambda t: tree(t, authority=[t.a]), "other", "bt.Authority"),
    "function for a visitor": (lambda t: tree(t, visitors=[print]), "other", "visitor"),
    "reducer with no signal": (lambda t: t.unit.reducer(alarm), "alarm", "on="),
    "reducer with two signals": (lambda t: t.unit.reducer(two_signals), "two_signals", "on="),
    "reducer with no world": (lambda t: t.unit.reducer(no_world), "no_world", "world"),
    "reducer given the signal's class": (lambda t: t.unit.reducer(Set)(reduce), "on="),
    "async reducer": (lambda t: t.unit.reducer(reduce_later), "reduce_later", "plain function"),
    "protective with no order": (
        lambda t: t.unit.reducer(protective=True)(reduce),
        "reduce",
        "order=",
    ),
    "order of True": (lambda t: t.unit.reducer(order=True)(reduce), "reduce", "order"),
    "two tools of one name": (lambda t: tool(t, name="a"), "two tools named 'a'", "Rename"),
    "name for a function": (lambda t: t.unit.tool("pay"), "name="),
    "misspelt term": (lambda t: tool(t, retries=3), "tool new", "'retries'", "tries"),
    "unknown effect": (lambda t: tool(t, effect="read"), "tool new", "'none'"),
    "unknown resend": (lambda t: tool(t, resend=True), "tool new", "'same-key'"),
    "same key with no key": (lambda t: tool(t, resend="same-key"), "tool new", "call: bt.Call"),
    "unannotated parameter": (lambda t: tool(t, unannotated), "tool new", "'n'", "Annotate"),
    "starred parameter": (lambda t: tool(t, starred), "tool new", "'numbers'"),
    "parameter that cannot be stored": (lambda t: tool(t, takes_a_lock), "tool new", "pydantic"),
    "result that cannot be stored": (lambda t: tool(t, returns_a_lock), "new.result", "pydantic"),
    "generator tool": (lambda t: tool(t, yields), "tool new"),
    "zero timeout": (lambda t: tool(t, timeout=0), "tool new", "above zero"),
    "function for an undo": (lambda t: tool(t, undo=bare), "tool new", "@unit.tool"),
    "undo that lacks arguments": (
        lambda t: tool(t, lambda: None, name="x", undo=tool(t)),
        "tool x",
        "'n'",
        "undo_with=",
    ),
    "number for a grant": (
        lambda t: tool(t, effect="irreversible", grant=500),
        "tool new",
        "grant",
    ),
    "scopes as a list": (lambda t: tool(t, scope=["x", "y"]), "tool new", "scope"),
    "budget by name": (lambda t: tool(t, spends={"cap": 1}), "tool new", "unit.budget()"),
    "bare budget": (
        lambda t: tool(t, spends=t.unit.budget("cap", limit=1, per=1)),
        "tool new",
        "spends",
    ),
    "field name for a cost": (
        lambda t: tool(t, spends={t.unit.budget("cap", limit=1, per=1): "n"}),
        "tool new",
        "'n'",
    ),
    "result for a stand-in": (lambda t: tool(t, simulate="ok"), "tool new", "expected a function"),
    "unauthorised irreversible call": (
        lambda t: uses(t, effect="irreversible"),
        "other/new",
        "grant=",
    ),
    "nothing gives the arguments": (uses, "other/new", "needs n", "returns its arguments"),
    "negative budget": (
        lambda t: t.unit.budget("cap", limit=-1, per=1),
        "budget cap",
        "zero or more",
    ),
    "rule with no tools": (lambda t: t.unit.rule(alarm), "@unit.rule(pay)"),
    "rule on another unit's tool": (
        lambda t: t.unit.rule(stranger().a)(alarm),
        "rule alarm",
        "another unit",
    ),
    "invariant on the arguments": (
        lambda t: t.unit.invariant(misspelt),
        "misspelt",
        "world: World",
    ),
    "prompt that takes text": (lambda t: prompt(t, takes=str), "prompt p", "takes"),
    "prompt with a model's name": (lambda t: prompt(t, reasoner="gpt"), "prompt p", "reasoner"),
    "misspelt scope": (lambda t: reflex(t, closes="wrok"), "reflex stop", "'wrok'"),
    "reflex closes a tool": (lambda t: reflex(t, closes=t.pay), "reflex stop", "scope"),
    "tool for a response": (lambda t: reflex(t, do=t.brake), "stop", "bt.Act"),
    "reflex on a signal's name": (lambda t: reflex(t, relies_on="set"), "reflex stop", "'set'"),
    "reflex on the state": (
        lambda t: reflex(t, when=lambda world, state: True),
        "reflex stop",
        "'state'",
    ),
    "reasoner in a reflex": (
        lambda t: reflex(t, do=bt.Act(t.judge, {"key": "a"})),
        "stop",
        "Move it out",
    ),
}


def assert_says(error, fragments):
    message = str(error.value)
    assert [fragment for fragment in fragments if fragment not in message] == [], message
    assert "\n" not in message


@pytest.mark.parametrize("mistake", TREES)
def test_a_wrong_tree_says_where_and_what_to_change(mistake):
    build, *fragments = TREES[mistake]
    with pytest.raises(bt.DefinitionError) as error:
        bt.check(declare(build)[0])
    assert_says(error, fragments)


@pytest.mark.parametrize("mistake", DECLARATIONS)
def test_a_wrong_declaration_says_where_and_what_to_change(mistake):
    make, *fragments = DECLARATIONS[mistake]
    unit, tools = declare(lambda t: wait())
    with pytest.raises(bt.DefinitionError) as error:
        make(tools)
        bt.check(unit)
    assert_says(error, fragments)


def test_the_parts_that_the_mistakes_are_made_from_are_sound():
    unit, t = declare(lambda t: bt.Steps(ask(), job(t), bt.Modes(human=mode())))
    tool(t), tree(t, state=State), reflex(t), prompt(t), unit.reducer(reduce)
    bt.check(unit)


def test_a_unit_is_checked_again_after_more_is_declared():
    unit, t = declare(lambda t: wait())
    bt.check(unit)
    tree(t, lambda: None)
    for _ in range(2):
        with pytest.raises(bt.DefinitionError, match="other: expected the tree's root node"):
            bt.Simulator(unit)


@pytest.mark.parametrize(
    "late",
    [
        reflex,
        lambda t: t.unit.rule(t.pay)(lambda: False),
        lambda t: t.unit.invariant(lambda world: False),
        lambda t: t.unit.reducer(reduce),
    ],
)
def test_what_a_trees_function_declares_is_never_ignored(late):
    unit, _ = declare(lambda t: (late(t), wait())[1])
    with pytest.raises(bt.DefinitionError, match="Declare it outside the tree's function"):
        bt.check(unit)
