"""Law 6: a rule or reflex that cannot answer is unsafe, and a failed reducer loses nothing."""

import pytest
from pydantic import BaseModel, Field

import bt_exec as bt
from tests.signals.desk import at


class Plant(BaseModel):
    level: float = 0.0
    readings: int = Field(default=0, le=100)
    levels: bt.Table[str, float] = bt.Table()


class Reading(bt.Signal, type="reading"):
    level: str


class Start(bt.Signal, type="start"):
    pass


def read(world, signal):
    world.level = float(signal.level)
    world.levels["tank"] = world.level


def lenient(world, signal):
    world.level = float(signal.level.replace(",", "."))


def plant(*, reducer=read, rule=None, reflex=None, trips=()):
    unit = bt.Unit("plant", world=Plant)

    @unit.tool(effect="reversible", scope="pumps")
    def pump() -> None: ...

    @unit.tool(effect="reversible")
    def vent() -> None: ...

    @unit.reducer(order="level")
    def count(world: Plant, signal: Reading):
        world.readings += 1

    unit.reducer(on=Reading, order="level")(reducer)
    if rule:
        unit.rule(pump, name="limit")(rule)
    if reflex:
        unit.reflex("high", when=reflex, closes="pumps", do=bt.Act(vent), relies_on=trips)
    unit.tree(on=Start, name="fill")(lambda: bt.Act(pump))
    unit.tree(on=Reading, name="log")(lambda: bt.Wait(0))
    return unit


def calls(sim):
    return [attempt.tool for attempt in sim.attempts]


def is_high(world):
    return world.level > 10


def after_reading(level, **parts):
    sim = bt.Simulator(plant(**parts))
    sim.send(Reading(level=level))
    sim.send(Start())
    return sim


UNANSWERED = {
    "raises": ("0", lambda world: 1 / world.level > 10, "ZeroDivisionError"),
    "reads NaN": ("nan", is_high, "read NaN"),
    "reads NaN in a row": ("nan", lambda world: world.levels.get("tank", 0) > 10, "read NaN"),
    "reads NaN in a dump": ("nan", lambda world: world.model_dump()["level"] > 10, "read NaN"),
}


@pytest.mark.parametrize("case", UNANSWERED)
def test_law_6_a_rule_that_cannot_answer_refuses(case):
    level, is_bad, symptom = UNANSWERED[case]
    sim = after_reading(level, rule=lambda world: not is_bad(world))
    assert (calls(sim), sim.runs()[-1].status) == ([], "failed")
    assert symptom in sim.runs()[-1].reason


@pytest.mark.parametrize("case", UNANSWERED)
def test_law_6_a_reflex_that_cannot_answer_holds_until_it_can(case):
    level, is_bad, symptom = UNANSWERED[case]
    sim = bt.Simulator(plant(reflex=lambda world: world.readings > 0 and is_bad(world)))
    for signal in (Reading(level=level), Start(), Reading(level=level)):
        sim.send(signal)
    [failure] = sim.ledger(kind="reflex.failed")
    assert symptom in failure.data["error"]
    assert calls(sim) == ["vent"]
    sim.send(Reading(level="1"))
    assert calls(sim) == ["vent", "pump"]


@pytest.mark.parametrize("answer", [None, float("nan"), [], bt.Status.SUCCESS])
def test_law_6_an_answer_that_is_neither_true_nor_false_is_unsafe(answer):
    assert calls(after_reading("1", rule=lambda world: answer)) == []
    assert calls(after_reading("1", reflex=lambda world: answer)) == ["vent"]


def test_law_6_nan_that_was_not_read_harms_nothing():
    sim = after_reading(
        "nan", rule=lambda world: world.readings == 1, reflex=lambda world: world.readings > 1
    )
    assert calls(sim) == ["pump"]


def kept(sim):
    return [entry.data["redrive"] for entry in sim.ledger(kind="signal.kept")]


