"""A unit with a tree for each thing that a run can be in the middle of. Frozen with the store."""

import json
from datetime import datetime, timedelta
from decimal import Decimal
from enum import Enum

import py_trees
from pydantic import BaseModel, SecretStr

import bt_exec as bt
from bt_exec import temporal

HOUR = timedelta(hours=1)
MANUAL = "page " * 1_000


class Speed(Enum):
    SLOW = "slow"
    FAST = "fast"


class Depot(BaseModel):
    is_leaked: bool = False
    is_open: bool = False
    heat: int = 0
    paid: Decimal = Decimal(0)
    stock: bt.Table[str, int] = bt.Table()


class Job(bt.Signal, type="job", source="shop"):
    tree: str
    job: str
    amount: Decimal = Decimal("10.00")
    token: SecretStr | None = None
    speeds: frozenset[Speed] = frozenset()
    promised: datetime | None = None


class Delivered(bt.Signal, type="delivered"):
    job: str
    parcel: int


class Signed(bt.Signal, type="signed"):
    job: str


class Stocked(bt.Signal, type="stocked"):
    item: str
    count: int


class Taken(bt.Signal, type="taken"):
    item: str


class Heat(bt.Signal, type="heat"):
    degrees: int


class Leak(bt.Signal, type="leak"):
    is_leaked: bool


class Opened(bt.Signal, type="opened"):
    pass


class Verified(bt.Signal, type="verified"):
    pass


class Case(BaseModel):
    job: str


class Summary(BaseModel):
    seen: list[str]


class Work(BaseModel):
    job: str
    amount: Decimal
    token: SecretStr | None
    speeds: frozenset[Speed]
    promised: datetime | None
    parcel: Delivered | None = None
    bay: int | None = None
    summary: Summary | None = None


class Tally(py_trees.behaviour.Behaviour):
    """A stock behaviour, which keeps an attribute and a key of the blackboard."""

    def __init__(self, name):
        super().__init__(name)
        self.ticks = 0
        self.board = self.attach_blackboard_client()
        self.board.register_key("tally", py_trees.common.Access.WRITE)

    def update(self):
        self.ticks += 1
        self.board.tally = {"ticks": self.ticks, "worth": Decimal("1.50")}
        return bt.Status.SUCCESS


