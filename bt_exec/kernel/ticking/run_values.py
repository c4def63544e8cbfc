"""A run's state and blackboard as one mapping, and how a recorded change is made to it again."""

import json
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from py_trees.blackboard import Blackboard

from bt_exec.kernel.ticking.blackboard import UNSET
from bt_exec.kernel.ticking.layout import Layout
from bt_exec.kernel.ticking.run_state import RunState
from bt_exec.model.values.unset import data_in, text_of

Values = dict[str, str]
"""JSON, by a field of the state, or by `ON_THE_BLACKBOARD` and a key."""

ON_THE_BLACKBOARD = "@"
ABSENT = json.dumps(UNSET)


def values_in(state: str, blackboard: Mapping[str, Any]) -> Values:
    named = {ON_THE_BLACKBOARD + key: value for key, value in blackboard.items()}
    return {name: text_of(value) for name, value in ((data_in(state) or {}) | named).items()}


def state_with(state: str, values: Values) -> str:
    fields = {name: data_in(text) for name, text in values.items() if not is_a_key(name)}
    merged = data_in(state) | fields
    return text_of({name: value for name, value in merged.items() if value != UNSET})


def is_a_key(name: str) -> bool:
    return name.startswith(ON_THE_BLACKBOARD)


class RunValues:
    def __init__(self, layout: Layout, state: RunState) -> None:
        self._layout, self._state = layout, state

    def stored(self) -> Values:
        holder = self._state.holder
        return values_in(holder.state, holder.blackboard or self._layout.tree.blackboard)

    def now(self) -> Values:
        """Raises NotStorable."""
        blackboard = self._layout.blackboard.packed() if Blackboard.storage else {}
        return values_in(self._state.text(), blackboard)

    def put(self, values: Values) -> None:
        if not all(map(is_a_key, values)):
            self._state.replace(state_with(self._state.text(), values))
        if keys := {name[1:]: json.loads(text) for name, text in values.items() if is_a_key(name)}:
            self._layout.blackboard.update(keys)


def added(old: Any, new: Any, now: Any) -> Any:
    """`now`, with what was added to `old` to make `new`. Where that does not show, `new`."""
    if old == new:
        return now
    if old == now:
        return new
    if all(isinstance(each, dict) for each in (old, new, now)):
        kept = {name: part for name, part in now.items() if name in new or name not in old}
        changed = {name: part for name, part in new.items() if old.get(name, UNSET) != part}
        return kept | {n: added(old.get(n), part, now.get(n)) for n, part in changed.items()}
    if all(isinstance(each, list) for each in (old, new, now)):
        return now + new[len(old) :] if new[: len(old)] == old else new
    if all(type(each) in (int, float) for each in (old, new, now)):
        return now + new - old
    if all(isinstance(each, str) for each in (old, new, now)):
        with suppress(ArithmeticError):
            return str(Decimal(now) + Decimal(new) - Decimal(old))
    return new


def added_instead(had_old: Any, had_new: Any, old: Any, new: Any, now: Any) -> Any:
    """`now`, with what makes `new` of `old` in place of what made `had_new` of `had_old`."""
    if not all(isinstance(each, list) for each in (had_old, had_new, old, new, now)):
        return added(old, new, added(had_new, had_old, now))
    if had_new[: len(had_old)] != had_old or new[: len(old)] != old:
        return new
    stale, fresh, at = had_new[len(had_old) :], new[len(old) :], len(had_old)
    if not stale:
        return now + fresh
    places = [n for n in (at, *range(len(now))) if now[n : n + len(stale)] == stale]
    return now[: places[0]] + fresh + now[places[0] + len(stale) :] if places else now
