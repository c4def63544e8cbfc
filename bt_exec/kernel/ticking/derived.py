"""Keeps what an `Update` has worked out in step with a call that is made again (law 9).

The Update is finished, but its copy of a released hold's id must not be captured. So a field is
marked once a redo gives it another result. When the tree first passes an Update after an undo, its
function is tried on the state that it had, and on that state with the marked fields as they now
are. What differs is written again, and marked in turn.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

from bt_exec.kernel.build.site import Site
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RunRecord, ScopeRecord
from bt_exec.kernel.state.view import Overlay
from bt_exec.kernel.ticking.activation import stash_key
from bt_exec.kernel.ticking.layout import Layout
from bt_exec.kernel.ticking.run_state import RunState
from bt_exec.kernel.ticking.run_values import ABSENT, Values, is_a_key, state_with, values_in
from bt_exec.model.field_use import only_assigned

_SAW, _GAVE, _UNDOS = "%saw", "%gave", "%undos"


class Correction(NamedTuple):
    """An Update should have made `new` of `old` in this field."""

    name: str
    old: str
    new: str


class Derived:
    def __init__(self, layout: Layout, state: RunState, rows: str) -> None:
        self._state, self._marks, self._undos = state, f"{rows}=", rows + _UNDOS
        self._run, self._view = layout.run, layout.txn.view

    def note_an_undo(self) -> None:
        self._view.put(self._undos, str(self.undos + 1))

    def note_results(self, site: Site, values: Values, names: Collection[str]) -> None:
        if site.is_a_scope or (site.tool and site.tool.undo):
            results, gave = {n: values.get(n, ABSENT) for n in names}, self._load(site, _GAVE) or {}
            self.mark(name for name in gave.keys() & results.keys() if gave[name] != results[name])
            self._save(site, _GAVE, gave | results)

    def note_what_it_saw(self, site: Site, values: Values) -> None:
        fields = {name: text for name, text in values.items() if not is_a_key(name)}
        self._save(site, _SAW, [self.undos, fields])

    def mark(self, names: Iterable[str]) -> None:
        for name in names:
            self._view.put(self._marks + keys.part(name), json.dumps(name))

    def is_unchecked(self, site: Site) -> bool:
        """Whether it is an Update that has not been passed since the last undo."""
        stored = site.change and self._load(site, _SAW)
        return bool(stored and stored[0] < self.undos)

    def corrections(self, site: Site, values: Values) -> Iterator[Correction]:
        """`values` are what it would see now."""
        saw: Values = self._load(site, _SAW)[1]
        marked = {json.loads(text) for _, text in self._view.scan(self._marks)}
        sees = saw | {name: values[name] for name in marked & values.keys()}
        self.note_what_it_saw(site, sees)
        if sees == saw:
            return
        # Both are tried now, so that neither the clock nor the world makes a difference.
        then, now = self._tried(site, saw), self._tried(site, sees)
        assigned = only_assigned(site.change) if site.change else ()
        for name, new in now.items():
            is_written = (
                name in assigned or new != sees.get(name) or then.get(name) != saw.get(name)
            )
            if is_written and (new, sees.get(name)) != (then.get(name), saw.get(name)):
                self.mark([name])
                yield Correction(name, sees.get(name, ABSENT), new)

    def _tried(self, site: Site, values: Values) -> Values:
        assert site.change
        with self._state.of(trial := ScopeRecord(state_with("{}", values)), self._state.codec):
            site.change(site.adapter.seat.mount)
        return values_in(trial.state, {})

    @property
    def undos(self) -> int:
        return int(self._view.get(self._undos) or 0)

    def _load(self, site: Site, name: str) -> Any:
        return json.loads(self._view.get(stash_key(self._run, site, name)) or "null")

    def _save(self, site: Site, name: str, value: object) -> None:
        self._view.put(stash_key(self._run, site, name), json.dumps(value))


def migrate(view: Overlay, run: RunRecord, rewrite: Callable[[str], str]) -> None:
    """Rewrite what Updates have seen and calls have given, as the run's state is about to be."""
    fields = values_in(run.state, {}).keys()
    for key, text in list(view.scan(keys.stashes_of(run.id))):
        if key.endswith((_SAW, _GAVE)):
            *count, values = json.loads(text) if key.endswith(_SAW) else [json.loads(text)]
            # Any other is of a subtree's own state.
            if values.keys() <= fields:
                values = values_in(rewrite(state_with(run.state, values)), {})
                view.put(key, json.dumps([*count, values] if count else values))
