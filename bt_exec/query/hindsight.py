"""What a run's records no longer say, read from its latest entries of a kind."""

from typing import Any, NamedTuple

from bt_exec.query.pages import Paged
from bt_exec.query.rows import Entry

MOST_READ = 200


class Change(NamedTuple):
    """`old` is None if the arguments before it are no longer to be found."""

    old: dict[str, Any] | None
    new: dict[str, Any]


def latest(records: Paged, run_id: str, kind: str, before: int | None = None) -> list[Entry]:
    """Newest first."""
    return records.ledger_page(before, MOST_READ, run=run_id, kind=kind, order="newest").items


def change_in(records: Paged, run_id: str, edited: Entry) -> Change:
    """Of a `call.edited`."""
    earlier = (
        entry.data["arguments"]
        for kind in ("call.edited", "call.proposed")
        for entry in latest(records, run_id, kind, edited.seq)
        if entry.data["key"] == edited.data["key"]
    )
    return Change(next(earlier, None), edited.data["arguments"])


def first_failure(records: Paged, run_id: str) -> str:
    """Why it began the undo that failed, or "". From then on its reason tells only of the undo."""
    if not (escalations := latest(records, run_id, "run.escalated")):
        return ""
    retries = latest(records, run_id, "run.retried")
    since = max((entry.seq for entry in retries if not entry.data["undos"]), default=0)
    node = escalations[0].data["node"]
    # The saga that gave up first has the cause. The others only followed it.
    aborts = {
        entry.data["node"]: entry
        for entry in reversed(latest(records, run_id, "saga.aborted", escalations[0].seq))
        if entry.seq > since and node.startswith(f"{entry.data['node']}/")
    }
    return min(aborts.values(), key=lambda entry: entry.seq).data["reason"] if aborts else ""
