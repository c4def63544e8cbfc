"""The `bt.Context` of a mounted run. `bt_exec.sdk` describes its members."""

import json
from collections.abc import Mapping
from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.kernel.build.tree import Tree
from bt_exec.kernel.safety.switches import Switches
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RunRecord, SignalRecord, decode, encode
from bt_exec.kernel.state.signal_buffer import reopened
from bt_exec.kernel.ticking import overruling, reacting, run_signals
from bt_exec.kernel.ticking.activation import activation_id, stash_key
from bt_exec.kernel.ticking.faults import Faults
from bt_exec.kernel.ticking.layout import Layout
from bt_exec.kernel.ticking.run_calls import RunCalls
from bt_exec.kernel.ticking.run_perishables import RunPerishables
from bt_exec.kernel.ticking.run_questions import RunQuestions
from bt_exec.kernel.ticking.run_session import RunSession
from bt_exec.kernel.ticking.run_state import RunState
from bt_exec.kernel.ticking.run_subtrees import RunSubtrees
from bt_exec.kernel.ticking.run_transcript import RunTranscript
from bt_exec.kernel.ticking.run_undo import RunUndo
from bt_exec.kernel.ticking.run_watch import RunWatch
from bt_exec.kernel.ticking.scopes import Scopes
from bt_exec.kernel.ticking.write_log import WriteLog
from bt_exec.kernel.work.asked import Asked
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.binding import Bound
from bt_exec.model.clock import Duration, span
from bt_exec.model.errors import Error, brief
from bt_exec.model.exposure import cleared
from bt_exec.model.field_use import only_assigned
from bt_exec.model.signal import Envelope, Signal
from bt_exec.model.values.packing import pack, unpack
from bt_exec.model.values.shown import shown
from bt_exec.sdk.context import Heard
from bt_exec.sdk.node import INVALID
from bt_exec.sdk.site import Mailbox, Site
from bt_exec.sdk.transcript import Place
from bt_exec.sdk.truth import in_place

# Whatever reads the ledger trusts these kinds, and replay takes some of them for inputs.
_NOUNS = """
    answer attempt call cancel definition driver dwell migrate property prune rearm reasoner
    redrive reflex request resume retry role run settle signal store subtree suspend switch world
"""
_THE_KERNELS = (
    *(f"{noun}." for noun in _NOUNS.split()),
    *("dismiss.refused", "release.asked", "release.refused", "tool.set_aside", "tool.rearmed"),
    *("session.refused", "session.joined", "session.turned_away", "session.ended"),
)
_ALSO_OF_NODES = ("run.suspended", "run.resumed", "retry.scheduled")


