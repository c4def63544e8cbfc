"""Units and runs to look at."""

from pathlib import Path

from py_trees.behaviours import Success
from pydantic import BaseModel

import bt_exec as bt
from trees import refund_desk

ODD_NAMES = ["a:b", "a:c", "node", "<b>", "back\\", 'say "hi"', "开始", "结束"]
ODD_NAMES += ["a/b", "&amp;", "\\N \\l", "{x|y}", "]]>", "end", "`code`", "$x^$", "[red]", "it's"]
MARKUP = "</script><!--<img src=x onerror=alert(1)>'\"&lt;$x^$"
BAD_DAY = Path(refund_desk.__file__).with_name("bad_day.json")


class Go(bt.Signal, type="go"):
    note: str = ""


class Notes(BaseModel):
    note: str = ""


def bad_day():
    return bt.Scenario.load(BAD_DAY).run(refund_desk.unit)


def unit_of(build):
    """`build` makes the tree from the unit. The world keeps the latest note."""
    unit = bt.Unit("test", world=Notes, roles={"admin": ["ada"]})

    @unit.reducer
    def keep(world: Notes, signal: Go) -> None:
        world.note = signal.note

    root = build(unit)
    unit.tree(on=Go, name="job", key=lambda go: go.note or "it")(lambda: root)
    return unit


def started(build, note="", **options):
    sim = bt.Simulator(unit_of(build), **options)
    sim.send(Go(note=note))
    return sim


def tool(unit, name, **contract):
    def work(note: str = "") -> None: ...

    return unit.tool(work, name=name, **contract or {"effect": "none"})


def prompt(unit, name, answers, *script):
    reasoner = bt.Scripted(*script)
    given = {"instructions": "Do it.", "takes": Notes, "answers": answers}
    return unit.prompt(name, **given, reasoner=reasoner, simulate=reasoner)


def odd(unit):
    return bt.Steps(*map(Success, ODD_NAMES), bt.Wait(60))


def planning(unit, last="ship"):
    """The first plan's last task is to be refused. The second plan goes round it."""
    tools = [tool(unit, "fetch"), tool(unit, "build"), tool(unit, "ship", grant=True)]
    first = [bt.Task(id="fetch", tool="fetch"), bt.Task(id="build", tool="build", after=["fetch"])]
    second = [bt.Task(id=last, tool="ship")]
    plans = bt.TaskGraph(tasks=first), bt.TaskGraph(tasks=second, why=last)
    return bt.Plan(prompt(unit, "planner", bt.TaskGraph, *plans), tools=tools, permission="act")


def replanned(last="ship", note=""):
    sim = bt.Simulator(unit_of(lambda unit: planning(unit, last)))
    sim.script("build", bt.After(2, bt.Refused("no compiler")))
    sim.script("ship", bt.After(5))
    sim.send(Go(note=note))
    sim.advance(3)
    return sim


def agent(unit):
    look, wipe = tool(unit, "look"), tool(unit, "wipe", effect="irreversible", grant=True)
    helper = prompt(unit, "helper", Notes, bt.Use(look), bt.Use(wipe), Notes(note="done"))
    asks = bt.Approval("admin", within=3600)
    return bt.Agent(helper, tools=[look, wipe], permission="ask", asks=asks)
