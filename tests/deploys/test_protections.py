"""Law 21: new code drops nothing that protects, unless a migration says so."""

from datetime import timedelta

import pytest

import bt_exec as bt
from bt_exec.kernel.state import keys
from bt_exec.ledger.events import Started
from tests.deploys.shop import DAY, Asked, Leaked, Rotated, ask, deploy, paid, remedies, shop


@pytest.fixture
def sim():
    return bt.Simulator(shop())


def switched(sim):
    sim.script("pay", bt.Refused("fraud"))
    ask(sim, "bad")
    assert sim.switches()


def test_law_21_a_renamed_tree_keeps_its_keys(sim):
    ask(sim, "A")
    deploy(sim, shop(tree="handle/refund"), "renames")
    assert (ask(sim, "A").reason, paid(sim)) == ("duplicate", ["A"])


def test_law_21_a_live_run_follows_its_renamed_tree_and_keeps_its_calls_keys(sim):
    sim.script("hold", bt.After(5))
    sim.send(Asked(order="A"))
    deploy(sim, shop(tree="handle_refund"), "renames")
    sim.advance(60)
    first, again, _ = sim.attempts
    assert (first.key, sim.run("A").status, sim.run("A").tree) == (
        again.key,
        "succeeded",
        "handle_refund",
    )
    assert "handle_refund" in str(bt.draw(sim.run("A")))
    assert "The deploy migrates the run" in str(bt.explain(sim.run("A")))


def test_a_failed_run_can_be_retried_under_its_trees_new_name():
    sim = bt.Simulator(shop(switch=None))
    sim.script("pay", bt.Refused("shut"))
    ask(sim, "A")
    deploy(sim, shop(switch=None, tree="new"), "renames")
    sim.retry("A", by="olga")
    assert (paid(sim), len(sim.landed("hold"))) == (["A"], 1)


def test_a_run_that_needs_more_than_the_new_name_waits_for_migrate(sim):
    sim.send(Asked(order="A"))
    unit = shop(tree="new", switch="other")
    unit.migration("tree", renames={"tree refund": "new"})
    sim.restart(unit)
    assert sim.run("A").status == "parked"
    unit.migration("switch", renames={"switch payouts": "other"})
    sim.restart(unit)
    sim.advance(20)
    assert paid(sim) == ["A"]


@pytest.mark.parametrize("key", [None, lambda asked: f"order-{asked.order}"])
def test_law_21_a_tree_cannot_lose_or_change_its_key(sim, key):
    ask(sim, "A")
    assert 'retires="tree refund"' in remedies(sim, shop(key=key))[-1]


def test_law_21_a_new_key_is_tried_on_every_stored_signal():
    sim = bt.Simulator(shop(rule=None))
    for order in (*range(60), "x"):
        ask(sim, str(order))
    with pytest.raises(bt.StoreError, match="'x' would be 'X'"):
        sim.restart(shop(rule=None, key=lambda asked: asked.order.upper()))


def test_law_21_a_tree_that_takes_over_from_one_that_drains_gets_its_keys(sim):
    ask(sim, "A")
    sim.send(Asked(order="B", amount=2))
    unit = shop(when=lambda: False)
    pay = unit.tools["pay"]
    unit.tree(Asked, key=lambda asked: asked.order, name="new")(lambda: bt.Act(pay))
    deploy(sim, unit, "renames")
    for order in "ABC":
        ask(sim, order, 3)
    assert (paid(sim), sim.run("B").tree) == (["A", "B", "C"], "refund")


def test_law_21_a_tool_that_moves_to_a_new_budget_brings_what_it_has_spent(sim):
    ask(sim, "A", 900)
    unit = shop(budget="new")
    unit.budget("cap", limit=1000, per=DAY)
    deploy(sim, unit, "renames")
    ask(sim, "B", 900)
    assert paid(sim) == ["A"]
    assert sim._state.get(keys.budget("cap")) == sim._state.get(keys.budget("new"))


def test_a_key_that_is_only_written_otherwise_needs_no_migration(sim):
    ask(sim, "A")
    sim.restart(shop(key=lambda asked: str(asked.order)))
    assert ask(sim, "A").reason == "duplicate"


def test_a_new_key_that_cannot_be_tried_must_be_vouched_for(sim):
    ask(sim, "A")
    sim.prune(keep=0, by="olga")
    deploy(sim, shop(key=lambda asked: str(asked.order)), "accepts")
    assert ask(sim, "A").reason == "duplicate"


