import asyncio
import subprocess
import sys
from datetime import UTC, datetime
from random import Random

import pytest

import bt_exec as bt
from benchmarks.month import digest, month
from bt_exec.analysis.scenario import steps
from tests.calls.rig import Go, Rig
from tests.chats import desk as chats
from tests.cli import plant
from tests.cli.commands import ROOT, environment
from tests.simulation.desk import desk, everything, request, statuses, truth
from trees.refund_desk import unit
from trees.refund_desk.desk import CredentialCompromised, CredentialRotated
from trees.refund_desk.tools import notify, pay


def test_steps_play_in_the_order_of_their_times_and_follow_the_one_before():
    scenario = bt.Scenario().send(request("late"), at="2h").advance("5m").send(request("later"))
    sim = scenario.send(request("early"), at=datetime(2030, 1, 1, tzinfo=UTC)).run(unit)
    started = [(row["key"], f"{row['started']:%Y %H:%M}") for row in sim.run_rows()]
    assert started == [("early", "2030 00:00"), ("late", "2030 02:00"), ("later", "2030 02:05")]


def test_people_are_found_their_requests_by_key_and_tool():
    scenario = bt.Scenario()
    for order in "ABCD":
        scenario.send(request(order, 900))
    scenario.approve("B", tool=pay, by="fiona").reject("A", by="fiona").approve("C", by="sam")
    sim = scenario.cancel("D", by="olga").run(unit)
    assert statuses(sim) == {"A": "failed", "B": "succeeded", "C": "waiting", "D": "cancelled"}


def test_a_question_is_answered_and_a_switch_rearmed():
    scenario = bt.Scenario().send(plant.Doubt(about="note")).answer("note", "fine", by="olga")
    scenario.send(plant.Reading(heat=200)).advance(1).send(plant.Reading(heat=0))
    assert len(scenario.run(plant.unit).switches()) == 1
    sim = scenario.advance(1).rearm("too hot", by="olga").run(plant.unit)
    assert (sim.state("note").note, sim.switches()) == ("fine", [])


def test_a_call_in_doubt_is_settled():
    scenario = bt.Scenario().script(notify, "unknown-landed").send(request())
    scenario.settle("A", tool=notify, happened=True, result={"id": "x"}, by="olga")
    assert statuses(scenario.run(unit)) == {"A": "succeeded"}


def test_a_step_that_finds_nothing_says_where_and_what_there_is_unless_it_is_optional():
    scenario = bt.Scenario().send(request("A")).send(request("B", 900))
    sim = scenario.approve("A", by="fiona", optional=True).run(unit)
    assert statuses(sim)["B"] == "waiting"
    with pytest.raises(bt.Error, match=r"step 4 \(approve\), at 2026.*There is: pay of B$"):
        scenario.approve("A", by="fiona").run(unit)


def test_an_outage_ends_by_itself():
    sim = bt.Scenario().outage(pay, lasts="2s").send(request()).advance(60).run(unit)
    assert truth(sim) == "reserve pay? pay? pay notify"


def test_what_is_sent_during_a_crash_is_taken_before_any_call():
    scenario = bt.Scenario().script(pay, bt.After(5, bt.Unknown())).send(request())
    scenario.crash(at=1, downtime="1h").send(CredentialCompromised(), at="10m")
    assert truth(scenario.advance("2h").run(unit)) == "reserve pay? revoke"
    sim = scenario.send(CredentialRotated(), at="20m").run(unit)
    assert statuses(sim) == {"A": "succeeded"}


@pytest.mark.parametrize(("given", "status"), [("47h", "succeeded"), ("49h", "failed")])
def test_an_answer_given_during_a_crash_counts_at_its_own_time(given, status):
    scenario = bt.Scenario().send(request(amount=900)).crash(at="46h", downtime="4h")
    assert statuses(scenario.approve("A", by="fiona", at=given).run(unit)) == {"A": status}


def test_a_crash_within_a_crash_is_one_longer_crash():
    sim = bt.Scenario().crash(downtime="1h").crash(at="30m", downtime="1h").run(unit)
    assert [f"{e.time:%H:%M}" for e in sim.ledger(kind="driver.started")] == ["00:00", "01:30"]


def test_a_standing_trees_first_call_meets_the_script():
    rig = Rig()
    rig.unit.standing(name="duty")(lambda: bt.Act(rig.work))
    sim = bt.Scenario().script("work", "refused").run(rig.unit)
    assert truth(sim) == "work?"


