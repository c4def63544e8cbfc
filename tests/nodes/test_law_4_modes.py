"""Law 4: Modes takes the least open-ended mode whose guard holds, and holds to it."""

from itertools import product

import pytest

import bt_exec as bt
from tests.nodes.rig import NO, Go, Rig, alarm, boom, closed, declare, ready, unless_alarm

ORDER = ("none", "deterministic", "agent", "hybrid", "human")
OPS = bt.Approval("ops")


def ask():
    return bt.AskPerson("ops", "How many?", answer=int, into="count")


def closable(work):
    return bt.Modes(none=bt.Mode(when=closed), deterministic=bt.Mode(do=work))


@pytest.mark.parametrize("answers", list(product([False, True], repeat=5))[1:])
def test_law_4_the_least_open_ended_mode_wins_whatever_the_order_written(answers):
    def work(t, mode):
        act = bt.Act(t.a, {"item": mode})
        return bt.Fallback(act, ask()) if mode == "hybrid" else act

    def build(t):
        modes = {
            mode: bt.Mode(
                when=lambda holds=holds: holds,
                do=None if mode == "none" else work(t, mode),
            )
            for mode, holds in zip(ORDER, answers, strict=True)
        }
        return bt.Modes(**dict(reversed(modes.items())))

    r, index = Rig(build).go(), answers.index(True)
    assert (r.run.mode, r.status) == (ORDER[index], "succeeded")
    assert r.items == ([ORDER[index]] if index else [])
    [choice] = r.entries("mode.chosen")
    recorded = [(guard["mode"], guard["holds"]) for guard in choice["guards"]]
    assert recorded == list(zip(ORDER, answers, strict=True))[: index + 1]


def test_law_4_when_no_mode_applies_the_run_fails_with_each_guards_answer(rig):
    r = rig(
        lambda t: bt.Modes(none=bt.Mode(when=closed), agent=bt.Mode(when=ready, do=bt.Act(t.a)))
    )
    assert (r.go().status, r.run.reason, r.run.mode) == ("failed", "no mode of modes applies", None)
    assert r.entries("mode.chosen")[0]["guards"] == [
        {"mode": "none", "guard": "closed", "holds": False},
        {"mode": "agent", "guard": "ready", "holds": False},
    ]


def test_law_4_the_choice_holds_when_the_guards_change(rig):
    def build(t):
        return bt.Modes(
            deterministic=bt.Mode(when=alarm, do=bt.Act(t.a)),
            agent=bt.Mode(when=ready, do=bt.Steps(bt.Wait(5), bt.Act(t.b))),
            human=bt.Mode(do=bt.Act(t.c)),
        )

    r = rig(build).set(ready=True).go().set(ready=False, alarm=True).advance(5)
    assert (r.run.mode, r.status, r.calls) == ("agent", "succeeded", ["b"])
    assert len(r.entries("mode.chosen")) == 1


@pytest.mark.parametrize("retried", [False, True])
def test_law_4_a_refusal_never_falls_through_to_another_mode(rig, retried):
    def build(t):
        modes = bt.Modes(agent=bt.Mode(when=ready, do=bt.Act(t.a)), human=bt.Mode(do=bt.Act(t.b)))
        return bt.Retry(2, modes, pause=5) if retried else modes

    r = rig(build).script("a", then=NO).set(ready=True).go().set(ready=False).advance(60)
    assert (r.run.mode, r.status, r.calls) == ("agent", "failed", ["a"] * (1 + retried))


def test_law_4_a_guard_that_raises_does_not_fall_through():
    r = Rig(
        lambda t: bt.Modes(agent=bt.Mode(when=boom, do=bt.Act(t.a)), human=bt.Mode(do=bt.Act(t.b)))
    )
    assert (r.go().status, r.run.reason, r.calls) == ("failed", "job: ValueError: boom", [])


def test_law_4_none_preempts_the_choice_and_undoes_its_work(rig):
    r = rig(lambda t: closable(bt.Steps(bt.Act(t.reserve), bt.Wait(5), bt.Act(t.pay)))).go()
    r.script("release", bt.After(3)).set(closed=True).set(closed=False).advance(60)
    assert (r.run.mode, r.status, r.run.reason) == ("deterministic", "cancelled", "resolved")
    assert r.calls == ["reserve", "release"]


