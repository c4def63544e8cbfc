"""A run's tree and statuses at any position of the ledger, from a store alone."""

from collections.abc import Iterator
from itertools import takewhile

from bt_exec.kernel.build.site import within
from bt_exec.kernel.build.sketch import Row
from bt_exec.model.errors import Error
from bt_exec.query.records import Records
from bt_exec.query.rows import Entry
from bt_exec.views.diagram import boxes
from bt_exec.views.diagram.model import Figure, Status
from bt_exec.views.diagram.statuses import Statuses
from bt_exec.views.subject import for_key


class RunHistory:
    """Each method reads the run's entries once, as a stream."""

    def __init__(self, records: Records, run: str) -> None:
        self._records = records
        self.run = records.run(run)

    def figure(self) -> Figure:
        """Every node that the run has ever had, all its grafts included, as it stands now."""
        followed = self._follow(None)
        return self._figure(followed, followed.ever_grafted, self._outcome())

    def figure_at(self, seq: int | None = None) -> Figure:
        """The run as it stood after the entry `seq`, by default the last."""
        followed = self._follow(seq)
        caption = self._outcome() if seq is None else f"at entry {seq}"
        return self._figure(followed, followed.grafted, caption)

    def statuses_at(self, seq: int | None = None) -> dict[str, Status]:
        """By path. A path that is left out is idle, or absent if it is not yet grafted."""
        return self._follow(seq).statuses.shown

    def changes(self) -> Iterator[tuple[Entry, dict[str, Status]]]:
        """Each of the run's entries, and the statuses that it changes."""
        followed = _Followed(self._records, self.run.tree)
        for entry in self._records.ledger(run=self.run.id):
            yield entry, followed.take(entry)

    def _follow(self, seq: int | None) -> "_Followed":
        followed = _Followed(self._records, self.run.tree)
        entries = self._records.ledger(run=self.run.id)
        for entry in takewhile(lambda entry: seq is None or entry.seq <= seq, entries):
            followed.take(entry)
        return followed

    def _outcome(self) -> str:
        run = self.run
        outcome = run.status.replace("_", " ") + (f" in mode {run.mode}" if run.mode else "")
        # The tree itself shows whom it waits for.
        return f"{outcome}: {run.reason}" if run.reason and run.status != "waiting" else outcome

    def _figure(self, followed: "_Followed", grafted: dict[str, Row], caption: str) -> Figure:
        run = self.run
        if not followed.version:
            raise Error(f"run {run.id} has no entry that early. `bt-exec ledger` lists them.")
        if not followed.rows:
            raise Error(f"the store has no sketch of the definition that run {run.id} followed")
        title = run.tree + for_key(run.tree, run.key)
        root = boxes.tree_of([*followed.rows, *grafted.values()], followed.graft_roots)
        return Figure(root, title, f"run {run.id}, {caption}", followed.statuses.shown)


class _Followed:
    """The shape of a run as its entries go by."""

    def __init__(self, records: Records, tree: str) -> None:
        self._records = records
        self._tree = tree
        self.version = ""
        self.rows: list[Row] = []
        self.grafted: dict[str, Row] = {}
        self.ever_grafted: dict[str, Row] = {}
        self.graft_roots: set[str] = set()
        self.statuses = Statuses()

    def take(self, entry: Entry) -> dict[str, Status]:
        if entry.kind in ("run.started", "run.migrated"):
            self._tree = entry.data.get("tree", self._tree)
        # A parked run has entries of a version that it does not follow, but no ticks.
        has_ticked = "statuses" in entry.data and entry.kind.startswith("run.")
        if entry.version != self.version and (has_ticked or not self.version):
            self.version = entry.version
            sketch = self._records.sketch(entry.version)
            self.rows = sketch["trees"].get(self._tree, []) if sketch else []
            self.statuses.learn(self.rows)
        if entry.kind == "subtree.grafted" and (rows := entry.data["nodes"]):
            self._prune(rows[0]["path"])
            self.graft_roots.add(rows[0]["path"])
            self.grafted |= {row["path"]: row for row in rows}
            self.ever_grafted |= {row["path"]: row for row in rows}
            self.statuses.learn(rows)
            self.statuses.reset(_paths(rows), Status.IDLE)
        elif entry.kind == "subtree.pruned":
            self._prune(entry.data["root"])
        return self.statuses.take(entry)

    def _prune(self, root: str) -> None:
        gone = [self.grafted.pop(path) for path in [*self.grafted] if within(path, root)]
        self.statuses.reset(_paths(gone), Status.ABSENT)


def _paths(rows: list[Row]) -> list[str]:
    return [box.path for box in boxes.tree_of(rows).walk()] if rows else []
