"""A unit in which every text that a user can choose would drive a terminal."""

from pydantic import BaseModel

import bt_exec as bt
from bt_exec.temporal import count, done

ODD = "\x1b[2J\x9b\u202e\r\a"


class Came(bt.Signal, type="came", source=f"shop{ODD}"):
    text: str


class Case(BaseModel):
    text: str


class World(BaseModel):
    last: str = ""


unit = bt.Unit(f"unit{ODD}", world=World, roles={f"role{ODD}": [f"ann{ODD}"]})


@unit.reducer
def keep(world: World, came: Came) -> None:
    if "poison" in came.text:
        raise ValueError(came.text)
    world.last = came.text


@unit.tool(effect="irreversible", resend="never", grant=True)
def send(text: str) -> None:
    raise bt.Refused(text) if "fail" in text else ConnectionError(text)


@unit.tool(effect="irreversible", resend="never", approval=bt.Approval(f"role{ODD}"))
def pay(text: str) -> None:
    pass


@unit.rule(pay, name=f"rule{ODD}")
def is_short(arguments) -> bool | str:
    return len(arguments.text) < 40 or arguments.text


def case(word: str, do: bt.Behaviour) -> bt.Behaviour:
    return bt.Steps(bt.Condition(lambda state: word in state.text, name="is"), do, name=word + ODD)


@unit.tree(on=Came, key=lambda came: came.text, state=Case)
def handle() -> bt.Behaviour:
    guarded = bt.Simplex(
        name=f"switch{ODD}",
        back=bt.Rearm(),
        monitors=[bt.Invariant(f"monitor{ODD}", lambda world: False)],
        advanced=bt.Wait(3600, name="advanced"),
        fallback=bt.Wait(3600, name="fallback"),
    )
    return bt.Fallback(
        case("pay", bt.Act(pay)),
        case("ask", bt.AskPerson(f"role{ODD}", f"Well{ODD}?", answer=str, into="text")),
        case("switch", guarded),
        bt.Act(send),
    )


examples = bt.Examples(unit, signals=[Came(text=f"lost{ODD}")], name=f"examples{ODD}")
examples.require(f"property{ODD}", count(done(send)) <= 0)
