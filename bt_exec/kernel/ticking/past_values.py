"""Shows work that is done again the state and the blackboard as they were the first time (law 9).

Finished nodes do not run again after an undo, so a field holds what the last of them wrote. An
undone call would be made again with the amount of a later one. So each call that has an undo, and
each turn that is kept, notes the values that it saw, and an undo notes those that it found.
Whatever has changed since the undo, such as the id of a new booking, is shown as it is now.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager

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
        self._shown: Values = {}

    def note_call(self, path: str, call_id: str) -> None:
        self._note(keys.stash(self._run.id, path, call_id, _SEEN))

    def note_turn(self, body: Site) -> None:
        """A turn that is taken again has noted its own."""
        if self._view.get(key := stash_key(self._run, body, _SEEN)) is None:
            self._note(key)

    def note_undo(self, call: CallRecord, saga: Site) -> None:
        self._note(keys.stash(self._run.id, call.path, call.id, _FOUND))
        for body in self._layout.grafts.nearest_site(call.path).bodies:
            if body is not saga and saga.contains(body.path):
                self._note(keys.stash(self._run.id, body.path, _OF_THE_LOOP, _FOUND))
        if not self._shown:
            self._run.stored_since_undo = []

    @contextmanager
    def of_a_call(self, path: str, call_id: str) -> Iterator[None]:
        seen, found = (keys.stash(self._run.id, path, call_id, mark) for mark in (_SEEN, _FOUND))
        with self._showing(seen, found):
            yield
        self._view.delete(found)

    @contextmanager
    def of_a_turn(self, body: Site) -> Iterator[None]:
        found = keys.stash(self._run.id, body.path, _OF_THE_LOOP, _FOUND)
        with self._showing(stash_key(self._run, body, _SEEN), found):
            yield

    @contextmanager
    def _showing(self, seen_key: str, found_key: str) -> Iterator[None]:
        found = read(self._view, Snapshot, found_key)
        if not (found and (seen := read(self._view, Snapshot, seen_key))):
            yield
            return
        self._state.keep()
        real, outer = self._now().values, self._shown
        unchanged, stored = found.values | outer, self._run.stored_since_undo or ()
        past = {
            name: value
            for name, value in seen.values.items()
            if name in real
            and value != real[name] == unchanged.get(name)
            and not (name[0] == "state" and name[1] in stored)
        }
        self._put(past)
        self._shown, shown = outer | past, self._now().values
        try:
            yield
            self._state.keep()
            self._note(seen_key)
        finally:
            self._state.model, self._shown = None, outer
            now, stored = self._now().values, self._run.stored_since_undo or ()
            untouched = (name for name in past if now.get(name) == shown[name])
            self._put({n: real[n] for n in untouched if not (n[0] == "state" and n[1] in stored)})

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
