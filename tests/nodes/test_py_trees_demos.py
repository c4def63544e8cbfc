"""py_trees' own demos, imported unchanged, tick in a run as they do in py_trees alone."""

import pkgutil
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from py_trees import decorators, demos
from py_trees.blackboard import Blackboard
from py_trees.composites import Sequence
from py_trees.demos import (
    action,
    blackboard,
    blackboard_namespaces,
    blackboard_remappings,
    context_switching,
    display_modes,
    dot_graphs,
    either_or,
    eternal_guard,
    lifecycle,
    logging,
    pick_up_where_you_left_off,
    selector,
    sequence,
    stewardship,
)
from py_trees.demos.ports import basic, nested_subtrees, remapping, xml_tree
from py_trees.parsers.behaviour_tree_xml import parse_behaviour_tree_xml
from py_trees.trees import BehaviourTree
from py_trees.visitors import VisitorBase

import bt_exec as bt
from tests.nodes.rig import RUNNING, SUCCESS, Go

TICKS = 30


@dataclass
class StorableNested:
    foo: str = "bar"


def configured():
    """The blackboard demo's tree, after the setting that its `main` makes."""
    Blackboard.set("/parameters/default_speed", 30.0)
    return blackboard.create_root()


def configured_and_storable():
    with mock.patch.object(blackboard, "Nested", StorableNested):
        return configured()


def multiplying():
    node = basic.Multiply(name="multiply")
    node.setup_ports(port_remappings={port: f"/{port}" for port in ("a", "b", "product")})
    basic.seed_value("/a", 3.0)
    basic.seed_value("/b", 1.5)
    return node


def piping():
    """The demo ticks its three behaviours by hand. Here they are a sequence."""
    wiring = {
        remapping.GenerateValue("generate"): {"value": "/raw"},
        remapping.AppendSuffix("append", suffix="!"): {"text_in": "/raw", "text_out": "/done"},
        remapping.ReadResult("read"): {"value": "/done"},
    }
    for node, ports in wiring.items():
        node.setup_ports(port_remappings=ports, subtree_namespace="/pipe")
    return Sequence("pipe", memory=True, children=[*wiring])


def from_xml(demo):
    return lambda: parse_behaviour_tree_xml(str(Path(demo.__file__).with_suffix(".xml")))


TREES = {
    "blackboard": configured_and_storable,
    "blackboard_remappings": lambda: blackboard_remappings.Remap("Remap", {"/foo/bar/wow": "/wow"}),
    "context_switching": context_switching.create_root,
    "display_modes": display_modes.create_root,
    "dot_graphs": lambda: dot_graphs.create_tree("all"),
    "either_or": either_or.create_root,
    "eternal_guard": eternal_guard.create_root,
    "lifecycle": lifecycle.Counter,
    "logging": logging.create_tree,
    "pick_up_where_you_left_off": pick_up_where_you_left_off.create_root,
    "ports.basic": multiplying,
    "ports.nested_subtrees": from_xml(nested_subtrees),
    "ports.remapping": piping,
    "ports.xml_tree": from_xml(xml_tree),
    "selector": selector.create_root,
    "sequence": sequence.create_root,
    "stewardship": stewardship.create_tree,
}
each_demo = pytest.mark.parametrize("build", TREES.values(), ids=TREES)


@pytest.fixture(autouse=True)
def fresh_blackboard(monkeypatch):
    for registry in ("storage", "metadata", "clients"):
        monkeypatch.setattr(Blackboard, registry, {})


@pytest.fixture(autouse=True)
def no_chance(monkeypatch):
    monkeypatch.setattr(remapping, "random", SimpleNamespace(choices=lambda text, k: text[:k]))


class Recorder(VisitorBase):
    """Of each tick: the nodes visited, in order, then every node's status and the blackboard."""

    def __init__(self):
        super().__init__()
        self.ticks = []

    def initialise(self):
        self.visited = []

    def run(self, node):
        self.visited.append(node)

    def finalise(self):
        root = self.visited[-1]
        values = repr(sorted(Blackboard.storage.items()))
        for node in root.iterate():
            # Ports put it in their keys, and it is random.
            values = values.replace(str(node.id), "id")
        self.ticks.append(
            {
                "visited": [node.name for node in self.visited],
                "statuses": [node.status for node in root.iterate()],
                "result": root.status,
                "blackboard": values,
            }
        )


class Ticked(decorators.Decorator):
    """Goes on ticking a tree that has finished, as the demos' loops do."""

    def __init__(self, child):
        super().__init__("ticked", child)
        self.count = 0

    def update(self):
        self.count += 1
        return RUNNING if self.count < TICKS else SUCCESS


def alone(build):
    """Its ticks in py_trees, until the root finishes."""
    recorder = Recorder()
    with mock.patch.object(Blackboard, "storage", {}):
        tree = BehaviourTree(build())
        tree.add_visitor(recorder)
        tree.setup()
        for _ in range(TICKS):
            tree.tick()
            if tree.root.status is not RUNNING:
                break
    return recorder.ticks


def unit_of(build, recorder, poll=1):
    unit = bt.Unit("demo")
    unit.tree(on=Go, name="demo", poll=poll, visitors=[recorder])(build)
    return unit