def test_law_21_a_renamed_budget_keeps_what_is_spent_and_what_is_in_flight(sim):
    sim.script("pay", ..., bt.After(25))
    ask(sim, "A", 400)
    ask(sim, "B", 500)
    deploy(sim, shop(budget="daily cap"), "renames")
    ask(sim, "C", 100)
    ask(sim, "D", 1)
    assert paid(sim) == ["A", "B", "C"]
    assert "1 on top of 1000" in sim.switches()[0].reason


def test_law_21_a_longer_window_must_be_vouched_for_and_keeps_what_is_known(sim):
    ask(sim, "A", 900)
    deploy(sim, shop(window=7 * DAY), "accepts")
    sim.advance(2 * DAY)
    ask(sim, "B", 900)
    assert paid(sim) == ["A"]


def test_a_budget_may_go_once_its_window_is_empty(sim):
    ask(sim, "A", 900)
    sim.advance(DAY)
    sim.restart(shop(budget=None))
    sim.restart(shop(budget=None, scope=None))
    assert sim._state.get(keys.budget("cap")) is None


def test_a_migration_serves_once_so_a_rollback_and_a_second_try_each_need_their_own(sim):
    ask(sim, "A", 900)
    deploy(sim, new := shop(budget="new"), "renames")
    deploy(sim, shop(), "renames")
    deploy(sim, new, "renames")
    ask(sim, "B", 900)
    assert (paid(sim), len(new.migrations)) == (["A"], 2)


def test_a_rename_cannot_overwrite_what_is_in_use(sim):
    ask(sim, "A", 900)
    unit = shop()
    unit.migration("m", renames={"property few": "few", "budget cap": "cap"})
    sim.restart(unit)
    sim.send(Leaked())
    sim._state.apply({keys.newest("other", ""): sim._state.get(keys.newest("key", ""))})
    unit.migration("n", renames={"order other": "key"})
    with pytest.raises(bt.StoreError, match="over one that is in use"):
        sim.restart(unit)


def test_law_21_a_renamed_order_keeps_its_newest_signal(sim):
    sim.send(Leaked(), time=sim.now)
    deploy(sim, shop(order="credential"), "renames")
    assert sim.send(Rotated(), time=sim.now - timedelta(hours=1)).reason == "stale"


@pytest.mark.parametrize(
    "change",
    [{"order": None}, {"rotation_order": "b"}, {"order_key": lambda: 1}, {"protective": False}],
    ids=lambda change: next(iter(change)),
)
def test_law_21_an_order_cannot_be_weakened_in_silence(sim, change):
    sim.send(Leaked())
    deploy(sim, shop(**change), "retires")
    assert sim.send(Rotated(), time=sim.now - timedelta(hours=1)).accepted


@pytest.mark.parametrize(
    ("change", "verb"),
    [
        ({"rule": "twice at most"}, "renames"),
        ({"tool": "send"}, "accepts"),
        ({"per": lambda payment: +payment.amount}, "accepts"),
    ],
)
def test_law_21_a_changed_property_keeps_its_history(sim, change, verb):
    ask(sim, "A")
    ask(sim, "B")
    deploy(sim, shop(**change), verb)
    ask(sim, "C")
    assert "the call would break it" in sim.switches()[0].reason


def test_law_17_a_renamed_switch_stays_on_its_fallback_until_it_is_rearmed(sim):
    switched(sim)
    deploy(sim, shop(switch="auto payouts"), "renames")
    ask(sim, "B", 2)
    assert (paid(sim), [switch.name for switch in sim.switches()]) == ([], ["auto payouts"])
    sim.rearm("auto payouts", by="rita")
    sim.advance(20)
    assert sorted(paid(sim)) == ["B", "bad"]


def test_law_17_a_failed_run_keeps_its_switch_under_its_trees_new_name():
    def release(name):
        unit, never = shop(), bt.Invariant("never", lambda: False)
        sides = {"advanced": bt.Wait(0), "fallback": bt.Wait(0), "back": bt.Rearm("risk")}
        unit.tree(Rotated, name=name, key=lambda: 1)(lambda: bt.Simplex(**sides, monitors=[never]))
        return unit

    sim = bt.Simulator(release("old"))
    sim.send(Rotated())
    deploy(sim, release("new"), "renames")
    assert sim.retry("r1", by="olga").reason == "unauthorised"


