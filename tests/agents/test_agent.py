"""An agent proposes calls, the gate decides, and the agent is told what came of each."""

import pytest

import bt_exec as bt
from tests.agents.shop import DONE, FINANCE, Verdict, graph, task

LOOK, PAY = bt.Use("look_up", {"order": "A"}), bt.Use("pay", {"amount": 40})
TIP = bt.Use("tip")


def agent(*names, **options):
    def build(t):
        tools = [t.unit.tools[name] for name in names]
        return bt.Agent(t.solve, tools=tools, **{"permission": "act", "into": "verdict"} | options)

    return build


def test_it_uses_tools_until_it_answers(anywhere):
    rig = anywhere(agent("look_up", "pay"), solve=[LOOK, PAY, DONE]).go()
    assert (rig.status, rig.state.verdict, rig.effects) == ("succeeded", DONE, ["pay 40"])
    assert rig.told() == [{"total": 40}, "receipt"]
    assert [prompt.turn for prompt in rig.prompts()] == [0, 1, 2]
    shown = [(spec.name, spec.description) for spec in rig.prompts()[0].tools]
    assert shown == [("look_up", "Find an order."), ("pay", "Send money.")]


def test_calls_of_one_turn_go_in_order_and_a_repeat_that_is_meant_is_a_new_call(anywhere):
    uses = [TIP, bt.Use("reserve", '{"item": "x"}'), TIP]
    rig = anywhere(agent("reserve", "tip"), solve=[uses, TIP, DONE]).go()
    assert rig.effects == ["tip 1", "reserve x", "tip 1", "tip 1"]
    assert [row.turn for row in rig.prompts()[-1].history] == [0, 0, 0, 1]


def test_runs_share_no_conversation(steady):
    def pay_by_order(prompt):
        return bt.Use("pay", {"amount": len(prompt.case.order)})

    rig = steady(agent("pay"), solve=[pay_by_order, DONE], slow=["pay"]).go().go("BB").finish()
    assert rig.effects == ["pay 1", "pay 2"]
    assert [len(prompt.history) for prompt in rig.prompts()] == [0, 0, 1, 1]


def test_law_18_a_recorded_turn_is_never_asked_again(steady):
    rig = steady(agent("pay"), solve=[PAY, DONE], slow=["pay"]).go().restart().restart().finish()
    assert (len(rig.sent("solve")), rig.effects, rig.status) == (2, ["pay 40"], "succeeded")


def test_law_18_a_tool_outside_the_allowlist_is_refused_by_the_gate(anywhere):
    rig = anywhere(agent("look_up"), solve=[PAY, DONE]).go()
    [refusal] = rig.entries("call.refused")
    assert (refusal["by"], refusal["reason"]) == ("authority", "pay is not on the allowlist")
    assert rig.told() == ["pay was refused (authority): pay is not on the allowlist"]
    assert 'solve asks for: pay {"amount":40}.' in rig.story
    assert "pay is refused (authority): pay is not on the allowlist." in rig.story
    assert rig.effects == []


@pytest.mark.parametrize(
    ("use", "why"),
    [
        (bt.Use("teleport"), "there is no tool named teleport"),
        (bt.Use(""), "there is no tool named "),
        (bt.Use("a/b {0} \ud800"), "there is no tool named a/b {0}"),
        (bt.Use("solve", {"order": "A"}), "there is no tool named solve"),
        (bt.Use("judge", {"order": "A"}), "judge is not on the allowlist"),
        (bt.Use("find_tools", {"query": "pay"}), "there is no tool named find_tools"),
        (bt.Use("pay", {"amount": "lots"}), "(schema): amount: Input should be a valid number"),
        (bt.Use("pay", {"sum": 4}), "(schema): sum: Extra inputs"),
        (bt.Use("pay", "{oops"), "(schema): Invalid JSON"),
        (bt.Use("pay", "[" * 5000), "(schema): Invalid JSON"),
        (bt.Use("pay", {"amount": float("nan")}), "NaN"),
        (bt.Use("pay", {"amount": float("inf")}), "(grant)"),
        (bt.Use("pay", {"amount": -1}), "(positive): the amount must be positive"),
        (bt.Use("pay", {"amount": 101}), "(grant): no grant covers it"),
        (bt.Use("reserve", {"item": "bad"}), "(receiver): out of stock"),
    ],
)
def test_law_18_a_refusal_returns_to_the_model_which_may_go_on(steady, use, why):
    rig = steady(agent("pay", "reserve"), solve=[use, PAY, DONE]).go()
    assert why in rig.told()[0]
    assert why in rig.story
    assert (rig.effects, rig.status) == (["pay 40"], "succeeded")


