"""What the customer is asked before each write. The words come from the call, not the model."""

import json
import re
from collections.abc import Callable
from typing import Any

from trees.airline_desk import tools
from trees.airline_desk.records import Desk, Leg, Passenger


def question(tool: str, arguments: Any, desk: Desk) -> str:
    return f'{WORDING[tool](arguments, desk)} Reply "yes" to go ahead.'


def booking(trip: tools.Booking, desk: Desk) -> str:
    payments = ", ".join(f"{p.amount} from {p.payment_id}" for p in trip.payment_methods)
    return (
        f"Book a {words(trip.flight_type)} from {plain(trip.origin)} to {plain(trip.destination)} "
        f"in {words(trip.cabin)}, on {legs(trip.flights)}, for {people(trip.passengers)}? "
        f"Bags: {trip.total_baggages}, of which you pay for {trip.nonfree_baggages}. "
        f"Insurance: {trip.insurance}. You pay {payments or 'nothing'}."
    )


def cancelling(change: tools.Change, desk: Desk) -> str:
    trip = desk.reservations[change.reservation_id]
    return (
        f"Cancel all of {change.reservation_id}, from {plain(trip.origin)} to "
        f"{plain(trip.destination)} on {legs(trip.flights)}? This cannot be undone."
    )


def new_flights(change: tools.FlightChange, desk: Desk) -> str:
    trip = desk.reservations[change.reservation_id]
    return (
        f"Change {change.reservation_id} to {legs(change.flights)} in {words(change.cabin)}, "
        f"in place of {legs(trip.flights)} in {words(trip.cabin)}? "
        f"Any difference in fare goes on {change.payment_id}."
    )


def new_bags(change: tools.BagChange, desk: Desk) -> str:
    return (
        f"Set the bags on {change.reservation_id} to {change.total_baggages}, of which you pay "
        f"for {change.nonfree_baggages} with {change.payment_id}?"
    )


def new_passengers(change: tools.PassengerChange, desk: Desk) -> str:
    trip = desk.reservations[change.reservation_id]
    return (
        f"Set the passengers on {change.reservation_id} to {people(change.passengers)}, "
        f"in place of {people(trip.passengers)}?"
    )


def compensation(certificate: tools.Certificate, desk: Desk) -> str:
    return f"Add a travel certificate for {certificate.amount} to your profile?"


WORDING: dict[str, Callable[[Any, Desk], str]] = {
    tools.book_reservation.name: booking,
    tools.cancel_reservation.name: cancelling,
    tools.update_reservation_flights.name: new_flights,
    tools.update_reservation_baggages.name: new_bags,
    tools.update_reservation_passengers.name: new_passengers,
    tools.send_certificate.name: compensation,
}


def legs(flights: list[Leg]) -> str:
    each = (f"{plain(leg.flight_number)} ({plain(leg.date)})" for leg in flights)
    return " and ".join(each) or "no flight"


def people(passengers: list[Passenger]) -> str:
    each = (f"{plain(p.first_name)} {plain(p.last_name)} (born {plain(p.dob)})" for p in passengers)
    return " and ".join(each) or "nobody"


def words(choice: str) -> str:
    return choice.replace("one_way", "one-way trip").replace("_", " ")


def plain(text: str | None) -> str:
    """Text that no rule has checked is quoted unless it is one word, lest it pass for ours."""
    if text is None:
        return "[not given]"
    return text if re.fullmatch(r"[\w-]+", text) else json.dumps(text, ensure_ascii=False)
