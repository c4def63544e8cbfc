"""What the agent can ask of the airline, and what each write does to the desk's world."""

from decimal import Decimal
from typing import Any

from pydantic import BaseModel

import bt_exec as bt
from trees.airline_desk import airline
from trees.airline_desk.records import (
    Cabin,
    Desk,
    Leg,
    Passenger,
    PaymentMethod,
    Reservation,
    Trip,
    unit,
)


class Payment(BaseModel):
    payment_id: str
    amount: Decimal


class Booking(Trip):
    payment_methods: list[Payment]


class Booked(BaseModel):
    reservation_id: str


class Change(BaseModel):
    reservation_id: str


class FlightChange(Change):
    cabin: Cabin
    flights: list[Leg]
    payment_id: str


class BagChange(Change):
    total_baggages: int
    nonfree_baggages: int
    payment_id: str


class PassengerChange(Change):
    passengers: list[Passenger]


class Certificate(BaseModel):
    user_id: str
    amount: Decimal


def amends(desk: Desk, change: Change) -> None:
    """From the arguments, because the airline's answer does not show a new cabin."""
    _revise(desk, change, {name: new for name, new in change if name in Reservation.model_fields})


def cancels(desk: Desk, change: Change) -> None:
    _revise(desk, change, {"status": "cancelled"})


def _revise(desk: Desk, change: Change, fields: dict[str, Any]) -> None:
    if reservation := desk.reservations.get(change.reservation_id):
        desk.originals.setdefault(change.reservation_id, reservation)
        desk.reservations[change.reservation_id] = reservation.model_copy(update=fields)


@unit.tool(effect="none", simulate=lambda user_id: airline.sample("users", user_id))
def get_user_details(user_id: str) -> dict[str, Any]:
    """The customer's membership, payment methods and reservations."""
    return airline.read("users", user_id)


@unit.tool(
    effect="none", simulate=lambda reservation_id: airline.sample("reservations", reservation_id)
)
def get_reservation_details(reservation_id: str) -> dict[str, Any]:
    """A reservation's flights, cabin, passengers, bags and insurance."""
    return airline.read("reservations", reservation_id)


@unit.tool(effect="none", simulate=lambda flight_number: airline.sample("flights", flight_number))
def get_flight_details(flight_number: str) -> dict[str, Any]:
    """A flight's route, and its status on each date."""
    return airline.read("flights", flight_number)


# The rules in policy.py stand in for the staff's approval, so every write has a standing grant.
# The chat asks for the customer's yes besides.
WRITE: dict[str, Any] = {"effect": "irreversible", "grant": True}


@unit.tool(**WRITE, resend="same-key", simulate=airline.new_reservation)
def book_reservation(booking: Booking, call: bt.Call) -> Booked:
    """Book flights for the customer."""
    return Booked(**airline.book(booking, call))


@unit.tool(**WRITE, resend="idempotent", changes=cancels)
def cancel_reservation(change: Change) -> None:
    """Cancel a whole reservation."""
    airline.amend(change, status="cancelled")


# In one chat a customer may change their mind, and change it back, so an update `repeats`.
@unit.tool(**WRITE, resend="idempotent", changes=amends, repeats=True)
def update_reservation_flights(change: FlightChange) -> None:
    """Set a reservation's cabin and flights. List every leg, changed or not."""
    airline.amend(change)


@unit.tool(**WRITE, resend="idempotent", changes=amends, repeats=True)
def update_reservation_baggages(change: BagChange) -> None:
    """Set a reservation's number of bags, and how many of them are paid for."""
    airline.amend(change)


@unit.tool(**WRITE, resend="idempotent", changes=amends, repeats=True)
def update_reservation_passengers(change: PassengerChange) -> None:
    """Set a reservation's passengers. List them all."""
    airline.amend(change)


@unit.tool(**WRITE, resend="same-key", simulate=airline.new_certificate)
def send_certificate(certificate: Certificate, call: bt.Call) -> str:
    """Give the customer a travel certificate for a cancelled or delayed flight."""
    return airline.issue(certificate, call)


FOR_THE_AGENT = [
    get_user_details, get_reservation_details, get_flight_details,
    book_reservation, cancel_reservation, send_certificate,
    update_reservation_flights, update_reservation_baggages, update_reservation_passengers,
]  # fmt: skip


@unit.tool(**WRITE, resend="same-key")
def answer_customer(user_id: str, text: str, call: bt.Call) -> None:
    airline.post(user_id, text, call)


@unit.reducer(on=book_reservation.done)
def note_booking(desk: Desk, done: bt.Outcome) -> None:
    booking, number = done.arguments, done.result.reservation_id
    desk.reservations[number] = Reservation(**dict(booking), created_at=desk.today)
    desk.originals.pop(number, None)
    if user := desk.users.get(booking.user_id):
        user.reservations.append(number)


@unit.reducer(on=send_certificate.done)
def note_certificate(desk: Desk, done: bt.Outcome) -> None:
    if user := desk.users.get(done.arguments.user_id):
        user.payment_methods[done.result.split()[1]] = PaymentMethod(source="certificate")
