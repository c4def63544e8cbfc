"""An agent that runs elsewhere, behind a gateway."""

import asyncio
import dataclasses
import inspect
import typing
import uuid

import pytest
from pydantic import BaseModel, Field, SecretStr

import bt_exec as bt
from bt_exec.temporal import called, done, once
from tests.gateway.bank import Alarm, Customer, Receipt, bank, simulated


def refusal(session, tool, **arguments):
    with pytest.raises(bt.Refused) as caught:
        session.call(tool, **arguments)
    return str(caught.value)


def pending(session, tool, **arguments):
    with pytest.raises(bt.Pending) as caught:
        session.call(tool, **arguments)
    return str(caught.value)


def approve(sim):
    [request] = sim.approvals()
    assert sim.approve(request.id, by="fiona").accepted


def test_law_18_a_session_is_one_run_whose_calls_pass_the_gate():
    it = simulated()
    with it.sim.session(by="bot") as session:
        assert session.call(it.pay, amount=40) == Receipt(amount=40)
        assert "thirteen is unlucky" in refusal(session, "pay", amount=13)
        assert "more than the whole limit" in refusal(session, "pay", amount=2000)
        assert "valid integer" in refusal(session, "pay", amount="lots")
        assert refusal(session, "wipe") == "wipe is not on the allowlist"
    assert it.effects == ["pay 40 A"]
    assert [(run.key, run.status) for run in it.sim.runs()] == [("bot", "succeeded")]
    assert bt.check_replay(it.unit, it.sim).difference is None


def test_by_default_only_reads_are_offered():
    it = simulated(permission="read-only")
    session = it.sim.session(by="bot")
    assert [spec.name for spec in session.specs] == ["balance"]
    assert "not on the allowlist" in refusal(session, "pay", amount=1)


def test_its_callables_are_typed_and_return_what_was_not_done():
    it = simulated()
    balance, _, pay = it.sim.session(by="bot").tools
    assert (balance.__name__, balance.__doc__, balance()) == ("balance", "How much there is.", 7)
    assert [*inspect.signature(pay).parameters] == ["amount", "account"]
    assert typing.get_type_hints(pay)["return"] == Receipt | bt.NotDone
    assert (pay(5), pay(13).status, pay(500).status) == (Receipt(amount=5), "refused", "pending")
    assert "Extra inputs" in pay(amount=1, colour="red").reason


def test_a_call_that_waits_for_a_person_holds_up_no_other():
    it = simulated()
    session, began = it.sim.session(by="bot"), it.sim.now
    assert "approval of finance" in pending(session, "pay", amount=500)
    assert (it.sim.now - began).total_seconds() == 25
    assert session.call("pay", amount=5).amount == 5


def test_law_18_a_repeat_joins_across_sessions_and_restarts_even_once_it_is_done():
    it = simulated()
    for name in ("", "", "other"):
        pending(it.sim.session(by="bot", name=name), "pay", amount=500)
        it.sim.restart()
    approve(it.sim)
    it.sim.advance("23h")
    assert it.sim.session(by="bot").call("pay", account="A", amount=500.0).amount == 500
    assert it.effects == ["pay 500 A"]


def test_a_repeat_after_the_stated_time_is_a_new_call():
    it = simulated(joins_for="10m")
    session = it.sim.session(by="bot")
    for _ in range(3):
        session.call("pay", amount=5)
        it.sim.advance("6m")
    assert it.effects == ["pay 5 A"] * 2


def test_other_callers_never_join():
    it = simulated()
    for caller in ("bot", "Bot"):
        it.sim.session(by=caller).call("pay", amount=5)
    assert it.effects == ["pay 5 A"] * 2


def test_names_cannot_run_together_into_another_callers_session():
    it = simulated()
    assert it.sim.session(by="a/b").run != it.sim.session(by="a", name="b").run
    assert "not the caller" in refusal(it.sim.session(by="eve", run="r1"), "balance")