def test_law_18_read_only_refuses_a_listed_tool_that_has_an_effect(anywhere):
    rig = anywhere(agent("look_up", "pay", permission="read-only"), solve=[[LOOK, PAY], DONE]).go()
    assert [spec.name for spec in rig.prompts()[0].tools] == ["look_up"]
    assert "pay is irreversible, and the most allowed here is 'none'" in rig.told()[1]
    assert rig.effects == []


def test_law_18_ask_needs_a_yes_for_each_effect_whatever_the_grant(anywhere):
    asking = agent("look_up", "pay", permission="ask", asks=FINANCE)
    rig = anywhere(asking, solve=[LOOK, PAY, bt.Use("pay"), DONE]).go()
    [request] = rig.driver.approvals()
    assert (request.tool, request.arguments, rig.effects) == ("pay", {"amount": 40}, [])
    rig.approve().reject()
    assert rig.effects == ["pay 40"]
    assert rig.told()[2] == "pay was refused (approval): fiona rejected it"


def test_law_18_no_permission_gets_round_a_tools_own_approver(steady):
    rig = steady(agent("wipe"), solve=[bt.Use("wipe"), DONE]).go()
    assert rig.approve("fiona").effects == []
    assert rig.approve("olga").effects == ["wipe"]


@pytest.mark.parametrize("kind", [bt.Agent, bt.Plan])
def test_law_14_the_role_that_is_asked_adds_to_the_tools_own(anywhere, kind):
    def build(t):
        prompt = t.solve if kind is bt.Agent else t.planner
        return kind(prompt, tools=[t.wipe], permission="ask", asks=FINANCE)

    scripts = {"solve": [bt.Use("wipe"), DONE], "planner": [graph(task("it", "wipe"))]}
    rig = anywhere(build, **scripts).go()
    assert rig.approve("olga").approve("fiona").effects == []
    assert rig.approve("olga").effects == ["wipe"]
    assert [request["role"] for request in rig.entries("request.opened")] == ["finance", "ops"]


def test_law_18_an_authority_above_narrows_the_agent(steady):
    def build(t):
        return bt.Restrict(bt.Authority(up_to="reversible"), agent("pay", "reserve")(t))

    rig = steady(build, solve=[PAY, DONE]).go()
    assert "the most allowed here is 'reversible'" in rig.told()[0]
    assert [spec.name for spec in rig.prompts()[0].tools] == ["reserve"]


def test_the_model_sees_the_filtered_result_and_the_ledger_keeps_the_whole(anywhere):
    rig = anywhere(agent("look_up"), solve=[LOOK, DONE]).go()
    assert "4111" not in repr(rig.prompts())
    assert rig.entries("call.done")[1]["result"]["card"] == "4111"


def test_a_filter_that_raises_shows_nothing_and_does_not_hide_that_the_call_is_done(steady):
    def build(t):
        def secret() -> str:
            return "4111"

        tool = t.unit.tool(secret, effect="none", shows=lambda result: {}[result])
        return bt.Agent(t.solve, tools=[tool])

    rig = steady(build, solve=[bt.Use("secret"), DONE]).go()
    assert rig.told() == ["The call is done, but its result cannot be shown."]
    assert rig.status == "succeeded"


def test_a_long_result_is_cut_for_the_model_and_kept_as_an_artifact(steady):
    rig = steady(agent("echo"), solve=[bt.Use("echo", {"value": "x", "times": 90_000}), DONE]).go()
    [shown] = rig.told()
    assert len(shown) < 20_100
    assert shown.endswith("(cut: the whole has 90,002 characters)")
    assert rig.driver.artifact(rig.entries("call.done")[1]["result"]["artifact"]) == "x" * 90_000


def test_a_bad_answer_is_repaired_within_the_conversation(anywhere):
    rig = anywhere(agent("pay"), solve=[PAY, "not json", {"txt": 1}, DONE]).go()
    last = rig.prompts()[-1]
    reasons = [rejection.reason for rejection in last.rejected]
    assert "it is not JSON" in reasons[0]
    assert "text: Field required" in reasons[1]
    assert (len(last.history), rig.effects, rig.status) == (1, ["pay 40"], "succeeded")


def test_too_many_calls_in_a_turn_are_sent_back_whole(steady):
    rig = steady(agent("pay"), solve=[[PAY] * 33]).go()
    assert (rig.effects, rig.status) == ([], "failed")
    assert "33 calls are too many for one turn" in rig.reason


