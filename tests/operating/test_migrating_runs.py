"""Law 21: a migration lets a parked run go on, with no call repeated."""

import pytest
from py_trees.composites import Sequence
from pydantic import BaseModel

import bt_exec as bt
from bt_exec.analysis.checks.deploy import upgrade
from bt_exec.kernel.build.program import program_of
from bt_exec.kernel.ticking.renaming import first_path, renamed
from tests.calls.rig import FINANCE, HOUR, LOST, Rig, Sim, steps

NO = bt.Refused("no")


def release(
    *migrations, outer="steps", hold="hold", last="pay", first=(), version=0, rig=None, **tree
):
    rig = rig or Rig()
    holding = bt.Act(rig.reserve, {}, name=hold, version=version)
    paying = bt.Act(rig.pay, {}, approval=FINANCE, name=last)
    unit = rig.define(bt.Saga(steps(*first, holding, paying, name=outer)), **tree)
    for number, migration in enumerate(migrations):
        unit.migration(f"m{number}", tree="job", **migration)
    return unit


def waiting(unit=None):
    sim = Sim(unit or release())
    sim.go()
    return sim


def migrated(sim, unit):
    [foretold] = upgrade(program_of(unit), sim)
    sim.restart(unit)
    assert sim.status == "parked"
    assert foretold.message.startswith(f"it would be parked: {sim.run('r1').reason}. ")
    reply = sim.migrate("r1", by="olga")
    obstacle = foretold.message.partition("It could not be migrated: ")[2].removesuffix(".")
    assert reply.detail == (obstacle and f"r1: {obstacle}")
    return reply


RENAMES = {"job/steps": "flow", "job/steps/hold": "keep", "job/steps/pay": "payout"}


def all_renamed():
    return release({"renames": RENAMES}, outer="flow", hold="keep", last="payout")


def test_law_21_renamed_nodes_keep_their_calls_keys_and_approvals():
    sim, unchanged = waiting(), waiting()
    [request] = sim.approvals()
    assert migrated(sim, all_renamed()).accepted
    assert sim.approvals() == [request]
    sim.approve_it()
    unchanged.approve_it()
    assert (sim.status, sim.sent) == ("succeeded", ["reserve", "pay"])
    assert sim.keys == unchanged.keys


def test_what_was_done_under_an_old_name_is_undone_and_done_again_under_the_new():
    sim = waiting()
    migrated(sim, all_renamed())
    sim.reject(sim.approvals()[0].id, by="fiona")
    sim.retry("r1", by="olga")
    sim.approve_it()
    assert (sim.status, sim.effects) == ("succeeded", ["reserve", "release", "reserve", "pay"])
    assert len({*sim.keys}) == 4


def test_a_failed_run_is_parked_by_its_retry_and_goes_on_once_migrated():
    sim = waiting()
    sim.reject(sim.approvals()[0].id, by="fiona")
    sim.restart(all_renamed())
    sim.retry("r1", by="olga")
    assert sim.status == "parked"
    sim.migrate("r1", by="olga")
    sim.approve_it()
    assert (sim.status, sim.effects) == ("succeeded", ["reserve", "release", "reserve", "pay"])


def test_law_10_a_call_in_doubt_is_resent_under_its_first_key():
    sim = Sim(release())
    sim.script("reserve", LOST)
    sim.go()
    migrated(sim, all_renamed())
    sim.advance(60)
    assert (sim.sent, len({*sim.keys})) == (["reserve", "reserve"], 1)


def test_a_new_node_that_takes_over_a_name_makes_its_own_call():
    rig = Rig()
    tree = steps(bt.Act(rig.reserve, {}, name="keep"), bt.Act(rig.pay, {}, approval=FINANCE))
    tree.add_child(bt.Act(rig.book, {}, name="hold"))
    unit = rig.define(bt.Saga(tree))
    unit.migration("m", tree="job", renames={"job/steps/hold": "keep"})
    sim = waiting()
    migrated(sim, unit)
    sim.approve_it()
    assert (sim.sent, len({*sim.keys})) == (["reserve", "pay", "book"], 3)


def test_migrations_apply_in_order_and_each_only_once():
    one, two = {"renames": {"job/steps/hold": "b"}}, {"renames": {"job/steps/b": "hold2"}}
    three = {"renames": {"job/steps/hold2": "hold"}}
    sim = waiting()
    migrated(sim, release(one, two, hold="hold2"))
    migrated(sim, release(one, two, three))
    assert sim.entries("run.migrated", "migrations") == [["m0", "m1"], ["m2"]]
    sim.approve_it()
    assert sim.sent == ["reserve", "pay"]


