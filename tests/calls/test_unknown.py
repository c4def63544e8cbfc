"""Law 10: an unknown outcome is never guessed."""

import pytest

import bt_exec as bt
from tests.calls.rig import DAY, HOUR, LOST, Rig, steps


def paying(*outcomes, then=..., **terms):
    rig = Rig(**terms)
    sim = rig.simulate(bt.Saga(steps(rig.reserve, rig.pay, rig.notify)))
    sim.script(rig.pay, *outcomes, then=then)
    sim.go()
    return sim


def times(sim):
    return [time for tool, time in sim.timeline if tool == "pay"]


def ask_the_bank():
    raise AssertionError("the simulator answers for the receiver")


def test_law_10_a_refusal_is_final_and_is_not_sent_again():
    sim = paying(bt.Refused("no funds"))
    sim.advance(DAY)
    assert (sim.status, sim.sent) == ("failed", ["reserve", "pay", "release"])
    assert sim.run("r1").reason == "pay was refused (receiver): no funds"


@pytest.mark.parametrize("outcome", [LOST, KeyError, SystemExit, bt.After(60, bt.Refused)])
def test_law_10_an_unknown_attempt_that_may_not_be_resent_is_in_doubt(outcome):
    sim = paying(outcome, resend="never")
    sim.advance(DAY)
    assert (sim.status, sim.sent) == ("in_doubt", ["reserve", "pay"])
    assert sim.run("r1").in_doubt == (sim.keys[1],)


@pytest.mark.parametrize("resend", ["same-key", "idempotent"])
def test_law_10_an_unknown_attempt_is_resent_under_the_same_key(resend):
    sim = paying(LOST, bt.Unknown, resend=resend)
    sim.advance(HOUR)
    assert (sim.status, sim.effects) == ("succeeded", ["reserve", "pay", "notify"])
    assert sim.keys[1:4] == [sim.keys[1]] * 3


@pytest.mark.parametrize("refusal", [bt.Refused, bt.Busy, bt.Stopped])
def test_law_10_a_later_refusal_does_not_settle_an_unknown_attempt(refusal):
    sim = paying(LOST, then=refusal)
    sim.advance(DAY)
    assert (sim.status, sim.effects) == ("in_doubt", ["reserve", "pay"])


def test_law_10_a_stop_of_the_resend_does_not_settle_an_unknown_attempt():
    sim = paying(LOST, bt.Stopped)
    sim.cancel("r1", by="olga")
    sim.advance(DAY)
    assert (sim.status, sim.effects) == ("in_doubt", ["reserve", "pay"])


def test_law_10_a_refusal_by_the_gate_does_not_settle_an_unknown_attempt():
    sim = paying(LOST, grant=lambda world: world.allowed)
    sim.set(allowed=False)
    sim.advance(DAY)
    assert (sim.status, sim.sent) == ("in_doubt", ["reserve", "pay"])


def test_law_10_a_closed_scope_only_delays_the_resend():
    sim = paying(LOST)
    sim.set(leaked=True)
    sim.advance(HOUR)
    sim.set(leaked=False)
    assert (sim.status, times(sim)) == ("succeeded", [0, HOUR])


def test_law_10_backoff_doubles_up_to_its_limit_and_then_the_call_is_in_doubt():
    sim = paying(then=bt.Unknown, tries=6, backoff=2, max_backoff=10)
    sim.advance(DAY)
    assert (sim.status, times(sim)) == ("in_doubt", [0, 2, 6, 14, 24, 34])


def test_law_10_a_call_that_was_only_ever_busy_is_refused_when_its_tries_run_out():
    sim = paying(then=bt.Busy, resend="never")
    sim.advance(DAY)
    assert (sim.status, times(sim), sim.effects) == ("failed", [0, 1, 3], ["reserve", "release"])


@pytest.mark.parametrize("first", [bt.Busy, LOST], ids=["certain", "in doubt"])
def test_law_10_retry_after_is_honoured_beyond_the_longest_backoff_and_a_restart(first):
    sim = paying(first, bt.Busy(retry_after=900), max_backoff=5)
    sim.advance(10)
    sim.restart()
    sim.advance(HOUR)
    assert (sim.status, times(sim)) == ("succeeded", [0, 1, 901])


@pytest.mark.parametrize("retry_after", [0.1, -5, float("nan"), "soon", None])
def test_law_10_a_short_or_senseless_retry_after_leaves_the_backoff(retry_after):
    sim = paying(bt.Busy(retry_after=retry_after))
    sim.advance(HOUR)
    assert times(sim) == [0, 1]


def test_law_10_a_crash_uses_up_a_try():
    sim = paying(then=bt.After(5))
    for _ in range(5):
        sim.restart()
        sim.advance(3)
    assert (sim.status, len(times(sim))) == ("in_doubt", 3)


