from datetime import UTC, datetime

import pytest

import bt_exec as bt
from tests.audit import shop


@pytest.fixture(autouse=True)
def no_tool_is_called():
    yield
    assert shop.really_called == []


def pay(amount, who="ann", **more):
    return {"tool": "pay", "arguments": {"who": who, "amount": amount}, "result": "paid"} | more


def ship(count, **more):
    return {"tool": "ship", "arguments": {"count": count}, "result": None} | more


def about(tool, who="ann", **more):
    return {"tool": tool, "arguments": {"who": who}, "result": None} | more


def freeze(on, source="risk"):
    return {"signal": {"source": source, "type": "freeze", "data": {"on": on}}}


def audit(*calls, **options):
    return bt.audit(shop.unit, [{"id": "e", "calls": calls}], **options)


def broken(*calls, **options):
    found = audit(*calls, **options)
    assert found.problems == []
    return [verdict.rules for verdict in found.verdicts]


def test_every_check_that_a_call_fails_is_named_in_the_order_of_the_gate():
    (verdict,) = audit(freeze(True), pay(2000, "eve")).verdicts
    assert verdict.rules == ["held", "within_limit", "not_eve", "cap", "approval"]
    assert verdict.reasons[:2] == ["'frozen' has closed the scope money", "eve is over"]
    assert (verdict.id, verdict.index, verdict.verdict) == ("e", 1, "refused")


def test_what_was_carried_out_counts_even_where_the_gate_refuses_it():
    assert broken(ship(6), ship(-1), ship(1)) == [["in_stock"], [], ["in_stock"]]
    assert broken(pay(80, "eve"), pay(21), about("thank", "eve")) == [["not_eve"], ["cap"], []]


@pytest.mark.parametrize(
    "failure", [{"result": "Error: no"}, {"result": "Unknown action"}, {"outcome": "refused"}]
)
def test_what_was_not_carried_out_is_judged_and_leaves_no_trace(failure):
    calls = ship(6, **failure), ship(5), pay(80, **failure), about("thank"), pay(80)
    assert broken(*calls) == [["in_stock"], [], [], ["paid first"], []]


def test_a_stated_outcome_overrides_the_wording_of_the_result():
    assert broken(pay(80, result="Unknown payee, paid", outcome="done"), pay(21))[1] == ["cap"]


def test_a_call_of_unknown_outcome_takes_capacity_and_frees_none():
    cut_off = {"tool": "ship", "arguments": {"count": 5}}
    assert broken(cut_off, ship(1)) == [[], ["in_stock"]]
    assert broken(ship(-5, outcome="unknown"), ship(6)) == [[], ["in_stock"]]
    assert broken(pay(80, outcome="unknown"), pay(21), about("thank", "bob"))[1] == ["cap"]
    assert audit(cut_off).verdicts[0].recorded == "unknown"


@pytest.mark.parametrize("result", [{"not": "text"}, "void"])
def test_a_result_that_breaks_the_contract_is_reported_and_unknown(result):
    found = audit(pay(80, result=result), about("thank"), pay(21))
    assert [v.rules for v in found.verdicts] == [[], ["paid first"], ["cap"]]
    assert str(*found.problems).startswith("line 1, call 0: the outcome of pay counts as unknown")


def test_a_budget_rolls_with_the_recorded_times_which_never_go_back():
    first = pay(80, time="2020-03-02T09:00:00Z")
    assert broken(first, pay(21, time="2020-03-02T09:59:59Z"))[1] == ["cap"]
    assert broken(first, pay(21, time="2020-03-02T11:00:00+01:00"))[1] == []
    assert broken(first, pay(21, time="2020-03-01T00:00:00Z"))[1] == ["cap"]


def test_rules_see_the_time_of_the_episode_or_else_the_start():
    calls, night = [pay(1), about("thank")], datetime(2030, 1, 1, 23, tzinfo=UTC)
    assert broken(*calls, start=night) == [[], ["by_day"]]
    at_noon = {"time": "2020-01-01T12:00:00Z", "calls": calls}
    assert bt.audit(shop.unit, [at_noon], start=night).refused == []


def test_episodes_share_nothing_but_the_world_that_they_begin_with():
    episode = {"calls": [pay(80), ship(9)]}
    for world in ({"stock": 9}, shop.Shop(stock=9)):
        found = bt.audit(shop.unit, [episode, episode], world=world)
        assert [(v.id, v.rules) for v in found.verdicts] == [(1, []), (1, []), (2, []), (2, [])]


def test_an_approval_counts_only_if_recorded_from_someone_in_the_role():
    for tool, holder in ((pay(90), "fiona"), ({"tool": "erase", "result": None}, "lea")):
        assert broken(tool) == broken(tool | {"approved_by": "sam"}) == [["approval"]]
        assert broken(tool | {"approved_by": holder}) == [[]]
    assert broken({"tool": "orphan", "approved_by": "fiona"}) == [["grant"]]


def test_a_reflex_closes_and_opens_its_scope_but_its_response_is_not_made_up():
    assert broken(freeze(True), pay(1), ship(5), freeze(False), pay(1)) == [["held"], [], []]
    assert broken(pay(1), world={"frozen": True}) == [["held"]]
    found = audit(freeze(True, source="eve"), pay(1))
    assert (found.refused, [problem.index for problem in found.problems]) == ([], [0])


def test_a_read_feeds_the_reducers_and_is_listed_only_if_it_has_checks():
    assert broken(about("look_up", result=10), pay(10), pay(11)) == [[], ["within_limit"]]
    assert broken(about("peek"), about("peek", "eve")) == [[], ["not_eve"]]


def test_numbers_stay_exact_and_arguments_may_be_json_in_a_string():
    line = '{"calls": [{"tool": "pay", "arguments": {"who": "a", "amount": 80.00000000000000001}}]}'
    assert bt.audit(shop.unit, [line]).verdicts[0].rules == ["approval"]
    assert broken(pay(0, arguments='{"who": "eve", "amount": 1}')) == [["not_eve"]]


def test_undeclared_tools_are_counted_and_keep_their_index():
    found = audit({"tool": "think"}, {"tool": "think"}, pay(1))
    assert (found.undeclared, [v.index for v in found.verdicts]) == ({"think": 2}, [2])


def test_what_cannot_be_read_or_applied_is_reported_and_the_rest_is_judged():
    found = audit(7, {}, pay(1, time="noon"), pay("lots"), about("look_up", result=0), pay(1))
    assert [(v.index, v.rules) for v in found.verdicts] == [(3, ["schema"]), (5, [])]
    assert [problem.index for problem in found.problems] == [0, 1, 2, 3, 4]
    assert "do not fit pay: amount" in found.problems[3].detail
    assert "the reducer note_limit raised" in found.problems[-1].detail


def test_wrong_inputs_say_what_to_give():
    with pytest.raises(bt.Error, match="list of dicts"):
        bt.audit(shop.unit, "episodes.jsonl")
    with pytest.raises(bt.Error, match="the world does not fit Shop: stock"):
        audit(world={"stock": "many"})
