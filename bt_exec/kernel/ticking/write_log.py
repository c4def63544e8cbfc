"""Has finished nodes give again what they wrote, when a saga's work is done again (law 9).

They do not run again, so a field holds what the last of them wrote, and an undone call would be
made again with a later turn's amount. So writes in a saga are logged. When it is rewound, each
field that its loops wrote goes back to its value before them, and those writes become *due*. So
do the values that successive steps gave one field. Each is made again as the tree passes its
node. Any other field is left as it is, but an undone call does not see what later steps wrote.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import pairwise

from msgspec.structs import replace
from py_trees.composites import Sequence
from pydantic import ValidationError

from bt_exec.kernel.build.site import Site
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import Record, RunRecord, ScopeRecord, decode, encode
from bt_exec.kernel.state.view import Overlay
from bt_exec.kernel.ticking import derived
from bt_exec.kernel.ticking.activation import activation_id, stash_key
from bt_exec.kernel.ticking.derived import Derived
from bt_exec.kernel.ticking.layout import Layout
from bt_exec.kernel.ticking.run_state import RunState
from bt_exec.kernel.ticking.run_values import (
    ABSENT,
    RunValues,
    Values,
    added,
    added_instead,
    is_a_key,
    state_with,
    values_in,
)
from bt_exec.kernel.ticking.turns import renaming_since
from bt_exec.model.errors import NotStorable
from bt_exec.model.field_use import only_assigned
from bt_exec.model.values.unset import data_in, text_of
from bt_exec.sdk.node import is_concurrent, is_node

_LOG, _DUE, _LATEST, _DERIVED = "%writes", "%due", "%wrote", "%derived"
_BEFORE = "%before"


class Write(Record):
    """What one node wrote to one field, in one turn of the loops that may be taken again."""

    path: str
    renamings: int
    turns: list[int]
    activation: str
    """Empty if it has written in several, as in the beats of an `Every`."""
    name: str
    old: str
    new: str
    adds: bool = False
    """It was worked out from the old value, as a count is."""


Row = tuple[str, Write]


class WriteLog:
    def __init__(self, layout: Layout, state: RunState, within: str = "") -> None:
        """The rows of a subtree that has its own state are `within` a stash of its own."""
        self._within = within or keys.stashes_of(layout.run.id)
        self._layout, self._run, self._view = layout, layout.run, layout.txn.view
        self._values = RunValues(layout, state)
        self._state, self._seen = state, self._values.stored()
        self._derived = Derived(layout, state, self._range(_DERIVED))
        self._due_rows = self._range(_DUE)
        self.results: set[str] = set()
        """The fields that the node at work has put results in."""
        self.assigned: Collection[str] | None = None
        """If it has changed the state in place, the fields that it sets without reading them."""

    # Around each tick of a node

    def enter(self, site: Site) -> None:
        """What is still due from earlier turns is made first."""
        self._note(site.parent or site)
        if _turns(site):
            values, loop = Values(), site.loops[0].site
            for key, write in self._rows(_DUE):
                if self._lead(write, site) < 0:
                    self._make(key, write, values, is_passed=False)
                elif loop.contains(write.path):
                    break
            self._put(values)

    def leave(self, site: Site, *, has_succeeded: bool) -> None:
        self._note(site)
        if has_succeeded:
            self._catch_up(site, is_passed=False)

    def pass_by(self, site: Site) -> None:
        """It gives its recorded result."""
        self._note(site.parent or site)
        if self.undos:
            for step in site.each():
                is_here = (step.loops, step.scope) == (site.loops, site.scope)
                if is_here and step.fields_set and is_node(step.node) and step.node.has_succeeded:
                    self._check(step)
                    self._catch_up(step, is_passed=True)
        self._catch_up(site, is_passed=True)

    @contextmanager
    def as_it_was_for(self, site: Site) -> Iterator[None]:
        """In the block, the state lacks what only the node or later steps have written."""
        earlier = self._before(site)
        state = self._state
        with ExitStack() as stack:
            # A validator may tie one to another field, and then it stays as it is.
            with suppress(ValidationError):
                if earlier and state.codec:
                    state.codec.load(text := state_with(state.text(), earlier))
                    stack.enter_context(state.of(ScopeRecord(text), state.codec))
            yield

    # For a subtree that has a state of its own

    @property
    def undos(self) -> int:
        return self._derived.undos if self._layout.tree.derives else 0

    def follow(self, inputs: Iterable[str]) -> None:
        """These fields have new values, since a call around it has been made again."""
        self._seen = self._values.now()
        self._derived.note_an_undo()
        self._derived.mark(inputs)

    # After an undo

    def rewind(self, top: Site, undone: Collection[str]) -> None:
        self._note(top)
        if self._layout.tree.derives:
            self._derived.note_an_undo()
        by_name: dict[str, list[Row]] = {}
        found = (row for row in (*self._rows(_LOG), *self._rows(_DUE)) if top.contains(row[1].path))
        mine = [row for row in found if self._lead(row[1], top) == 0]
        for row in mine:
            by_name.setdefault(row[1].name, []).append(row)
        latest, again, back = self._seen, {}, {}
        for name, rows in by_name.items():
            made = [write for key, write in rows if not key.startswith(self._due_rows)]
            is_looped = any(self._is_in_a_loop(write, top, undone) for _, write in rows)
            is_as_left = made and made[-1].new == latest.get(name, ABSENT)
            if is_looped or (is_as_left and self._are_successive(rows, undone)):
                again[name] = rows
                if made and (is_looped or made[0].adds):
                    back[name] = made[0].old
                if made and made[-1].adds:
                    # What others have added since is kept.
                    made[-1].new = latest.get(name, ABSENT)
        try:
            self._put(back)
        except ValidationError:
            # A validator ties one to a later field. What is not taken back is not added again.
            again = {n: rows for n, rows in again.items() if not any(w.adds for _, w in rows)}
        # What has been made again comes before what is still due, though its rows are younger.
        due = [
            row for row in mine if row[1].name in again and not row[0].startswith(self._due_rows)
        ]
        for key, write in [*due, *self._rows(_DUE)] if due else ():
            self._view.delete(key)
            self._view.put(self._due_rows + self._next_number(), encode(write))

    def _is_in_a_loop(self, write: Write, top: Site, undone: Collection[str]) -> bool:
        bodies = self._layout.grafts.nearest_site(write.path).bodies
        inside = (body for body in bodies if body is not top and top.contains(body.path))
        return any(body.contains(path) for body in inside for path in undone)

    def _are_successive(self, rows: list[Row], undone: Collection[str]) -> bool:
        return self._step_beside(rows[0][1].path, rows[-1][1].path, undone) is not None

    def _before(self, site: Site) -> Values:
        by_name: dict[str, list[Write]] = {}
        for _, write in (*self._rows(_LOG), *self._rows(_DUE)):
            by_name.setdefault(write.name, []).append(write)
        # A write that is made again has the last try's value as its old one.
        key = stash_key(self._run, site, _BEFORE)
        first: Values = json.loads(self._view.get(key) or "{}")
        values = {
            name: first.get(name, writes[0].old)
            for name, writes in by_name.items()
            if not is_a_key(name)
            and self._seen.get(name, ABSENT) in (write.new for write in writes)
            and all(self._is_no_earlier(write, site) for write in writes)
        }
        if values != first:
            self._view.put(key, json.dumps(values))
        return values

    def _is_no_earlier(self, write: Write, site: Site) -> bool:
        if self._lead(write, site) or write.path == site.path:
            return write.activation == activation_id(self._run, site)
        step = self._step_beside(site.path, write.path, ())
        if step is None or step.parent is None:
            return False
        return next(s for s in step.parent.children if s is step or s.contains(site.path)) != step

    def _step_beside(self, first: str, path: str, undone: Collection[str]) -> Site | None:
        """The step that holds `path`, of the Sequence that holds both.

        None if it is a later alternative or a clean-up, which may write for the next try.
        """
        last = self._layout.grafts.nearest_site(path)
        for step, above in pairwise([last, *last.ancestors()]) if first != last.path else ():
            node = above.node
            if above.contains(first):
                return step if isinstance(node, Sequence) else None
            is_usual = isinstance(node, Sequence) or is_concurrent(node)
            if not (is_usual or step.node is node.children[0] or last.path in undone):
                break
        return None

    def _check(self, site: Site) -> None:
        """Have a finished Update follow the results that it read."""
        if not self._derived.is_unchecked(site):
            return
        where, own = self._where(site), activation_id(self._run, site)
        assigned = only_assigned(site.change) if site.change else ()
        for name, old, given in self._derived.corrections(site, self._seen | self._before(site)):
            rows = (*self._rows(_DUE), *self._rows(_LOG))
            earlier = next((r for r in rows if (r[1].activation, r[1].name) == (own, name)), None)
            now, was = self._seen.get(name, ABSENT), earlier and earlier[1]
            alike = [earlier] if earlier else [row for row in rows if row[1].name == name]
            is_due = any(key.startswith(self._due_rows) for key, _ in alike)
            adds = was.adds if was else name not in assigned
            if earlier:
                self._view.delete(earlier[0])
            new = given
            if adds:
                # Others may have added to it too.
                had = (was.old, was.new) if was and not is_due else (old, old)
                new = text_of(added_instead(*map(data_in, (*had, old, given, now))))
            elif not (is_due or now == (was.new if was else old)):
                continue
            self._put({name: new})
            self._append(Write(*where, name, old, given, adds))

    def _catch_up(self, site: Site, *, is_passed: bool) -> None:
        """Make its due writes, those of earlier turns, and whatever must come before them."""
        waiting: list[Row] = []
        values: Values = {}
        for key, write in self._rows(_DUE):
            if (lead := self._lead(write, site)) > 0:
                break
            if lead == 0 and not site.contains(write.path):
                waiting.append((key, write))
                continue
            for row in [row for row in waiting if row[1].name == write.name]:
                waiting.remove(row)
                self._make(*row, values, is_passed=False)
            self._make(key, write, values, is_passed=is_passed and lead == 0)
        self._put(values)

    def _make(self, key: str, write: Write, values: Values, *, is_passed: bool) -> None:
        """A node that the tree has gone round does not overwrite what was written in its place."""
        now = values.get(write.name) or self._seen.get(write.name, ABSENT)
        self._view.delete(key)
        if write.adds:
            new = text_of(added(*map(data_in, (write.old, write.new, now))))
        elif is_passed or now == write.old:
            new = write.new
        else:
            return
        values[write.name] = new
        self._append(replace(write, old=now, new=new))

    def _put(self, values: Values) -> None:
        if values:
            self._values.put(values)
            self._seen = self._values.now()

    # The log

    def _note(self, site: Site) -> None:
        """Whatever has changed since the last look is this node's doing."""
        results, assigned, self.results, self.assigned = self.results, self.assigned, set(), None
        try:
            before, self._seen = self._seen, self._values.now()
        except NotStorable:
            return  # It is reported if it is still so when the tick ends.
        if self._layout.tree.derives and assigned is not None and site.change and site.undoable:
            self._derived.note_what_it_saw(site, before)
        elif self._layout.tree.derives and results:
            self._derived.note_results(site, self._seen, results)
        if self._layout.tree.derives and assigned:
            # With another result it may write another value, though this one changes nothing.
            results |= self._seen.keys() & assigned
        if not site.undoable or (before == self._seen and not results):
            return
        where = self._where(site)
        for name in sorted(before.keys() | self._seen.keys()):
            old, new = before.get(name, ABSENT), self._seen.get(name, ABSENT)
            if old != new or name in results:
                adds = assigned is not None and name not in assigned
                write = Write(*where, name, old, new, adds)
                self._drop_what_it_replaces(write, site)
                self._append(write)

    def _where(self, site: Site) -> tuple[str, int, list[int], str]:
        return site.path, len(self._run.renamed), _turns(site), activation_id(self._run, site)

    def _drop_what_it_replaces(self, write: Write, site: Site) -> None:
        for key, due in self._rows(_DUE):
            if self._lead(due, site) > 0:
                break
            if (due.activation, due.name) == (write.activation, write.name):
                self._view.delete(key)

    def _append(self, write: Write) -> None:
        """A node's writes in a row share one, so that a loop which polls adds none."""
        log, latest = self._range(_LOG), self._range(_LATEST) + keys.part(write.name)
        key = log + (self._view.get(latest) or "")
        earlier = read(self._view, Write, key)
        if earlier and (earlier.path, earlier.turns) == (write.path, write.turns):
            self._view.delete(key)
            write = replace(write, old=earlier.old, adds=earlier.adds and write.adds)
            write.activation = write.activation if earlier.activation == write.activation else ""
        self._view.put(latest, number := self._next_number())
        self._view.put(log + number, encode(write))

    def _range(self, which: str) -> str:
        return f"{self._within}{which}/"

    def _next_number(self) -> str:
        self._run.writes += 1
        return f"w{keys.number(self._run.writes)}"

    def _rows(self, which: str) -> Iterator[Row]:
        for key, text in self._view.scan(self._range(which)):
            write = decode(Write, text)
            write.path = renaming_since(self._run, write.renamings)(write.path)
            write.renamings = len(self._run.renamed)
            yield key, write

    def _lead(self, write: Write, site: Site) -> int:
        """Above 0 if it was made in a later turn of the loops above the site, below if earlier."""
        for then, now, loop in zip(write.turns, _turns(site), site.loops, strict=False):
            if not loop.site.contains(write.path):
                break
            if then != now:
                return then - now
        return 0