def test_law_6_a_failed_reducer_changes_nothing_and_starts_nothing():
    sim = bt.Simulator(plant())
    reply = sim.send(Reading(level="1,5"), id="x")
    assert (reply.reason, sim.world, sim.runs()) == ("failed", Plant(), [])
    assert reply.detail == (
        "the reducer read raised ValueError: could not convert string to float: '1,5'. "
        f"The signal is kept for redrive as {kept(sim)[0]}."
    )
    assert sim.send(Reading(level="1,5"), id="x").reason == "duplicate"


def test_law_6_a_reducer_that_breaks_a_fields_constraint_fails():
    sim = bt.Simulator(plant(reducer=lambda world: setattr(world, "readings", 101)))
    reply = sim.send(Reading(level="1"))
    assert (reply.reason, sim.world) == ("failed", Plant())
    assert "Plant.readings" in reply.detail


def test_law_6_a_reducer_that_returns_a_new_world_is_not_silently_ignored():
    sim = bt.Simulator(plant(reducer=lambda world: world.model_copy(update={"level": 99.0})))
    assert sim.send(Reading(level="99")).reason == "failed"


def test_law_6_a_kept_signal_is_redriven_once_after_the_reducer_is_mended():
    sim = bt.Simulator(plant())
    sim.send(Reading(level="1,5"))
    [number] = kept(sim)
    assert sim.redrive(number, by="olga").reason == "failed"
    assert kept(sim) == [number, number]
    sim.restart(plant(reducer=lenient))
    assert sim.redrive(number, by="olga") == bt.Reply(runs=["r1"])
    assert sim.redrive(number, by="olga").reason == "unknown"
    assert (sim.world.level, sim.world.readings) == (1.5, 1)


def test_law_6_a_redriven_signal_keeps_its_time_and_does_not_overwrite_a_newer_one():
    sim = bt.Simulator(plant())
    sim.send(Reading(level="1,5"))
    sim.advance(1)
    sim.send(Reading(level="2"))
    sim.restart(plant(reducer=lenient), after=60)
    assert (sim.redrive(kept(sim)[0], by="olga").reason, sim.world.level) == ("stale", 2)


def test_law_6_a_redriven_signal_does_not_overwrite_one_that_came_later_in_the_same_instant():
    sim = bt.Simulator(plant())
    sim.send(Reading(level="1,5"))
    sim.send(Reading(level="2"))
    sim.restart(plant(reducer=lenient))
    sim.redrive(kept(sim)[0], by="olga")
    assert sim.world.level == 2


def test_law_6_a_failed_signal_does_not_make_an_older_one_stale():
    sim = bt.Simulator(plant())
    sim.send(Reading(level="1,5"), time=at(-1))
    sim.send(Reading(level="2"), time=at(-2))
    assert sim.world.level == 2


def test_law_6_a_failed_reducer_trips_only_the_reflexes_that_declare_its_type():
    assert calls(after_reading("1,5", reflex=is_high)) == ["pump"]
    assert calls(after_reading("1,5", reflex=is_high, trips=Reading)) == ["vent"]


def test_law_6_a_tripped_reflex_holds_until_each_kept_signal_is_redriven():
    sim = after_reading("1,5", reflex=is_high, trips=Reading)
    sim.send(Reading(level="2,5"))
    sim.restart(plant(reducer=lenient, reflex=is_high, trips=Reading), after=1)
    sim.send(Reading(level="3"))
    first, second = kept(sim)
    sim.redrive(second, by="olga")
    assert "pump" not in calls(sim)
    sim.redrive(first, by="olga")
    assert calls(sim) == ["vent", "vent", "pump"]


def test_law_6_a_redrive_that_fails_again_does_not_repeat_the_response():
    sim = after_reading("1,5", reflex=is_high, trips=Reading)
    sim.redrive(kept(sim)[0], by="olga")
    assert calls(sim) == ["vent"]


def test_law_6_a_redrive_that_confirms_the_danger_never_opens_the_scope():
    sim = after_reading("11,5", reflex=is_high, trips=Reading)
    sim.restart(plant(reducer=lenient, reflex=is_high, trips=Reading))
    sim.redrive(kept(sim)[0], by="olga")
    assert "pump" not in calls(sim)
    assert list(sim.ledger(kind="reflex.cleared")) == []
