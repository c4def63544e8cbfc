"""Every kind of entry that the product writes has words, and they fit its data."""

import ast
import re
from contextlib import suppress

from pydantic import BaseModel

import bt_exec as bt
from bt_exec.temporal import count, signal
from bt_exec.views.wording import WORDS, sentence
from tests.cli.commands import ROOT
from tests.cli.plant import Batch, Reading, unit

WRITERS = ("ledger", "commands", "kernel", "nodes", "strategies")
NOT_KINDS = ("py_trees.", "memory.")


def kinds_in(source):
    """Any string of the form `noun.verb`, so that it is found however it reaches the ledger."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Constant(str(text)) if re.fullmatch(r"[a-z_]+\.[a-z_]+", text):
                yield text
            case ast.JoinedStr([ast.Constant(start), _]) if re.fullmatch(r"[a-z_]+\.", start):
                yield f"{start}*"


def test_every_kind_of_entry_in_the_source_has_its_wording_and_no_wording_is_left_over():
    files = (file for name in WRITERS for file in (ROOT / "bt_exec" / name).rglob("*.py"))
    kinds = {kind for file in files for kind in kinds_in(file.read_text(encoding="utf-8"))}
    kinds = {kind for kind in kinds if not kind.startswith(NOT_KINDS)}
    assert kinds == set(WORDS), "bring WORDS in bt_exec/views/wording.py into line"


def told(simulator):
    """The last sentence of each kind. None may be the raw form that unknown data falls back to."""
    sentences = [(entry.kind, sentence(entry.kind, entry.data)) for entry in simulator.ledger()]
    assert [words for kind, words in sentences if words.startswith(kind)] == []
    return dict(sentences)


def test_a_switch_is_told_with_its_monitor_its_refused_proposal_and_its_evidence():
    plant = bt.Simulator(unit)
    plant.send(Batch(name="A"))
    assert told(plant)["simplex.switched"] == (
        "Control switches to the fallback of 'mixer', as the monitor 'one stir' objects: the call "
        "would break it. Refused: stir(speed=2). "
        "Evidence: key=r2; counted at least 2, the last at 2026-01-01 00:00:00."
    )
    plant.send(Reading(heat=120))
    assert told(plant)["simplex.switched"] == (
        "Control switches to the fallback of 'too hot' for the whole unit, as the monitor 'cool' "
        "objects: it does not hold. Evidence: heat=120."
    )
    plant.rearm("too hot", by="sam")
    plant.rearm("too hot", by="olga")
    words = told(plant)
    assert words["rearm.asked"] == "olga asks to re-arm 'too hot' for the unit."
    assert words["rearm.refused"] == "The re-arm is refused: sam does not hold the role operator."
    assert words["switch.released"] == "olga re-arms 'too hot'."
    assert words["simplex.returned"] == "Control returns to the advanced side of 'too hot'."


class Gauge(BaseModel):
    heat: int = 1


def test_shadows_dwells_aborts_and_properties_are_told():
    unit = bt.Unit("gauge", world=Gauge)

    @unit.reducer
    def measure(gauge: Gauge, reading: Reading):
        gauge.heat = reading.heat

    fire = unit.reflex("fire", when=lambda world: world.heat > 500, aborts=True)
    few = count(signal(Reading, lambda reading: 1 / reading.heat > 0)) <= 1

    @unit.tree(on=Batch)
    def batch():
        guarded = bt.Simplex(
            name="guard",
            scope="unit",
            back=bt.Dwell(lambda world: 1 / world.heat > 0.1, 5),
            monitors=[
                bt.Holds("few", few, shadow=True),
                bt.Invariant("cool", lambda world: world.heat < 100),
            ],
            advanced=bt.WaitUntil(lambda: False),
            fallback=bt.WaitUntil(lambda: False),
        )
        return bt.Subsume(fire, planner=guarded)

    gauge = bt.Simulator(unit)
    for each in (Batch(name="A"), Reading(heat=2), Reading(heat=120), Batch(name="B")):
        gauge.send(each)
    gauge.send(Reading(heat=0))
    gauge.rearm("few", by="olga")
    gauge.send(Reading(heat=1))
    gauge.advance(6)
    gauge.send(Reading(heat=501))
    words = told(gauge)
    starts = {
        "simplex.shadowed": "The monitor 'few' would switch 'guard', but is in shadow mode: it is",
        "simplex.followed": "The run follows the switch onto the fallback of 'guard': cool: it",
        "switch.released": "'guard' is released: its condition has held for the dwell time.",
        "dwell.failed": "The condition that releases 'guard' failed, so it does not hold: Zero",
        "property.broken": "The property 'few' does not hold. Evidence: event=",
        "property.failed": "The property 'few' failed, and counts as broken until it is re-armed",
        "property.rearmed": "olga re-arms the property 'few'.",
        "planner.aborted": "The reflex 'fire' aborts the planner.",
    }
    assert {kind: words[kind][: len(start)] for kind, start in starts.items()} == starts


def test_a_node_may_record_no_kind_that_only_the_kernel_writes():
    def kinds_of(*packages):
        files = (file for name in packages for file in (ROOT / "bt_exec" / name).rglob("*.py"))
        return {kind for file in files for kind in kinds_in(file.read_text(encoding="utf-8"))}

    class Mimic(bt.Node):
        def update(self):
            for kind in WORDS:
                with suppress(bt.Error):
                    self.context.record(self, kind)
                    recorded.add(kind)
            return bt.Status.SUCCESS

    recorded, unit = set(), bt.Unit("mimic")
    unit.tree(on=Batch, name="batch")(lambda: Mimic("mimic"))
    bt.Simulator(unit).send(Batch(name="A"))
    assert recorded == kinds_of("nodes", "strategies") & WORDS.keys()