def declare(receive, *, is_older=False):
    """`receive(tool, text, call)` stands for the outside. The older code has another node."""
    unit = bt.Unit("depot", world=Depot, roles={"finance": "fiona", "operator": "olga"})
    cap = unit.budget("cap", limit=100, per=24 * HOUR)
    finance = bt.Approval("finance", within=48 * HOUR)

    @unit.reducer
    def stock(world: Depot, signal: Stocked):
        world.stock[signal.item] = signal.count

    @unit.reducer
    def take(world: Depot, signal: Taken):
        world.stock[signal.item] -= 1

    @unit.reducer
    def measure(world: Depot, signal: Heat):
        world.heat = signal.degrees

    @unit.reducer(order="key")
    def leak(world: Depot, signal: Leak):
        world.is_leaked = signal.is_leaked

    @unit.reducer
    def open_up(world: Depot, signal: Opened):
        world.is_open = True

    def count_paid(world, arguments):
        world.paid += arguments.amount

    @unit.tool(effect="reversible", resend="idempotent")
    def note(text: str, call: bt.Call) -> None:
        receive("note", text, call)

    @unit.tool(effect="reversible", resend="idempotent")
    def release(job: str, call: bt.Call) -> None:
        receive("release", job, call)

    @unit.tool(undo=release, resend="idempotent")
    def reserve(job: str, call: bt.Call) -> None:
        receive("reserve", job, call)

    @unit.tool(
        scope="payments",
        resend="same-key",
        grant=True,
        backoff=0,
        timeout=HOUR,
        spends={cap: lambda payment: payment.amount},
        changes=count_paid,
    )
    def pay(job: str, amount: Decimal, call: bt.Call) -> None:
        receive("pay", f"{job} {amount}", call)

    @unit.tool(grant=True)
    def notify(job: str, call: bt.Call) -> None:
        receive("notify", job, call)

    @unit.tool(effect="none")
    def look_up(job: str, call: bt.Call) -> str:
        receive("look_up", job, call)
        return MANUAL

    @unit.tool(approval=finance)
    def file(job: str, text: str, call: bt.Call) -> None:
        receive("file", f"{job} {len(text)}", call)

    @unit.invariant
    def is_solvent(world):
        return world.paid <= 1_000

    verified = temporal.once(temporal.signal(Verified))
    unit.require("verified", temporal.called(pay).implies(verified))

    def say(words, name="note"):
        return bt.Act(note, lambda state: {"text": words(state)}, name=name)

    def done():
        return say(lambda state: f"{state.job} is done", "done")

    def until_open():
        return bt.WaitUntil(lambda world: world.is_open, name="until open")

    def tree(name, *steps):
        unit.tree(
            on=Job,
            name=name,
            when=lambda signal: signal.tree == name,
            key=lambda signal: signal.job,
            state=Work,
        )(lambda: bt.Steps(*steps))

    def describe(state):
        speeds = sorted(speed.name for speed in state.speeds)
        return f"{state.token.get_secret_value()} {speeds} {state.promised.isoformat()}"

    tree(
        "timer",
        bt.Act(reserve),
        bt.Wait(HOUR),
        say(describe),
        bt.Act(note, lambda envelope: {"text": envelope.id}, name="id"),
    )

    this_job = {"job": lambda state: state.job}
    tree(
        "signal",
        bt.WaitForSignal(Delivered, match=this_job, name="first parcel"),
        bt.WaitForSignal(Signed, match=this_job),
        bt.WaitForSignal(Delivered, match=this_job, into="parcel", name="second parcel"),
        say(lambda state: f"parcel {state.parcel.parcel}"),
    )

    settle = bt.Steps(bt.Act(reserve), bt.Act(pay, approval=finance))
    tree("approval", bt.Modes(hybrid=bt.Mode(do=settle)))

    ask = bt.AskPerson("operator", "Which bay?", answer=int, into="bay", within=48 * HOUR)
    tree("question", ask, say(lambda state: f"bay {state.bay}"))

    revoke = bt.Act(note, {"text": "revoked"})
    leaked = unit.reflex("leak", when=lambda world: world.is_leaked, closes="payments", do=revoke)
    tree("reflex", bt.Subsume(leaked, planner=bt.Steps(bt.Act(reserve), until_open(), bt.Act(pay))))

    tree("open", until_open(), done())
    tree("notify", bt.Act(notify), done())
    tree("pay", bt.Act(pay), done())
    tree("reserve", bt.Act(reserve), done())

    for name, back in {
        "rearm": bt.Rearm("operator"),
        "dwell": bt.Dwell(lambda world: world.heat < 5, HOUR),
    }.items():
        guarded = bt.Simplex(
            advanced=bt.Steps(until_open(), done()),
            fallback=bt.WaitUntil(lambda: False),
            monitors=[bt.Invariant("cool", lambda world: world.heat < 10)],
            scope="unit",
            back=back,
            name=name,
        )
        tree(name, guarded)

    def sum_up(prompt):
        return Summary(
            seen=[f"{each.tool} {len(json.dumps(each.result))}" for each in prompt.history]
        )

    clerk = unit.prompt(
        "clerk",
        instructions="Look the job up, and file it.",
        takes=Case,
        answers=Summary,
        reasoner=bt.Scripted(
            bt.Use(look_up, {"job": "agent"}), bt.Use(file, {"job": "agent", "text": "x"}), sum_up
        ),
    )
    agent = bt.Agent(clerk, tools=[look_up, file], permission="act", into="summary")
    tree("agent", agent, say(lambda state: ", ".join(state.summary.seen)))

    tasks = [
        bt.Task(id="find", tool="look_up", arguments={"job": "plan"}),
        bt.Task(id="first", tool="file", arguments={"job": "plan", "text": ""}, after=["find"]),
        bt.Task(id="second", tool="note", inputs={"text": "find"}, after=["first"]),
    ]
    planner = bt.Plan(
        lambda: bt.TaskGraph(tasks=tasks), tools=[look_up, file, note], permission="act"
    )
    tree("plan", planner)

    a_turn = bt.Steps(
        bt.Act(note, lambda item: {"text": f"item {item}"}),
        bt.WaitUntil(lambda item, world: item != "b" or world.is_open),
    )
    tree("loop", bt.Finally(bt.ForEach(lambda: ["a", "b", "c"], a_turn), done()))

    def read_the_board(state):
        return str(py_trees.blackboard.Blackboard.get("tally"))

    tree("stock", Tally("tally"), until_open(), say(read_the_board))

    rest = bt.WaitUntil(lambda world: world.is_open, name="pause" if is_older else "rest")
    tree("renamed", bt.Act(reserve), rest, done())
    if not is_older:
        unit.migration("rest", tree="renamed", renames={"renamed/pause": "rest"})
        unit.migration("heat", world=lambda data: data | {"heat": data.get("heat", 0) + 1})

    @unit.standing()
    def gauge():
        return bt.Every(Heat, bt.Act(note, lambda world: {"text": f"heat {world.heat}"}))

    return unit