def test_the_first_path_is_found_through_swaps_and_renamed_parents():
    history = [{"t/a": "b", "t/b": "a"}, {"t/a": "c", "t/a/x": "y"}]
    for path in ("t", "t/a", "t/b", "t/b/x", "t/b/x/z", "t/a/x", "t/other"):
        assert first_path(renamed(renamed(path, history[0]), history[1]), history) == path
    assert first_path("t/c/x", history) not in ("t/b/x", "t/a/x")


def test_an_accepted_node_in_front_is_skipped_by_a_run_that_is_past_it():
    rig = Rig()
    accepts = {"accepts": ["job/steps/hold", "job/steps/pay"]}
    sim = waiting()
    assert migrated(sim, release(accepts, first=[rig.work], version=2, rig=rig)).accepted
    sim.approve_it()
    assert (sim.status, sim.sent) == ("succeeded", ["reserve", "pay"])


def test_a_finished_node_may_go_and_its_call_is_still_undone():
    rig = Rig()
    sim = waiting(release(first=[rig.book], rig=rig))
    accepts = {"accepts": ["job/steps/book", "job/steps/hold", "job/steps/pay"]}
    assert migrated(sim, release(accepts)).accepted
    sim.cancel("r1", by="olga")
    assert (sim.status, sim.sent) == ("cancelled", ["book", "reserve", "release", "unbook"])


class Cents(BaseModel):
    cents: int


class GoInCents(bt.Signal, type="go"):
    cents: int


def test_the_state_and_the_signal_are_rewritten():
    def in_cents(old):
        return {"cents": old["amount"] * 100}

    sim = waiting()
    unit = release({"state": in_cents, "signal": in_cents}, state=Cents, on=GoInCents)
    assert migrated(sim, unit).accepted
    assert (sim.state("r1"), sim.status) == (Cents(cents=1000), "waiting")


def test_a_switch_follows_its_simplex():
    def guarded(name):
        rig = Rig()
        sides = {"advanced": bt.Act(rig.pay), "fallback": bt.Wait(HOUR)}
        return rig.define(steps(bt.Simplex(**sides, back=bt.Rearm(), name=name)))

    sim = Sim(guarded("old"))
    sim.script("pay", NO)
    sim.go()
    unit = guarded("new")
    unit.migration("m", tree="job", renames={"job/old": "new"})
    migrated(sim, unit)
    assert ([switch.name for switch in sim.switches()], sim.sent) == (["new"], ["pay"])
    sim.rearm("new", run="r1", by="olga")
    assert (sim.status, sim.sent) == ("succeeded", ["pay", "pay"])


REFUSED = {
    "no migration of the tree job": lambda: release(hold="keep"),
    "job/steps/pay is gone": lambda: release(
        {"renames": {"job/steps/hold": "keep"}}, hold="keep", last="payout"
    ),
    "is gone, but is still at work": lambda: release({"accepts": "job/steps/pay"}, last="payout"),
    "its tool changed": lambda: release(
        {"renames": {"job/steps/hold": "b", "job/steps/pay": "a"}, "accepts": "job/steps/a"},
        hold="a",
        last="b",
    ),
    "two nodes would both be at": lambda: release({"renames": {"job/steps/hold": "pay"}}, hold="x"),
    "'m0' raised KeyError": lambda: release({"state": lambda old: old["x"]}, hold="keep"),
    "no longer fits": lambda: release(
        {"state": lambda old: {"amount": "x"}, "renames": RENAMES},
        outer="flow",
        hold="keep",
        last="payout",
    ),
    "the tree job is gone": lambda: release(name="task"),
}


@pytest.mark.parametrize("why", REFUSED)
def test_a_migration_that_does_not_fit_changes_nothing(why):
    sim = waiting()
    assert why in migrated(sim, REFUSED[why]()).detail
    sim.restart(release())
    sim.approve_it()
    assert (sim.status, sim.sent, sim.state("r1").amount) == ("succeeded", ["reserve", "pay"], 10)


