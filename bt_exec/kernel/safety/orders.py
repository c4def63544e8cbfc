"""The orders in which unsettled calls may land, where that changes the world (law 13)."""

from collections.abc import Iterator, Sequence

from bt_exec.kernel.safety.extremes import Subset
from bt_exec.kernel.safety.unsettled import Change
from bt_exec.kernel.state.view import Overlay, View
from bt_exec.kernel.state.world import World, WorldSchema

MOST_IN_EVERY_ORDER = 4
MOST_UNSTEADY_IN_EVERY_ORDER = 6

Writes = frozenset[tuple[str, str | None]]


def other_orders(schema: WorldSchema, view: View, changes: Sequence[Change]) -> Iterator[Subset]:
    """An order for each world that some of them, the last among them, cannot reach in turn."""
    last = len(changes) - 1
    reached: dict[tuple[frozenset[int], Writes], Subset] = {(frozenset(), frozenset()): ()}
    for _ in changes:
        earlier, reached = reached, {}
        for (made, writes), order in earlier.items():
            for index in (index for index in range(len(changes)) if index not in made):
                if (after := _after(schema, view, writes, changes[index])) is not None:
                    reached.setdefault((made | {index}, after), (*order, index))
        yield from (each for each in reached.values() if last in each and [*each] != sorted(each))


def view_after(schema: WorldSchema, base: View, change: Change) -> View | None:
    writes = _after(schema, base, frozenset(), change)
    return None if writes is None else _with(base, writes)


def _with(base: View, writes: Writes) -> View:
    view = Overlay(base)
    view.apply(dict(writes))
    return view


def _after(schema: WorldSchema, base: View, writes: Writes, change: Change) -> Writes | None:
    """None if it cannot be made there, as when it counts on an earlier call."""
    world = World(schema, _with(base, writes), writable=True)
    try:
        change.apply(world)
        return frozenset((dict(writes) | world.differences()).items())
    except Exception:
        return None
