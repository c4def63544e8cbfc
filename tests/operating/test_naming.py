"""Controls take a run as readers do, and values as the published schema has them."""

import pytest
from pydantic import BaseModel, Field

import bt_exec as bt
from tests.calls.rig import LOST, Go, Rig, Sim, steps


class Limit(BaseModel):
    hours: int = Field(alias="maxHours")


class Asked(BaseModel):
    limit: Limit | None = None


def test_a_run_is_named_by_its_key_too():
    rig = Rig()
    sim = Sim(rig.define(steps(rig.notify, bt.Wait(60)), key=lambda go: go.amount))
    sim.script("notify", LOST)
    sim.go(7)
    assert sim.say_it(happened=True, run="7").accepted
    assert sim.suspend("7", by="olga").accepted
    assert sim.cancel("7", by="olga").accepted
    assert sim.status == "cancelled"
    with pytest.raises(TypeError, match="Run is not an id"):
        sim.cancel(sim.run("7"), by="olga")


@pytest.mark.parametrize("value", [{"maxHours": 3}, Limit(maxHours=3)])
def test_an_answer_or_a_settled_result_may_use_aliases(value):
    def limit() -> Limit: ...

    rig = Rig()
    look = bt.Act(rig.tool("limit", limit, resend="never"), into="limit")
    asking = bt.AskPerson("finance", "How long?", answer=Limit, into="limit")
    sim = Sim(rig.define(steps(look, asking), state=Asked))
    sim.script("limit", bt.Unknown())
    sim.send(Go())
    assert sim.say_it(happened=True, result=value).accepted
    assert sim.answer(sim.questions()[0].id, value, by="fiona").accepted
    assert (sim.status, sim.state("r1").limit.hours) == ("succeeded", 3)
