"""Laws 16 and 17: reflexes and Simplex."""

from tests.soak.checker.checks import law
from tests.soak.checker.gate import most_used
from tests.soak.spec import SECOND, TANK

SLOTS_OF_A_REFLEX = 8


@law(16, "run.ticked", "step.ended")
def a_reflex_fires_before_any_run_ticks(facts, event):
    # A migration lists a run's statuses under their new paths, and ticks nothing.
    if not (event.seq and facts.step[-1].kind == "run.migrated"):
        assert all(facts.fired[name] >= onsets for name, onsets in facts.onsets.items())


@law(16, "step.ended")
def a_response_runs_once_an_onset(facts, event):
    for name, reflex in facts.spec.reflexes.items():
        assert facts.responses[name] == (facts.onsets[name] if reflex.response else 0)


@law(16, "step.ended")
def a_response_goes_ahead_of_the_backlog(facts, event):
    waiting = facts.queued_responses = [
        call for call in facts.queued_responses if not (call.attempts or call.ending)
    ]
    if facts.input.kind == "driver.advanced" and waiting:
        sends = [entry for entry in facts.step if entry.kind in ("call.sent", "call.reconciling")]
        responses = [entry for entry in sends if facts.runs[entry.run].is_response]
        is_full = len(responses) == facts.input.data["slots"]["reflex"]
        assert is_full or all(call.proposed > facts.input.seq for call in waiting)


@law(16, "call.held")
def a_response_waits_only_for_its_own_reflexs_slots(facts, event):
    if "slot" in event.data["reason"]:
        own = (call for call in facts.calls.values() if call.run.root is facts.run.root)
        assert sum(call.is_flying for call in own) >= SLOTS_OF_A_REFLEX


@law(16, "call.sent")
def a_planner_under_a_reflex_sends_nothing(facts, event):
    if facts.call.is_new_work:
        for subsume in facts.call.node.above("subsume"):
            assert not any(facts.world[reflex] for reflex in subsume["reflexes"])


@law(17, "call.sent")
def exactly_one_side_has_control(facts, event):
    call, run = facts.call, facts.run
    if not call.is_new_work:
        return
    for simplex in call.node.under("simplex", 0):
        assert facts.switch_of(run, simplex) not in facts.switches
    for simplex in call.node.under("simplex", 1):
        assert simplex in run.on_fallback
        assert simplex["immediate"] or all(c.ending for c in run.beneath(simplex.children[0]))


def _monitors(facts, name):
    """The terms of each such monitor above the call."""
    above = [] if facts.call.undoes else facts.call.node.under("simplex", 0)
    return [simplex["monitors"][name] for simplex in above if name in simplex["monitors"]]


@law(17, "call.sent")
def a_proposal_keeps_the_invariants(facts, event):
    if facts.call.is_new_work:
        assert not (_monitors(facts, "cool") and facts.world["hot"])
    for room in _monitors(facts, "room") if facts.call.tool.takes else ():
        assert most_used(facts, facts.call) <= room


@law(17, "call.sent")
def stale_input_selects_the_fallback(facts, event):
    for within in _monitors(facts, "fresh") if facts.call.is_new_work else ():
        assert facts.now - facts.world["measured"] <= within * SECOND


@law(17, "call.sent")
def the_look_ahead_covers_age_delay_and_period(facts, event):
    for terms in _monitors(facts, "look_ahead") if facts.call.tool.name == "pump" else ():
        horizon = (facts.now - facts.world["measured"]) / SECOND + terms["delay"] + terms["period"]
        assert facts.world["level"] + facts.call.amount * horizon <= TANK + 1e-9


@law(17, "call.sent")
def a_missed_deadline_selects_the_fallback(facts, event):
    for simplex in facts.call.node.under("simplex", 0) if facts.call.is_new_work else ():
        # A new turn gives it control afresh, and the ledger does not show when one begins.
        is_restarted = simplex.above("repeat", "for_each", "every", "retry", "simplex")
        last = facts.run.last_active.get(simplex)
        if "timely" in simplex["monitors"] and last and not is_restarted:
            assert facts.now < last + simplex["monitors"]["timely"] * SECOND


@law(17, "run.ticked")
def a_failure_selects_the_fallback(facts, event):
    for path, status in event.data["statuses"].items():
        node = facts.spec.nodes.get(path)
        if status == "F" and node and node.kind == "simplex":
            assert facts.run.onsets[node]


@law(17, "step.ended")
def doubt_selects_an_immediate_fallback(facts, event):
    for entry in facts.step:
        if (
            entry.kind == "call.in_doubt"
            and (call := facts.calls[entry.data["key"]]).awaits_a_person
        ):
            for simplex in call.node.under("simplex", 0):
                is_at_work = call.run.statuses.get(simplex.children[0].path) == "R"
                if simplex["immediate"] and is_at_work and facts.is_ticked(call.run, simplex):
                    assert simplex in call.run.on_fallback


