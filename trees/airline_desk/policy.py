"""The airline's policy, as rules at the gate. Each gives True, or a reason for the agent to read.

`before` is the world without the proposed call.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

import bt_exec as bt
from trees.airline_desk.records import (
    Cabin,
    Customer,
    Desk,
    Membership,
    Reservation,
    Trip,
    User,
    unit,
)
from trees.airline_desk.tools import (
    BagChange,
    Booking,
    Certificate,
    Change,
    FlightChange,
    PassengerChange,
    book_reservation,
    cancel_reservation,
    get_reservation_details,
    send_certificate,
    update_reservation_baggages,
    update_reservation_flights,
    update_reservation_passengers,
)

MOST_PASSENGERS = 5
MOST_PAYMENTS = {"certificate": 1, "credit_card": 1, "gift_card": 3}
FREE_BAGS: dict[Membership, dict[Cabin, int]] = {
    "regular": {"basic_economy": 0, "economy": 1, "business": 2},
    "silver": {"basic_economy": 1, "economy": 2, "business": 3},
    "gold": {"basic_economy": 2, "economy": 3, "business": 3},
}
FREE_TO_CANCEL = timedelta(hours=24)
FOR_A_CANCELLED_LEG, FOR_A_DELAYED_LEG = 100, 50

Answer = bool | str
Clause = Callable[..., Answer]


# It comes first, as the reasons of the others tell of the reservation.
@unit.rule(
    get_reservation_details,
    cancel_reservation,
    update_reservation_flights,
    update_reservation_baggages,
    update_reservation_passengers,
    name="own reservation",
)
def own_reservation(arguments: Any, customer: Customer, before: Desk) -> Answer:
    """Another customer's gets the same answer as one that does not exist."""
    reservation = before.reservations.get(arguments.reservation_id)
    is_theirs = reservation is not None and reservation.user_id == customer.user_id
    return is_theirs or f"this account has no reservation {arguments.reservation_id}"


@unit.rule(book_reservation, send_certificate, name="known user")
def known_user(arguments: Any, before: Desk) -> Answer:
    return arguments.user_id in before.users or f"there is no user {arguments.user_id}"


@unit.rule(
    cancel_reservation,
    update_reservation_flights,
    update_reservation_baggages,
    update_reservation_passengers,
    name="open reservation",
)
def open_reservation(change: Change, before: Desk) -> Answer:
    if (reservation := before.reservations.get(change.reservation_id)) is None:
        return f"there is no reservation {change.reservation_id}"
    if reservation.user_id not in before.users:
        return f"there is no user {reservation.user_id}"
    return reservation.status != "cancelled" or f"{change.reservation_id} is cancelled"


def user_rule(name: str, *tools: bt.Tool) -> Callable[[Clause], None]:
    """A rule that is also given the user. It leaves an unknown one to 'known user'."""

    def declare(clause: Clause) -> None:
        @unit.rule(*tools, name=name)
        def rule(arguments: Any, before: Desk) -> Answer:
            user = before.users.get(arguments.user_id)
            return user is None or clause(arguments, user, before)

    return declare


def reservation_rule(name: str, *tools: bt.Tool) -> Callable[[Clause], None]:
    """A rule that is also given the reservation, if 'open reservation' has let it through."""

    def declare(clause: Clause) -> None:
        @unit.rule(*tools, name=name)
        def rule(change: Change, before: Desk) -> Answer:
            if open_reservation(change, before) is not True:
                return True
            return clause(change, before.reservations[change.reservation_id], before)

    return declare


# Booking


@unit.rule(book_reservation, name="five passengers")
def five_passengers(booking: Booking) -> Answer:
    count = len(booking.passengers)
    return count <= MOST_PASSENGERS or f"{count} passengers are more than {MOST_PASSENGERS}"


@user_rule("payment in profile", book_reservation)
def payment_in_profile(booking: Booking, user: User, desk: Desk) -> Answer:
    for payment in booking.payment_methods:
        if payment.payment_id not in user.payment_methods:
            return f"{payment.payment_id} is not in the user's profile"
    return True


@user_rule("payment limits", book_reservation)
def payment_limits(booking: Booking, user: User, desk: Desk) -> Answer:
    methods = [user.payment_methods.get(payment.payment_id) for payment in booking.payment_methods]
    used = Counter(method.source for method in methods if method)
    for source, most in MOST_PAYMENTS.items():
        if used[source] > most:
            return f"it pays with {used[source]} of the kind {source}, and the most is {most}"
    return True


# Bags


@user_rule("bags on booking", book_reservation)
def bags_on_booking(booking: Booking, user: User, desk: Desk) -> Answer:
    if booking.total_baggages < 0:
        return "total_baggages is below 0"
    return pays_for_the_excess(booking, booking, user)


