"""Temporal properties at the gate."""

from datetime import timedelta

import pytest

import bt_exec as bt
from bt_exec.temporal import called, count, done, once, previously, refused, signal, since, world
from tests.assurance.rig import NO, Sample, Verified, alarm, boom


def item(subject):
    return subject.item


def verify(r, customer, **envelope):
    return r.send(Verified(item=customer), **envelope)


def paying(r):
    return r.tree(bt.Act(r.pay), again=True)


def test_no_payment_before_the_customer_is_verified(r):
    r.unit.require("verified", called(r.pay).implies(once(signal(Verified))), per=item)
    verify(paying(r).go("ann"), "ann").restart().go("bob", "ann")
    assert (r.items(r.pay), r.statuses) == (["ann"], ["failed", "failed", "succeeded"])
    assert r.sim.run("bob").reason == "pay was refused (verified): the call would break it"
    assert r.entries("call.sent")[0]["passed"] == ["verified", "grant"]


def test_at_most_3_refusals_in_10_minutes(r):
    r.unit.require("calm", count(refused(), within=timedelta(minutes=10)) <= 3, on=r.pay)
    paying(r).tree(bt.Act(r.drive), "rogue").script(r.drive, then=NO)
    r.go(1, 2, 3, tree="rogue").go("a").go(4, tree="rogue").restart(after=600).go("b")
    assert r.advance(0.000001).go("c").items(r.pay) == ["a", "c"]


def test_a_verification_can_lapse_or_be_withdrawn(r):
    standing = since(~signal(Sample), signal(Verified), within=10)
    r.unit.require("verified", called(r.pay).implies(standing), per=item)
    paying(r)
    for customer in ("kept", "withdrawn", "lapsed"):
        verify(r, customer)
    r.sample("withdrawn").advance(10).go("kept", "withdrawn").advance(0.000001).go("lapsed")
    assert r.items(r.pay) == ["kept"]


def test_a_duplicate_signal_is_no_event(r):
    r.unit.require("twice", called(r.pay).implies(count(signal(Verified)) >= 2))
    verify(verify(paying(r), "x", id="1"), "x", id="1").go("a")
    assert verify(r, "x", id="2").go("b").items(r.pay) == ["b"]


def test_the_signal_that_starts_a_run_is_in_the_history_of_its_first_call(r):
    r.unit.require("verified", called(r.pay).implies(once(signal(Verified))), per=item)
    r.unit.tree(Verified, name="job")(lambda: bt.Act(r.pay))
    assert verify(r, "ann").items(r.pay) == ["ann"]


def test_a_history_per_run_is_that_run_s_alone_and_ends_with_it(r):
    r.unit.require("reserved", called(r.pay).implies(once(done(r.reserve))), per="run")
    r.tree(bt.Steps(bt.Fallback(bt.Act(r.reserve), bt.Wait(0)), bt.Wait(1), bt.Act(r.pay)))
    r.script(r.reserve, ..., NO).go("a", "b").restart().advance(1)
    assert r.items(r.pay) == ["a"]
    assert [key for key in r.stored() if key.startswith("history/")] == []


def test_a_rate_holds_exactly_under_concurrency(r):
    r.unit.require("rate", count(called(r.pay), within=60) <= 5)
    paying(r).script(r.pay, then=bt.After(5))
    with r.burst():
        r.go(*range(50))
    assert r.restart().advance(60).items(r.pay) == ["0", "1", "2", "3", "4"]
    assert r.go("edge").advance(0.000001).go("next").items(r.pay)[5:] == ["next"]


def test_a_rate_per_key_holds_across_runs(r):
    r.unit.require("once", count(called(r.pay)) <= 1, per=item)
    assert paying(r).go("a", "b", "a", "a/b", "b").items(r.pay) == ["a", "b", "a/b"]


def test_where_picks_the_calls_that_count(r):
    r.unit.require("few", count(called(r.pay, where=lambda call: call.item == "big")) <= 1)
    paying(r).go("big", "small", "big", "small")
    assert r.items(r.pay) == ["big", "small", "small"]


@pytest.mark.parametrize("first", [bt.Unknown(), bt.Unknown(landed=True), bt.Busy("later")])
def test_a_resend_is_not_a_second_call(r, first):
    r.unit.require("once", count(called(r.pay)) <= 1)
    paying(r).script(r.pay, first).go("a", "b").advance(60)
    assert (r.items(r.pay), r.statuses) == (["a"], ["succeeded", "failed"])