@pytest.mark.parametrize("verb", ["accepts", "retires"])
def test_law_21_tenants_cannot_move_between_partitions_in_silence(sim, verb):
    moved = shop()
    moved.partition(by=lambda signal: signal.order)
    sim.fork().restart(moved)
    sim._step(Started("worker", calls_survive=True))
    deploy(sim, moved, verb)


def test_law_17_one_tree_cannot_leave_a_switch_that_another_still_has():
    def release(switch):
        unit = shop(switch=switch)
        rest = {"advanced": bt.Wait(0), "fallback": bt.Wait(0), "back": bt.Rearm("risk")}
        unit.tree(Rotated, name="other")(lambda: bt.Simplex(**rest, scope="unit", name="payouts"))
        return unit

    switched(sim := bt.Simulator(release("payouts")))
    assert 'accepts="switch payouts"' in remedies(sim, release("mine"))[0]


def test_law_16_a_renamed_reflex_responds_once_and_its_runs_go_on_when_it_clears(sim):
    sim.send(Leaked())
    ask(sim, "A")
    deploy(sim, shop(reflex="leaked key"), "renames")
    assert (len(sim.landed("revoke")), sim.run("A").status) == (1, "suspended")
    sim.send(Rotated())
    sim.advance(20)
    assert paid(sim) == ["A"]


def test_law_16_a_response_in_flight_follows_its_renamed_reflex(sim):
    sim.script("revoke", bt.Busy(retry_after=5))
    sim.send(Leaked())
    deploy(sim, shop(reflex="leaked key"), "renames")
    sim.advance(20)
    assert [(run.tree, run.status) for run in sim.runs(responses=True)] == [
        ("leaked key", "succeeded")
    ]


@pytest.mark.parametrize(("verb", "responses"), [("accepts", 1), ("retires", 2)])
def test_law_16_a_new_onset_key_is_no_new_onset_unless_that_is_meant(sim, verb, responses):
    sim.send(Leaked())
    deploy(sim, shop(onset=lambda vault: [vault.leaked]), verb)
    assert len(sim.landed("revoke")) == responses


@pytest.mark.parametrize("change", [{"scope": None}, {"scope": "other"}, {"closes": ()}])
def test_law_21_a_tool_cannot_leave_a_scope_that_is_closed(sim, change):
    sim.send(Leaked())
    assert any('retires="scope of pay"' in line for line in remedies(sim, shop(**change)))
    sim.send(Rotated())
    sim.restart(shop(**change))


@pytest.mark.parametrize(
    "change",
    [{"tree": "x"}, {"budget": "x"}, {"order": "x"}, {"rule": "x"}, {"reflex": "x"}, {"key": None}],
    ids=lambda change: next(iter(change)),
)
def test_what_holds_nothing_yet_may_change_freely(sim, change):
    sim.restart(shop(**change))
    ask(sim, "A")
    assert paid(sim) == ["A"]


@pytest.mark.parametrize(
    "change",
    [{"tree": "x"}, {"key": lambda asked: asked.amount}, {"budget": "x"}, {"order": "x"}],
    ids=["tree", "key", "budget", "order"],
)
def test_a_store_with_no_record_of_its_protections_is_guarded_too(sim, change):
    ask(sim, "A")
    sim.send(Leaked())
    sim._state.apply({keys.PROTECTIONS: None})
    assert remedies(sim, shop(**change))


def test_a_name_is_printed_as_code_that_gives_it_back():
    odd = 'a "b"\\ /%2F\né'
    ask(sim := bt.Simulator(shop(budget=odd, tree=odd)), "A", 900)
    deploy(sim, shop(), "renames")
    assert (ask(sim, "A").reason, ask(sim, "B", 900).accepted, paid(sim)) == (
        "duplicate",
        True,
        ["A"],
    )


@pytest.mark.parametrize(
    ("keywords", "why"),
    [
        ({"retires": "cap"}, "'cap' names nothing"),
        ({"renames": {"job/wait": "x"}}, "give its path, and tree="),
        ({"retires": "budget a", "renames": {"budget a": "b"}}, "both renames and retires"),
        ({"accepts": "field a"}, "names nothing"),
        ({"renames": {"field a.b": "a.c"}}, "the name alone"),
        ({"tree": "refund", "retires": "budget a"}, "'field NAME'"),
    ],
)
def test_a_wrong_migration_is_a_definition_error(keywords, why):
    with pytest.raises(bt.DefinitionError, match=why):
        shop().migration("m", **keywords)
