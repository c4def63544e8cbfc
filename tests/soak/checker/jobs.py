"""Laws 9 and 11 for a job: its cancel, its goal and its new tries."""

from tests.soak.checker.checks import law
from tests.soak.checker.sagas import CONCURRENT


def _starts(run, job):
    return [call for call in run.calls if call.node is job]


def _is_going(facts, start):
    return start.ending == "done" and start.key not in facts.job_endings


@law(11, "run.ended")
def no_job_outlives_its_run_unnoticed(facts, event):
    for call in facts.run.calls:
        assert not (call.node.kind == "job" and _is_going(facts, call)) or facts.run.is_escalated


@law(11, "call.proposed")
def only_a_job_that_has_begun_is_cancelled(facts, event):
    if facts.node.kind == "job_cancel":
        start = facts.calls.get(event.data["arguments"]["job"])
        assert start and start.ending == "done" and start.node is facts.node.parent
        assert start.key not in facts.job_endings or facts.lost_since


@law(11, "call.sent")
def a_successor_waits_for_a_cancelled_job(facts, event):
    call = facts.call
    if call.is_new_work and not (call.is_urgent or facts.run.is_escalated):
        for cancel in (other for other in facts.run.calls if other.node.kind == "job_cancel"):
            if _is_going(facts, facts.calls[cancel.job]):
                fork = next(node for node, _ in call.node.way_up if node.contains(cancel.node))
                assert fork.kind in CONCURRENT, f"{cancel.job} has not ended"


@law(9, "call.proposed")
def a_job_starts_anew_only_if_it_has_failed(facts, event):
    job = facts.node
    is_in_a_loop = job.above("every", "repeat", "for_each", "finally") or job.under("simplex", 1)
    for start in _starts(facts.run, job) if job.kind == "job" and not is_in_a_loop else ():
        assert start.ending == "refused" or facts.job_endings.get(start.key) is False


@law(9, "run.ticked")
def a_retry_starts_a_failed_job_again(facts, event):
    for path, status in event.data["statuses"].items():
        retry = facts.spec.nodes.get(path)
        if status == "F" and retry and retry.kind == "retry" and retry.children[0].kind == "job":
            assert len(_starts(facts.run, retry.children[0])) >= retry["tries"]


@law(9, "call.proposed")
def an_update_gives_the_running_job_the_newest_goal(facts, event):
    if facts.node.kind == "job_update":
        start = _starts(facts.run, facts.node.parent)[-1]
        assert event.data["arguments"] == {"amount": facts.price, "job": start.key}