@pytest.mark.parametrize(
    "rule",
    [
        lambda r: called(r.pay).implies(~previously(once(called(r.pay)))),
        lambda r: called(r.pay).implies(previously(signal(Verified))),
    ],
    ids=["only once", "just after"],
)
def test_a_resend_is_not_refused_on_account_of_its_own_first_attempt(r, rule):
    r.unit.require("p", rule(r) & once(signal(Verified)))
    verify(paying(r).script(r.pay, bt.Unknown()), "x").go()
    assert verify(r, "x").advance(60).statuses == ["succeeded"]


def test_law_12_a_resend_is_refused_once_its_permission_is_gone(r):
    r.unit.require("verified", called(r.pay).implies(since(~signal(Sample), signal(Verified))))
    verify(paying(r).script(r.pay, bt.Unknown()), "x").go().sample().advance(60)
    assert (r.calls, r.statuses) == (["pay"], ["in_doubt"])


def test_law_12_a_property_is_judged_again_after_an_approval(r):
    r.unit.require("once", count(called(r.pay)) <= 1)
    r.tree(bt.Act(r.pay, approval=bt.Approval("operator"))).go("a", "b")
    for request in reversed(r.sim.approvals()):
        r.sim.approve(request.id, by="olga")
    assert r.items(r.pay) == ["b"]


def test_a_call_that_another_check_refuses_is_not_counted(r):
    r.unit.require("once", count(called(r.pay)) <= 1)
    r.tree(
        r.simplex(bt.Act(r.pay), bt.Holds("not a", ~called(r.pay, where=lambda c: c.item == "a")))
    )
    assert r.go("a", "b").items(r.pay) == ["b"]


def test_a_refusal_of_the_schema_is_counted(r):
    r.unit.require("calm", count(refused()) <= 0, on=r.pay)
    paying(r).tree(bt.Act(r.drive, lambda: {"item": 5}), "rogue").go(tree="rogue").go("b")
    assert r.calls == []


@pytest.mark.parametrize(
    "rule",
    [
        lambda r: (called(r.pay, where=boom) | ~called(r.pay), "unit"),
        lambda r: (called(r.pay), boom),
        lambda r: (called(r.pay), lambda subject: None),
        lambda r: (called(r.pay).implies(world(boom)), "run"),
        lambda r: (called(r.pay).implies(world(lambda world: "yes")), "unit"),
        lambda r: (called(r.pay).implies(world(lambda world: not world.level > 1)), "unit"),
    ],
    ids=["where", "per", "no key", "world", "no answer", "nan"],
)
def test_law_6_a_function_that_raises_gives_no_answer_or_reads_nan_refuses(r, rule):
    formula, per = rule(r)
    r.unit.require("p", formula, per=per)
    assert (paying(r).set(level="nan").go().calls, r.statuses) == ([], ["failed"])


def test_law_6_a_history_that_missed_an_event_refuses_until_it_is_rearmed(r):
    flagged = signal(Sample, where=lambda sample: int(sample.item) > 0)
    r.unit.require("clean", called(r.pay).implies(~once(flagged)))
    paying(r).go("a").sample("?").sample("?").restart().go("b").rearm("clean").go("c")
    assert (r.items(r.pay), len(r.entries("property.failed"))) == (["a", "c"], 1)
    assert "ValueError" in r.sim.run("b").reason


def test_a_rule_per_key_can_read_the_world_as_it_is_now(r):
    r.unit.require("p", called(r.pay).implies(once(signal(Verified)) & ~world(alarm)), per=item)
    verify(paying(r), "a").set(alarm=True).go("a").set(alarm=False).go("a")
    assert r.statuses == ["failed", "succeeded"]


def test_the_stored_history_does_not_grow_with_events(r):
    def size_after_events():
        for _ in range(30):
            verify(r, "x").sample().advance(1)
        return sum(len(text) for key, text in r.stored().items() if key.startswith("history/"))

    recent = once(signal(Verified), after=2, within=2.5)
    r.unit.require("p", recent & (count(signal(Sample)) <= 3), on=r.pay)
    size_after_events()
    assert size_after_events() == size_after_events() > 0
