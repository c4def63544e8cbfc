"""A small tree for each node of the catalogue."""

from datetime import timedelta

from pydantic import BaseModel

import bt_exec as bt

unit = bt.Unit("catalogue")


class Case(BaseModel):
    pass


class Parcel(BaseModel):
    weight: int


class Paid(bt.Signal, type="invoice.paid"):
    pass


class Built(bt.Signal, type="build.ended"):
    job: str


class Building(bt.Signal, type="build.progress"):
    job: str


class Wrote(bt.Signal, type="customer.wrote"):
    text: str


@unit.tool(grant=True)
def reply(text: str) -> None: ...


def tool(name: str, **contract) -> bt.Tool:
    def work() -> None: ...

    return unit.tool(work, name=name, **contract or {"effect": "reversible"})


def prompt(name: str, answers: type[BaseModel] = Case) -> bt.Tool:
    return unit.prompt(name, instructions=name, takes=Case, answers=answers, tier="small")


def is_paid() -> bool:
    return True


def is_small() -> bool:
    return True


def add_fee() -> None: ...


def parcels() -> list[str]:
    return []


pack, ship, remind, lock, unlock, build = map(
    tool, ["pack", "ship", "remind", "lock", "unlock", "build"]
)
search = tool("search", effect="none")
pay = tool("pay", effect="irreversible", grant=True)
reserve = tool("reserve", undo=tool("release"))
assess, plan = prompt("assess"), prompt("planner", bt.TaskGraph)
leak = unit.reflex("leaked key", when=is_paid, closes="payments")
HOUR = timedelta(hours=1)

TREES = {
    "condition": bt.Condition(is_paid),
    "act": bt.Act(pay, approval=bt.Approval("finance")),
    "ask": bt.Ask(assess, into="verdict"),
    "ask-person": bt.AskPerson("legal", "May we?", answer=bool, into="may"),
    "update": bt.Update(add_fee),
    "wait": bt.Wait(HOUR),
    "wait-until": bt.WaitUntil(is_paid),
    "wait-for-signal": bt.WaitForSignal(Paid),
    "wait-for-job": bt.WaitForJob(
        build,
        ended=Built,
        match={"job": lambda: "1"},
        succeeded=lambda: True,
        feedback=Building,
        feedback_into="progress",
        update=tool("retarget"),
        cancel=tool("abort"),
    ),
    "steps": bt.Steps(bt.Act(pack), bt.Act(ship)),
    "fallback": bt.Fallback(bt.Condition(is_paid), bt.Act(remind)),
    "parallel": bt.Parallel(bt.Act(pack), bt.Act(remind)),
    "modes": bt.Modes(
        deterministic=bt.Mode(when=is_small, do=bt.Act(ship)),
        agent=bt.Mode(do=bt.Ask(assess, into="verdict")),
    ),
    "retry": bt.Retry(3, bt.Act(ship)),
    "repeat": bt.Repeat(2, bt.Act(remind)),
    "for-each": bt.ForEach(parcels, bt.Act(ship)),
    "every": bt.Every(HOUR, bt.Act(remind)),
    "deadline": bt.Deadline(HOUR, bt.Act(build)),
    "saga": bt.Saga(bt.Act(reserve)),
    "finally": bt.Finally(bt.Act(lock), bt.Act(unlock)),
    "restrict": bt.Restrict(bt.Authority(up_to="reversible"), bt.Act(pack)),
    "subtree": bt.Subtree(bt.Act(pack), state=Parcel, inputs={"weight": 2}),
    "subsume": bt.Subsume(leak, planner=bt.Act(pay)),
    "simplex": bt.Simplex(
        advanced=bt.Ask(assess, into="verdict"),
        monitors=[bt.Invariant("in budget", is_small)],
        fallback=bt.Act(remind),
    ),
    "agent": bt.Agent(assess, tools=[search]),
    "chat": bt.Chat(
        prompt("serve"),
        hears=Wrote,
        says=reply,
        tools=[search, pay],
        permission="ask",
        asks=bt.Confirmation(),
    ),
    "gateway": bt.Gateway(caller="bot", tools=[search, pay], permission="act"),
    "plan": bt.Plan(plan, tools=[pack, ship], permission="act"),
}
