"""Laws 1, 2 and 6: what counts once, what came first, and what must stay secret."""

from tests.soak.checker.checks import ANY_ENTRY, law
from tests.soak.spec import HIGHEST_PRICE, SECOND, SECRET, SKEW


@law(1, "signal.received")
def a_signal_counts_once(facts, event):
    letter, reply = event.data["letter"], event.data["reply"]
    if letter.id in facts.seen:
        may_be_forgotten = letter.type in ("sample", "clear") and facts.pruned_before
        assert reply == "duplicate" or (may_be_forgotten and reply == "stale")
    elif letter.type != "go":
        assert reply not in ("duplicate", "invalid")
    else:
        assert (reply == "invalid") == ("card" not in letter.data)


@law(1, "run.started")
def an_order_gets_one_run(facts, event):
    if facts.input.kind == "signal.received" and event.data["key"] is not None:
        order = facts.input.data["letter"].data["order"]
        assert order not in facts.orders[event.data["tree"]]


def _reports(facts, event, kind):
    """The report in hand, if it is new and of this kind, and whether it was taken."""
    letter = event.data["letter"]
    is_ordered = not facts.release.has("order alert", "drop")
    if is_ordered and letter.type == kind and letter.id not in facts.seen:
        report = facts.report_of(letter)
        if not (facts.is_off_time or any(each.misleads for each in (report, *facts.reports))):
            yield report, event.data["reply"] != "stale"


@law(2, "signal.received")
def a_breach_gives_way_only_to_what_is_truly_newer(facts, event):
    for breach, was_taken in _reports(facts, event, "breach"):
        assert was_taken or any(other.true_time >= breach.true_time for other in facts.reports)


@law(2, "signal.received")
def no_older_all_clear_lifts_a_breach(facts, event):
    for clear, was_taken in _reports(facts, event, "clear"):
        for breach in facts.standing_breaches if was_taken else ():
            is_tie = clear.true_time == breach.true_time
            assert clear.true_time > breach.true_time or (is_tie and clear.error is None)


@law(2, "signal.received")
def an_all_clear_that_is_plainly_the_latest_is_taken(facts, event):
    for clear, was_taken in _reports(facts, event, "clear") if facts.reports else ():
        since = clear.true_time - max(other.durable for other in facts.reports)
        if clear.error is None:
            assert was_taken or since <= 0, "an operator has no way out"
        elif not any(each.is_wild for each in (clear, *facts.standing_breaches)):
            assert was_taken or since <= 2 * SKEW * SECOND


@law(2, "signal.received")
def what_is_plainly_older_is_stale(facts, event):
    for report, was_taken in (*_reports(facts, event, "clear"), *_reports(facts, event, "breach")):
        if was_taken and facts.reports and not (report.is_wild or facts.reports[-1].is_wild):
            last = facts.reports[-1]
            # A clock that is seen to be ahead could be any distance ahead, so a breach wins.
            is_in_doubt = report.is_breach and last.true_time + (last.error or 0) > last.durable
            assert is_in_doubt or report.true_time >= last.true_time - 2 * SKEW * SECOND


@law(6, "signal.received")
def the_worlds_validators_run(facts, event):
    letter = event.data["letter"]
    if letter.type == "set" and letter.id not in facts.seen:
        is_too_high = letter.data["values"].get("price", 0) > HIGHEST_PRICE
        assert (event.data["reply"] == "failed") == is_too_high


@law(6, ANY_ENTRY)
def no_secret_is_in_the_ledger(facts, event):
    shown = [value for name, value in event.data.items() if name != "letter"]
    assert SECRET not in str(shown)
