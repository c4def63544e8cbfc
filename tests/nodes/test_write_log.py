"""Law 9: work that is done again after an undo finds what finished nodes wrote the first time."""

import pytest
from py_trees.blackboard import Blackboard
from pydantic import BaseModel, model_validator

import bt_exec as bt
from bt_exec.kernel.ticking.run_values import added

OWED = {"ann": 5, "bob": 0, "cy": 9000}


class Go(bt.Signal, type="go"):
    pass


class Books(BaseModel):
    owed: int = 0
    seat: int = 0


class Desk:
    """`ship` is refused once, so all that `work(desk)` has done is undone and retried."""

    def __init__(self, work, *, by_hand=False, state=Books, between=None):
        unit = self.unit = bt.Unit("desk")

        @unit.tool(effect="none", simulate=lambda arguments: OWED[arguments.who])
        def look_up(who: str) -> int: ...

        @unit.tool(effect="reversible")
        def cancel() -> None: ...

        @unit.tool(undo=cancel)
        def credit(amount: int) -> None: ...

        @unit.tool(undo=cancel)
        def book() -> int: ...

        @unit.tool(grant=True)
        def ship() -> None: ...

        self.look_up, self.credit, self.book, self.ship = look_up, credit, book, ship

        @unit.tree(on=Go, state=state)
        def job():
            saga = bt.Saga(bt.Steps(work(self), bt.Act(ship), name="all"))
            if between:
                saga = bt.Fallback(saga, bt.Steps(bt.Update(between), bt.Condition(lambda: False)))
            return saga if by_hand else bt.Retry(3, saga, pause=1)

    def begin(self, *bookings, refusals=1):
        sim = self.sim = bt.Simulator(self.unit)
        sim.script(self.ship, *[bt.Refused("not yet")] * refusals)
        sim.script(self.book, *bookings)
        sim.send(Go())
        sim.restart()
        return self

    def credits(self):
        self.sim.advance(10)
        assert self.sim.run("r1").status == "succeeded", self.sim.run("r1").reason
        return [each.arguments.amount for each in self.sim.attempts if each.tool == "credit"]

    def settle_with(self, who, *between, name="settle"):
        ask = bt.Act(self.look_up, who, into="owed")
        return bt.Steps(ask, *between, bt.Act(self.credit, amount_owed), name=name)


def amount_owed(state):
    return {"amount": state.owed}


def seat(state):
    return {"amount": state.seat}


def next_seat(state):
    state.seat += 1


def add_a_fee(state):
    state.owed += 1


def each_in_turn(desk, *between):
    return bt.ForEach(lambda: [*OWED], desk.settle_with(lambda item: {"who": item}, *between))


@pytest.mark.parametrize("refusals", [1, 2])
def test_law_9_each_turn_is_made_again_with_its_own_result(refusals):
    desk = Desk(each_in_turn).begin(refusals=refusals)
    assert desk.credits() == [5, 0, 9000] * (1 + refusals)
    assert bt.check_replay(desk.unit, desk.sim).difference is None


def test_law_9_and_with_what_was_worked_out_from_it():
    desk = Desk(lambda desk: each_in_turn(desk, bt.Update(add_a_fee)))
    assert desk.begin().credits() == [6, 1, 9001] * 2


def test_law_9_and_after_an_operators_retry():
    desk = Desk(each_in_turn, by_hand=True).begin()
    desk.sim.retry("r1", by="olga")
    assert desk.credits() == [5, 0, 9000] * 2


def test_law_9_and_with_no_loop():
    desk = Desk(lambda d: bt.Steps(*(d.settle_with({"who": who}, name=who) for who in OWED)))
    assert desk.begin().credits() == [5, 0, 9000] * 2


@pytest.mark.parametrize(("order", "seats"), [(1, [1, 2, 3, 4]), (-1, [0, 1, 2, 3])])
def test_law_9_and_in_nested_loops_that_count(order, seats):
    def work(desk):
        turn = bt.Steps(*[bt.Update(next_seat), bt.Act(desk.credit, seat)][::order])
        return bt.Repeat(2, bt.Repeat(2, turn))

    assert Desk(work).begin().credits() == seats * 2


def test_law_9_a_guard_in_a_turn_sees_that_turns_values():
    def work(desk):
        pay = bt.Fallback(bt.Condition(lambda state: state.owed > 100), bt.Act(desk.credit, seat))
        ask = bt.Act(desk.look_up, lambda item: {"who": item}, into="owed")
        return bt.ForEach(lambda: [*OWED], bt.Steps(ask, bt.Update(next_seat), pay))

    desk = Desk(work).begin()
    assert desk.credits() == [1, 2] * 2


