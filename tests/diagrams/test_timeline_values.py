import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from pydantic import BaseModel, ConfigDict, Field, Secret, SecretStr

import bt_exec as bt
from tests.gymnasium.rig import guarded_rail, reports


class Pose(BaseModel):
    x: Fraction = Fraction(0)
    frame: str = "map"
    pin: SecretStr = SecretStr("0")


class Plant(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)
    level: float | None = 7
    limit: Decimal = Decimal("2.5")
    pose: Pose = Pose()
    joints: np.ndarray = Field(default_factory=lambda: np.zeros((1, 2)))
    scan: list[float] = []
    tanks: bt.Table[str, int] = bt.Table()
    code: Secret[int] | None = None

    @property
    def headroom(self):
        return 10 - (self.level or 0)


class Read(bt.Signal, type="read"):
    n: int


unit = bt.Unit("plant", world=Plant)


@unit.reducer
def note(plant: Plant, read: Read) -> None:
    n = read.n
    plant.level = None if n == 2 else n
    plant.pose = Pose(x=Fraction(n, 4), pin=SecretStr("4711"))
    plant.joints, plant.scan = np.array([[n, -n]], float), [n + k / 3 for k in range(40)]
    plant.tanks["a"], plant.code = 10 * n, Secret[int](4711)


@unit.tree(on=Read, key=lambda signal: signal.n)
def settle() -> bt.Behaviour:
    return bt.Wait(1.5)


@pytest.fixture(scope="module")
def sim():
    sim = bt.Simulator(unit)
    for n in (1, 2, 3):
        sim.advance(1)
        sim.send(Read(n=n))
    sim.advance(1)
    return sim


@pytest.fixture(scope="module")
def store(sim, tmp_path_factory):
    sim.save(path := tmp_path_factory.mktemp("plant") / "plant.db")
    return bt.Store(path)


def curves(*subject, values):
    """Each line of the first panel, as its value at each whole second."""
    panel = bt.timeline(*subject, values=values).figure.axes[1]
    return [
        {x: y for x, y in line.get_xydata().tolist() if not math.isnan(y)} for line in panel.lines
    ]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("level", [1, None, 3]),
        ("limit", [2.5, 2.5, 2.5]),
        ("pose.x", [0.25, 0.5, 0.75]),
        ("pose", [0.25, 0.5, 0.75]),
        ("joints[0, -1]", [-1, -2, -3]),
        ("tanks['a']", [10, 20, 30]),
        (lambda world: world.joints[0][0] * world.tanks["a"], [10, 40, 90]),
    ],
)
@pytest.mark.parametrize("source", ["sim", "store"])
def test_a_value_is_plotted_at_the_times_of_its_changes(value, expected, source, request):
    [curve] = curves(request.getfixturevalue(source), values=[value])
    assert [curve.get(second) for second in (1, 2, 3)] == expected


def test_a_simulator_knows_the_default_and_holds_the_last_value_until_now(sim, store):
    assert curves(sim, values="level") == [{0: 7, 1: 1, 3: 3, 4: 3}]
    assert curves(store, values="level") == [{1: 1, 3: 3, 3.5: 3}]


def test_an_array_has_a_line_for_each_item(sim):
    panel = bt.timeline(sim, values={"arm": "joints"}).figure.axes[1]
    assert panel.get_ylabel() == "arm"
    assert [text.get_text() for text in panel.get_legend().get_texts()] == ["[0][0]", "[0][1]"]


def test_with_the_unit_at_hand_the_world_is_whole_and_has_its_types(sim, store):
    assert curves(sim, values="scan[3]")[0][2] == 3
    assert curves(sim, values="headroom")[0][3] == 7
    assert curves(sim, values=lambda world: world.joints.max())[0][2] == 2
    with pytest.raises(bt.Error, match=r"only a summary of 'scan'.*bt.Simulator.load"):
        bt.timeline(store, values="scan[3]")
    assert curves(bt.Simulator.load(unit, store), values="scan[3]")[0][2] == 3


def test_a_run_has_the_values_of_its_own_time(sim):
    assert curves(sim, "1", values="pose.x") == [{0: 0.25, 1: 0.5, 1.5: 0.5}]


def test_no_line_is_drawn_across_what_was_pruned(sim):
    pruned = sim.fork()
    pruned.advance(5)
    pruned.send(Read(n=4))
    pruned.prune(keep=1, by="ann")
    panel = bt.timeline(pruned, values=lambda world: world.level).figure.axes[1]
    *_, before, last, held = panel.lines[0].get_ydata()
    assert math.isnan(before)
    assert last == held == 4


@pytest.mark.parametrize(
    "value", ["code", "pose.pin", "pose.pin._secret_value", lambda world: world.pose.pin]
)
def test_a_secret_is_never_plotted(value, sim, store):
    for source in (sim, store):
        with pytest.raises(bt.DefinitionError, match="it is a secret"):
            bt.timeline(source, values=[value])


def test_a_function_is_given_no_secret(sim):
    with pytest.raises(bt.DefinitionError, match="it is a secret"):
        bt.timeline(sim, values=lambda world: world.pose.pin.get_secret_value())


@pytest.mark.parametrize(
    ("values", "problem"),
    [
        (["levle"], "the world has no 'levle'. It has: .*level"),
        (["pose.y"], "it has no 'y'. It has: x, frame, pin"),
        (["joints[4]"], r"it has no \[4\]. Its length is 1"),
        (["tanks['b']"], "no.* 'b'"),
        (["pose.frame"], "it is text, not a number"),
        (["level + 1"], "is not a name.*give a function"),
        ([lambda world: 1 / 0], "'value 1': ZeroDivisionError"),
        ([lambda world: [*range(11)]], "more than 10 numbers"),
        (["level"] * 13, "room for 12 values"),
        ([3], "a value is 3"),
        (None, "values is None"),
    ],
)
def test_what_cannot_be_plotted_is_an_error_that_says_why(values, problem, sim, store):
    for source in (sim, store):
        with pytest.raises(bt.DefinitionError, match=problem):
            bt.timeline(source, values=values)


def test_the_fallbacks_time_is_shaded_behind_the_value_on_one_axis():
    env = guarded_rail()
    reports(env, 1, 1, 1, 1, 1)
    lanes, panel = bt.timeline(env.simulator, values="observation[0]").figure.axes
    [band] = panel.collections[0].get_paths()
    assert {*band.vertices[:, 0]} == {1, 2}
    assert lanes.get_shared_x_axes().joined(lanes, panel)