@pytest.mark.parametrize("closed_at", [1, 6], ids=["in flight", "done"])
def test_law_4_none_does_not_preempt_past_an_irreversible_call(rig, closed_at):
    r = rig(lambda t: closable(bt.Steps(bt.Act(t.reserve), bt.Act(t.pay), bt.Wait(5), bt.Act(t.a))))
    r.script("pay", bt.After(5)).go().advance(closed_at).set(closed=True).advance(60)
    assert (r.status, r.calls) == ("succeeded", ["reserve", "pay", "a"])


def test_law_4_none_does_not_hide_the_refusal_of_the_irreversible_call_that_it_waited_for(rig):
    r = rig(lambda t: closable(bt.Steps(bt.Act(t.reserve), bt.Act(t.pay))))
    r.script("pay", bt.After(5, NO)).go().set(closed=True).advance(60)
    assert (r.status, r.calls) == ("failed", ["reserve", "pay", "release"])


def test_law_4_a_failed_undo_after_preemption_fails_the_run(rig):
    r = rig(lambda t: closable(bt.Steps(bt.Act(t.reserve), bt.Wait(5)))).script("release", NO)
    assert r.go().set(closed=True).status == "failed"
    assert len(r.entries("run.escalated")) == 1


def test_law_4_a_finished_choice_is_not_made_again_after_a_stop(rig):
    r = rig(lambda t: unless_alarm(bt.Steps(closable(bt.Act(t.reserve)), bt.Wait(5)))).go()
    r.set(alarm=True).set(closed=True).set(alarm=False).advance(5)
    assert (r.status, r.calls, len(r.entries("mode.chosen"))) == ("succeeded", ["reserve"], 1)


def test_law_4_each_turn_of_a_loop_chooses_anew_and_the_run_keeps_its_first_mode(rig):
    def build(t):
        modes = bt.Modes(agent=bt.Mode(when=ready, do=bt.Act(t.a)), human=bt.Mode(do=bt.Act(t.b)))
        return bt.Repeat(2, modes, every=5)

    r = rig(build).go().set(ready=True).advance(5)
    assert (r.run.mode, r.calls) == ("human", ["b", "a"])


def test_law_4_a_retry_does_not_resume_work_that_none_has_made_needless(rig):
    r = rig(lambda t: bt.Retry(3, closable(bt.Steps(bt.Act(t.reserve), bt.Act(t.pay))), pause=5))
    r.script("pay", NO).go().set(closed=True).advance(60)
    assert (r.status, r.calls) == ("cancelled", ["reserve", "pay", "release"])


def hybrid(work):
    unit, t = declare(lambda t: bt.Modes(hybrid=bt.Mode(do=work(t))))
    t.look = unit.tool(lambda: None, name="look", effect="none")
    t.tip = unit.tool(lambda: None, name="tip", grant=True, approval=OPS)
    t.wire = unit.tool(lambda: None, name="wire", grant=lambda: False, approval=OPS)
    return unit


def asking_agent(t, tool):
    return bt.Agent(t.judge, tools=[tool], permission="ask", asks=OPS)


NOBODY_IS_ASKED = {
    "a granted tool": lambda t: bt.Act(t.pay),
    "an approval behind a grant of all": lambda t: bt.Act(t.tip),
    "a reasoner": lambda t: bt.Agent(t.judge, tools=[t.pay], permission="act"),
    "asks= with nothing to approve": lambda t: asking_agent(t, t.look),
    "a wait": lambda t: bt.WaitUntil(ready),
}
SOMEONE_MAY_BE = {
    "the node's approval": lambda t: bt.Act(t.pay, approval=OPS),
    "the tool's approval": lambda t: bt.Act(t.wire),
    "a question": lambda t: bt.Steps(ask(), bt.Act(t.pay)),
    "asks=": lambda t: asking_agent(t, t.pay),
    "an agent's tool": lambda t: bt.Agent(t.judge, tools=[t.wire], permission="act"),
    "a plan's approval": lambda t: bt.Plan(lambda: {"tasks": []}, tools=[t.pay], approval=OPS),
}


@pytest.mark.parametrize("work", NOBODY_IS_ASKED)
def test_law_4_a_hybrid_mode_that_asks_nobody_is_a_definition_error(work):
    with pytest.raises(bt.DefinitionError, match=r"^job: nobody is ever asked in its hybrid mode"):
        bt.check(hybrid(NOBODY_IS_ASKED[work]))


@pytest.mark.parametrize("work", SOMEONE_MAY_BE)
def test_law_4_any_way_of_asking_makes_a_mode_hybrid(work):
    sim = bt.Simulator(hybrid(SOMEONE_MAY_BE[work]), manual=True)
    sim.send(Go())
    assert sim.run("a").mode == "hybrid"
