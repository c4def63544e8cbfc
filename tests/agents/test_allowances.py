"""Turns, tokens, calls and time run out, whatever restarts or retries come between (law 18)."""

import pytest

import bt_exec as bt
from tests.agents.shop import DONE, Case, Verdict, unless_alarm
from tests.agents.test_agent import LOOK, PAY, TIP, agent, delegate


def test_law_18_an_agent_that_loops_for_ever_is_stopped(anywhere):
    rig = anywhere(agent("look_up"), solve=[LOOK]).go()
    assert (rig.status, len(rig.sent("solve"))) == ("failed", 20)
    assert rig.entries("call.refused")[-1]["by"] == "allowance"
    assert rig.story.endswith("solve has used up its turns: 20 are allowed.")


@pytest.mark.parametrize("use", [bt.Use("nothing"), PAY, bt.Use("look_up", "?")])
def test_law_18_so_is_one_whose_every_call_is_refused(steady, use):
    rig = steady(agent("look_up", allowance=bt.Allowance(turns=4)), solve=[use]).go()
    assert (rig.status, len(rig.sent("solve")), rig.effects) == ("failed", 4, [])


def test_law_18_repairs_and_errors_count_as_turns(steady):
    script = [{}, LOOK, bt.Busy("429"), LOOK, OSError("reset"), DONE]
    rig = steady(agent("look_up", allowance=bt.Allowance(turns=5)), solve=script).go()
    assert (len(rig.sent("solve")), rig.status) == (5, "failed")


def test_law_18_tokens_add_up_across_restarts(steady):
    costly = bt.Answer(LOOK, model="m1", input_tokens=30, output_tokens=10)
    build = agent("look_up", allowance=bt.Allowance(tokens=100))
    rig = steady(build, solve=[costly], slow=["look_up"]).go()
    while flights := rig.driver.in_flight():
        rig.restart().driver.end(rig.driver.in_flight()[0])
        assert flights[0].tool == "look_up"
        rig.advance(0)
    assert len(rig.sent("solve")) == 3
    assert rig.reason.endswith("solve has used up its tokens: 100 are allowed")
    assert rig.story.count("m1 replies to solve, using 40 tokens.") == 3


def test_law_18_calls_run_out_and_a_resend_is_not_another(anywhere):
    rig = anywhere(agent("tip", allowance=bt.Allowance(calls=2)), solve=[[TIP] * 3, DONE]).go()
    assert (rig.effects, rig.status) == (["tip 1"] * 2, "succeeded")
    assert rig.told()[2].endswith("solve has used up its calls: 2 are allowed")


def test_law_18_time_runs_on_while_the_executive_is_down(steady):
    build = agent("pay", allowance=bt.Allowance(time=60))
    rig = steady(build, solve=[PAY], slow=["solve"]).go().restart(after=59)
    assert rig.status == "running"
    rig.restart(after=1).finish()
    assert (rig.status, rig.effects) == ("failed", [])
    assert rig.story.endswith("solve has used up its time: 60 s are allowed.")


def test_law_18_when_time_runs_out_an_open_approval_is_withdrawn(steady):
    build = agent("wipe", allowance=bt.Allowance(time=60))
    rig = steady(build, solve=[bt.Use("wipe")]).go().advance(60)
    assert (rig.status, rig.driver.approvals()) == ("failed", [])


def test_law_18_a_retry_gives_nothing_back(steady):
    def build(t):
        return bt.Retry(3, agent("look_up", allowance=bt.Allowance(turns=3))(t))

    rig = steady(build, solve=[LOOK]).go().advance(1)
    assert (len(rig.sent("solve")), rig.status) == (3, "failed")


