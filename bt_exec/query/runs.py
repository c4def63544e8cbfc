"""What there is to know of a run beyond its row: who has stepped in, and what would wake it."""

from dataclasses import dataclass
from datetime import datetime

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import RunRecord
from bt_exec.model.clock import to_datetime
from bt_exec.query.records import Records


@dataclass(frozen=True, slots=True)
class RunDetails:
    """A run's status tells only the gravest of these."""

    id: str
    key: str | None
    tree: str
    has_ended: bool
    is_parked: bool
    is_suspended_by_a_reflex: bool
    suspended_by: str | None
    cancelled_by: str | None
    is_ending: bool
    """Its tree has stopped, and it waits only for calls and clean-ups."""
    next_timer: datetime | None
    is_watching: bool
    """A signal or a change in the world would wake it."""

    @classmethod
    def _of(cls, run: RunRecord) -> "RunDetails":
        return cls(
            run.id,
            run.key,
            run.tree,
            has_ended=run.ended,
            is_parked=bool(run.parked),
            is_suspended_by_a_reflex=bool(run.suspended),
            suspended_by=run.suspended_by,
            cancelled_by=run.cancelled_by,
            is_ending=run.result is not None and not run.ended,
            next_timer=None if run.due is None else to_datetime(run.due),
            is_watching=any(topic != keys.DEFINITION_TOPIC for topic in run.watches),
        )


def details_of(records: Records, id_or_key: str) -> RunDetails:
    return RunDetails._of(records._record(id_or_key))


def details_if_kept(records: Records, run_id: str | None) -> RunDetails | None:
    """Entries and switches may name a run that has been pruned, or none."""
    with records._snapshot() as view:
        run = read(view, RunRecord, keys.run(run_id)) if run_id else None
    return RunDetails._of(run) if run else None


def number_of(run_id: str) -> int:
    """Runs are numbered as they start. Pages of runs use this as their `next`."""
    return int(run_id.removeprefix("r"))