def test_what_comes_after_the_loop_sees_the_latest_values():
    def work(desk):
        return bt.Steps(each_in_turn(desk), bt.Update(add_a_fee), bt.Act(desk.credit, amount_owed))

    assert Desk(work).begin().credits() == [5, 0, 9000, 9001] * 2


@pytest.mark.parametrize("again", [(7, 8), (2, 1), (1, 2), (2, 2)])
@pytest.mark.parametrize("is_a_loop", [False, True])
def test_law_9_the_result_of_a_call_that_was_made_again_is_the_new_one(again, is_a_loop):
    def once(desk, name="once"):
        return bt.Steps(bt.Act(desk.book, into="seat"), bt.Act(desk.credit, seat), name=name)

    desk = Desk(lambda d: bt.Repeat(2, once(d)) if is_a_loop else bt.Steps(once(d), once(d, "2")))
    assert desk.begin(1, 2, *again).credits() == [1, 2, *again]


def test_law_9_the_blackboard_is_put_back_too():
    class Note(bt.Node):
        def update(self):
            Blackboard.set("n", Blackboard.storage.get("/n", 0) + 1)
            return bt.Status.SUCCESS

    def work(desk):
        credit = bt.Act(desk.credit, lambda: {"amount": Blackboard.get("n")})
        return bt.Repeat(3, bt.Steps(Note("note"), credit))

    assert Desk(work, state=None).begin().credits() == [1, 2, 3] * 2


def test_law_21_a_migration_rewrites_the_past_values_too():
    desk, newer = Desk(each_in_turn).begin(), Desk(each_in_turn)
    newer.unit.migration("cents", tree="job", state=lambda old: old | {"owed": old["owed"] * 100})
    desk.sim.restart(newer.unit)
    desk.sim.migrate("r1", by="olga")
    assert desk.credits() == [5, 0, 9000, 500, 0, 900_000]


def owing(amount):
    def owe(state):
        state.owed = amount

    return bt.Update(owe, name=f"owe {amount}")


def test_law_9_successive_updates_of_one_field_are_given_again():
    def work(desk):
        steps = [(owing(n), bt.Act(desk.credit, amount_owed, name=f"credit {n}")) for n in (9, 7)]
        return bt.Steps(*steps[0], *steps[1])

    assert Desk(work).begin().credits() == [9, 7] * 2


@pytest.mark.parametrize("turns", [0, 2])
def test_a_field_that_is_changed_between_tries_keeps_its_new_value(turns):
    def work(desk):
        credit = bt.Act(desk.credit, amount_owed)
        return bt.Steps(owing(9), bt.Repeat(turns, credit) if turns else credit)

    desk, each = Desk(work, between=add_a_fee).begin(refusals=2), turns or 1
    assert desk.credits() == [9] * each + [10] * 2 * each


def test_so_does_one_that_an_alternative_changes_before_it_fails():
    def work(desk):
        lower = bt.Steps(owing(8), bt.Condition(lambda: False), name="lower")
        is_low = bt.Condition(lambda state: state.owed < 9)
        return bt.Steps(owing(9), bt.Act(desk.credit, amount_owed), bt.Fallback(is_low, lower))

    assert Desk(work).begin(refusals=0).credits() == [9, 8]


def test_law_9_a_way_that_is_first_taken_in_the_retry_gets_its_turns_values():
    def work(desk):
        dearer = bt.Steps(
            bt.Update(add_a_fee), bt.Update(next_seat), bt.Act(desk.credit, amount_owed)
        )
        ask = bt.Act(desk.look_up, lambda item: {"who": item}, into="owed")
        ways = bt.Fallback(bt.Act(desk.book), dearer)
        each = bt.ForEach(lambda: [*OWED], bt.Steps(ask, bt.Update(next_seat), ways))
        return bt.Steps(each, bt.Act(desk.credit, seat))

    assert Desk(work).begin(1, 2, 3, bt.Refused("full"), 4, 5).credits() == [3, 6, 4]


def test_law_9_a_turns_own_saga_undoes_nothing_of_another_turn():
    desk = Desk(lambda desk: bt.Repeat(2, bt.Retry(2, bt.Saga(bt.Act(desk.book)))))
    desk.begin(1, 2, 3, bt.Refused("full"), 4).credits()
    assert [each.tool for each in desk.sim.attempts][5:] == ["book", "book", "book", "ship"]


