"""What a user names after something of ours is shown like anything else."""

import json
from dataclasses import asdict
from typing import get_args

import pytest

import bt_exec as bt
from bt_exec.analysis.report import report_on
from bt_exec.ledger.codes import RefusalCode
from bt_exec.query.facts import is_by_a_monitor, refusal_code
from bt_exec.query.safeguards import each_tripped
from bt_exec.views.diagram import RunHistory
from bt_exec.views.explanation import explain
from bt_exec.views.timeline.spans import spans_of
from tests.calls.rig import LOST, Rig

PLAIN = "plain name"


def refused_by_a_rule(name):
    rig = Rig()
    rig.unit.rule(rig.pay, name=name)(lambda arguments: False)
    sim = rig.simulate(bt.Act(rig.pay))
    sim.go()
    return sim


def refused_by_a_person(name):
    rig = Rig(resend="never")
    sim = rig.simulate(bt.Act(rig.pay))
    sim.script(rig.pay, LOST)
    sim.go()
    sim.settle("r1", *sim.run("r1").in_doubt, happened=False, by=name)
    return sim


def beside_a_monitor(name, holds=True):
    rig = Rig()
    monitors = [bt.Invariant(name, lambda world: holds)]
    fails = bt.Condition(lambda world: False)
    advanced = fails if holds else bt.Wait(60)
    sim = rig.simulate(bt.Simplex(advanced=advanced, fallback=bt.Wait(60), monitors=monitors))
    sim.go()
    return sim


def views_of(sim):
    statuses = RunHistory(sim, "r1").statuses_at()
    return {
        "story": [line.text for line in explain(sim, "r1")],
        "timeline": [(span.kind, span.name, span.outcome) for span in spans_of(sim)],
        "report": asdict(report_on(sim)),
        "diagram": [*statuses.items()],
    }


def assert_shown_alike(play, name):
    def as_text(given):
        return json.dumps(views_of(play(given)), default=str, indent=0)

    assert as_text(name) == as_text(PLAIN).replace(PLAIN, name)


@pytest.mark.parametrize("name", get_args(RefusalCode))
@pytest.mark.parametrize("play", [refused_by_a_rule, refused_by_a_person])
def test_a_refuser_may_have_the_name_of_any_check(play, name):
    assert_shown_alike(play, name)


def test_only_the_gates_refusals_are_reported_as_such():
    assert [row.check for row in report_on(refused_by_a_rule("tries")).gate_refusals] == ["tries"]
    assert report_on(refused_by_a_person("grant")).gate_refusals == []


@pytest.mark.parametrize("holds", [True, False])
def test_a_monitor_may_be_named_after_the_advanced_side(holds):
    assert_shown_alike(lambda name: beside_a_monitor(name, holds), "advanced side")


def test_a_switch_is_known_by_its_kind():
    assert [each.kind for each in each_tripped(beside_a_monitor("m", holds=False))] == ["simplex"]


@pytest.mark.parametrize(
    ("by", "reason", "code"),
    [
        ("receiver", "no funds", "receiver"),
        ("grant", "no grant covers it", "grant"),
        ("ceiling", "it does not hold", "rule"),
        ("olga", "it did not happen", "person"),
    ],
)
def test_a_refusal_of_format_1_gets_a_code(by, reason, code):
    assert refusal_code({"by": by, "reason": reason}) == code


@pytest.mark.parametrize("holds", [True, False])
def test_a_switch_of_format_1_is_known_to_be_a_monitors_or_not(holds):
    [switched] = beside_a_monitor("m", holds).ledger(kind="simplex.switched")
    old = {name: value for name, value in switched.data.items() if name != "by_monitor"}
    assert is_by_a_monitor(old) is not holds
