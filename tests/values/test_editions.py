"""A ledger that was written before values crossed the gate as they do now still replays."""

from functools import partial

import bt_exec as bt
from bt_exec.kernel.deploy import startup
from bt_exec.ledger.events import Started
from bt_exec.model.values.edition import as_in
from tests.values.test_shown_outside import CARD, STARS, Card
from tests.values.test_unset_fields import Go, Job, Patch, crm, of_ann, scripted

GIVEN = {"name": "Ann", "homes": [{"floor": 1}]}
PATCH = Patch(**GIVEN)


def test_law_19_each_part_of_a_ledger_replays_in_its_own_edition(monkeypatch):
    unit, update, seen = crm()

    @unit.tool(effect="none")
    def look() -> Card:
        return CARD

    tools = [look, update]
    think = scripted(unit, bt.Use(look), bt.Use(update, of_ann(GIVEN)), "done")
    unit.gateway(tools=tools, permission="act")
    unit.tree(on=Go, name="job", state=Job)(lambda: bt.Agent(think, tools=tools, permission="act"))
    with monkeypatch.context() as patch, as_in(0):
        patch.setattr(startup, "Started", partial(Started, edition=0))
        sim = bt.Simulator(unit, real=tools)
        sim.send(Go(patch=PATCH))
        sim.session(by="bot").call(update, **of_ann(GIVEN))
    sim.restart(unit)
    sim.send(Go(patch=PATCH))
    sim.session(by="bot").call(update, **of_ann(GIVEN | {"homes": [{"floor": "1"}]}))

    assert ["edition" in entry.data for entry in sim.ledger(kind="driver.started")] == [False, True]
    told = [e.data["result"] for e in sim.ledger(kind="agent.told") if e.data["tool"] == "look"]
    assert told == [{"number": CARD.number}, STARS]
    # The caller's repeat has joined the call that was made before the upgrade.
    assert [each == GIVEN for each in seen] == [False, False, True]
    assert bt.check_replay(unit, sim).difference is None