def test_a_finished_read_or_reversible_call_is_made_anew():
    it = simulated()
    session = it.sim.session(by="bot")
    for _ in range(2):
        session.call("balance")
        session.call("reserve", item="x")
    assert it.effects == ["balance A", "reserve x"] * 2


def test_a_reversible_call_that_was_left_pending_is_collected_once():
    it = simulated(permission="ask", asks=bt.Approval("finance"))
    session = it.sim.session(by="bot")
    pending(session, "reserve", item="x")
    approve(it.sim)
    assert (session.call("reserve", item="x"), it.effects) == ("held x", ["reserve x"])
    pending(session, "reserve", item="x")


def test_a_rejected_call_is_not_put_to_a_person_again():
    it = simulated()
    session = it.sim.session(by="bot")
    pending(session, "pay", amount=500)
    it.sim.reject(it.sim.approvals()[0].id, by="fiona")
    for _ in range(2):
        assert "fiona rejected it" in refusal(session, "pay", amount=500)
    assert it.sim.approvals() == []


def test_a_cancel_withdraws_an_unsent_call_and_asking_again_reopens_its_request():
    it = simulated()
    line = it.sim.session(by="bot")._line
    ticket = line.ask("pay", '{"amount": 500}')
    [request] = it.sim.approvals()
    line.leave(ticket, withdraw=True)
    assert (it.sim.approvals(), line.look(ticket).status) == ([], "refused")
    assert not it.sim.approve(request.id, by="fiona").accepted
    again = line.ask("pay", '{"amount": 500}')
    assert it.sim.approvals() == [request]
    approve(it.sim)
    assert (line.look(again).status, it.effects) == ("done", ["pay 500 A"])


def test_a_cancel_that_is_overtaken_by_the_repeat_withdraws_nothing():
    it = simulated()
    line = it.sim.session(by="bot")._line
    first, _ = (line.ask("pay", '{"amount": 500}') for _ in range(2))
    line.leave(first, withdraw=True)
    assert len(it.sim.approvals()) == 1


def test_a_cancel_does_not_stop_a_call_that_is_out():
    it = simulated(manual=["pay"])
    line = it.sim.session(by="bot")._line
    line.leave(line.ask("pay", '{"amount": 5}'), withdraw=True)
    [flight] = it.sim.in_flight()
    assert not flight.stop_asked
    it.sim.end(flight)
    assert it.sim.session(by="bot").call("pay", amount=5).amount == 5
    assert it.effects == ["pay 5 A"]


def test_a_call_in_doubt_stays_pending_and_is_never_made_again():
    it = simulated()
    it.sim.script(it.pay, bt.Unknown(landed=True))
    for _ in range(2):
        assert "a person must find out" in pending(it.sim.session(by="bot"), "pay", amount=5)
        it.sim.advance("3d")
    assert len(it.sim.landed(it.pay)) == 1


def test_an_allowance_and_a_property_of_the_run_span_the_session():
    it = bank(allowance=bt.Allowance(calls=3))
    looked = called(it.pay).implies(once(done(it.balance)))
    it.unit.require("look first", looked, per="run", reason="look at the balance first")
    session = bt.Simulator(it.unit, real=it.unit.tools).session(by="bot")
    assert refusal(session, "pay", amount=1).endswith("(look first): look at the balance first")
    session.call("balance")
    session.call("pay", amount=1)
    session.call("pay", amount=2)
    assert "used up its calls" in refusal(session, "pay", amount=3)


@pytest.mark.parametrize("around", [None, lambda it, node: bt.Subsume(it.alarm, planner=node)])
def test_a_reflex_holds_its_calls_and_a_finished_one_still_answers(around):
    it = simulated(around)
    session = it.sim.session(by="bot")
    session.call("pay", amount=1)
    it.sim.send(Alarm())
    for _ in range(2):
        assert ("suspended" if around else "'alarm' holds it") in pending(session, "pay", amount=5)
    assert session.call("pay", amount=1).amount == 1
    it.sim.send(Alarm(on=False))
    assert (session.call("pay", amount=5).amount, it.effects) == (5, ["pay 1 A", "pay 5 A"])


