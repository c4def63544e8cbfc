"""Shows work that is done again the state and the blackboard as they were the first time (law 9).

Finished nodes do not run again after an undo, so a field holds what the last of them wrote. An
undone call would be made again with the amount of a later one. So each call that has an undo, and
each turn that is kept, notes the values that it saw, and an undo notes those that it found.
Whatever has changed since the undo, such as the id of a new booking, is shown as it is now.

Only arguments and conditions are shown the past. Whatever adds to a total gets the real one.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from py_trees.blackboard import Blackboard

from bt_exec.kernel.build.site import Site
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import CallRecord, Record, RunRecord, decode, encode
from bt_exec.kernel.state.view import Overlay
from bt_exec.kernel.ticking.activation import stash_key
from bt_exec.kernel.ticking.run_state import RunState

_SEEN, _FOUND = "%seen", "%found"
_OF_THE_LOOP = "%loop"

Values = dict[tuple[str, str], str]
"""JSON, by "state" and a field or by "blackboard" and a key."""


class Snapshot(Record):
    state: str = "null"
    blackboard: str = "{}"

    @property
    def values(self) -> Values:
        return {
            (part, name): json.dumps(value)
            for part, text in (("state", self.state), ("blackboard", self.blackboard))
            for name, value in (json.loads(text) or {}).items()
        }


class PastValues:
    def __init__(self, state: RunState) -> None:
        self._state, self._layout = state, state.layout
        self._run, self._view = state.layout.run, state.layout.txn.view

    def note_call(self, path: str, call_id: str) -> None:
        self._note(keys.stash(self._run.id, path, call_id, _SEEN))
        if self._run.stored_since_undo is not None:
            self._view.delete(keys.stash(self._run.id, path, call_id, _FOUND))

    def note_turn(self, body: Site) -> None:
        """A turn that is taken again keeps what it first saw."""
        if self._view.get(key := stash_key(self._run, body, _SEEN)) is None:
            self._note(key)

    def note_undo(self, call: CallRecord, saga: Site) -> None:
        self._note(keys.stash(self._run.id, call.path, call.id, _FOUND))
        for body in self._layout.grafts.nearest_site(call.path).bodies:
            if body is not saga and saga.contains(body.path):
                self._note(keys.stash(self._run.id, body.path, _OF_THE_LOOP, _FOUND))
        self._run.stored_since_undo = []

    def shown_to(self, site: Site, call_id: str = "") -> AbstractContextManager[None]:
        """As the node's undone call saw them, or else as its turn left them. Or as they are."""
        run = self._run
        if run.stored_since_undo is not None:
            rows = [
                (stash_key(run, body, _SEEN), keys.stash(run.id, body.path, _OF_THE_LOOP, _FOUND))
                for body in reversed(site.bodies)
            ]
            own = keys.stash(run.id, site.path, call_id, "")
            for seen, found in [(own + _SEEN, own + _FOUND), *rows] if call_id else rows:
                then, undone = read(self._view, Snapshot, seen), read(self._view, Snapshot, found)
                if then and undone:
                    return self._showing(then.values, undone.values)
        return nullcontext()

    @contextmanager
    def _showing(self, then: Values, at_the_undo: Values) -> Iterator[None]:
        self._state.keep()
        real = self._now().values
        stored = {("state", field) for field in self._run.stored_since_undo or ()}
        past = {
            name: then[name]
            for name in (then.keys() & real.keys()) - stored
            if then[name] != real[name] == at_the_undo.get(name)
        }
        self._put(past)
        try:
            yield
            self._state.keep()
        finally:
            self._state.model = None
            self._put({name: real[name] for name in past})

    def _now(self) -> Snapshot:
        blackboard = self._layout.blackboard.packed() if Blackboard.storage else {}
        return Snapshot(self._state.text(), json.dumps(blackboard))

    def _note(self, key: str) -> None:
        if self._layout.tree.state or Blackboard.storage:
            self._view.put(key, encode(self._now()))

    def _put(self, values: Values) -> None:
        parts: dict[str, dict[str, object]] = {"state": {}, "blackboard": {}}
        for (part, name), text in values.items():
            parts[part][name] = json.loads(text)
        if parts["state"]:
            self._state.replace(json.dumps(json.loads(self._run.state) | parts["state"]))
        if parts["blackboard"]:
            self._layout.blackboard.update(parts["blackboard"])


def migrate(view: Overlay, run: RunRecord, rewrite: Callable[[str], str]) -> None:
    """What is done to a run's state is done to its past states too."""
    for key, text in list(view.scan(keys.stashes_of(run.id))):
        if key.endswith((_SEEN, _FOUND)):
            past = decode(Snapshot, text)
            view.put(key, encode(Snapshot(rewrite(past.state), past.blackboard)))