def _turns(site: Site) -> list[int]:
    """Of the loops down to the innermost one that keeps its turns."""
    kept = [body.parent.node for body in site.bodies if body.keeps_turns and body.parent]
    loops = site.loops[: site.loops.index(kept[-1]) + 1] if kept else ()
    return [loop.activation() or 0 for loop in loops]


def migrate(view: Overlay, run: RunRecord, rewrite: Callable[[str], str]) -> None:
    """Before the run's own state is rewritten, do the same to each value that it has had."""
    derived.migrate(view, run, rewrite)
    for key in [key for key, _ in view.scan(keys.stashes_of(run.id)) if key.endswith(_BEFORE)]:
        view.delete(key)
    for which in (_LOG, _DUE):
        for key, text in list(view.scan(keys.stashes(run.id, which))):
            write = decode(Write, text)
            if write.name not in values_in(run.state, {}):
                continue
            old, new, latest = (
                values_in(rewrite(state_with(run.state, values)), {})
                for values in ({write.name: write.old}, {write.name: write.new}, {})
            )
            view.delete(key)
            names = [n for n in new if not old.get(n) == new[n] == latest.get(n)]
            for index, name in enumerate(names or {write.name} & new.keys()):
                moved = replace(write, name=name, old=old.get(name, ABSENT), new=new[name])
                view.put(f"{key}.{index}" if index else key, encode(moved))