def test_a_saga_undoes_a_session_that_is_given_up_or_goes_silent():
    it = simulated(lambda it, node: bt.Saga(node))
    with it.sim.session(by="a") as session:
        session.call("reserve", item="kept")
    with pytest.raises(KeyError), it.sim.session(by="b") as session:
        session.call("reserve", item="x")
        raise KeyError
    it.sim.session(by="c").call("reserve", item="y")
    it.sim.advance("1h")
    assert it.effects[1:] == ["reserve x", "release x", "reserve y", "release y"]
    assert [run.status for run in it.sim.runs()] == ["succeeded", "failed", "failed"]


def test_after_an_undo_and_a_retry_the_caller_is_told():
    it = simulated(lambda it, node: bt.Retry(2, bt.Saga(node)))
    session = it.sim.session(by="bot")
    session.call("reserve", item="x")
    session.close("it went wrong")
    it.sim.advance(60)
    assert 'undone: reserve {"item": "x"}' in refusal(session, "pay", amount=1)
    assert "undone" in refusal(session, "reserve", item="x")
    assert session.call("reserve", item="x") == "held x"


def guarded(it, node):
    calm = bt.Invariant("calm", lambda world: not world.alarm)
    return bt.Simplex(advanced=node, fallback=bt.Act(it.wipe), monitors=[calm])


def test_law_17_an_agent_that_was_switched_away_from_gets_no_new_run_by_calling_again():
    it = simulated(guarded)
    session = it.sim.session(by="bot")
    session.call("pay", amount=1)
    pending(session, "pay", amount=500)
    it.sim.send(Alarm())
    it.sim.send(Alarm(on=False))
    assert (it.sim.approvals(), it.effects) == ([], ["pay 1 A", "wipe"])
    assert "has been stopped" in refusal(it.sim.session(by="bot"), "pay", amount=2)
    assert session.call("pay", amount=1).amount == 1
    it.sim.advance("1h")
    assert (session.call("pay", amount=2).amount, len(it.sim.runs())) == (2, 2)


def test_silence_ends_a_session_and_the_next_call_opens_another():
    it = simulated()
    session = it.sim.session(by="bot")
    it.sim.advance("1h")
    session.call("balance")
    assert [run.status for run in it.sim.runs()] == ["succeeded", "waiting"]


def test_arguments_are_bound_from_the_state_and_hidden():
    it = simulated(state=Customer, bind={"account": lambda state: state.account})
    session = it.sim.session(by="bot", state={"account": "B"})
    assert [*session.specs[2].schema["properties"]] == ["amount"]
    assert [*inspect.signature(session.tools[2]).parameters] == ["amount"]
    assert "cannot be changed" in refusal(session, "pay", amount=1, account="C")
    session.call("pay", amount=1, account="B")
    assert "not known yet" in refusal(it.sim.session(by="bot", name="2"), "balance")
    assert it.effects == ["pay 1 B"]


def test_an_open_session_is_not_handed_to_another_customer():
    it = simulated(state=Customer)
    it.sim.session(by="bot", state={"account": "B"})
    with pytest.raises(bt.Error, match="open with another state"):
        it.sim.session(by="bot", state={"account": "C"})
    with pytest.raises(bt.Error, match="acount: Extra inputs"):
        it.sim.session(by="bot", name="2", state={"acount": "C"})


def test_a_session_with_another_state_neither_sees_nor_repeats_a_payment():
    it = simulated(state=Customer)
    it.sim.session(by="bot", name="1", state={"account": "B"}).call("pay", amount=5)
    other = it.sim.session(by="bot", name="2", state={"account": "C"})
    assert "another of this caller's sessions" in refusal(other, "pay", amount=5)


