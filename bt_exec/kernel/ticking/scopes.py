"""Subtrees that have a state and a blackboard of their own (law 7).

Those are one row for each activation. While the subtree is ticked they take the place of the
run's, with a log of writes of their own, so no node needs to know which it is in.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any, Protocol

from bt_exec.kernel.build.site import Site
from bt_exec.kernel.build.tree import OwnBlackboard
from bt_exec.kernel.state.records import ScopeRecord
from bt_exec.kernel.ticking.activation import digest, stash_key
from bt_exec.kernel.ticking.blackboard import RunBlackboard
from bt_exec.kernel.ticking.layout import Layout
from bt_exec.kernel.ticking.run_state import RunState
from bt_exec.kernel.ticking.run_values import state_with, values_in
from bt_exec.kernel.ticking.write_log import WriteLog
from bt_exec.model.errors import Error

_VALUES = "%values"


class Host(Protocol):
    own_state: RunState
    writes: WriteLog | None

    def store_all(self, values: Mapping[str, object]) -> None: ...

    def poll(self) -> None: ...


class Scopes:
    def __init__(self, layout: Layout, host: Host) -> None:
        self._layout, self._host = layout, host
        self._entered: Site | None = None

    @contextmanager
    def inside(self, scope: Site | None) -> Iterator[None]:
        if scope is None or scope is self._entered:
            yield
            return
        layout, host, record = self._layout, self._host, self._of(scope)
        outer, rows = (self._entered, host.writes), stash_key(layout.run, scope, "")
        with self._blackboard_of(record), host.own_state.of(record, scope.own_state):
            self._entered = scope
            host.writes = host.writes and WriteLog(layout, host.own_state, rows)
            try:
                yield
                if host.writes:
                    host.writes.leave(scope.children[0], has_succeeded=False)
            finally:
                self._entered, host.writes = outer

    def state_in(self, scope: Site) -> Any:
        if scope is self._entered:
            return self._host.own_state.get()
        return scope.own_state and scope.own_state.load(self._of(scope).state)

    def give_inputs(self, scope: Site, inputs: Callable[[], object], *, anew: bool) -> None:
        if (codec := scope.own_state) is None:
            return
        record, writes = self._of(scope), self._host.writes
        undos, is_first = writes.undos if writes else 0, record.inputs == "null"
        if not (is_first or anew or undos != record.undos):
            return
        with writes.as_it_was_for(scope) if writes and not is_first else nullcontext():
            text = codec.dump(codec.validate(inputs()))
        if is_first:
            record.state = text
        elif changed := dict(values_in(text, {}).items() - values_in(record.inputs, {}).items()):
            record.state = codec.dump(codec.load(state_with(record.state, changed)))
            with self.inside(scope):
                if self._host.writes:
                    self._host.writes.follow(changed)
        record.inputs, record.undos = text, undos

    def give_outputs(self, scope: Site, values: Mapping[str, object]) -> None:
        record, host = self._of(scope), self._host
        if (given := digest(host.own_state.spelt(values))) != record.outputs:
            record.outputs = given
            host.store_all(values)
        elif host.writes:
            host.writes.pass_by(scope)

    def rewind_writes(self, top: Site, undone: Collection[str]) -> None:
        """In the state that the site itself is in."""
        if undone and self._host.writes:
            with self.inside(top.scope):
                self._host.writes.rewind(top, undone)

    @contextmanager
    def _blackboard_of(self, record: ScopeRecord) -> Iterator[None]:
        layout, before = self._layout, repr(record.blackboard)
        outer, layout.blackboard = layout.blackboard, RunBlackboard(layout.tree, record)
        with OwnBlackboard({}):
            try:
                layout.blackboard.revert()
                yield
                layout.blackboard.save()
            except Exception:
                layout.blackboard.revert()
                layout.blackboard.save()
                raise
            finally:
                layout.blackboard = outer
        if repr(record.blackboard) != before:
            # An earlier node may have read it before a later one wrote it.
            self._host.poll()

    def _of(self, scope: Site) -> ScopeRecord:
        if not scope.is_a_scope:
            raise Error(f"{scope.node.name} keeps no state. Call site.keeps() in prepare().")
        layout = self._layout
        return layout.txn.load_or_new(ScopeRecord, stash_key(layout.run, scope, _VALUES))
