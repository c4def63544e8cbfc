"""A person's value with a member that its type does not take is refused."""

import pytest
from pydantic import BaseModel

import bt_exec as bt


class Hold(BaseModel):
    hours: int = 24


class OpenHold(Hold, extra="allow"):
    pass


def holding(kind):
    class Job(BaseModel):
        hold: kind | None = None

    unit = bt.Unit("desk", roles={"ops": "olga"})

    @unit.tool(grant=True, resend="never")
    def place() -> kind: ...

    asking = bt.AskPerson("ops", "How long?", answer=kind, into="hold")
    unit.standing(Job)(lambda: bt.Parallel(asking, bt.Act(place)))
    sim = bt.Simulator(unit)
    sim.script(place, bt.Unknown())
    sim.advance(60)
    return sim


def give(sim, value):
    [question], [key] = sim.questions(), sim.run("r1").in_doubt
    answered = sim.answer(question.id, value, by="olga")
    return answered, sim.settle("r1", key, happened=True, result=value, by="olga")


def test_a_misspelt_member_is_refused_by_name():
    for reply in give(holding(Hold), {"hour": 3}):
        assert (reply.reason, "hour: Extra inputs" in reply.detail) == ("invalid", True)


@pytest.mark.parametrize(("kind", "value"), [(Hold, {"hours": 3}), (OpenHold, {"why": "rain"})])
def test_a_member_that_the_type_takes_is_accepted(kind, value):
    assert all(reply.accepted for reply in give(holding(kind), value))
