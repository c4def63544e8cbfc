"""Laws 3 and 21 for new code.

The history has every name as it first was, so each other check also judges that what was renamed
goes on as before.
"""

from tests.soak.checker.checks import law
from tests.soak.spec import HARMLESS, SECOND


def _is_at_work(facts, thing):
    """Whether something would go wrong if it were forgotten now."""
    kind, _, name = thing.rpartition(" ")
    calls, now = facts.calls.values(), facts.now
    match kind:
        case "tree":
            return bool(facts.orders[name])
        case "budget":
            return any(facts.counts_now(call) for call in calls)
        case "order":
            return bool(facts.reports)
        case "property":
            start = now - facts.release.pace[1] * SECOND
            return any(call.tool.name == "wire" and call.called_at > start for call in calls)
        case "switch":
            return any((run, name) in facts.switches for run in (None, facts.standing_run))
        case "reflex":
            return facts.holds(name)
        case "scope of":
            return bool(facts.closing(facts.spec.tools[name]))
    return facts.world[name]


@law(21, "driver.started")
def new_code_drops_no_protection_unless_it_says_so(facts, event):
    declared = {migration.thing for migration in facts.new_migrations()}
    for thing, how in facts.changes().items():
        # A scope opens with the last reflex that closed it, and that is what must be declared.
        is_implied = thing.startswith("scope") and any("reflex" in each for each in declared)
        is_declared = thing in declared or is_implied
        assert is_declared or how in HARMLESS or not _is_at_work(facts, thing), f"{how} {thing}"


@law(3, "step.ended")
def a_changed_setting_is_a_new_version(facts, event):
    if facts.input.kind == "driver.started" and facts.deployed:
        assert any(entry.kind == "definition.adopted" for entry in facts.step), facts.deployed


@law(21, "code.refused")
def code_that_drops_nothing_is_not_refused(facts, event):
    changes = facts.changes().items()
    assert any(how != "tighten" and "note" not in thing for thing, how in changes), event.data[
        "text"
    ]
    assert "unit.migration(" in event.data["text"], event.data["text"]


@law(21, "run.parked")
def a_run_follows_what_a_migration_renames(facts, event):
    assert facts.may_park, event.data["differences"]


@law(21, "call.sent")
def a_run_whose_state_has_lost_a_field_waits(facts, event):
    run = facts.run
    assert run.is_response or run.is_dropped or run.note == facts.release.name("field note")