@law(17, "run.ticked")
def a_fallbacks_loop_outlives_a_refusal(facts, event):
    for path, status in event.data["statuses"].items():
        loop = facts.spec.nodes.get(path)
        if status == "F" and loop and loop.kind == "every" and loop.parent.name == "fallback":
            kinds = {node.kind for node in loop.children[0].walk()}
            assert not kinds <= {
                "act",
                "deadline",
                "steps",
                "wait",
                "parallel",
                "fallback",
                "retry",
            }


@law(17, "switch.released")
def control_returns_only_by_the_rule(facts, event):
    name, by = event.data["switch"], event.data["by"]
    [simplex] = [node for node in facts.spec.nodes.values() if node.name == name]
    assert (event.run, name) in facts.switches
    engaged_at, cause = facts.switches[event.run, name]
    if by == "a migration":
        assert facts.retired & {f"switch {name}", f"tree {simplex.path.partition('/')[0]}"}
    elif by == "dwell":
        assert simplex["back"] == "dwell" and facts.calm_since
        assert facts.now >= max(engaged_at, facts.calm_since) + simplex["dwell"] * SECOND
    elif simplex["back"] == "rearm":
        assert facts.asked.kind in ("rearm.asked", "retry.asked")
        assert facts.asked.data["by"] in facts.roles["safety"]
    else:
        # A person's retry answers a failure in one run. It overrules no monitor.
        assert (facts.asked.kind, cause) == ("retry.asked", "advanced side") and event.run


def _hand_overs(run):
    """Each Simplex that does one job, with its fallback's questions and irreversible calls."""
    for simplex in (node for node in run.root.walk() if node.kind == "simplex"):
        is_a_loop = run.is_standing or any(node.kind == "every" for node in simplex.walk())
        is_repeated = simplex.above("repeat", "for_each", "every", "simplex")
        if not (is_a_loop or is_repeated or simplex["immediate"] or simplex["recovers"]):
            done = (call for call in run.beneath(simplex.children[1]) if call.ending == "done")
            asked = [q for q in run.questions.values() if simplex.children[1].contains(q.node)]
            yield simplex, asked + [call for call in done if call.tool.effect == "irreversible"]


@law(17, "switch.released")
def a_retry_after_a_hand_over_needs_the_operators_word(facts, event):
    if facts.asked.kind == "retry.asked" and facts.run and not facts.asked.data.get("not_acted"):
        for simplex, calls in _hand_overs(facts.run):
            since = facts.run.on_fallback.get(simplex, event.seq)
            is_handed_over = any(call.proposed > since for call in calls)
            assert simplex.name != event.data["switch"] or not is_handed_over


@law(17, "call.proposed")
def a_retry_never_hands_over_again(facts, event):
    if facts.run.retries and facts.spec.tools[event.data["tool"]].effect == "irreversible":
        for simplex, calls in _hand_overs(facts.run):
            since, before = facts.run.retried_back.get(simplex.name, (0, 0))
            if simplex.children[1].contains(facts.node):
                assert not any(since < call.proposed < before for call in calls)


@law(17, "step.ended")
def one_retry_goes_back_if_nothing_was_handed_over(facts, event):
    if facts.input.kind == "retry.asked" and not facts.input.data["reply"]:
        run = facts.runs[facts.input.data["run"]]
        [retried] = [entry for entry in facts.step if entry.kind == "run.retried"]
        for simplex, calls in () if retried.data["undos"] or run.is_parked else _hand_overs(run):
            _, cause = facts.switches.get((run.id, simplex.name), (None, None))
            may_rearm = simplex["back"] != "rearm" or retried.data["by"] in facts.roles["safety"]
            is_at_work = run.statuses.get(simplex.path) == "R" and not simplex.under("finally", 1)
            if is_at_work and may_rearm and cause == "advanced side" and not calls:
                assert run.on_fallback[simplex] > retried.seq


@law(17, "switches.listed")
def an_engaged_switch_is_listed(facts, event):
    for run, name in facts.switches:
        if run in (None, facts.standing_run) or not facts.runs[run].has_ended:
            assert (run, name) in event.data["switches"]


@law(17, "switches.listed")
def a_switch_is_listed_until_control_is_back(facts, event):
    """A run hears of a release only when it is ticked."""
    for run in facts.runs.values() if event.data["is_at_rest"] else ():
        for simplex in run.on_fallback:
            statuses = {run.statuses.get(node.path) for node in (simplex, simplex.children[1])}
            # No tick tells of a fallback that a monitor above has stopped at the gate.
            is_back = run.statuses.get(simplex.children[0].path) == "R"
            if statuses == {"R"} and not is_back and facts.is_ticked(run, simplex):
                places = {(None, simplex.name), (run.id, simplex.name)}
                assert places & event.data["switches"], f"{simplex.name} of {run.id}"


@law(17, "simplex.returned")
def a_run_goes_back_only_when_released(facts, event):
    assert all(call.ending for call in facts.run.beneath(facts.node.children[1]))
    assert (
        facts.released[facts.switch_of(facts.run, facts.node)] > facts.run.on_fallback[facts.node]
    )
