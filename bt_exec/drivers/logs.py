"""Ledger entries as records of the logger `bt_exec`. `views.logs` puts them into words."""

import logging
from collections.abc import Iterable
from contextlib import suppress

from bt_exec.ledger.events import Entry
from bt_exec.model.errors import describe

log = logging.getLogger("bt_exec")

STOPPED = "executive.stopped"

_KINDS = {
    logging.ERROR: """
        node.failed reflex.failed property.failed dwell.failed signal.kept tool.set_aside""",
    logging.WARNING: """
        signal.outdated call.in_doubt run.escalated run.parked reflex.fired simplex.switched
        answer.refused rearm.refused store.restored call.landed_late turns.lost
        chat.unanswered chat.undelivered chat.withheld""",
    logging.INFO: """
        driver.started definition.adopted world.migrated store.pruned signal.ignored role.changed
        run.started run.ended run.suspended run.resumed run.cancelling run.retried run.migrated
        run.unparked mode.chosen mode.preempted deadline.missed reasoner.rejected
        call.refused call.resend_refused call.unknown reflex.cleared property.broken
        property.rearmed simplex.shadowed switch.released settle.asked redrive.asked
        request.opened request.approved request.rejected request.answered request.expired
        request.signed request.edited request.passed
        cancel.refused settle.refused redrive.refused suspend.refused resume.refused
        retry.refused migrate.refused role.refused prune.refused
        store.released run.released release.refused tool.rearmed definition.migrated
        simplex.repaired session.refused chat.compacted""",
}
LEVELS = {kind: level for level, kinds in _KINDS.items() for kind in kinds.split()}


def log_entries(entries: Iterable[Entry], unit: str, partition: str = "") -> None:
    is_debugging = log.isEnabledFor(logging.DEBUG)
    for entry in entries:
        if (is_debugging or entry.kind in LEVELS) and log.isEnabledFor(level := _level(entry)):
            where = f"{partition} {entry.run or unit}".lstrip()
            about = {"unit": unit, "run": entry.run, "kind": entry.kind, "seq": entry.seq}
            # A handler that raises is no reason to stop the executive.
            with suppress(Exception):
                log.log(level, "%s %s %r", where, entry.kind, entry.data, extra=about)


def log_failure(error: BaseException, unit: str) -> None:
    about = {"unit": unit, "run": None, "kind": STOPPED, "seq": None}
    with suppress(Exception):
        log.critical("the executive has stopped: %s", describe(error), exc_info=error, extra=about)


def _level(entry: Entry) -> int:
    # One run falling back on a failure of its own is everyday work.
    is_of_a_run = entry.kind == "simplex.switched" and entry.data.get("scope") == "run"
    if is_of_a_run and not entry.data.get("by_monitor"):
        return logging.INFO
    return LEVELS.get(entry.kind, logging.DEBUG)