@pytest.mark.parametrize(
    ("lifetime", "down", "status"),
    [(100, 80, "succeeded"), (100, 90, "in_doubt"), (None, 400 * DAY, "succeeded")],
)
def test_law_10_a_resend_must_arrive_within_the_receivers_memory(lifetime, down, status):
    sim = paying(LOST, key_lifetime=lifetime)
    sim.restart(after=down)
    assert (sim.status, len(times(sim))) == (status, 1 if status == "in_doubt" else 2)


def test_law_10_the_key_ages_from_the_first_unknown_attempt_not_the_latest():
    sim = paying(LOST, bt.Unknown, key_lifetime=100, backoff=40)
    sim.advance(HOUR)
    assert (sim.status, times(sim)) == ("in_doubt", [0, 40])


def test_law_10_a_key_that_never_landed_does_not_age():
    sim = paying(bt.Busy(retry_after=500), LOST, key_lifetime=100)
    sim.advance(HOUR)
    assert (sim.status, times(sim)) == ("succeeded", [0, 500, 502])


def test_law_10_a_call_with_no_effect_is_never_in_doubt():
    rig = Rig()
    look = rig.tool("look", effect="none")
    sim = rig.simulate(bt.Act(look))
    sim.script(look, then=bt.Unknown)
    sim.go()
    sim.advance(HOUR)
    assert (sim.status, sim.sent) == ("failed", ["look"] * 3)


def test_law_10_reconcile_settles_a_call_that_happened_without_a_resend():
    sim = paying(LOST, resend="never", reconcile=ask_the_bank)
    sim.advance(HOUR)
    assert (sim.status, sim.sent) == ("succeeded", ["reserve", "pay", "notify"])
    assert sim.entries("call.done", "by")[1] == "reconcile"


def test_law_10_a_call_that_reconcile_shows_not_to_have_happened_is_sent_again():
    sim = paying(bt.Unknown, resend="never", reconcile=ask_the_bank)
    sim.advance(HOUR)
    assert (sim.status, sim.effects) == ("succeeded", ["reserve", "pay", "notify"])


def test_law_10_a_cancelled_call_that_did_not_happen_is_not_sent_again():
    sim = paying(bt.Unknown, reconcile=ask_the_bank)
    sim.cancel("r1", by="olga")
    sim.advance(HOUR)
    assert (sim.status, sim.sent) == ("cancelled", ["reserve", "pay", "release"])


def test_law_10_reconcile_is_still_asked_once_the_key_is_forgotten():
    sim = paying(LOST, key_lifetime=100, reconcile=ask_the_bank)
    sim.restart(after=DAY)
    assert (sim.status, times(sim)) == ("succeeded", [0])


@pytest.mark.parametrize("answer", [lambda: False, lambda: None, lambda: 1 / 0])
def test_law_10_a_reconcile_that_gives_no_clear_answer_settles_nothing(answer):
    def wire() -> str:
        raise ConnectionError

    rig = Rig()
    tool = rig.tool("wire", wire, resend="never", reconcile=answer)
    sim = rig.simulate(bt.Act(tool), real=[tool])
    sim.go()
    sim.advance(DAY)
    assert (sim.status, sim.sent) == ("in_doubt", ["wire"])
    assert len(sim.entries("call.reconciling", "key")) == 3


def test_law_10_a_reconcile_that_finds_nothing_is_not_a_success_of_a_tool_that_may_return_none():
    records = {}
    rig = Rig(resend="never", reconcile=lambda call: records.get(call.key))
    sim = rig.simulate(bt.Act(rig.pay), real=[rig.pay])
    sim.script(rig.pay, bt.Unknown)
    sim.go()
    sim.advance(DAY)
    assert (sim.status, sim.effects) == ("in_doubt", [])


def test_law_10_a_person_says_that_it_happened_and_the_run_goes_on():
    sim = paying(LOST, resend="never")
    assert sim.say_it(happened=True, result="receipt").accepted
    assert (sim.status, sim.sent) == ("succeeded", ["reserve", "pay", "notify"])
    assert sim.entries("call.done", "by")[1] == "olga"


def test_law_10_a_person_says_that_it_did_not_happen_and_the_saga_unwinds():
    sim = paying(bt.Unknown, resend="never")
    assert sim.say_it(happened=False).accepted
    assert (sim.status, sim.effects) == ("failed", ["reserve", "release"])


def test_law_10_only_a_call_in_doubt_can_be_settled_and_only_once():
    sim = paying(bt.After(5, LOST), resend="never")
    reserve, pay = sim.keys

    def settle(run, key, **how):
        return sim.settle(run, key, **{"happened": False, "by": "olga"} | how).reason

    assert settle("r1", pay) == "unknown"
    sim.advance(5)
    wrong = [("r1", reserve), ("r1", ""), ("r1", pay + "-1"), ("r2", pay), ("", pay), ("x1", pay)]
    assert [settle(*each) for each in wrong] == ["unknown"] * 6
    assert settle("r1", pay, happened=True, result=5) == "invalid"
    assert (settle("r1", pay, happened=True), settle("r1", pay)) == ("", "unknown")
    assert sim.status == "succeeded"
