"""Keeps a run's record small, however many nodes it has reached (law 20).

Once the record holds many, those that ticks have left behind *rest* in rows of their own. A node
that is touched again comes back to the record, which then counts instead of its row.
"""

from collections.abc import Iterator

from bt_exec.kernel.build.adapters import Saved
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RunRecord, decode, encode
from bt_exec.kernel.state.view import Overlay, View

MOST_IN_THE_RECORD = 32
_ROWS, _ROW = "%nodes", "%saved"


def put(view: Overlay, run: RunRecord, path: str) -> None:
    view.put(_key(run, path), encode(run.nodes.pop(path)))
    run.has_resting_nodes = True


def get(view: View, run: RunRecord, path: str) -> Saved | None:
    text = view.get(_key(run, path))
    return None if text is None else decode(list, text)


def beneath(view: View, run: RunRecord, top: str) -> Iterator[tuple[str, str]]:
    """The path and the row of each at or beneath `top`."""
    start = len(keys.stashes(run.id, _ROWS))
    for key, text in view.scan(_prefix(run, top)) if run.has_resting_nodes else ():
        yield key[start : -len(_ROW) - 1], text


def drop(view: Overlay, run: RunRecord, top: str) -> None:
    view.apply({_key(run, path): None for path, _ in beneath(view, run, top)})


def reached(view: View, run: RunRecord) -> dict[str, Saved]:
    """What every node that the run has reached has saved."""
    rows = beneath(view, run, keys.part(run.tree))
    return {path: decode(list, text) for path, text in rows} | run.nodes


def gather(view: Overlay, run: RunRecord) -> None:
    """Bring them all back to the record."""
    run.nodes = reached(view, run)
    drop(view, run, keys.part(run.tree))
    run.has_resting_nodes = False


def _key(run: RunRecord, path: str) -> str:
    return _prefix(run, path) + _ROW


def _prefix(run: RunRecord, path: str) -> str:
    return keys.stashes(run.id, f"{_ROWS}/{path}")