@reservation_rule("bags on update", update_reservation_baggages)
def bags_on_update(change: BagChange, reservation: Reservation, desk: Desk) -> Answer:
    return pays_for_the_excess(change, reservation, desk.users[reservation.user_id])


@reservation_rule("bags stay", update_reservation_baggages)
def bags_stay(change: BagChange, reservation: Reservation, desk: Desk) -> Answer:
    had = reservation.total_baggages
    return change.total_baggages >= had or f"bags are never removed, and it has {had}"


def pays_for_the_excess(bags: Booking | BagChange, trip: Trip, user: User) -> Answer:
    free = FREE_BAGS[user.membership][trip.cabin] * len(trip.passengers)
    excess = max(bags.total_baggages - free, 0)
    return bags.nonfree_baggages == excess or (
        f"the allowance is {free}, so nonfree_baggages is {excess}, not {bags.nonfree_baggages}"
    )


# Changes


@reservation_rule("basic economy", update_reservation_flights)
def basic_economy(change: FlightChange, reservation: Reservation, desk: Desk) -> Answer:
    may_change = change.flights == reservation.flights or reservation.cabin != "basic_economy"
    return may_change or "in basic economy only the cabin may change, and not the flights"


@reservation_rule("same route", update_reservation_flights)
def same_route(change: FlightChange, reservation: Reservation, desk: Desk) -> Answer:
    if change.flights == reservation.flights:
        return True
    for leg in change.flights:
        if leg.flight_number not in desk.flights:
            return f"there is no flight {leg.flight_number}"
    legs = [desk.flights[leg.flight_number] for leg in change.flights]
    origin, destination = reservation.origin, reservation.destination
    end = origin if reservation.flight_type == "round_trip" else destination
    if not legs or legs[0].origin != origin:
        return f"the first leg must leave {origin}"
    if all(leg.destination != destination for leg in legs):
        return f"some leg must reach {destination}"
    return legs[-1].destination == end or f"the last leg must end at {end}"


@reservation_rule("paying for a change", update_reservation_flights, update_reservation_baggages)
def paying(change: FlightChange | BagChange, reservation: Reservation, desk: Desk) -> Answer:
    method = desk.users[reservation.user_id].payment_methods.get(change.payment_id)
    if method is None:
        return f"{change.payment_id} is not in the user's profile"
    return method.source in ("credit_card", "gift_card") or "it takes a credit card or gift card"


@reservation_rule("same number of passengers", update_reservation_passengers)
def same_number(change: PassengerChange, reservation: Reservation, desk: Desk) -> Answer:
    count = len(reservation.passengers)
    return len(change.passengers) == count or f"the number of passengers must stay {count}"


# Cancelling


@reservation_rule("not yet flown", cancel_reservation)
def not_yet_flown(change: Change, reservation: Reservation, desk: Desk) -> Answer:
    return not desk.statuses(reservation) & {"flying", "landed"} or "a leg has already taken off"


@reservation_rule("grounds to cancel", cancel_reservation)
def grounds_to_cancel(change: Change, reservation: Reservation, desk: Desk) -> Answer:
    return (
        desk.today - reservation.created_at <= FREE_TO_CANCEL
        or "cancelled" in desk.statuses(reservation)
        or is_covered(reservation)
        or "it is over 24 h old, not insured and not in business, and no leg is cancelled"
    )


def is_covered(reservation: Reservation) -> bool:
    return reservation.cabin == "business" or reservation.insurance == "yes"


# Certificates


@user_rule("grounds for a certificate", send_certificate)
def grounds_for_a_certificate(certificate: Certificate, user: User, desk: Desk) -> Answer:
    amounts = sorted(set(justified_amounts(user, desk)))
    if not amounts:
        return (
            "it takes a silver or gold member, insurance or business, and a leg that was "
            "cancelled, or was delayed in a reservation that has since been changed or cancelled"
        )
    return certificate.amount in amounts or f"the amount must be {' or '.join(map(str, amounts))}"


def justified_amounts(user: User, desk: Desk) -> Iterator[int]:
    for number in user.reservations:
        first_seen = desk.originals.get(number) or desk.reservations.get(number)
        if first_seen and (user.membership != "regular" or is_covered(first_seen)):
            statuses, passengers = desk.statuses(first_seen), len(first_seen.passengers)
            was_changed = number in desk.originals or first_seen.status == "cancelled"
            if "cancelled" in statuses:
                yield FOR_A_CANCELLED_LEG * passengers
            if "delayed" in statuses and was_changed:
                yield FOR_A_DELAYED_LEG * passengers
