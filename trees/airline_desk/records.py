"""The desk's world: the airline's records, as far as the policy needs them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, NaiveDatetime

import bt_exec as bt

Cabin = Literal["basic_economy", "economy", "business"]
Membership = Literal["regular", "silver", "gold"]


class PaymentMethod(BaseModel):
    source: str


class User(BaseModel):
    membership: Membership
    payment_methods: dict[str, PaymentMethod] = {}
    reservations: list[str] = []


class Flight(BaseModel):
    origin: str
    destination: str
    status: dict[str, str] = {}
    """By date."""


class Leg(BaseModel):
    flight_number: str
    date: str


class Passenger(BaseModel):
    first_name: str | None = None
    last_name: str | None = None
    dob: str | None = None


class Trip(BaseModel):
    user_id: str
    origin: str
    destination: str
    flight_type: Literal["one_way", "round_trip"]
    cabin: Cabin
    flights: list[Leg]
    passengers: list[Passenger]
    total_baggages: int
    nonfree_baggages: int
    insurance: Literal["yes", "no"]


class Reservation(Trip):
    created_at: NaiveDatetime
    status: str | None = None


class Records(BaseModel):
    today: NaiveDatetime = datetime(2024, 5, 15, 15)
    """The policy is written for one moment, so the desk's calendar is a record like the others."""
    users: bt.Table[str, User] = bt.Table()
    reservations: bt.Table[str, Reservation] = bt.Table()
    flights: bt.Table[str, Flight] = bt.Table()


class Desk(Records):
    originals: bt.Table[str, Reservation] = bt.Table()
    """Each reservation that has been changed or cancelled, as it was before."""

    def statuses(self, trip: Trip) -> set[str | None]:
        known = [leg for leg in trip.flights if leg.flight_number in self.flights]
        return {self.flights[leg.flight_number].status.get(leg.date) for leg in known}


class RecordsSent(Records, bt.Signal, type="records.sent", source="airline"):
    pass


class CustomerWrote(bt.Signal, type="customer.wrote", source="chat"):
    """Only the airline's site may send it. `user_id` is whoever has signed in there.

    That is the desk's one proof of identity. An id in a message, or from the model, proves nothing.
    """

    user_id: str = Field(min_length=1)
    message: str


class Customer(BaseModel):
    """A chat's state: whose it is. Its first message sets it, and nothing changes it."""

    user_id: str


unit = bt.Unit("airline-desk", world=Desk)


@unit.reducer
def take_records(desk: Desk, sent: RecordsSent) -> None:
    desk.today = sent.today
    desk.users.update(sent.users)
    desk.reservations.update(sent.reservations)
    desk.flights.update(sent.flights)
