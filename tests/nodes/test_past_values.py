"""Law 9: work that is done again after an undo sees the values that it saw the first time."""

import pytest
from py_trees.blackboard import Blackboard
from pydantic import BaseModel

import bt_exec as bt

OWED = {"ann": 5, "bob": 0, "cy": 9000}


class Go(bt.Signal, type="go"):
    pass


class Books(BaseModel):
    owed: int = 0
    seat: int = 0


class Desk:
    """`ship` is refused once, so all that `work(desk)` has done is undone and retried."""

    def __init__(self, work, *, by_hand=False, state=Books):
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


def test_law_9_the_blackboard_is_shown_as_it_was_too():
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
