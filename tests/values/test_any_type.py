"""Each value of a generated type is kept exactly, or its type is refused at definition."""

from base64 import b64encode
from random import Random

import pytest
from pydantic import create_model

import bt_exec as bt
from bt_exec.drivers.inputs import received
from bt_exec.kernel.state import signal_buffer
from bt_exec.model import cloudevent
from bt_exec.model.values import redaction
from bt_exec.model.values.codec import Codec
from tests.values.generated import a_type, spelt

SEEDS = range(4)
TYPES_A_SEED = 100
OPEN = {"arbitrary_types_allowed": True}


class Go(bt.Signal, type="go"): ...


class Open(bt.Signal):
    model_config = OPEN


def cases(seed, number=TYPES_A_SEED, **options):
    random, kept = Random(seed), 0
    for _ in range(number):
        kind, make = a_type(random, **options)
        try:
            codec = Codec(kind, "cargo")
        except bt.DefinitionError as error:
            assert "is an iterable, a function or a class" in str(error)
        else:
            kept += 1
            yield from ((kind, codec, make()) for _ in range(3))
    assert kept > 0.8 * number


@pytest.mark.parametrize("seed", SEEDS)
def test_law_7_a_stored_value_comes_back_exactly_and_shows_no_secret(seed):
    for _, codec, value in cases(seed):
        text = codec.dump(value)
        assert spelt(codec.load(text)) == spelt(value)
        assert codec.dump(codec.load(text)) == text
        shown = repr(redaction.shown(text))
        assert "hunter2" not in shown
        assert b"hunter2".hex() not in shown
        assert b64encode(b"hunter").decode() not in shown


@pytest.mark.parametrize("seed", SEEDS)
def test_a_signal_object_arrives_exactly(seed):
    for kind, _, value in cases(seed, subclasses=False):
        signal = create_model(
            "Sent", __base__=Open, __cls_kwargs__={"type": "t"}, cargo=(kind, ...)
        )
        sent = received(signal.model_construct(cargo=value), lambda: "1")
        assert sent.problem == ""
        data = cloudevent.parse(sent.text).data
        assert spelt(signal_buffer.validated(signal, data).cargo) == spelt(value)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_value_passes_exactly_through_a_result_the_state_arguments_and_the_world(seed):
    for kind, _, value in cases(seed, 10):
        assert [*map(spelt, carried(kind, value))] == [spelt(value)] * 3


def carried(kind, value):
    holder = create_model("Holder", __config__=OPEN, cargo=(kind | None, None))
    unit, taken = bt.Unit("carrier", world=holder), []

    @unit.tool(grant=True)
    def fetch() -> holder:
        return holder.model_construct(cargo=value)

    @unit.tool(grant=True)
    def take(given: holder) -> None:
        taken.append(given.cargo)

    unit.reducer(on=fetch.done)(lambda world, signal: setattr(world, "cargo", signal.result.cargo))
    state = create_model("State", held=(holder | None, None))
    steps = bt.Act(fetch, into="held"), bt.Act(take, lambda state: state.held)
    unit.tree(on=Go, state=state, name="carry")(lambda: bt.Steps(*steps))
    sim = bt.Simulator(unit, real=[fetch, take])
    sim.send(Go())
    assert (sim.run("r1").status, sim.run("r1").reason) == ("succeeded", "")
    return sim.state("r1").held.cargo, *taken, sim.world.cargo