def test_a_state_that_cannot_be_put_back_has_nothing_added_twice():
    class Tied(Books):
        @model_validator(mode="after")
        def is_seated(self):
            assert self.seat >= self.owed
            return self

    def work(desk):
        each = bt.Repeat(2, bt.Steps(bt.Update(next_seat), bt.Act(desk.book)))
        return bt.Steps(each, owing(2), bt.Act(desk.credit, seat))

    assert Desk(work, state=Tied).begin(1, 2, 3, 4).credits() == [2, 2]


@pytest.mark.parametrize(
    ("old", "new", "now", "merged"),
    [
        (1, 3, 10, 12),
        ("1.10", "2.30", "5.00", "6.20"),
        ([1], [1, 2], [1, 9], [1, 9, 2]),
        ({"a": 1, "b": 1}, {"a": 2, "c": 1}, {"a": 5, "b": 1, "d": 1}, {"a": 6, "c": 1, "d": 1}),
        ("x", "y", "z", "y"),
    ],
)
def test_what_was_added_is_added_to_a_value_that_has_changed(old, new, now, merged):
    assert added(old, new, now) == merged


def raise_the_fee(state):
    state.owed += 3


def set_the_fee(state):
    state.owed = 3


@pytest.mark.parametrize("later", ["adds", "sets", "result"])
def test_law_9_a_call_that_is_made_again_does_not_see_what_a_later_step_wrote(later):
    def work(desk):
        step = {
            "adds": bt.Update(raise_the_fee),
            "sets": bt.Update(set_the_fee),
            "result": bt.Act(desk.look_up, {"who": "ann"}, into="owed"),
        }[later]
        return bt.Steps(bt.Act(desk.credit, amount_owed), step)

    desk = Desk(work).begin(refusals=2)
    assert desk.credits() == [0, 0, 0]
    assert desk.sim.state("r1").owed == (5 if later == "result" else 3)


def copy_the_seat(state):
    state.owed = state.seat


def add_the_seat(state):
    state.owed += state.seat


@pytest.mark.parametrize("change", [copy_the_seat, add_the_seat])
@pytest.mark.parametrize("wrap", [lambda node: node, lambda node: bt.Deadline(60, node)])
def test_law_9_an_updates_copy_of_a_result_follows_the_call_that_was_made_again(change, wrap):
    def work(desk):
        copy = wrap(bt.Update(change))
        return bt.Steps(bt.Act(desk.book, into="seat"), copy, bt.Act(desk.credit, amount_owed))

    assert Desk(work).begin(11, 12, 13, refusals=2).credits() == [11, 12, 13]


class Seats(Books):
    other: int = 0


def add_the_other(state):
    state.owed += state.other


def test_law_9_a_sum_of_results_from_branches_side_by_side_follows_them_all():
    def work(desk):
        one = bt.Steps(bt.Act(desk.book, into="seat"), bt.Update(add_the_seat), name="one")
        two = bt.Steps(bt.Act(desk.book, into="other"), bt.Update(add_the_other), name="two")
        return bt.Steps(bt.Parallel(one, two), bt.Act(desk.credit, amount_owed))

    desk = Desk(work, state=Seats).begin(1, 2, 10, 20, 100, 200, refusals=2)
    assert desk.credits() == [3, 30, 300]


def test_law_9_so_does_a_copy_that_a_subtree_has_made():
    def work(desk):
        ports = {"inputs": lambda state: {"seat": state.seat}, "outputs": {"owed": "owed"}}
        copy = bt.Subtree(bt.Update(copy_the_seat), state=Books, **ports)
        return bt.Steps(bt.Act(desk.book, into="seat"), copy, bt.Act(desk.credit, amount_owed))

    assert Desk(work).begin(11, 12, 13, refusals=2).credits() == [11, 12, 13]


class Renamed(BaseModel):
    owed: int = 0
    place: int = 0


def test_law_21_a_copy_still_follows_its_call_after_the_field_is_renamed():
    def booking(field):
        def copy(state):
            state.owed = getattr(state, field)

        return lambda desk: bt.Steps(
            bt.Act(desk.book, into=field), bt.Update(copy), bt.Act(desk.credit, amount_owed)
        )

    desk, newer = Desk(booking("seat")).begin(11, 12), Desk(booking("place"), state=Renamed)
    renamed = {"state": lambda old: {"owed": old["owed"], "place": old["seat"]}}
    newer.unit.migration("places", tree="job", **renamed)
    desk.sim.restart(newer.unit)
    desk.sim.migrate("r1", by="olga")
    assert desk.credits() == [11, 12]
