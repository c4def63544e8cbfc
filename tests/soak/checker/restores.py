"""Law 21 for a store that has lost something: to a restore, to damage, or on purpose to a prune."""

from tests.soak.checker.checks import law
from tests.soak.spec import SECOND


def _is_held(facts, call):
    is_released = facts.held_since is None or call.run.released > facts.held_since
    return call.is_ordinary and call.tool.effect != "none" and not is_released


@law(21, "wire.departed")
def a_restored_store_makes_no_call_until_it_is_released(facts, event):
    if facts.call and not event.data["is_reconcile"]:
        assert not _is_held(facts, facts.call)


@law(21, "call.held")
def a_restore_holds_nothing_else(facts, event):
    assert "restored" not in event.data["reason"] or _is_held(facts, facts.call)


@law(21, "wire.departed")
def the_receiver_is_asked_about_a_forgotten_call(facts, event):
    """A standing run has no end, so once it is released it is not doubted for ever."""
    call = facts.call
    if call and call.key in facts.forgotten and call.tool.reconciles and call.is_ordinary:
        assert event.data["is_reconcile"] or call.is_in_doubt or call.run.is_standing


@law(21, "store.restored")
def a_backup_is_not_dated_later_than_it_was_taken(facts, event):
    """Or a resend could outlive its key."""
    assert facts.is_off_time or facts.input.data["backup"] <= facts.backed_up_at + SECOND


@law(21, "store.damaged")
def a_store_that_has_lost_commits_is_refused(facts, event):
    assert event.data["was_refused"] or not event.data["has_lost_commits"]


@law(21, "runs.listed")
def a_prune_drops_only_runs_that_ended_before_it(facts, event):
    for run in facts.runs.values():
        assert run.id in event.data["ids"] or (run.has_ended and run.ended_at < facts.pruned_before)


@law(21, "runs.listed")
def a_retention_keeps_the_runs_of_an_incident(facts, event):
    assert facts.at_the_last_incident <= event.data["ids"]
