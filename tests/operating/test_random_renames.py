"""Law 21: a run that is migrated through random renames does all that its untouched twin does."""

from dataclasses import replace
from random import Random

import bt_exec as bt
from bt_exec.kernel.build.program import program_of
from tests.soak.builder import Go, Sample, Set, build
from tests.soak.generator import Generator

MOVES = ["deploy"] * 4 + ["wait"] * 4 + ["retry", "retry", "people", "people", "flag", "sample"]
LOST = bt.Unknown(landed=True, result="ok")
FLAGS = ["alarm", "alarm", "closed", "leaked", "paused", "frozen", "hot"]


class Releases:
    """Each release of one spec gives some nodes new names, or those of their siblings."""

    def __init__(self, spec, random):
        self._spec, self._random = spec, random
        self._names, self._migrations = {}, []
        self._may_rename = [
            node
            for node in spec.nodes.values()
            if node.parent and node.name[0] == "n" and node.terms.get("scope") != "unit"
        ]
        self.unit = self._build()

    def rename(self):
        old, number = dict(self._names), len(self._migrations)
        for node in self._may_rename:
            if self._random.random() < 0.4:
                self._names[node.name] = f"{node.name} {number}"
            other = self._random.choice(node.parent.children)
            if self._random.random() < 0.2 and other in self._may_rename:
                pair = [self._names.get(each.name, each.name) for each in (node, other)]
                self._names[other.name], self._names[node.name] = pair
        renames = {
            "/".join(old.get(part, part) for part in node.path.split("/")): self._names[node.name]
            for node in self._may_rename
            if self._names.get(node.name) != old.get(node.name)
        }
        self._migrations += [renames] if renames else []
        self.unit = self._build()

    def _build(self):
        unit = build(self._spec)
        for node in unit.trees["job"].build().iterate():
            node.name = self._names.get(node.name, node.name)
        for number, renames in enumerate(self._migrations):
            unit.migration(f"m{number}", tree="job", renames=renames)
        return unit


def outcome(call):
    """It depends on the key alone, so both twins meet the same receivers."""
    random = Random(f"{call.key} {call.attempt}")
    ending = random.choice(["ok"] * 4 + [bt.Refused("no")] * 2 + [LOST])
    return bt.After(random.choice([0.3, 1.1, 2.7]), ending)


def life(seed, *, renaming):
    random = Random(seed)
    spec = Generator(random, {"agent": 0, "plan": 0}).spec()
    reflexes = {name: replace(reflex, response=None) for name, reflex in spec.reflexes.items()}
    spec = replace(spec, trees=spec.trees[:1], reflexes=reflexes, slots=32)
    for node in spec.nodes.values():
        # A renamed Simplex begins its dwell again.
        node.terms |= {"back": "rearm"} if node.terms.get("back") == "dwell" else {}
    releases = Releases(spec, Random(seed))
    sim = bt.Simulator(releases.unit)
    for tool in program_of(releases.unit).contracts:
        sim.script(tool, then=outcome)
    sim.send(Sample(level=0, number=0))
    sim.send(Go(order=1, amount=random.randint(1, 10), card="4111"))
    statuses = []
    for move in random.choices(MOVES, k=30):
        if move == "deploy":
            _deploy(sim, releases, renaming)
        else:
            _happen(sim, move, Random(random.random()))
        if sim.run("r1").status == "parked":
            assert sim.migrate("r1", by="olga").detail == ""
        statuses.append(sim.run("r1").status)
    calls = sorted((a.time, a.key, a.tool, a.arguments.amount) for a in sim.attempts)
    return statuses, calls, sim.world, len([*sim.ledger(kind="run.migrated")])


def _deploy(sim, releases, renaming):
    # Or a run's extra tick would cut short a pause of a microsecond.
    sim.advance(0.001)
    if renaming:
        releases.rename()
    sim.restart(releases.unit)


def _happen(sim, move, random):
    if move == "wait":
        sim.advance(random.choice([0.5, 2, 5]))
    elif move == "flag":
        sim.send(Set(values={random.choice(FLAGS): random.random() < 0.4}))
    elif move == "sample":
        sim.send(Sample(level=random.choice([0, 35]), number=random.randrange(99)))
    elif move == "retry":
        sim.retry("r1", by="sam")
    else:
        decide = random.choice([sim.approve, sim.approve, sim.reject])
        for request in sorted(sim.approvals(), key=lambda request: request.tool):
            decide(request.id, by="fiona")
        for request in sim.questions():
            sim.answer(request.id, 7, by="sam")
        for key in sorted(sim.run("r1").in_doubt):
            sim.settle("r1", key, happened=True, result="ok", by="olga")
        for switch in sim.switches()[:1]:
            sim.rearm(switch.name, run=switch.run or "", by="sam")


def test_law_21_the_calls_keys_and_outcome_are_those_of_a_run_left_alone():
    seeds, migrations = range(20, 32), 0
    for seed in seeds:
        *alone, _ = life(seed, renaming=False)
        *migrated, count = life(seed, renaming=True)
        assert migrated == alone, f"seed {seed}"
        migrations += count
    assert migrations > len(seeds)