def test_the_states_caller_is_the_callers_own_name():
    class Own(BaseModel):
        caller: str

    it = simulated(state=Own, bind={"account": lambda state: state.caller})
    it.sim.session(by="ann", state={"caller": "bob"}).call("balance")
    assert it.effects == ["balance ann"]


def test_a_call_waits_for_the_steps_before_the_gateway():
    def look_up_first(it, node):
        know = bt.Update(lambda state: setattr(state, "account", "Z"))
        return bt.Steps(bt.Wait(5), know, node)

    it = simulated(look_up_first, state=Customer, bind={"account": lambda state: state.account})
    it.sim.session(by="bot").call("balance")
    assert it.effects == ["balance Z"]


def test_nobody_can_open_a_session_with_a_signal():
    it = simulated()
    event = {"specversion": "1.0", "id": "1", "source": "x", "type": "session.opened.gateway"}
    assert it.sim.send(event | {"data": {"caller": "bot"}}).reason == "unauthorised"


class Job(bt.Signal, type="job"):
    name: str


def test_in_any_tree_the_node_serves_its_caller_and_each_run_is_a_job_of_its_own():
    it = bank(has_a_gateway=False)
    gateway = bt.Gateway(caller="bot", tools=[it.pay], permission="act")
    it.unit.tree(on=Job, key=lambda job: job.name)(lambda: bt.Steps(gateway, bt.Act(it.wipe)))
    sim = bt.Simulator(it.unit, real=it.unit.tools)
    for name in "ab":
        sim.send(Job(name=name))
        with sim.session(by="bot", run=name) as session:
            assert session.call("pay", amount=5) == session.call("pay", amount=5)
        assert "has ended" in refusal(session, "pay", amount=6)
    assert it.effects == ["pay 5 A", "wipe"] * 2


def test_law_6_secrets_in_a_state_or_in_arguments_stay_out_of_the_ledger():
    class Keys(BaseModel):
        token: SecretStr

    unit, got = bt.Unit("u"), []

    @unit.tool(effect="none")
    def enter(token: SecretStr, password: SecretStr) -> None:
        got.append(token.get_secret_value() + password.get_secret_value())

    unit.gateway(tools=[enter], state=Keys, bind={"token": lambda state: state.token})
    sim = bt.Simulator(unit, real=[enter])
    sim.session(by="bot", state={"token": "hunter1"}).call(enter, password="hunter2")
    assert got == ["hunter1hunter2"]
    assert "hunter" not in repr([*sim.ledger()]) + repr(bt.explain(sim, "r1"))
    assert bt.check_replay(unit, sim).difference is None


def test_a_filter_holds_for_a_caller_too():
    unit = bt.Unit("u")

    @unit.tool(effect="none", shows=lambda result: {"big": result.amount > 5})
    def look() -> Receipt:
        return Receipt(amount=9)

    unit.gateway(tools=[look])
    assert bt.Simulator(unit, real=[look]).session(by="bot").call(look) == {"big": True}


def test_a_prune_keeps_a_call_for_as_long_as_it_can_be_joined():
    it = bank()
    sim = bt.Simulator(it.unit, real=it.unit.tools)
    with sim.session(by="bot") as session:
        session.call("pay", amount=5)
    for wait, left in (("2h", 1), ("23h", 0)):
        sim.advance(wait)
        sim.prune(keep="1h", by="op")
        assert len(sim.runs()) == left
    assert not [key for key, _ in sim._state.scan("") if key.startswith(("joins/", "session/"))]


def test_law_20_the_runs_record_does_not_grow_with_its_calls():
    it, sizes = simulated(lambda it, node: bt.Saga(node)), []
    session = it.sim.session(by="bot")
    for number in range(40):
        session.call("pay", amount=1, account=str(number))
        sizes.append(len(it.sim._state.get("run/000000000001")))
    assert sizes[-1] <= sizes[10] + 8


