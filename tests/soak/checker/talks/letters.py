"""Law 1 for a signal whose key has a run: it is taken, starts a run, or is ignored, just once."""

from tests.soak.checker.talks.facts import law


@law(1, "run.started", "signal.taken", "signal.ignored")
def a_signal_has_one_fate(facts, event):
    if (message := facts.messages.get(event.cause)) and not facts.terms.is_in_a_job:
        # An operator's retry brings back a run that a signal was too late for.
        is_revived = event.kind == "signal.taken" and facts.runs[event.run].was_retried
        fates = [fate for fate in message.fates if not (is_revived and fate == "ignored")]
        assert not fates, f"{message.id} was {fates[0]} before"


@law(1, "day.ended")
def no_signal_is_lost(facts, event):
    lost = [message.id for message in facts.messages.values() if not message.fates]
    assert facts.terms.is_in_a_job or not lost, lost


@law(1, "signal.ignored")
def a_signal_that_may_start_a_run_is_not_ignored(facts, event):
    assert not (event.cause in facts.messages and facts.terms.again)


@law(1, "signal.taken")
def a_run_takes_its_own_signals_in_their_order(facts, event):
    run, message = facts.runs[event.run], facts.messages[event.cause]
    assert message.customer == run.customer
    assert all(earlier.place < message.place for earlier in run.heard)
