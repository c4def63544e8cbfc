"""What a node can see and do while a run is ticked. Built-in nodes use nothing else."""

import json
from collections.abc import Mapping
from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.kernel.build.adapters import StateAdapter
from bt_exec.kernel.build.site import Site
from bt_exec.kernel.build.tree import Tree
from bt_exec.kernel.calls import lifecycle
from bt_exec.kernel.safety.switches import Switches
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import ReflexRecord, RunRecord, SignalRecord, decode, encode
from bt_exec.kernel.state.signal_buffer import SignalBuffer, reopened
from bt_exec.kernel.state.transcript import Place, Transcript
from bt_exec.kernel.state.view import first
from bt_exec.kernel.state.world import World
from bt_exec.kernel.ticking.layout import Layout
from bt_exec.kernel.ticking.run_calls import RunCalls, activation_id
from bt_exec.kernel.ticking.run_questions import RunQuestions
from bt_exec.kernel.ticking.run_watch import RunWatch
from bt_exec.kernel.work.grafts import Grafts
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.model.clock import Clock, Duration, span
from bt_exec.model.errors import Error, brief, describe
from bt_exec.model.signal import Envelope, Signal
from bt_exec.model.values.exposure import cleared
from bt_exec.model.values.packing import pack, unpack
from bt_exec.model.values.shown import shown
from bt_exec.sdk.node import Node

# Whatever reads the ledger trusts these kinds, and replay takes some of them for inputs.
_NOUNS = """
    answer attempt call cancel definition driver dwell migrate property prune rearm reasoner
    redrive reflex request resume retry role run settle signal store subtree suspend switch world
"""
_THE_KERNELS = (
    *(f"{noun}." for noun in _NOUNS.split()),
    *("release.asked", "release.refused", "tool.set_aside", "tool.rearmed"),
)
_ALSO_OF_NODES = ("run.suspended", "run.resumed", "retry.scheduled")