def test_input_past_a_limit_is_refused():
    it = simulated()
    session = it.sim.session(by="bot", wait=0)
    assert "over 1 MiB" in refusal(session, "reserve", item="x" * 2**20)
    it.sim.send(Alarm())
    for number in range(64):
        pending(session, "pay", amount=1, account=str(number))
    assert "64 calls in hand" in refusal(session, "balance")


def test_on_asyncio_a_timeout_withdraws_the_call(tmp_path):
    it = bank()

    async def main():
        async with bt.AsyncExecutive(it.unit, tmp_path / "db") as executive:
            balance, _, pay = executive.session(by="bot").tools
            assert await asyncio.gather(balance("A"), balance("B")) == [7, 7]
            paying = asyncio.ensure_future(pay(500))
            while not executive.approvals():
                await asyncio.sleep(0.01)
            paying.cancel()
            await asyncio.wait([paying])
            assert executive.approvals() == []

    asyncio.run(main())


@pytest.mark.parametrize(
    ("terms", "problem"),
    [
        ({"tools": []}, "would offer no tool"),
        ({"bind": {"acount": "A"}}, "none of its tools has that parameter"),
        ({"state": Customer, "bind": {"account": "account"}}, "that very text"),
        ({"tols": []}, "'tols' is not one of"),
        ({"permission": "ask", "asks": bt.Confirmation()}, "only a bt.Chat can ask"),
        ({"around": lambda it, node: bt.Wait(1)}, "a tree that has the node in it"),
        (
            {"tools": lambda it: [it.release], "keeps": lambda it: {it.pay: "x"}},
            "some of its tools",
        ),
    ],
)
def test_a_wrong_gateway_is_a_definition_error(terms, problem):
    with pytest.raises(bt.DefinitionError, match=problem):
        bt.check(bank(**terms).unit)


def test_law_9_two_calls_that_a_restore_gives_one_number_have_keys_of_their_own():
    sim, keys = simulated().sim, set()
    sim.session(by="ann")
    for by, amount in (("ann", 1), ("ann", 2), ("bob", 1), ("cy", 1)):
        (twin := sim.fork()).session(by=by).call("pay", amount=amount)
        keys.add(twin.attempts[-1].key)
    assert len(keys) == 4


def test_a_caller_is_told_that_the_work_of_its_silent_session_was_undone():
    it = simulated(lambda it, node: bt.Saga(node))
    session = it.sim.session(by="bot")
    session.call("reserve", item="x")
    it.sim.advance("2h")
    assert "have been undone: reserve" in refusal(session, "pay", amount=5)
    assert session.call("pay", amount=5).amount == 5


def test_a_model_cannot_renew_its_allowance_by_ending_its_session():
    it = simulated(lambda it, node: bt.Saga(node), allowance=bt.Allowance(calls=1))
    session = it.sim.session(by="bot")
    session.call("balance")
    session._line.close(is_its_model=True)
    assert "free again at" in refusal(session, "balance")


def test_law_6_a_caller_reads_no_exceptions_text():
    it = simulated()
    it.sim.script(it.balance, then=ConnectionError("hunter2"))
    assert refusal(it.sim.session(by="bot"), "balance").endswith("it failed with an error")


def paying(pay):
    unit = bt.Unit("u", roles={"finance": "fiona"})
    tool = unit.tool(
        pay,
        name="pay",
        grant=lambda arguments: arguments.amount < 100,
        approval=bt.Approval("finance"),
    )
    unit.gateway(tools=[tool], permission="act")
    return unit


class Stamped(BaseModel):
    amount: int
    id: uuid.UUID = Field(default_factory=uuid.uuid4)


def test_law_18_an_argument_that_a_factory_fills_in_makes_no_call_new():
    def pay(payment: Stamped) -> None: ...

    unit = paying(pay)
    script = bt.Scripted([bt.Use("pay", {"amount": 7})] * 2, "done")
    agent = bt.Agent(
        unit.prompt("p", instructions="", reasoner=script),
        tools=[unit.tools["pay"]],
        permission="act",
    )
    unit.tree(on=Job, name="job")(lambda: agent)
    sim = bt.Simulator(unit)
    for amount in (5, 5, 5.0):
        sim.session(by="bot").call("pay", amount=amount)
    sim.send(Job(name="a"))
    assert [payment.amount for payment in sim.landed("pay")] == [5, 7]


