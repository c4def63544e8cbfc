"""Builds worlds and episodes for the airline desk, and says which rules each write breaks."""

import bt_exec as bt
from trees.airline_desk import unit

DAY = "2024-05-20"
ROUTES = {"AB": "AB", "AB2": "AB", "BA": "BA", "AC": "AC", "CB": "CB", "BC": "BC", "CA": "CA"}
METHODS = {"credit_card": 2, "gift_card": 4, "certificate": 2}
NOT_DONE = "Error: the airline would not"


def legs(*numbers, date=DAY):
    return [{"flight_number": number, "date": date} for number in numbers]


def people(count):
    return [{"first_name": f"P{n}", "last_name": "Q", "dob": "1990-01-01"} for n in range(count)]


def trip(**changes):
    return {
        "user_id": "u",
        "origin": "A",
        "destination": "B",
        "flight_type": "one_way",
        "cabin": "economy",
        "flights": legs("AB"),
        "passengers": people(1),
        "total_baggages": 0,
        "nonfree_baggages": 0,
        "insurance": "no",
    } | changes


def world(membership="regular", statuses=None, **reservation):
    methods = {f"{s}{n}": {"source": s} for s, count in METHODS.items() for n in range(count)}
    return {
        "users": {
            "u": {"membership": membership, "payment_methods": methods, "reservations": ["R"]},
            "other": {"membership": "gold", "payment_methods": {"theirs": {"source": "gift_card"}}},
        },
        "reservations": {"R": {"created_at": "2024-05-01T00:00:00"} | trip(**reservation)},
        "flights": {
            number: {
                "origin": origin,
                "destination": destination,
                "status": {DAY: (statuses or {}).get(number, "available")},
            }
            for number, (origin, destination) in ROUTES.items()
        },
    }


def call(tool, result, **arguments):
    return {"tool": tool, "arguments": arguments, "result": result}


def book(*methods, result=None, **changes):
    payments = [{"payment_id": name, "amount": 10} for name in methods or ["credit_card0"]]
    result = result or {"reservation_id": "NEW"}
    return call("book_reservation", result, payment_methods=payments, **trip(**changes))


def cancel(number="R", result="ok"):
    return call("cancel_reservation", result, reservation_id=number)


def fly(*numbers, cabin="economy", date=DAY, pay="credit_card0", number="R", result="ok"):
    change = {"cabin": cabin, "flights": legs(*numbers, date=date), "payment_id": pay}
    return call("update_reservation_flights", result, reservation_id=number, **change)


def bags(total, nonfree, pay="credit_card0", number="R", result="ok"):
    change = {"total_baggages": total, "nonfree_baggages": nonfree, "payment_id": pay}
    return call("update_reservation_baggages", result, reservation_id=number, **change)


def seat(count, number="R", result="ok"):
    change = {"reservation_id": number, "passengers": people(count)}
    return call("update_reservation_passengers", result, **change)


def certificate(amount, user="u", result="Certificate issued1 added to the user."):
    return call("send_certificate", result, user_id=user, amount=amount)


def broken(records, *calls):
    audit = bt.audit(unit, [{"calls": calls}], world=records)
    assert audit.problems == []
    assert len(audit.verdicts) == len(calls)
    return [verdict.rules for verdict in audit.verdicts]


def last(records, *calls):
    return broken(records, *calls)[-1]
