"""An agent is stopped, suspended, undone, retried and looped like any other subtree."""

import bt_exec as bt
from bt_exec.temporal import called, previously
from tests.agents.rigs import Steady
from tests.agents.shop import DONE, FINANCE, declare, twice, unless_alarm, unless_closed
from tests.agents.test_agent import LOOK, PAY, TIP, agent, delegate, team


def reserve(item):
    return bt.Use("reserve", {"item": item})


def test_a_stopped_agent_goes_on_where_it_was(simulated):
    rig = simulated(lambda t: unless_alarm(agent("pay")(t)), solve=[PAY, DONE], slow=["pay"])
    rig.go().set(alarm=True).finish()
    assert len(rig.prompts()) == 1
    rig.set(alarm=False)
    assert (rig.effects, rig.told(), rig.status) == (["pay 40"], ["receipt"], "succeeded")


def test_a_reflex_suspends_it_before_its_next_call(simulated):
    def build(t):
        return bt.Subsume(t.leak, planner=agent("pay")(t))

    rig = simulated(build, solve=[PAY, DONE], slow=["solve"]).go().set(leaked=True).finish()
    assert (rig.status, rig.effects) == ("suspended", [])
    assert (rig.set(leaked=False).status, rig.effects) == ("succeeded", ["pay 40"])


def test_preemption_undoes_its_calls_newest_first(anywhere):
    script = [reserve("x"), reserve("y"), bt.Use("wipe")]
    rig = anywhere(lambda t: unless_closed(agent("reserve", "wipe")(t)), solve=script)
    rig.go().set(closed=True)
    assert rig.effects == ["reserve x", "reserve y", "release y", "release x"]
    assert (rig.status, rig.driver.approvals()) == ("cancelled", [])


def test_the_calls_of_earlier_delegations_are_undone_too(simulated):
    def build(t):
        work = team(t, tools=[t.reserve], permission="act")
        return unless_closed(bt.Steps(work, bt.Wait(60)))

    script = [lambda prompt: reserve(prompt.case.order), DONE]
    rig = simulated(build, solve=[delegate("X"), delegate("Y"), DONE], research=script)
    assert rig.go().set(closed=True).effects[2:] == ["release Y", "release X"]


def test_after_an_undo_it_is_told_and_goes_on_from_there(simulated):
    script = [reserve("x"), DONE, reserve("y"), DONE]
    rig = simulated(lambda t: twice(agent("reserve")(t)), solve=script)
    rig.go().set(alarm=True).advance(10)
    assert (rig.effects, rig.status) == (["reserve x", "release x", "reserve y"], "succeeded")
    assert rig.prompts()[2].history[-1].data == [{"tool": "reserve", "arguments": {"item": "x"}}]


def test_calls_proposed_before_an_undo_are_not_made_after_it(simulated):
    def build(t):
        return bt.Retry(2, bt.Saga(bt.Deadline(5, agent("reserve", "wipe", "pay")(t))))

    rig = simulated(build, solve=[[reserve("x"), bt.Use("wipe"), PAY], DONE]).go().advance(5)
    rig.advance(1)
    assert (rig.effects, rig.status) == (["reserve x", "release x"], "succeeded")
    assert all("the work was undone" in refusal for refusal in rig.told()[1:])


def test_a_delegate_that_was_cut_short_is_told_of_the_undo_as_its_parent_is(simulated):
    def build(t):
        helper = team(t, tools=[t.reserve], permission="ask", asks=FINANCE)
        return bt.Retry(2, bt.Saga(bt.Deadline(5, helper)))

    scripts = {"solve": [delegate("X"), DONE], "research": [reserve("x"), reserve("y"), DONE]}
    rig = simulated(build, **scripts).go().approve().advance(5).advance(1)
    assert (rig.effects, rig.status) == (["reserve x", "release x"], "succeeded")
    for name in scripts:
        assert "undone" in rig.prompts(name)[-1].history[-1].text


