"""Small units, which between them use every kind of row that the search abstracts."""

from pydantic import BaseModel

import bt_exec as bt
from bt_exec.temporal import called, count, refused
from trees.refund_desk import examples as desk


class Job(bt.Signal, type="job"):
    name: str


class Go(bt.Signal, type="go"):
    pass


class Halt(bt.Signal, type="halt"):
    pass


class Word(bt.Signal, type="word"):
    text: str


class Heard(BaseModel):
    word: Word | None = None


class Shop(BaseModel):
    stock: int = 1
    halted: bool = False


class Note(BaseModel):
    text: str = ""


def shop():
    return bt.Unit("shop", world=Shop, roles={"boss": ["bea"]})


def tool(unit, name, **terms):
    def function(name: str, call: bt.Call) -> None: ...

    return unit.tool(function, name=name, **{"resend": "same-key", "grant": True} | terms)


def on_job(unit, root, **options):
    unit.tree(on=Job, key=lambda job: job.name, name="job", **options)(lambda: root)
    return unit


def jobs(*names):
    return [Job(name=name) for name in names]


def last_item(**bounds):
    """Predictions, an invariant and outcomes that change the world."""
    unit = shop()

    def take_one(world: Shop):
        world.stock -= 1

    unit.invariant(lambda world: world.stock >= 0, name="in stock")
    take = tool(unit, "take", changes=take_one, tries=2)
    return bt.Examples(on_job(unit, bt.Act(take)), signals=jobs("a", "b"), **bounds)


def cap_behind_a_reflex(**bounds):
    """Held calls of two runs meet one budget in the same step, and a response runs beside them."""
    unit = shop()
    cap = unit.budget("cap", limit=1, per=2)
    pay = tool(unit, "pay", scope="bank", spends={cap: 1})
    unit.reducer(on=Halt, order="halt")(lambda world: setattr(world, "halted", True))
    unit.reducer(on=Go, order="halt")(lambda world: setattr(world, "halted", False))
    alarm = bt.Act(tool(unit, "alarm"), {"name": "halt"})
    unit.reflex("halt", when=lambda world: world.halted, closes="bank", do=alarm)
    on_job(unit, bt.Act(pay))
    return bt.Examples(unit, signals=[*jobs("a", "b"), [Halt(), Go()]], **bounds)


def saga_with_a_deadline(**bounds):
    """Trails, timers, a reconcile, an approval and a retry."""
    unit = shop()
    hold = tool(unit, "hold", undo=tool(unit, "free", effect="reversible"))
    ship = tool(unit, "ship", resend="never", reconcile=lambda: None)
    steps = bt.Steps(bt.Act(hold), bt.Act(ship, approval=bt.Approval("boss", within=4)))
    on_job(unit, bt.Saga(bt.Deadline(5, steps)))
    return bt.Examples(unit, signals=jobs("a"), **bounds)


def mail_and_a_question(**bounds):
    """A signal counts only for the runs that began before it."""
    unit = shop()
    ask = bt.AskPerson("boss", "Well?", answer=str, into="text", within=7)
    on_job(unit, bt.Steps(bt.Deadline(3, bt.WaitForSignal(Go)), ask), state=Note)
    return bt.Examples(unit, signals=[*jobs("a", "b"), Go()], answers={"boss": ["yes"]}, **bounds)


def mail_around_a_saga(**bounds):
    """Where mail falls among a run's later steps is dropped. Its order, and the start, are not."""
    unit = shop()
    hold = tool(unit, "hold", undo=tool(unit, "free", effect="reversible"))
    first, second = (bt.WaitForSignal(Word, name=name, into="word") for name in "12")
    is_yes = bt.Condition(lambda state: state.word.text == "yes")
    steps = bt.Steps(bt.Act(hold), bt.Deadline(3, bt.Steps(first, is_yes, second)))
    on_job(unit, bt.Saga(steps), state=Heard)
    return bt.Examples(unit, signals=[*jobs("a"), Word(text="yes"), Word(text="no")], **bounds)


def shared_switch(**bounds):
    """A unit-wide switch, temporal histories and a reflex that aborts."""
    unit = shop()
    work = tool(unit, "work")
    unit.reducer(on=Halt)(lambda world: setattr(world, "halted", True))
    halt = unit.reflex("halt", when=lambda world: world.halted, aborts=True)
    unit.require("slowly", count(called(work), within=1) <= 1)
    guarded = bt.Simplex(
        advanced=bt.Retry(2, bt.Act(work), pause=2),
        fallback=bt.Wait(1),
        monitors=[bt.Holds("calm", count(refused(work), within=5) <= 1)],
        scope="unit",
    )
    on_job(unit, bt.Subsume(halt, planner=guarded))
    return bt.Examples(unit, signals=[*jobs("a", "b"), Halt()], **bounds)


def one_refund(**bounds):
    signals = [desk.request(20, "damaged"), desk.OrderClosed(order="A")]
    return bt.Examples(desk.unit, signals=signals, **bounds)


def two_refunds(**bounds):
    signals = [desk.request(3000), desk.request(3000, order="B"), desk.OrderClosed(order="A")]
    return bt.Examples(desk.unit, signals=[*signals, desk.LEAK], **bounds)
