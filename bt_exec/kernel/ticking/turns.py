"""What is kept of a loop's past turns, so that finished nodes stay finished in them (law 9).

A loop in a saga goes back to its first turn when calls beneath it have been undone and are to be
made again. Until then each turn's nodes are kept in one row, and a second row lists the calls of
that turn which have been undone. Both are read once, when the turn is taken again.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from bt_exec.kernel.build.adapters import Saved
from bt_exec.kernel.build.site import Site
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import CallRecord, Record, RunRecord, UndoEntry, encode
from bt_exec.kernel.state.view import Overlay
from bt_exec.kernel.ticking.activation import turn_id
from bt_exec.kernel.ticking.layout import Layout
from bt_exec.kernel.ticking.renaming import renamed
from bt_exec.sdk.node import Node

_KEPT, _UNDONE, _MADE_IN = "%turn", "%undone", "%turns"
_AS_BUILT = (["I"], ["I", ""])

Undone = list[tuple[str, int]]
"""The path of each call, and how many renamings the run had had by then."""


class KeptTurn(Record):
    nodes: dict[str, Saved]
    grafts: list[tuple[str, Any]] = []  # noqa: RUF012
    """The path of each owner, and what it grew the graft from."""
    cut_short: list[str] = []  # noqa: RUF012
    renamings: int = 0
    """How many the run had had. The paths here have yet to follow any later ones."""
    reactivated: dict[str, int] = {}  # noqa: RUF012
    alternatives: dict[str, bool] = {}  # noqa: RUF012


def note_call(view: Overlay, run: RunRecord, site: Site, call_id: str) -> None:
    """Remember the turns that a call with an undo is made in, by the depth of each loop's child."""
    turns = [(_depth(body.path), turn_id(run, body)) for body in site.bodies]
    view.put(keys.stash(run.id, site.path, call_id, _MADE_IN), encode(turns))


def is_of_this_turn(view: Overlay, run: RunRecord, entry: UndoEntry, site: Site) -> bool:
    """Of each loop above the site. When turns are taken again, positions do not tell them apart."""
    key = keys.stash(run.id, entry.path, entry.call, _MADE_IN)
    made_in = dict(read(view, list[tuple[int, str]], key) or ())
    turns = ((_depth(body.path), turn_id(run, body)) for body in site.bodies)
    return all(made_in.get(depth, turn) == turn for depth, turn in turns)


def note_undo(view: Overlay, run: RunRecord, call: CallRecord, saga: Site) -> None:
    """Tell each turn that the call was made in, of the loops beneath the node that undoes it."""
    key = keys.stash(run.id, call.path, call.id, _MADE_IN)
    for depth, turn in read(view, list[tuple[int, str]], key) or ():
        if depth > _depth(saga.path):
            row = keys.stash(run.id, "/".join(call.path.split("/")[:depth]), turn, _UNDONE)
            undone, one = read(view, Undone, row) or [], (call.path, len(run.renamed))
            view.put(row, encode(undone if one in undone else [*undone, one]))
    view.delete(key)


def keep(layout: Layout, body: Site) -> None:
    """The loop is about to leave this turn."""
    run, nodes = layout.run, {}
    for site in reversed(layout.reached(body)):
        if (saved := site.adapter.save_turn()) not in _AS_BUILT:
            nodes[site.path] = saved
    grafts = [
        (root.rpartition("/")[0], layout.grafts.data_of(root))
        for root in run.grafts
        if body.contains(root) and root != body.path
    ]
    kept = KeptTurn(nodes, grafts, [*filter(body.contains, run.cut_short)], len(run.renamed))
    kept.reactivated = {path: n for path, n in run.reactivated.items() if body.contains(path)}
    kept.alternatives = {path: b for path, b in run.alternatives.items() if body.contains(path)}
    layout.txn.view.put(_key(run, body, _KEPT), encode(kept))


def restore(layout: Layout, body: Site) -> bool:
    """If the loop has been in this turn before, put the nodes back as they were."""
    run, view = layout.run, layout.txn.view
    if (kept := read(view, KeptTurn, key := _key(run, body, _KEPT))) is None:
        return False
    view.delete(key)
    new = renaming_since(run, kept.renamings)
    run.reactivated |= {new(path): count for path, count in kept.reactivated.items()}
    run.alternatives |= {new(path): has_turned for path, has_turned in kept.alternatives.items()}
    for path, data in kept.grafts:
        if owner := layout.site_at(new(path)):
            layout.graft(owner, data)
    for path, saved in kept.nodes.items():
        if site := layout.site_at(new(path)):
            layout.touch(site)
            site.adapter.restore_turn(saved)
            if kept.renamings < len(run.renamed) and isinstance(site.node, Node):
                site.node.follow_renaming(new)
    run.cut_short += map(new, kept.cut_short)
    return True


def take_undone(layout: Layout, body: Site) -> list[str]:
    """The paths of this turn's calls that have been undone since it was last taken."""
    run, view = layout.run, layout.txn.view
    if undone := read(view, Undone, key := _key(run, body, _UNDONE)):
        view.delete(key)
    return [renaming_since(run, count)(path) for path, count in undone or ()]


def renaming_since(run: RunRecord, count: int) -> Callable[[str], str]:
    return partial(_through, run.renamed[count:])


def _through(renamings: list[dict[str, str]], path: str) -> str:
    for renames in renamings:
        path = renamed(path, renames)
    return path


def _key(run: RunRecord, body: Site, name: str) -> str:
    return keys.stash(run.id, body.path, turn_id(run, body), name)


def _depth(path: str) -> int:
    return path.count("/") + 1