def test_chance_keeps_to_its_shares_and_ranges():
    rig = Rig(tries=1)
    scenario = bt.Scenario().tool("pay", latency=(2, 4), refused=0.25)
    for _ in range(200):
        scenario.send(Go()).advance(5)
    rows = scenario.run(rig.define(bt.Act(rig.pay))).run_rows()
    assert 35 <= sum(row["status"] == "failed" for row in rows) <= 65
    seconds = sorted(row["seconds"] for row in rows)
    assert 2 <= seconds[0] < 2.2 < 3.8 < seconds[-1] <= 4


@pytest.mark.parametrize(
    ("habits", "status", "hours"),
    [({}, "succeeded", 2), ({"rejects": 1}, "failed", 2), ({"ignores": 1}, "failed", 48)],
)
def test_a_person_responds_by_habit_even_to_what_was_open_before(habits, status, hours):
    sim = desk(request("A", 900))
    scenario = bt.Scenario().person("fiona", after="2h", **habits).send(request("B", 900))
    rows = scenario.advance("3d").run(sim).run_rows()
    assert [(row["status"], row["seconds"] / 3600) for row in rows] == [(status, hours)] * 2
    assert statuses(sim) == {"A": "waiting"}


def test_a_person_answers_questions():
    scenario = bt.Scenario().person("olga", answers="fine").send(plant.Doubt(about="note"))
    assert scenario.run(plant.unit).state("note").note == "fine"


def test_luck_stays_with_its_call_when_something_else_changes():
    def times(*others):
        scenario = bt.Scenario().tool("*", latency=(1, 5))
        for order in (*others, "A"):
            scenario.send(request(order), id=order)
        rows = scenario.advance(60).run(unit).attempt_rows()
        return [row["time"] for row in rows if row["key"] == "A"]

    assert times() == times("B", "C")


@pytest.mark.parametrize("seed", range(4))
def test_any_manual_history_is_played_again_exactly_from_its_file(seed, tmp_path):
    random, sim, taken = Random(seed), desk(manual=True), []
    endings = ["done"] * 6 + ["refused", "busy", "unknown-landed", "unknown-lost"]
    for number in range(50):
        flights = sim.in_flight()
        landed = [steps.Landed.of(sim, each) for each in flights if random.random() < 0.5]
        moves = [steps.End.of(sim, each, outcome=random.choice(endings)) for each in flights] * 3
        moves += [steps.TimeOut.of(sim, each) for each in flights[:1]]
        moves += [steps.Approve.of(sim, each, by="fiona") for each in sim.approvals()]
        moves += [steps.Advance(by=3), steps.Crash(landed=landed, downtime=random.choice([0, 9]))]
        moves += bt.Scenario().send(request(str(number), random.choice([10, 900]))).steps
        taken.append(random.choice(moves))
        taken[-1].apply(sim)
    bt.Scenario(manual=True, steps=taken).save(tmp_path / "s.json")
    assert everything(bt.Scenario.load(tmp_path / "s.json").run(unit)) == everything(sim)


def test_the_same_seed_gives_the_same_ledger_in_any_process():
    code = "from benchmarks.month import *; print(digest(month(Random(5), 30).run(unit, seed=5)))"
    elsewhere = {
        subprocess.check_output(
            [sys.executable, "-c", code], cwd=ROOT, env=environment(PYTHONHASHSEED=hashes)
        )
        for hashes in ("1", "2")
    }
    scenario = month(Random(5), 30)
    here = digest(scenario.run(unit, seed=5))
    assert [text.decode().strip() for text in elsewhere] == [here]
    assert digest(scenario.run(unit, seed=6)) != here


def test_it_all_works_inside_a_running_event_loop(tmp_path):
    async def stand_in():
        await asyncio.sleep(0)
        return "paid"

    async def cell():
        rig = Rig(simulate=stand_in)
        unit, scenario = rig.define(bt.Act(rig.pay)), bt.Scenario().send(Go())
        scenario.run(unit).save(tmp_path / "s.db")
        loaded = bt.Simulator.load(unit, tmp_path / "s.db", at="r1")
        return bt.monte_carlo(loaded, scenario, trials=2)

    assert [row["succeeded"] for row in asyncio.run(cell())] == [2, 2]


@pytest.mark.parametrize("name", ["serve summary", "*"])
def test_chance_reaches_a_chats_summaries(name):
    it = chats.desk(context=500)
    scenario = bt.Scenario().tool(name, latency=7).tool("serve", latency=0).tool("say", latency=0)
    scenario.script("serve", then="hello")
    for letter in "abc":
        scenario.send(chats.Wrote(text=letter * 500))
    simulator = scenario.advance(60).run(it.unit)
    compacted = next(simulator.ledger(kind="chat.compacted"))
    assert (compacted.time - next(simulator.ledger()).time).total_seconds() == 7
