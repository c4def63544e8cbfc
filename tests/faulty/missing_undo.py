"""The flight can be undone and the hotel cannot, so a failed trip leaves a room booked.

Mend: give `book_hotel` an `undo=`.
"""

import bt_exec as bt


class Wanted(bt.Signal, type="trip.wanted"):
    trip: str


unit = bt.Unit("trips")


@unit.tool(effect="reversible", resend="idempotent")
def cancel_flight(trip: str) -> None: ...


@unit.tool(undo=cancel_flight, resend="idempotent")
def book_flight(trip: str) -> None: ...


@unit.tool(effect="reversible", resend="idempotent")
def book_hotel(trip: str) -> None: ...


@unit.tool(grant=True, resend="idempotent")
def charge(trip: str) -> None: ...


@unit.tree(on=Wanted, key=lambda wanted: wanted.trip)
def trip():
    return bt.Saga(bt.Steps(bt.Act(book_flight), bt.Act(book_hotel), bt.Act(charge)))


examples = bt.Examples(unit, signals=[Wanted(trip="Oslo")])
