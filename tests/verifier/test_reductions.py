"""The search merges states and reuses moves. It must see just what the simulator alone would."""

from random import Random

import pytest

import bt_exec as bt
from bt_exec.analysis.verifier import bookkeeping, normal_form
from bt_exec.analysis.verifier.machine import NeedsThePlaces
from bt_exec.kernel.ticking import resting
from tests.verifier import robots, talks, units
from tests.verifier.unreduced import everything_seen, searched, seen_in, space_of, walk_in_step

SMALL = [
    (units.last_item, 1, 0),
    (units.last_item, 0, 1),
    (units.saga_with_a_deadline, 1, 0),
    (units.saga_with_a_deadline, 0, 1),
    (units.mail_and_a_question, 0, 0),
    (units.mail_around_a_saga, 1, 0),
    (units.shared_switch, 0, 0),
    (units.cap_behind_a_reflex, 0, 0),
    (units.one_refund, 0, 1),
    (robots.control_loop, 1, 0),
    (robots.door, 0, 0),
    (talks.confirmation, 0, 0),
    (talks.confirmation_by_mail, 0, 0),
    (talks.yes_while_suspended, 0, 0),
    (talks.short_chats, 0, 0),
    (talks.small_payment, 0, 0),
]
LARGE = [
    units.last_item,
    units.saga_with_a_deadline,
    units.mail_and_a_question,
    units.mail_around_a_saga,
    units.shared_switch,
    units.cap_behind_a_reflex,
    units.two_refunds,
    robots.control_loop,
    robots.shield,
    robots.door,
    robots.two_arms,
    robots.paying_loop,
    talks.confirmation,
    talks.confirmation_by_mail,
    talks.confirmation_under_a_reflex,
    talks.short_chats,
    talks.two_chats,
    talks.long_chat,
    talks.approved_payment,
    talks.short_memory,
    talks.session_in_a_saga,
    talks.two_sessions,
    talks.gateway_in_a_job,
]


@pytest.mark.parametrize(("make", "faults", "crashes"), SMALL)
def test_it_sees_exactly_what_the_unreduced_search_sees(make, faults, crashes):
    examples = make(faults=faults, crashes=crashes)
    space = space_of(examples)
    states = searched(space).states
    seen, forks = everything_seen(examples)
    assert {seen_in(space, state) for state in states} == seen
    assert len(states) < forks


@pytest.mark.parametrize("make", LARGE)
def test_along_random_paths_it_offers_exactly_the_simulators_next_steps(make):
    space, random = space_of(make(faults=3, crashes=2)), Random(1)
    assert sum(walk_in_step(space, random) for _ in range(3)) > 9


def test_a_move_made_run_by_run_gives_the_same_states_as_one_made_whole():
    def states(splits):
        space = space_of(units.cap_behind_a_reflex(faults=0, crashes=1), splits=splits)
        rows, names = space.states.rows, space.states.family
        found = searched(space).states
        texts = {str([rows(s, name) for name in sorted(names("")) if rows(s, name)]) for s in found}
        return texts, space.machine.moves_made

    (split, few), (whole, many) = states(True), states(False)
    assert split == whole
    assert few < many


def test_a_signal_that_starts_a_run_in_some_states_only_leads_to_the_same_states():
    def states(order):
        unit = units.shop()
        unit.reducer(on=units.Halt)(lambda world: setattr(world, "halted", True))
        alarm = bt.Act(units.tool(unit, "alarm"), {"name": "halt"})
        unit.reducer(on=units.Job)(lambda world: setattr(world, "stock", 0))
        unit.reflex("halt", when=lambda world: world.halted and not world.stock, do=alarm)
        units.on_job(unit, bt.Wait(1), when=lambda world: not world.halted)
        signals = [units.Job(name="a"), units.Halt()][::order]
        space = space_of(examples := bt.Examples(unit, signals=signals, faults=0, crashes=0))
        found = searched(space).states
        assert {seen_in(space, state) for state in found} == everything_seen(examples)[0]
        return len(found)

    assert states(1) == states(-1)


@pytest.mark.parametrize("make", [units.saga_with_a_deadline, units.one_refund])
def test_nodes_that_rest_outside_the_runs_record_change_nothing(make, monkeypatch):
    def found():
        verdict = bt.verify(make(faults=1, crashes=0))
        return verdict.outcome, verdict.states, verdict.unreached

    usual = found()
    monkeypatch.setattr(resting, "MOST_IN_THE_RECORD", 1)
    assert found() == usual


def test_mail_is_not_ordered_among_a_runs_later_steps(monkeypatch):
    def states():
        return len(searched(space_of(units.mail_around_a_saga(faults=0, crashes=0))).states)

    few = states()
    monkeypatch.setattr(normal_form, "_unrelated_mail", lambda *_: (set(), 0))
    assert few < states()


def test_the_comparison_notices_mail_that_is_not_ordered_against_a_runs_start(monkeypatch):
    exact = normal_form._unrelated_mail
    monkeypatch.setattr(normal_form, "_unrelated_mail", lambda *given: (exact(*given)[0], 0))
    with pytest.raises(AssertionError):
        space, random = space_of(units.mail_around_a_saga(faults=0, crashes=0)), Random(1)
        for _ in range(30):
            walk_in_step(space, random)


def test_the_comparison_notices_an_abstraction_that_drops_too_much(monkeypatch):
    monkeypatch.setattr(bookkeeping, "OF_ANY_CALL", (*bookkeeping.OF_ANY_CALL, "doubt"))
    examples = units.last_item(faults=2, crashes=0)
    with pytest.raises(AssertionError):
        space, random = space_of(examples), Random(1)
        for _ in range(30):
            walk_in_step(space, random)


def test_the_comparison_notices_a_chat_that_is_taken_for_a_plain_wait(monkeypatch):
    monkeypatch.setattr(bookkeeping, "chats_of", lambda _: [])
    examples = talks.confirmation_by_mail(faults=0, crashes=0)
    space = space_of(examples)
    assert {seen_in(space, s) for s in searched(space).states} != everything_seen(examples)[0]


def test_later_calls_that_meet_one_limit_together_keep_their_places():
    examples = talks.dear_chats(faults=3, crashes=1)
    with pytest.raises(NeedsThePlaces):
        searched(space_of(examples))
    space, random = space_of(examples, places_matter=True), Random(1)
    assert sum(walk_in_step(space, random) for _ in range(10)) > 30