def test_law_18_a_delegate_spends_its_parents_allowance(steady):
    def build(t):
        helper = bt.Agent(t.research, tools=[t.look_up], allowance=bt.Allowance(turns=50))
        return agent("look_up", delegates=[helper], allowance=bt.Allowance(turns=4))(t)

    rig = steady(build, solve=[delegate("X")], research=[LOOK]).go()
    assert (len(rig.sent("solve")), len(rig.sent("research")), rig.status) == (1, 3, "failed")


def test_an_undo_is_never_held_back_by_an_allowance(steady):
    def build(t):
        return bt.Saga(agent("reserve", allowance=bt.Allowance(turns=2, calls=1))(t))

    rig = steady(build, solve=[bt.Use("reserve", {"item": "x"})]).go()
    assert (rig.effects, rig.status) == (["reserve x", "release x"], "failed")


def test_restrict_shares_one_allowance_among_concurrent_calls(steady):
    def build(t):
        asks = [bt.Ask(t.solve, into="verdict", name=f"ask {n}") for n in range(3)]
        return bt.Restrict(bt.Allowance(turns=2), bt.Parallel(*asks))

    rig = steady(build).go()
    assert (len(rig.sent("solve")), rig.status) == (2, "failed")


def test_restricted_work_that_finished_in_time_stays_finished(simulated):
    def build(t):
        timed = bt.Restrict(bt.Allowance(time=10), bt.Act(t.pay))
        return unless_alarm(bt.Steps(timed, bt.Wait(100)))

    rig = simulated(build).go().advance(20).set(alarm=True).set(alarm=False).advance(100)
    assert (rig.status, rig.effects) == ("succeeded", ["pay 1"])


def test_restricted_work_that_ran_out_of_time_is_recorded_once(steady):
    def build(t):
        timed = bt.Restrict(bt.Allowance(time=10), bt.Wait(20))
        return bt.Fallback(timed, bt.WaitUntil(lambda world: world.closed))

    rig = steady(build).go().advance(10).set(closed=True)
    assert (rig.status, len(rig.entries("deadline.missed"))) == ("succeeded", 1)


def tiered(reasoner, fallback):
    def build(t):
        t.unit.tier("deep", reasoner, fallback=fallback)
        contract = {"instructions": "", "takes": Case, "answers": Verdict, "backoff": 0}
        return bt.Ask(t.unit.prompt("deep", tier="deep", version=3, **contract), into="verdict")

    return build


SPARE = bt.Scripted(bt.Answer(DONE, model="spare"))
TROUBLES = [(bt.Busy("429", retry_after=900), 2), (bt.Refused("401"), 2), (OSError(), 2), ({}, 3)]


@pytest.mark.parametrize(("trouble", "requests"), TROUBLES)
def test_the_fallback_reasoner_takes_over(steady, trouble, requests):
    rig = steady(tiered(bt.Scripted(trouble), SPARE)).go()
    assert (rig.state.verdict, len(rig.sent("deep"))) == (DONE, requests)
    last = rig.entries("reasoner.replied")[-1]
    assert (last["model"], last["version"]) == ("spare", 3)


def test_an_async_reasoner_hands_over_too(anywhere):
    async def down(prompt):
        raise bt.Refused("401")

    assert anywhere(tiered(down, SPARE)).go().state.verdict == DONE


@pytest.mark.parametrize(("fallback", "status"), [(SPARE, "succeeded"), (print, "failed")])
def test_the_simulator_uses_a_scripted_fallback_and_never_a_real_one(
    steady, capsys, fallback, status
):
    rig = steady(tiered(bt.Scripted(bt.Refused("401")), fallback))
    rig.driver = bt.Simulator(rig.unit)
    assert (rig.go().status, capsys.readouterr().out) == (status, "")


def test_ask_sends_a_proposed_call_back_for_repair(steady):
    rig = steady(lambda t: bt.Ask(t.solve, into="verdict"), solve=[PAY, DONE]).go()
    assert rig.prompts()[-1].rejected[0].reason == "no tool can be used here, so give the answer"
    assert (rig.effects, rig.state.verdict) == ([], DONE)