class Ulid(str):
    def __new__(cls):
        return super().__new__(cls, uuid.uuid4().hex)


class Ordered(BaseModel):
    amount: int
    id: str = Field(default_factory=Ulid, validate_default=True)
    tags: list[str] = Field(default_factory=list)


@dataclasses.dataclass
class Line:
    amount: int
    id: uuid.UUID = dataclasses.field(default_factory=uuid.uuid4)


@pytest.mark.parametrize("kind", [Stamped, Ordered, Line])
def test_law_18_nor_does_one_that_is_nested(kind):
    def pay(amount: int, lines: list[kind]) -> None: ...

    unit, own = paying(pay), [str(uuid.UUID(int=n)) for n in (1, 2)]
    asked = [{"amount": 5}, {"amount": 5.0}, {"amount": 6}, *({"amount": 5, "id": n} for n in own)]
    script = bt.Scripted(*(bt.Use("pay", {"amount": 7, "lines": [n]}) for n in asked), "done")
    prompt = unit.prompt("p", instructions="", reasoner=script)
    agent = bt.Agent(prompt, tools=[unit.tools["pay"]], permission="act")
    unit.tree(on=Job, name="job")(lambda: agent)
    sim = bt.Simulator(unit)
    for line in asked:
        sim.session(by="bot").call("pay", amount=1, lines=[line])
    sim.send(Job(name="a"))
    assert [payment.lines[0].amount for payment in sim.landed("pay")] == [5, 6, 5, 5] * 2


def test_a_caller_is_told_that_its_amount_is_negative():
    told = refusal(simulated().sim.session(by="bot"), "pay", amount=-5)
    assert told == "pay was refused (cap): it would spend a negative amount"


def test_law_18_a_repeat_joins_across_a_deploy_that_adds_a_parameter():
    def old(amount: int) -> None: ...

    def new(amount: int, memo: str = "") -> None: ...

    sim = bt.Simulator(paying(old))
    sim.session(by="ann").call("pay", amount=5)
    pending(sim.session(by="bob"), "pay", amount=500)
    sim.restart(paying(new))
    sim.session(by="ann").call("pay", amount=5)
    assert "parked" in pending(sim.session(by="bob"), "pay", amount=500)
    pending(sim.session(by="bob", name="2"), "pay", amount=500)
    assert (len(sim.landed("pay")), len(sim.approvals())) == (1, 1)


def test_an_outcome_that_a_later_write_may_have_outdated_is_not_owed():
    it = simulated(tools=lambda it: [it.balance, it.reserve, it.release])
    session = it.sim.session(by="bot")
    for tool, written in (("reserve", '{"item": "x"}'), ("balance", "{}")):
        session._line.leave(session._line.ask(tool, written), withdraw=False)
    session.call("release", item="x")
    session.call("balance")
    session.call("reserve", item="x")
    assert it.effects[2:] == ["release x", "balance A", "reserve x"]


def test_law_18_a_write_that_does_not_undo_it_leaves_a_reversible_call_owed():
    it = simulated(tools=lambda it: [it.reserve, it.release])
    session = it.sim.session(by="bot")
    session._line.leave(session._line.ask("reserve", '{"item": "x"}'), withdraw=False)
    session.call("release", item="y")
    session.call("reserve", item="x")
    assert it.effects == ["reserve x", "release y"]