class Context:
    """Whatever a tick reads through it, the run then waits for: the world, the clock, a reflex."""

    _world: World | None
    _state: Any
    _watch: RunWatch | None

    def __init__(self, txn: Transaction, run: RunRecord, tree: Tree) -> None:
        self._txn = txn
        self._run = run
        self._tree = tree
        self.grafts = Grafts(txn, run, tree)
        self.calls = RunCalls(txn, run, tree, self.grafts)
        self.layout = Layout(tree, run, self.grafts, self.calls.stands)
        self.begin_tick()

    # What the run knows

    @property
    def world(self) -> Any:
        if self._world is None:
            self._world = World(self._txn.program.world, self._txn.view)
        return self._world.model

    @property
    def state(self) -> Any:
        if self._state is None and self._tree.state:
            self._state = self._tree.state.load(self._run.state)
        return self._state

    @property
    def signal(self) -> Any:
        """The signal that started the run."""
        kind = self._tree.declaration.on
        return reopened(kind, self._input) if kind else None

    @property
    def envelope(self) -> Envelope:
        return decode(SignalRecord, self._input).envelope

    @property
    def why(self) -> str:
        """The reason of the latest failure in this run."""
        return self._run.why

    @why.setter
    def why(self, reason: str) -> None:
        self._run.why = brief(cleared(reason))

    @property
    def escalation(self) -> str:
        """The reason of the latest escalation, if there has been one."""
        return self._run.reason if self._run.not_cleaned_up else ""

    @property
    def position(self) -> int:
        """The ledger's length. Everything that happens from now on has a higher position."""
        return self._txn.meta.seq

    def after(self, span: int) -> int:
        """The instant `span` microseconds from now, to remember and give to `clock.reached`."""
        return self._txn.now + span

    def due_in(self, time: Duration) -> int:
        """`after` for users' nodes, whose durations are seconds or a timedelta as everywhere."""
        return self.after(span(time, "the time"))

    def holds(self, reflex: str) -> bool:
        self._topics.add(keys.reflex(reflex))
        record = self._txn.load(ReflexRecord, keys.reflex(reflex))
        return record is not None and record.holds

    def fired_at(self, reflex: str) -> int:
        """The ledger position of the reflex's latest onset, or 0."""
        record = self._txn.load(ReflexRecord, keys.reflex(reflex))
        return record.fired_at if record else 0

    @property
    def questions(self) -> RunQuestions:
        return RunQuestions(self._txn, self._run)

    @property
    def switches(self) -> Mapping[str, str]:
        return Switches(self._txn, self._topics)

    @property
    def watch(self) -> RunWatch:
        if self._watch is None:
            self._watch = RunWatch(self._txn, self._run, self.clock, self._topics)
        return self._watch

    def take_sample(self, node: Node, signal: type[Signal], after: int | None) -> int | None:
        """Keep the newest such signal for the node, if its ledger position is past `after`.

        Returns that position. With no `after`, the signal must have come since the run began.
        """
        key = keys.sample(signal.__signal_type__)
        self._topics.add(key)
        record = read(self._txn.view, SignalRecord, key)
        if record is None or record.seq <= (self._run.cause if after is None else after):
            return None
        self.stash(node, "sample", encode(record))
        return record.seq

    def sample(self, node: Node, signal: type[Signal]) -> Signal:
        return reopened(signal, self.stashed(node, "sample"))

    def take(self, mailbox: SignalBuffer, values: Mapping[str, Any]) -> Signal | None:
        """The oldest such signal since the run began that the run has not taken yet."""
        address = mailbox.address(values)
        cursor = keys.buffer_cursor(self._run.id, address)
        after = self._txn.view.get(cursor) or address + keys.number(self._run.cause)
        for key, text in first(self._txn.view, address, after=after):
            self._txn.view.put(cursor, key)
            return reopened(mailbox.signal, text)
        self._topics.add(address)
        return None

    # What the run keeps

    def store(self, field: str | None, value: object) -> None:
        """Set a field of the run's state. With no field, do nothing."""
        if field is not None:
            was_read = self._state is not None
            self._state = self.state.model_copy(update={field: value})
            self.keep_state(tick_again=was_read)

    def keep_state(self, *, tick_again: bool = True) -> None:
        """Keep the changes made to `state` so far, even if a later node raises."""
        if self._state is not None and self._tree.state:
            text, self._state = self._tree.state.dump(self._state), None
            if text != self._run.state:
                self._run.state = text
                if tick_again or self._state_was_read:
                    self.again()
            self._state_was_read |= tick_again

    def stash(self, node: Node | StateAdapter, name: str, value: object) -> None:
        """Keep a value for this activation of the node, apart from the run's own record."""
        self._txn.view.put(self._stash_key(node, name), json.dumps(pack(value, name)))

    def stashed(self, node: Node | StateAdapter, name: str) -> Any:
        return unpack(json.loads(self._txn.view.get(self._stash_key(node, name)) or "null"))

    def activation_of(self, node: Behaviour) -> str:
        """A name for the node in this turn of the loops above it, which outlives a renaming."""
        return activation_id(self._run, self._tree.site_of(node))

    def transcript(self, node: Node, place: Place) -> Transcript:
        """What this activation of the node has told its reasoner, up to `place`."""
        prefix = self._stash_key(node, "") + keys.TRANSCRIPT_MARK
        return Transcript(self._txn.view, prefix, place)

    def record(self, node: Node, kind: str, /, **data: Any) -> None:
        """Write an entry in the ledger."""
        if kind.startswith(_THE_KERNELS) and kind not in _ALSO_OF_NODES:
            noun = kind.partition(".")[0]
            raise Error(f"kinds that begin '{noun}.' are the kernel's. Give '{kind}' another name.")
        about = {name: shown(value) for name, value in data.items()} | {"node": node.site.path}
        self._txn.cause = self._txn.enter(kind, self._run.id, None, about)

    def note_error(self, place: str, what: str) -> None:
        """Say that a function has raised, and the node goes on without it. The verifier asks."""
        self._txn.note_error(place, what)

    def set_mode(self, mode: str) -> bool:
        """Name the run's mode. Only the first choice is kept; returns whether this is it."""
        is_first = self._run.mode is None
        self._run.mode = self._run.mode or mode
        return is_first

    def call_off(self, reason: str) -> None:
        """If the tree goes on to succeed, the run ends as cancelled."""
        self._run.called_off, self._run.reason = True, cleared(reason)

    def escalate(self, node: Node, reason: str) -> None:
        """Report that a clean-up did not happen. The run will end as failed."""
        lifecycle.escalate(self._txn, self._run.id, node.site.path, cleared(reason))

    # Control of subtrees

    def again(self) -> None:
        """Tick the run once more in this step."""
        self._txn.to_tick.setdefault(self._run.id, self._txn.cause)

    def poll(self) -> None:
        """Tick the run again after the tree's `poll` interval."""
        self.clock.reached(self.after(self._tree.declaration.poll))

    def suspend(self, subtree: Behaviour) -> None:
        """Call this on each tick instead of ticking the subtree, to hold its unsent calls."""
        self.suspended.append(self._tree.site_of(subtree).path)

    def pause(self, subtree: Behaviour) -> None:
        """Call this on each tick to hold the subtree's new calls, while those sent settle."""
        self.paused.append(self._tree.site_of(subtree).path)

    def unwind(self, node: Node) -> None:
        """Call this in `halt` to go on being ticked, outside the tree, until finished."""
        if node.site.path not in self._run.unwinding:
            self._run.unwinding.append(node.site.path)
            self.again()

    def forget(self, subtree: Behaviour) -> None:
        """Drop what a subtree has stored. Its settled calls can then never be undone."""
        site = self._tree.site_of(subtree)
        txn, prefix = self._txn, keys.stashes(self._run.id, site.path)
        may_recur = any(loop.starts_over and loop.site.undoable for loop in site.loops)
        for key, value in list(txn.view.scan(prefix)):
            if value not in self._run.calls:
                txn.view.delete(key)
                if key.endswith(keys.CALL_MARK):
                    self.calls.forget(value, may_recur=may_recur)

    def is_calm(self, subtree: Behaviour) -> bool:
        """Whether all its calls have settled and nothing in it is unwinding."""
        return not (self.calls.unsettled(subtree) or self.is_unwinding(subtree))

    def is_unwinding(self, subtree: Behaviour) -> bool:
        return any(map(self._tree.site_of(subtree).contains, self._run.unwinding))

    def contain(self, error: Exception, subtree: Behaviour, culprit: Site | None = None) -> str:
        """Record an error raised in the subtree, take back what it half did, and stop it."""
        top = self._tree.site_of(subtree)
        if isinstance(error.__cause__, StopIteration):
            # Python replaces it on its way out of a tick, which is a generator.
            error = error.__cause__
        culprit = culprit or self._tree.culprit(error, top)
        self._state = None
        self.layout.revert_blackboard()
        if culprit.adapter.is_foreign:
            self.layout.revert(culprit)
        # The error skipped the end of these nodes' ticks, and a stop passes by idle nodes.
        for site in (culprit, *culprit.ancestors()):
            if top.contains(site.path):
                self.touch(site)
                site.node.status = Status.RUNNING
        self._record_error(culprit, error)
        subtree.stop(Status.INVALID)
        self.why = f"{culprit.path}: {describe(error)}"
        return self.why

    # For the kernel

    def begin_tick(self) -> None:
        self.clock = Clock(self._txn.now)
        self.has_just_failed = False
        self.suspended: list[str] = []
        self.paused: list[str] = []
        self._topics: set[str] = set()
        self._watch = None
        self._world = None
        self._state = None
        self._state_was_read = False

    def topics(self) -> set[str]:
        return self._topics | self._world.reads if self._world else self._topics

    def touch(self, site: Site) -> None:
        self.layout.touched[site.path] = site

    def failed_to_stop(self, site: Site, error: Exception) -> None:
        """A stop must reach every node, so an error on the way is only recorded."""
        self._record_error(site, error)
        self._run.not_cleaned_up[site.path] = self.position
        self.why = self._run.reason = f"{site.path}: {describe(error)}"

    def _record_error(self, site: Site, error: Exception) -> None:
        self._txn.record(facts.NodeFailed(node=site.path, error=describe(error)), self._run.id)
        self.note_error(site.path, describe(error))

    def _stash_key(self, node: Node | StateAdapter, name: str) -> str:
        return keys.stash(
            self._run.id, node.site.path, activation_id(self._run, node.site), keys.part(name)
        )

    @property
    def _input(self) -> str:
        stored = self._txn.view.get(keys.run_input(self._run.id))
        assert stored is not None
        return stored
