"""A pump that a loop runs on each sample, under a Simplex and beside a reflex."""

from collections import Counter
from datetime import timedelta

from pydantic import BaseModel

import bt_exec as bt
from bt_exec.views.diagram import RunHistory
from bt_exec.views.explanation import explain

DAY = 24 * 3600


class Sample(bt.Signal, type="sample"):
    level: int = 0


class Go(bt.Signal, type="go"):
    pass


class Tank(BaseModel):
    level: int = 0


class Notes(BaseModel):
    go_on: bool = False


HIGH, FLOODED = 100, 200


class Plant:
    def __init__(self, name="tank", **reducer):
        unit = self.unit = bt.Unit(name, world=Tank, roles={"crew": ["cleo"]})
        self.pumped = []

        @unit.reducer(**{"order": "gauge"} | reducer)
        def gauge(world: Tank, signal: Sample):
            world.level = signal.level

        self.pump, self.drain, self.alarm = map(self.tool, ("pump", "drain", "alarm"))
        self.flood = unit.reflex(
            "flood", when=lambda world: world.level >= FLOODED, do=bt.Act(self.alarm)
        )

    def tool(self, name, function=None, **terms):
        def act() -> None:
            self.pumped.append(name)

        usual = {"name": name, "effect": "reversible", "resend": "idempotent"}
        return self.unit.tool(function or act, **usual | terms)

    def standing(self, root):
        self.unit.standing(name="keep", state=Notes)(lambda: root)
        return self.unit

    def on_go(self, root):
        self.unit.tree(on=Go, name="job", state=Notes)(lambda: root)
        return self.unit

    def loop(self):
        return bt.Every(Sample, bt.Act(self.pump))

    def guarded(self, scope="unit"):
        return bt.Simplex(
            advanced=self.loop(),
            fallback=bt.Every(Sample, bt.Act(self.drain)),
            monitors=[bt.Invariant("low", lambda world: world.level < HIGH)],
            back=bt.Dwell(lambda world: world.level < HIGH, 1),
            immediate=True,
            scope=scope,
        )


def looping():
    plant = Plant()
    return plant.standing(plant.loop())


def guarded(scope="unit"):
    plant = Plant()
    return plant.standing(plant.guarded(scope))


def feed(sim, levels, every=1):
    for level in levels:
        sim.advance(every)
        sim.send(Sample(level=level))


def prune_a_year_later(sim):
    sim.advance(365 * DAY)
    assert sim.prune(keep=timedelta(days=90), by="olga").accepted


def kinds(records, **which):
    return Counter(entry.kind for entry in records.ledger(**which))


def ranges(records):
    with records._snapshot() as view:
        return Counter(key.partition("/")[0] for key, _ in view.scan(""))


def size(records):
    return kinds(records).total() + ranges(records).total()


def present(records, run="r1"):
    """What the picture and the story say of the run as it now stands."""
    closing = [line.text for line in explain(records, run) if line.seq is None]
    shown = RunHistory(records, run).statuses_at()
    busy = {path: status for path, status in shown.items() if status not in ("idle", "stopped")}
    return closing, busy