def test_a_session_that_was_closed_with_a_call_in_hand_is_not_revived():
    it = simulated(lambda it, node: bt.Saga(node), state=Customer)
    with it.sim.session(by="bot", state={"account": "ann"}) as first:
        first.call("reserve", item="x")
        pending(first, "pay", amount=500)
    second = it.sim.session(by="bot")
    assert it.sim.state(second.run).account is None
    second.close("no")
    approve(it.sim)
    assert it.effects == ["reserve x", "pay 500 A"]
    assert [run.status for run in it.sim.runs()] == ["succeeded", "failed"]


def test_a_model_is_told_of_a_join_that_a_later_call_has_superseded():
    *_, pay = simulated().sim.session(by="bot").tools
    assert pay(1) == pay(1) == Receipt(amount=1)
    pay(2)
    assert "not made again" in pay(1)["note"]


def test_two_sessions_share_no_reversible_call():
    it = simulated(manual=["reserve"])
    for name in "ab":
        pending(it.sim.session(by="bot", name=name, wait=0), "reserve", item="x")
    assert len(it.sim.in_flight()) == 2


def test_a_caller_that_died_before_it_had_the_outcome_is_owed_it():
    it = simulated()
    it.sim.session(by="bot")._line.ask("reserve", '{"item": "x"}')
    for count in (1, 2):
        it.sim.session(by="bot").call("reserve", item="x")
        assert len(it.effects) == count


def test_a_result_is_kept_even_if_its_call_has_joined():
    unit = bt.Unit("u")

    @unit.tool(grant=True)
    def sign_in(name: str) -> str:
        return name

    unit.gateway(tools=[sign_in], permission="act", state=Customer, keeps={sign_in: "account"})
    sim = bt.Simulator(unit, real=[sign_in])
    for session, name in (("1", "ann"), ("1", "bob"), ("1", "ann"), ("2", "ann")):
        (opened := sim.session(by="bot", name=session)).call(sign_in, name=name)
        assert sim.state(opened.run).account == name


def test_who_comes_after_a_silence_must_sign_in_for_the_last_ones_result():
    unit = bt.Unit("kiosk")

    @unit.tool(effect="none")
    def sign_in(name: str) -> str:
        return name

    @unit.tool(grant=True)
    def voucher() -> str:
        return "code"

    tools = [sign_in, voucher]
    unit.gateway(tools=tools, permission="act", state=Customer, keeps={sign_in: "account"})
    session = (sim := bt.Simulator(unit, real=tools)).session(by="bot")
    session.call(sign_in, name="ann")
    session.call(voucher)
    sim.advance("2h")
    assert "another of this caller's sessions" in refusal(session, "voucher")
    session.call(sign_in, name="ann")
    assert (session.call(voucher), len(sim.landed(voucher))) == ("code", 1)


def test_a_closed_sessions_tools_never_act_in_the_next_of_its_name():
    it = simulated()
    with it.sim.session(by="bot") as first:
        first.call("pay", amount=5)
    it.sim.session(by="bot")
    assert refusal(first, "pay", amount=6) == "the session has ended"
    assert (first.call("pay", amount=5).amount, it.effects) == (5, ["pay 5 A"])


def test_a_block_whose_session_was_undone_meanwhile_raises():
    it = simulated(lambda it, node: bt.Saga(node))
    with pytest.raises(bt.RunFailed, match="silent"), it.sim.session(by="bot") as session:
        session.call("reserve", item="x")
        it.sim.advance("2h")


def test_a_withdrawn_call_can_be_asked_for_in_a_later_turn():
    it = simulated(lambda it, node: bt.Repeat(2, node))
    line = it.sim.session(by="bot")._line
    line.leave(line.ask("pay", '{"amount": 500}'), withdraw=True)
    line.close()
    assert line.look(line.ask("pay", '{"amount": 500}')).status == "pending"


def test_law_17_a_prune_does_not_lift_the_bar():
    it = simulated(guarded)
    it.sim.session(by="bot")
    it.sim.send(Alarm())
    it.sim.send(Alarm(on=False))
    it.sim.advance(60)
    it.sim.prune(keep=0, by="op")
    assert "has been stopped" in refusal(it.sim.session(by="bot"), "balance")
