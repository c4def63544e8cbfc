"""A job in a subtree keeps its feedback and its end in the subtree's own state."""

from pydantic import BaseModel

import bt_exec as bt
from tests.jobs.robot import Moved, job
from tests.nodes.rig import Ended, unless_alarm


class Own(BaseModel):
    moved: Moved | None = None
    ended: Ended | None = None


def test_a_new_try_leaves_the_feedback_of_the_state_around_it_alone(robot):
    def build(t):
        inner = bt.Subtree(job(t), state=Own)
        return bt.Parallel(bt.Retry(2, inner), job(t, t.book))

    r = robot(build).go().send(Moved(job="j2", left=5)).send(Moved(job="j1", left=9))
    assert (r.end(ok=False).advance(1).calls.count("drive"), r.state.moved.left) == (2, 5)


def test_what_comes_during_the_cancel_goes_into_the_subtrees_state(robot):
    r = robot(lambda t: unless_alarm(bt.Subtree(job(t), state=Own, outputs={"ended": "ended"})))
    r.go().set(alarm=True).send(Moved(job="j1", left=1)).end()
    assert (r.state.ended, r.set(alarm=False).state.ended.ok, r.state.moved) == (None, True, None)
