"""Law 7: runs share nothing but the world."""

import threading
from collections import Counter, OrderedDict, defaultdict, deque
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest
from py_trees import behaviours
from py_trees.blackboard import Blackboard
from py_trees.common import Access

import bt_exec as bt
from tests.nodes.rig import RUNNING, SUCCESS, Go, Leaf, Rig, bump, declare


def two_runs_tick_twice(rig, build):
    return rig(build).go().go("b").advance(1)


def test_law_7_a_blackboard_client_sees_only_its_runs_values(rig):
    seen = []

    def step(leaf):
        leaf.board.trail = [*leaf.board.trail, 1] if leaf.board.exists("trail") else []
        seen.append(leaf.board.trail)
        return RUNNING

    def build(t):
        leaf = Leaf("leaf", step)
        leaf.board = leaf.attach_blackboard_client(namespace="robot")
        leaf.board.register_key("trail", Access.WRITE)
        return leaf

    two_runs_tick_twice(rig, build)
    assert seen == [[], [], [1], [1]]


def test_law_7_the_processs_own_blackboard_is_neither_seen_nor_changed(monkeypatch):
    monkeypatch.setattr(Blackboard, "storage", {"/outside": 1})
    seen = []

    def step(leaf):
        seen.append(Blackboard.exists("outside"))
        Blackboard.set("inside", 2)
        return SUCCESS

    Rig(lambda t: Leaf("leaf", step)).go()
    assert (seen, Blackboard.storage) == ([False], {"/outside": 1})


@dataclass
class Tally:
    n: int = 0


def add_to_mapping(mapping):
    mapping["n"] = mapping.get("n", 0) + 1
    return mapping["n"]


def add_to_sequence(sequence):
    sequence.append(0)
    return len(sequence)


def add_to_object(thing):
    thing.n += 1
    return thing.n


ATTRIBUTES = {
    "list": (list, add_to_sequence),
    "deque": (deque, add_to_sequence),
    "bytearray": (bytearray, add_to_sequence),
    "dict": (dict, add_to_mapping),
    "defaultdict": (lambda: defaultdict(int), add_to_mapping),
    "Counter": (Counter, add_to_mapping),
    "OrderedDict": (OrderedDict, add_to_mapping),
    "dataclass": (Tally, add_to_object),
    "namespace": (lambda: SimpleNamespace(n=0), add_to_object),
}


@pytest.mark.parametrize("kind", ATTRIBUTES)
def test_law_7_data_in_a_foreign_nodes_attribute_is_each_runs_own(rig, kind):
    (make, add), seen = ATTRIBUTES[kind], []

    def step(leaf):
        seen.append(add(leaf.data))
        return RUNNING

    two_runs_tick_twice(rig, lambda t: Leaf("leaf", step, data=make()))
    assert seen == [1, 1, 2, 2]


def test_law_7_an_attribute_set_in_a_tick_is_not_there_for_the_next_run(rig):
    seen = []

    def step(leaf):
        seen.append(hasattr(leaf, "later"))
        leaf.later = True
        return RUNNING

    two_runs_tick_twice(rig, lambda t: Leaf("leaf", step))
    assert seen == [False, False, True, True]


def test_law_7_a_connection_made_at_build_time_serves_every_run():
    lock, seen = threading.Lock(), []
    Rig(lambda t: Leaf("leaf", lambda leaf: seen.append(leaf.link) or SUCCESS, link=lock)).go().go(
        "b"
    )
    assert seen == [lock, lock]


@pytest.mark.parametrize(
    ("keep", "named"),
    [
        (lambda leaf: setattr(leaf, "link", threading.Lock()), "job/leaf: the attribute 'link'"),
        (lambda leaf: Blackboard.set("link", threading.Lock()), "the blackboard's '/link'"),
    ],
)
def test_law_7_what_cannot_be_kept_for_a_run_fails_it_by_name(keep, named):
    r = Rig(
        lambda t: bt.Steps(Leaf("leaf", lambda leaf: keep(leaf) or SUCCESS), bt.Act(t.pay))
    ).go()
    assert (r.status, r.calls) == ("failed", [])
    assert f"{named} is a lock, which cannot be stored" in r.run.reason


class Remembering(bt.Node):
    @dataclass
    class Memory:
        trail: list = field(default_factory=list)

    def __init__(self, see):
        super().__init__("mine")
        self.see = see

    def update(self):
        self.see(add_to_sequence(self.memory.trail))
        self.context.clock.reached(self.context.due_in(1))
        return RUNNING


def test_law_7_a_durable_nodes_memory_is_each_runs_own(rig):
    seen = []
    two_runs_tick_twice(rig, lambda t: Remembering(seen.append))
    assert seen == [1, 1, 2, 2]


class Careless(bt.Node):
    def __init__(self, see):
        super().__init__("mine")
        self.see, self.count = see, 0

    def update(self):
        self.count += 1
        self.see(self.count)
        return SUCCESS


def test_law_7_a_durable_nodes_plain_attribute_does_not_leak_into_the_next_run():
    seen = []
    Rig(lambda t: Careless(seen.append)).go().go("b")
    assert 2 not in seen


def test_law_7_state_is_each_runs_own(rig):
    r = rig(lambda t: bt.Repeat(2, bt.Update(bump), every=1)).go().advance(1).go("b")
    assert (r.sim.state("a").count, r.sim.state("b").count) == (2, 1)


def test_law_7_changing_a_copy_of_the_world_or_state_changes_nothing():
    r = Rig(lambda t: bt.Wait(1)).go()
    r.sim.world.rows["x"], r.state.count = 1, 5
    assert (r.sim.world.rows, r.state.count) == ({}, 0)


def test_a_live_run_gets_the_blackboard_keys_that_new_code_adds_and_keeps_its_own_changes():
    seen = []

    class Look(bt.Behaviour):
        def update(self):
            seen.append(dict(Blackboard.storage))
            return bt.Status.SUCCESS

    def release(**built):
        def build(t):
            for key, value in built.items():
                Blackboard.set(key, value)
            change = behaviours.SetBlackboardVariable("change", "changed", 2, overwrite=True)
            unset = behaviours.UnsetBlackboardVariable("unset", "gone")
            return bt.Steps(change, unset, bt.Wait(60), Look("look"))

        return declare(build)[0]

    sim = bt.Simulator(release(changed=1, gone=1))
    sim.send(Go())
    sim.restart(release(changed=1, gone=1, added=3))
    sim.advance(60)
    assert seen == [{"/changed": 2, "/added": 3}]
