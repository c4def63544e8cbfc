"""Law 11: suspending, stopping, undoing and ending."""

from tests.soak.checker.checks import law

CONCURRENT = ("parallel", "stock_parallel", "race", "graft")


def _undoing_saga(call):
    """The nearest aborted saga above it. The one that undoes it is this one, or is above it."""
    aborted = {saga for saga, _, _ in call.run.aborts}
    return next((saga for saga in call.node.above("saga") if saga in aborted), None)


def _is_final(call, saga):
    """A past turn of an `Every`, or a fallback that has handed back, is beyond a saga above."""
    owners = [*call.node.above("every"), *call.node.under("simplex", 1)]
    return any(saga.contains(owner) for owner in owners)


def _done_after(call, saga):
    later = call.run.beneath(saga)
    return [c for c in later if c.ending == "done" and c.ended > call.ended and not c.undoes]


def _first_undos(facts, event):
    """The call that this one undoes, with its saga, unless a person has it tried again."""
    undone = facts.calls.get(event.data.get("undoes"))
    if undone and not undone.undo and (saga := _undoing_saga(undone)):
        yield undone, saga


@law(11, "call.proposed")
def only_what_stands_is_undone(facts, event):
    if "undoes" in event.data:
        undone = facts.calls.get(event.data["undoes"])
        assert undone and undone.ending == "done" and undone.stands and _undoing_saga(undone)
        assert undone.undo is None or undone.undo.ending == "refused"
        assert event.data["tool"] == undone.tool.undo
        assert event.data["arguments"] == {"amount": undone.amount}


@law(11, "call.proposed")
def calls_settle_before_undoing(facts, event):
    for undone, saga in _first_undos(facts, event):
        assert all(call.ending for call in undone.run.beneath(saga))


@law(11, "call.proposed")
def the_newest_is_undone_first(facts, event):
    for undone, saga in _first_undos(facts, event):
        for later in _done_after(undone, saga):
            assert later.undo or not later.tool.undo or _is_final(later, saga)


@law(11, "call.proposed")
def nothing_before_a_point_of_no_return_is_undone(facts, event):
    for undone, saga in _first_undos(facts, event):
        assert all(later.tool.effect != "irreversible" for later in _done_after(undone, saga))


@law(11, "mode.preempted")
def none_does_not_preempt_an_irreversible_call(facts, event):
    is_first_turn = not (
        facts.node.above("repeat", "for_each", "every", "finally") or facts.node.under("simplex", 1)
    )
    for call in facts.run.beneath(facts.node):
        if call.tool.effect == "irreversible":
            assert not call.may_have_happened
            assert not (is_first_turn and call.ending == "done")


@law(11, "run.ticked")
def a_failed_branch_does_not_pass_for_preempted(facts, event):
    statuses = event.data["statuses"]
    for branch, was_preempted in facts.run.was_preempted.items():
        if branch.parent and branch.parent.kind == "modes" and statuses.get(branch.path) == "F":
            assert was_preempted or statuses.get(branch.parent.path) != "S"


@law(11, "run.ended")
def an_aborted_saga_is_undone_or_escalated(facts, event):
    run, aborts = facts.run, [*facts.run.aborts]
    if run.root.kind == "saga" and run.statuses.get(run.root.path) != "S":
        aborts.append((run.root, 0, event.seq))
    for saga, began, aborted in () if run.is_dropped else aborts:
        outermost = [saga, *saga.above("saga")][-1]
        for call in run.beneath(saga):
            is_its_work = call.ending == "done" and call.ended > began and call.proposed < aborted
            if not (is_its_work and call.tool.undo and call.stands):
                continue
            is_committed = any(
                c.tool.effect == "irreversible" for c in _done_after(call, outermost)
            )
            is_escalated = call.undo and run.is_escalated and event.data["status"] == "failed"
            assert is_escalated or is_committed or _is_final(call, saga), f"{call.key} stands"


@law(11, "call.sent")
def a_successor_waits_for_the_undoing(facts, event):
    call = facts.call
    if call.is_urgent or not call.is_new_work:
        return
    for other in facts.run.calls:
        if other.ending is None and other is not call and _is_unwinding(other):
            fork = next(node for node, _ in call.node.way_up if node.contains(other.node))
            assert fork.kind in CONCURRENT, f"{other.key} is not settled"


def _is_unwinding(call):
    sagas = (saga for saga, _, aborted in call.run.aborts if call.proposed < aborted)
    return bool(call.undoes) or any(saga.contains(call.node) for saga in sagas)


@law(11, "call.sent")
def a_stopped_node_sends_nothing(facts, event):
    call = facts.call
    if not (call.takes_back or call.is_in_doubt):
        assert facts.run.statuses.get(call.node.path) == "R"
    assert not (facts.run.is_cancelled and call.is_new_work)


@law(11, "call.sent", "call.reconciling")
def a_suspended_run_sends_nothing(facts, event):
    assert not (facts.run.is_suspended or facts.run.has_ended)


@law(11, "run.ended")
def a_run_ends_with_its_calls_settled(facts, event):
    assert not facts.run.has_ended
    assert all(call.ending for call in facts.run.calls)


@law(11, "day.ended")
def every_run_ends(facts, event):
    for run in facts.runs.values():
        assert run.has_ended or run.root.outlasts_a_cancel(), f"{run.id} is stuck"