class RunContext:
    has_just_failed = False
    last_caller: Behaviour | None = None
    _world: Any = None
    _subtrees: RunSubtrees | None = None
    _perishables: RunPerishables | None = None
    writes: WriteLog | None = None

    def __init__(self, txn: Transaction, run: RunRecord, tree: Tree) -> None:
        self._txn = txn
        self._run = run
        self._tree = tree
        layout = self.layout = Layout(txn, run, tree)
        self.load, self.touch = layout.load, layout.touch
        self.own_state = RunState(layout)
        self.calls = RunCalls(layout)
        self.watch = RunWatch(txn, run)
        self.clock, self.instant = self.watch.clock, txn.now
        # A run that began in format 1 runs a turn's nodes again instead.
        if tree.logs_writes and (run.keeps_turns or not (run.nodes and tree.keeps_turns)):
            self.writes = WriteLog(layout, self.own_state)

    # What the run knows

    @property
    def world(self) -> Any:
        if self._world is None:
            self._world = self.watch.look().model
        return self._world

    @property
    def state(self) -> Any:
        return self.own_state.get()

    @property
    def signal(self) -> Any:
        kind = self._tree.declaration.on
        return kind and reopened(kind, self._input())

    @property
    def envelope(self) -> Envelope:
        return decode(SignalRecord, self._input()).envelope

    @property
    def why(self) -> str:
        return self._run.why

    @property
    def position(self) -> int:
        return self._txn.meta.seq

    @property
    def switches(self) -> Mapping[str, str]:
        """On offer to functions."""
        return Switches(self._txn, self.watch.topics)

    def take(self, mailbox: Mailbox, values: Mapping[str, Any]) -> Signal | None:
        heard = run_signals.take(self.layout, mailbox, values, self.watch.topics)
        return heard.signal if heard else None

    def hear(self, mailbox: Mailbox | None, values: Mapping[str, Any]) -> Heard | None:
        if mailbox is None:
            return run_signals.take_for_its_key(self.layout, self.watch.topics)
        return run_signals.take(self.layout, mailbox, values, self.watch.topics)

    def take_sample(self, node: Behaviour, signal: type[Signal], after: int | None) -> int | None:
        if (newest := self.newest_sample(signal)) <= (self._run.cause if after is None else after):
            return None
        text = self._txn.view.get(keys.sample(signal.__signal_type__))
        self._txn.view.put(self._stash_key(node, "sample"), encode(text))
        return newest

    def newest_sample(self, signal: type[Signal]) -> int:
        self.watch.topics.add(key := keys.sample(signal.__signal_type__))
        record = self._txn.view.look(SignalRecord, key)
        return record.seq if record else 0

    def sample(self, node: Behaviour, signal: type[Signal]) -> Signal:
        if (stored := self.stashed(node, "sample")) is None:
            raise Error(f"{node.name} has no sample yet. Call take_sample() first.")
        return reopened(signal, stored)

    # Time

    def due_in(self, time: Duration) -> int:
        return self.instant + span(time, "the time")

    def poll(self) -> None:
        self.clock.reached(self.instant + self._tree.declaration.poll)

    def again(self) -> None:
        self._txn.to_tick.setdefault(self._run.id, self._txn.cause)

    # What the run keeps

    def store(self, field: str | None, value: object) -> None:
        if field is not None:
            self.store_all({field: value})

    def store_all(self, values: Mapping[str, object]) -> None:
        self.own_state.set(values)
        if self.writes:
            self.writes.results.update(values)

    def change_state(self, change: Bound) -> None:
        in_place(change(self), self.state)
        self.own_state.keep()
        if self.writes:
            self.writes.assigned = only_assigned(change)

    def stash(self, node: Behaviour, name: str, value: object) -> None:
        self._txn.view.put(self._stash_key(node, name), json.dumps(pack(value, name)))

    def stashed(self, node: Behaviour, name: str) -> Any:
        text = self._txn.view.get(self._stash_key(node, name))
        return None if text is None else unpack(json.loads(text))

    def activation_of(self, node: Behaviour) -> str:
        return activation_id(self._run, self.layout.site_of(node))

    def record(self, node: Behaviour, kind: str, /, **data: Any) -> None:
        if kind in Asked.KINDS or (kind.startswith(_THE_KERNELS) and kind not in _ALSO_OF_NODES):
            noun = kind.partition(".")[0]
            raise Error(f"kinds that begin '{noun}.' are the kernel's. Give '{kind}' another name.")
        about = {name: shown(value) for name, value in data.items()} | {"node": self.path_of(node)}
        self._txn.cause = self._txn.enter(kind, self._run.id, None, about)

    def set_mode(self, mode: str) -> bool:
        is_first = self._run.mode is None
        self._run.mode = self._run.mode or mode
        return is_first

    def call_off(self, reason: str) -> None:
        self._run.called_off, self._run.reason = True, cleared(reason)

    # Its parts. Most ticks need few of them.

    @property
    def perishables(self) -> RunPerishables:
        if self._perishables is None:
            self._perishables = RunPerishables(self.layout)
        return self._perishables

    @property
    def questions(self) -> RunQuestions:
        return RunQuestions(self.layout)

    @property
    def session(self) -> RunSession:
        return RunSession(self.layout, self.watch.topics)

    @property
    def subtrees(self) -> RunSubtrees:
        if self._subtrees is None:
            self._subtrees = RunSubtrees(
                self.layout, self.calls, self.faults, Scopes(self.layout, self)
            )
        return self._subtrees

    @property
    def undo(self) -> RunUndo:
        return RunUndo(self.layout, self.calls, self.subtrees)

    def transcript(self, node: Behaviour, place: Place) -> RunTranscript:
        prefix = self._stash_key(node, "") + keys.TRANSCRIPT_MARK
        return RunTranscript(self._txn.view, self.calls, prefix, place)

    # For `Node` and the state adapters

    def set_why(self, reason: str) -> None:
        self._run.why = brief(cleared(reason))

    def conclude(self, node: Behaviour, status: Status) -> None:
        run = self._run
        if status is not INVALID and not (run.calls or run.questions or run.dropped):
            return
        site = self.layout.site_of(node)
        if site.tool:
            self.calls.conclude(site, status)
        if site.answer:
            self.questions.withdraw(site)

    def reopen(self, node: Behaviour) -> None:
        site = self.layout.site_of(node)
        if site.tool:
            self.calls.reopen(site)
        if site.answer:
            self.questions.reopen(site)

    def interrupt(self, node: Behaviour) -> None:
        self.subtrees.keep_choices(node)

    def failed_to_stop(self, site: Site, error: Exception) -> None:
        self.faults.failed_to_stop(site.path, error)

    def state_in(self, scope: Any) -> Any:
        return self.subtrees.scopes.state_in(scope)

    def path_of(self, node: Behaviour) -> str:
        return self.layout.site_of(node).path

    def node_at(self, path: str) -> Behaviour | None:
        site = self._tree.sites.get(path)
        return site.node if site else None

    def checkpoint_blackboard(self) -> None:
        self.layout.blackboard.checkpoint()

    def way_taken(self, selector: Behaviour) -> Behaviour | None:
        return self.subtrees.way_taken(selector)

    def before_choosing(self, site: Any) -> None:
        if self._run.alternatives:
            react = overruling.before_stepping if site.commands else reacting.before_choosing
            react(self.layout, self.subtrees, site)

    def after_choosing(self, site: Any) -> None:
        react = overruling.after_stepping if site.commands else reacting.after_choosing
        react(self.layout, self.calls, site)

    # For the ticker

    @property
    def faults(self) -> Faults:
        return Faults(self.layout, self.own_state)

    def begin_another_tick(self) -> None:
        self.layout.begin_another_tick()
        self.watch = RunWatch(self._txn, self._run)
        self.clock = self.watch.clock
        self.has_just_failed = False
        self._world = None
        self.own_state.model, self.own_state.was_read = None, False

    def _stash_key(self, node: Behaviour, name: str) -> str:
        return stash_key(self._run, self.layout.site_of(node), keys.part(name))

    def _input(self) -> str:
        if (stored := self._txn.view.get(keys.run_input(self._run.id))) is None:
            raise Error(f"no signal started this run of {self._tree.name}")
        return stored
