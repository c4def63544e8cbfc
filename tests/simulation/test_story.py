import pytest

import bt_exec as bt
from bt_exec.views.explanation import explain
from tests.diagrams.subjects import started, tool
from tests.refund_desk.signals import compromised, rotated
from tests.simulation.desk import desk, request


def test_a_story_has_each_day_and_time_once_and_ends_with_where_the_run_stands():
    sim = desk(request("A", 900))
    waiting = str(bt.explain(sim, "A")).splitlines()
    assert waiting[:2] == ["Run r1 of 'refund' for A: waiting", "2026-01-01 (UTC)"]
    assert any(line.startswith("now ") and "finance" in line for line in waiting)

    sim.advance("3d")
    lines = str(bt.explain(sim.run("A"))).splitlines()
    margins = [line.split()[0] for line in lines[1:] if not line.startswith(" ")]
    assert margins == ["2026-01-01", "00:00:00", "2026-01-03", "00:00:00"]
    assert max(map(len, lines)) <= 100


def test_a_long_story_is_cut_unless_all_is_asked_for():
    sim = desk(request())
    assert "left out" in str(bt.explain(sim, "A", last=2))
    assert "left out" not in str(bt.explain(sim, "A", last=None))


def test_a_customers_words_cannot_drive_the_terminal():
    assert "\x1b" not in str(bt.explain(desk(request("\x1b[2J", reason="\x1b[2J"))))


def story(sim):
    return [line.text for line in explain(sim, "r1")]


@pytest.mark.parametrize(
    ("tree", "ending"),
    [
        (lambda unit: bt.Wait(3600), ["It is waiting until 2026-01-01 01:00:00."]),
        (lambda unit: waits_for_a_note(), ["It is waiting for a signal or a change in the world."]),
        (
            lambda unit: bt.Parallel(bt.Wait(60), bt.Act(tool(unit, "work"))),
            ["It is waiting for the outcome of work.", "Its next timer is at 2026-01-01 00:01:00."],
        ),
    ],
)
def test_it_says_until_when_a_wait_lasts(tree, ending):
    assert story(started(tree, manual=True))[-len(ending) :] == ending


def waits_for_a_note():
    return bt.WaitUntil(lambda world: world.note == "never")


def test_a_run_that_is_tried_again_waits_again():
    sim = desk(request("A", 900))
    sim.reject(sim.approvals()[0].id, by="fiona")
    assert story(sim)[-1].startswith("The run has failed")
    sim.retry("A", by="olga", not_acted=True)
    assert story(sim)[-1].startswith("It is waiting for finance to answer")


def test_a_persons_suspension_is_told_apart_from_a_reflexs():
    sim = desk(request("A", 900))
    for signal in (compromised(), rotated(), compromised(id="again")):
        sim.advance(1)
        sim.send(signal)
    sim.suspend("A", by="olga")
    sim.resume("A", by="olga")
    resumed = [text for text in story(sim) if text.startswith("The run goes on")]
    assert ["no longer holds" in text for text in resumed] == [True, False]
    assert "It is waiting for its suspension to end." in story(sim)


@pytest.mark.parametrize("reason", ["No funds.", "No funds"])
def test_a_reason_that_is_a_sentence_gets_one_full_stop(reason):
    sim = desk()
    sim.script("pay", bt.Refused(reason))
    sim.send(request())
    told = "\n".join(story(sim))
    assert "The receiver refuses pay: No funds.\n" in told and ".." not in told


@pytest.mark.parametrize("is_subsumed", [False, True])
def test_a_reflex_that_holds_because_it_raises_is_told_with_its_exception(is_subsumed):
    def tree(unit):
        work = bt.Act(tool(unit, "work", scope="all", effect="reversible"))
        typo = unit.reflex("typo", when=lambda world: world.nte, closes="all")
        return bt.Subsume(typo, planner=work) if is_subsumed else work

    assert "'typo' failed, which counts as unsafe: AttributeError" in " ".join(story(started(tree)))


def test_an_answer_that_waited_for_the_executive_says_when_it_was_given():
    day = bt.Scenario().send(request("A", 900)).crash(downtime="1h").approve(by="fiona", at="10m")
    assert "It was given at 2026-01-01 00:10:00." in " ".join(story(day.run(desk())))
