"""Law 9: a random saga that is refused and retried comes to what it would have come to at once."""

from random import Random

import pytest
from pydantic import BaseModel

import bt_exec as bt


class Go(bt.Signal, type="go"):
    pass


class Books(BaseModel):
    total: int = 0
    seen: list[int] = []
    booking: int = 0


def setting(amount):
    def change(state):
        state.total = amount

    return change


def adding(amount):
    def change(state):
        state.total += amount
        state.seen.append(state.total)

    return change


def noting(state):
    state.seen.append(state.booking)


def copying(state):
    state.total = state.booking % 7


def grow(dice, book, depth, copies):
    name = f"n{dice.getrandbits(32)}"
    call = bt.Act(book, lambda state: {"what": f"{name} {state}"}, into="booking", name=name)
    if depth and dice.random() < 0.85:
        both = [grow(dice, book, depth - 1, copies) for _ in range(2)]
        if dice.random() < 0.3:
            # A loop with no undone call is not taken again, so its copies stay as they are.
            return bt.Repeat(2, bt.Steps(*both, *[call] * copies), name=name)
        return bt.Steps(*both, name=name)
    leaves = [
        *[lambda: bt.Update(dice.choice([noting, copying]), name=name)] * (2 * copies),
        lambda: bt.Update(setting(dice.randint(1, 9)), name=name),
        lambda: bt.Update(adding(dice.randint(1, 9)), name=name),
        lambda: call,
        lambda: bt.Retry(2, bt.Saga(call), name=name),
        lambda: bt.Modes(deterministic=bt.Mode(do=call), name=name),
    ]
    return dice.choice(leaves)()


def outcome(seed, refused_ships=0, refused_bookings=()):
    """What stands at the end, and the state that was shipped."""
    unit, standing, shipped = bt.Unit("desk"), [], []
    counts, copies = {"ships": 0, "bookings": 0}, seed % 2

    @unit.tool(effect="reversible")
    def cancel(what: str) -> None:
        standing.remove(what)

    @unit.tool(undo=cancel)
    def book(what: str) -> int:
        counts["bookings"] += bool(counts["ships"])
        if counts["bookings"] in refused_bookings:
            raise bt.Refused("full")
        standing.append(what)
        # Only the last try gets the ids that a run with no refusal would.
        return len(what) + 1000 * copies * (refused_ships - counts["ships"])

    @unit.tool(grant=True)
    def ship(what: str) -> None:
        counts["ships"] += 1
        if counts["ships"] <= refused_ships:
            raise bt.Refused("not yet")
        shipped.append(what)

    @unit.tree(on=Go, state=Books)
    def job():
        work = grow(Random(seed), book, 3, copies)
        work = work if seed % 3 else bt.Repeat(2, bt.Steps(work, bt.Act(book, {"what": "end"})))
        last = bt.Act(ship, lambda state: {"what": str(state)})
        return bt.Retry(9, bt.Saga(bt.Steps(work, last)), pause=1)

    sim = bt.Simulator(unit, real=[cancel, book, ship])
    sim.send(Go())
    sim.restart()
    sim.advance(60)
    assert sim.run("r1").status == "succeeded", sim.run("r1").reason
    return sorted(standing), shipped


@pytest.mark.parametrize("seed", range(40))
def test_law_9_the_last_try_makes_the_calls_of_a_run_that_was_never_refused(seed):
    dice = Random(seed)
    bookings = dice.sample(range(1, 9), dice.randint(0, 3))
    assert outcome(seed, dice.randint(1, 2), bookings) == outcome(seed)