def started(build):
    recorder = Recorder()
    sim = bt.Simulator(unit_of(build, recorder))
    sim.send(Go())
    return sim, recorder


def test_every_demo_is_ported():
    modules = pkgutil.walk_packages(demos.__path__, "py_trees.demos.")
    installed = {each.name.removeprefix("py_trees.demos.") for each in modules if not each.ispkg}
    assert installed == {*TREES, "action", "blackboard_namespaces"}


@each_demo
def test_a_demo_is_a_tree_whose_run_ends_when_its_root_does(build):
    sim, recorder = started(build)
    sim.advance(TICKS - 1)
    expected = alone(build)
    assert recorder.ticks == expected
    ending = {"SUCCESS": "succeeded", "FAILURE": "failed", "RUNNING": "running"}
    assert sim.run("r1").status == ending[expected[-1]["result"].name]
    assert "demo" in bt.draw(sim, "r1").dot()


@each_demo
def test_two_runs_of_a_demo_keep_apart_with_a_crash_after_every_tick(build):
    def looped():
        return Ticked(build())

    sim, recorder = started(looped)
    runs = [recorder.ticks.pop()], []
    for half in range(1, 2 * TICKS + 1):
        if half % 2 == 0:
            sim.restart(unit_of(looped, recorder))
        sim.advance(0.5)
        if half == 1:
            sim.send(Go())
        runs[half % 2].extend(recorder.ticks)
        recorder.ticks.clear()
    assert runs[0] == runs[1] == alone(looped)
    assert len(runs[0]) == TICKS


@each_demo
def test_a_demo_goes_on_across_a_restart_of_the_executive(build, tmp_path):
    def looped():
        return Ticked(build())

    recorder, store = Recorder(), tmp_path / "demo.db"
    with bt.Executive(unit_of(looped, recorder, poll=0.2), store) as executive:
        executive.send(Go())
        executive.wait_until_idle(0)
    assert 0 < len(recorder.ticks) < TICKS
    with bt.Executive(unit_of(looped, recorder, poll=0.001), store) as executive:
        executive.wait_until_idle(timeout=60)
        assert executive.run("r1").status == "succeeded"
    assert recorder.ticks == alone(looped)


def test_the_blackboard_demos_plain_object_cannot_be_stored_and_is_named():
    """It has no equality, so it could not come back equal (law 7)."""
    sim, _ = started(configured)
    assert alone(configured)[-1]["result"] is SUCCESS
    assert (sim.run("r1").status, sim.run("r1").reason) == (
        "failed",
        "demo/Set Nested: the blackboard's '/nested' is a Nested, which cannot be stored. "
        "Use plain data, a dataclass or a pydantic model.",
    )


@pytest.mark.parametrize("name", ["producer", "Composer1"])
def test_an_xml_element_without_its_name_is_refused_since_it_would_get_a_random_one(name, tmp_path):
    xml = Path(xml_tree.__file__).with_suffix(".xml").read_text()
    (tmp_path / "tree.xml").write_text(xml.replace(f' name="{name}"', ""))
    with pytest.raises(bt.DefinitionError, match="random name, so no run would outlive a restart"):
        started(lambda: parse_behaviour_tree_xml(str(tmp_path / "tree.xml")))


def test_the_namespaces_demo_writes_to_its_own_runs_blackboard(monkeypatch):
    """It has no tree, so its `main` is run as a leaf."""

    class Script(bt.Behaviour):
        def update(self):
            blackboard_namespaces.main()
            return SUCCESS

    monkeypatch.setattr("sys.argv", ["demo"])
    _, recorder = started(lambda: Script("script"))
    assert Blackboard.storage == {}
    assert "/foo/bar/wow" in recorder.ticks[0]["blackboard"]
    assert recorder.ticks == alone(lambda: Script("script"))


@pytest.fixture
def actions(monkeypatch):
    """The action demo's behaviours, as they are built. The test plays their planning process."""
    made = []

    def build():
        made.append(action.Action("Action"))
        return made[-1]

    monkeypatch.setattr(action.multiprocessing, "Process", lambda **_: mock.Mock())
    yield SimpleNamespace(build=build, made=made)
    for each in made:
        each.parent_connection.close()
        each.child_connection.close()


def test_the_action_demo_talks_through_the_pipe_that_its_setup_opened(actions):
    sim, recorder = started(actions.build)
    planner = actions.made[0].child_connection
    assert planner.poll() and planner.recv()
    for percentage in (50, 100):
        planner.send([percentage])
        sim.advance(1)
    assert [tick["result"] for tick in recorder.ticks] == [RUNNING, RUNNING, SUCCESS]
    assert not planner.poll()


def test_the_action_demos_own_io_is_not_repeated_after_a_crash(actions):
    """Its goal died with the old planner. Only a tool's call is recovered."""
    sim, recorder = started(actions.build)
    sim.restart(unit_of(actions.build, recorder))
    sim.advance(5)
    assert [each.child_connection.poll() for each in actions.made] == [True, False]
    assert sim.run("r1").status == "running"
    assert bt.check_replay(unit_of(actions.build, recorder), sim).foreign == ["demo"]