def test_the_case_is_fixed_at_the_first_turn(steady):
    def build(t):
        return bt.Agent(t.solve, lambda world: {"order": str(world.alarm)}, tools=[t.echo])

    rig = steady(build, solve=[bt.Use("echo"), DONE], slow=["echo"]).go().set(alarm=True).finish()
    assert [prompt.case.order for prompt in rig.prompts()] == ["False", "False"]


def test_a_call_in_doubt_holds_the_agent_until_a_person_settles_it(steady):
    def build(t):
        def notify() -> None: ...

        return bt.Agent(t.solve, tools=[t.unit.tool(notify, grant=True)], permission="act")

    rig = steady(build, solve=[bt.Use("notify"), DONE], slow=["notify"]).go().restart()
    run = rig.driver.run("A")
    assert (run.status, len(rig.prompts())) == ("in_doubt", 1)
    rig.driver.settle(run.id, run.in_doubt[0], happened=False, by="olga")
    assert rig.finish().told() == ["notify was refused (olga): it did not happen"]


def with_registry(t):
    def nothing(name: str = "") -> str:
        return "ok"

    filler = [
        t.unit.tool(nothing, name=f"report_{n}", effect="none", description=f"Get report {n}.")
        for n in range(300)
    ]
    return bt.Agent(t.solve, tools=[*filler, t.pay, t.look_up], permission="act")


def test_a_large_registry_is_searched_and_only_what_is_found_is_shown(steady):
    def find(query):
        return bt.Use("find_tools", {"query": query})

    searches = [find("sending Money"), find("money"), find("reserve an item"), find("report 17")]
    rig = steady(with_registry, solve=[searches[0], PAY, searches[1:], bt.Use("find_tools"), DONE])
    shown = [[spec.name for spec in prompt.tools] for prompt in rig.go().prompts()]
    assert shown[:2] == [["find_tools"], ["find_tools", "pay"]]
    assert shown[-1].count("pay") == 1
    found, _, again, unlisted, reports, wrong = rig.told()
    assert (found, again, reports[0], len(reports)) == (["pay"], ["pay"], "report_17", 5)
    assert "reserve" not in unlisted
    assert (wrong, rig.effects) == ("query: Field required", ["pay 40"])


def team(t, **options):
    helper = bt.Agent(t.research, **{"tools": [t.look_up]} | options)
    tools = [t.look_up, t.pay, t.reserve]
    return bt.Agent(t.solve, tools=tools, permission="act", delegates=[helper], into="verdict")


def delegate(order):
    return bt.Use("research", {"order": order})


def test_a_script_may_name_a_delegate_by_its_node(steady):
    def build(t):
        helper = bt.Agent(t.research, name="helper")
        script[:1] = [bt.Use(helper, {"order": "B"})]
        return bt.Agent(t.solve, delegates=[helper])

    script = [None, DONE]
    assert steady(build, solve=script).go().told() == [{"text": "done"}]


def test_a_delegate_has_a_context_of_its_own_each_time(anywhere):
    def summary(prompt):
        return Verdict(text=f"{prompt.case.order} after {len(prompt.history)}")

    rig = anywhere(team, solve=[PAY, delegate("X"), delegate("Y"), DONE], research=[LOOK, summary])
    assert rig.go().told() == ["receipt", {"text": "X after 1"}, {"text": "Y after 1"}]
    assert rig.prompts()[0].tools[-1].name == "research"
    assert [spec.name for spec in rig.prompts("research")[0].tools] == ["look_up"]


def test_law_18_a_delegate_cannot_use_what_only_its_parent_may(anywhere):
    rig = anywhere(team, solve=[delegate("X"), DONE], research=[PAY, DONE]).go()
    assert rig.told("research") == ["pay was refused (authority): pay is not on the allowlist"]
    assert rig.effects == []


def test_a_delegate_that_fails_or_is_briefed_wrongly_is_a_refusal(steady):
    def build(t):
        return team(t, allowance=bt.Allowance(turns=2))

    rig = steady(build, solve=[bt.Use("research"), delegate("X"), DONE], research=[LOOK]).go()
    wrong, spent = rig.told()
    assert "order: Field required" in wrong
    assert "research has used up its turns" in spent
    assert rig.status == "succeeded"


def test_a_delegate_may_have_delegates(anywhere):
    def build(t):
        inner = bt.Agent(t.judge, tools=[t.pay], permission="ask", asks=FINANCE)
        return team(t, tools=[t.pay], permission="act", delegates=[inner])

    scripts = {"research": [bt.Use("judge", {"order": "Z"}), DONE], "judge": [PAY, DONE]}
    rig = anywhere(build, solve=[delegate("X"), DONE], **scripts).go().approve()
    assert (rig.effects, rig.status) == (["pay 40"], "succeeded")