@pytest.mark.parametrize(
    ("keywords", "why"),
    [
        ({"tree": "job"}, "changes nothing"),
        ({"state": dict}, "whose runs"),
        ({"tree": "other", "state": dict}, "no tree 'other'"),
        ({"tree": "job", "renames": {"job": "task"}}, "'job' names nothing"),
        ({"tree": "job", "renames": {"job/a": "job/b"}}, "the name alone"),
        ({"world": 3}, "Give a function"),
    ],
)
def test_a_wrong_migration_is_a_definition_error(keywords, why):
    unit = release()
    with pytest.raises(bt.DefinitionError, match=why):
        unit.migration("m", **keywords)
        bt.check(unit)


DOUBLED = {"state": lambda old: old | {"amount": old["amount"] * 2}}


def test_a_run_that_would_fit_without_its_migration_does_not_go_on_without_it():
    sim = waiting()
    assert migrated(sim, release(DOUBLED)).accepted
    assert (sim.status, sim.state("r1").amount) == ("waiting", 20)


def test_a_rollback_does_not_make_a_migration_due_again():
    sim = waiting()
    migrated(sim, release(DOUBLED))
    sim.go()
    sim.restart(release())
    sim.restart(release(DOUBLED))
    assert sim.statuses == ["waiting", "waiting"]
    assert [sim.state(run).amount for run in ("r1", "r2")] == [20, 10]


def test_law_9_a_node_that_is_renamed_is_not_taken_for_its_like_under_the_old_name():
    def paying(*names):
        rig = Rig()
        return rig.define(steps(*(bt.Act(rig.pay, name=name) for name in names)))

    sim = Sim(paying("pay"), manual=True)
    sim.go()
    unit = paying("pay", "payout")
    unit.migration("m", tree="job", renames={"job/pay": "payout"}, accepts=["job/payout"])
    assert migrated(sim, unit).accepted


def test_law_9_renaming_a_node_that_the_run_never_had_changes_no_key():
    sim, renames = waiting(), {"job/steps/other": "hold", "job/steps/pay": "payout"}
    migrated(sim, release({"renames": renames}, last="payout"))
    sim.reject(sim.approvals()[0].id, by="fiona")
    sim.retry("r1", by="olga")
    assert sim.effects == ["reserve", "release", "reserve"]
    assert sim.keys[2] == f"{sim.keys[0]}-1"


def test_law_9_a_call_that_has_moved_cannot_be_accepted_as_gone():
    def paying(wrap):
        rig = Rig()
        return rig.define(steps(wrap(bt.Act(rig.pay)), bt.Wait(HOUR)))

    sim = waiting(paying(lambda act: act))
    unit = paying(lambda act: bt.Retry(3, act))
    unit.migration("m", tree="job", accepts=["job/pay", "job/wait"])
    assert "job/retry/pay is new and calls pay" in migrated(sim, unit).detail


class Ladder(Sequence):
    """A user's composite, whose place is kept among its attributes."""

    def initialise(self):
        pass


def test_a_foreign_composite_keeps_its_place():
    def climbing(name):
        rig = Rig()
        calm = bt.Condition(lambda world: not world.alarm, name="calm")
        rungs = [calm, bt.Act(rig.work), bt.Wait(5, name=name), bt.Act(rig.pay)]
        return rig.define(Ladder("ladder", memory=True, children=rungs))

    sim, unit = waiting(climbing("rest")), climbing("pause")
    unit.migration("m", tree="job", renames={"job/rest": "pause"})
    sim.set(alarm=True)
    migrated(sim, unit)
    sim.advance(5)
    assert (sim.status, sim.sent) == ("succeeded", ["work", "pay"])


def test_the_signal_of_a_run_that_an_outcome_started_is_rewritten():
    def following(**migration):
        rig = Rig()
        after = steps(bt.Wait(HOUR), bt.Act(rig.work, lambda signal: signal.arguments))
        rig.unit.tree(on=rig.pay.done, name="after")(lambda: after)
        if migration:
            rig.unit.migration("m", tree="after", **migration)
        return rig.define(bt.Act(rig.pay))

    sim = waiting(following())
    sim.restart(following(signal=lambda old: old | {"arguments": {"amount": 7}}))
    assert sim.migrate("r2", by="olga").accepted
    sim.advance(HOUR)
    assert sim.landed("work")[0].amount == 7


def test_an_open_question_shows_the_schema_that_its_answer_must_now_fit():
    def asking(kind):
        return Rig().define(bt.AskPerson("finance", "Which?", answer=kind, into="receipt"))

    sim, unit = waiting(asking(int)), asking(str)
    unit.migration("m", tree="job", accepts="job")
    migrated(sim, unit)
    assert sim.questions()[0].schema == {"type": "string"}