def test_a_retry_asks_only_the_turn_that_failed(steady):
    troubles = [bt.Refused("401")]

    def once(prompt):
        if troubles:
            raise troubles.pop()
        return DONE

    rig = steady(lambda t: bt.Retry(2, agent("pay")(t)), solve=[PAY, once]).go().advance(1)
    assert (rig.effects, len(rig.sent("solve")), rig.status) == (["pay 40"], 3, "succeeded")


def test_each_turn_of_a_loop_is_a_new_conversation_with_a_new_allowance(anywhere):
    def build(t):
        return bt.Repeat(3, agent("tip", allowance=bt.Allowance(calls=1))(t))

    rig = anywhere(build, solve=[TIP, DONE]).go()
    assert (rig.effects, rig.status) == (["tip 1"] * 3, "succeeded")


def test_a_loop_that_is_undone_repeats_only_what_was_undone(simulated):
    script = [TIP, reserve("x"), DONE, reserve("x"), DONE]
    rig = simulated(lambda t: twice(bt.Repeat(2, agent("tip", "reserve")(t))), solve=script)
    rig.go().set(alarm=True).advance(10)
    assert rig.effects == [*["tip 1", "reserve x"] * 2, "release x", "reserve x"]
    assert "undone" in rig.prompts()[-2].history[-1].text


def test_a_simplex_falls_back_when_the_agent_fails(anywhere):
    def build(t):
        advanced = agent("reserve", allowance=bt.Allowance(turns=2, calls=1))(t)
        return bt.Simplex(advanced=advanced, fallback=bt.Act(t.pay))

    rig = anywhere(build, solve=[reserve("x")]).go()
    assert rig.effects == ["reserve x", "release x", "pay 1"]


def test_law_18_a_monitor_judges_the_agents_proposal(simulated):
    def build(t):
        monitor = bt.Holds("looked first", called(t.pay).implies(previously(called(t.echo))))
        fallback = bt.Act(t.reserve, {"item": "safe"})
        return bt.Simplex(advanced=agent("pay")(t), fallback=fallback, monitors=[monitor])

    rig = simulated(build, solve=[PAY, DONE]).go()
    assert (rig.effects, len(rig.prompts())) == (["reserve safe"], 1)


def waiting_for_approval():
    return Steady(agent("look_up", "wipe"), solve=[LOOK, bt.Use("wipe"), DONE]).go()


def test_law_18_new_code_that_narrows_the_allowlist_binds_a_waiting_call():
    rig = waiting_for_approval()
    rig.driver.restart(declare(agent("look_up"), {"solve": [DONE]}, rig.outside))
    rig.approve("olga")
    assert (rig.effects, rig.status) == ([], "succeeded")
    assert "wipe is not on the allowlist" in rig.told()[-1]


def test_a_run_is_parked_while_a_tool_that_it_used_is_gone():
    rig = waiting_for_approval()
    unit = declare(agent("wipe"), {}, rig.outside)
    del unit.tools["look_up"]
    rig.driver.restart(unit)
    assert (rig.status, "no tool named look_up" in rig.reason) == ("parked", True)
    assert rig.restart().approve("olga").effects == ["wipe"]


def test_an_agent_in_no_unit_is_drawn_with_what_it_may_call():
    tools = declare(agent(), {}, None).tools
    text = str(bt.draw(bt.Agent(tools["solve"], tools=[tools["look_up"], tools["pay"]])))
    assert ("may call look_up" in text, "pay" in text, "reasoner" in text) == (True, False, True)


def test_law_9_a_retry_keeps_to_the_way_by_which_an_agent_has_paid(steady):
    def build(t):
        other = bt.Steps(bt.Condition(lambda world: world.alarm), bt.Act(t.tip))
        ways = bt.Fallback(other, agent("pay")(t))
        return bt.Retry(2, bt.Steps(ways, bt.Condition(lambda world: world.alarm)), pause=10)

    rig = steady(build, solve=[PAY, DONE]).go().set(alarm=True).advance(10)
    assert (rig.effects, rig.status) == (["pay 40"], "succeeded")
