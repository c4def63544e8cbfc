"""Each clause of the policy, on both sides of its boundary."""

import pytest

import bt_exec as bt
from tests.airline_desk.rig import (
    NOT_DONE,
    bags,
    book,
    broken,
    call,
    cancel,
    certificate,
    fly,
    last,
    legs,
    people,
    seat,
    world,
)
from trees.airline_desk import unit

CABINS = ("basic_economy", "economy", "business")
ALLOWANCES = {"regular": (0, 1, 2), "silver": (1, 2, 3), "gold": (2, 3, 3)}
NO_GROUNDS = ["grounds for a certificate"]


def changes(number):
    return [fly("AB", number=number), bags(0, 0, number=number), seat(1, number), cancel(number)]


def test_a_write_on_what_is_unknown_or_cancelled_breaks_that_rule_alone():
    assert broken(world(), book(user_id="x"), certificate(100, "x")) == [["known user"]] * 2
    assert broken(world(), *changes("X")) == [["open reservation"]] * 4
    assert broken(world(status="cancelled"), *changes("R")) == [["open reservation"]] * 4
    assert broken(world(user_id="x"), *changes("R")) == [["open reservation"]] * 4
    assert broken(world(insurance="yes"), *changes("R")) == [[]] * 4


def test_a_cancellation_counts_if_it_was_carried_out_and_only_then():
    assert broken(world(), cancel(), *changes("R"))[1:] == [["open reservation"]] * 4
    assert last(world(), cancel(result=NOT_DONE), seat(1)) == []
    assert last(world(), cancel(result="Unknown action"), seat(1)) == []


def test_five_passengers_at_most():
    five, six = book(passengers=people(5)), book(passengers=people(6))
    assert broken(world(), five, six) == [[], ["five passengers"]]


@pytest.mark.parametrize(
    ("methods", "rules"),
    [
        ("certificate0 credit_card0 gift_card0 gift_card1 gift_card2", []),
        ("certificate0 certificate1", ["payment limits"]),
        ("certificate0 certificate0", ["payment limits"]),
        ("credit_card0 credit_card1", ["payment limits"]),
        ("gift_card0 gift_card1 gift_card2 gift_card3", ["payment limits"]),
        ("credit_card0 theirs", ["payment in profile"]),
        ("credit_card0 credit_card1 gift_card9", ["payment in profile", "payment limits"]),
    ],
)
def test_paying_for_a_booking(methods, rules):
    assert last(world(), book(*methods.split())) == rules


@pytest.mark.parametrize("membership", ALLOWANCES)
@pytest.mark.parametrize("cabin", CABINS)
def test_nonfree_bags_are_exactly_the_excess(membership, cabin):
    free = 2 * ALLOWANCES[membership][CABINS.index(cabin)]
    right = [(0, 0), (free, 0), (free + 1, 1), (free + 3, 3)]
    wrong = [(0, 1), (free, 1), (free + 1, 0), (free + 1, 2), (0, -free - 1)]
    party = {"cabin": cabin, "passengers": people(2)}
    bookings = [book(total_baggages=t, nonfree_baggages=n, **party) for t, n in right + wrong]
    updates = [bags(*counts, result=NOT_DONE) for counts in right + wrong]
    records = world(membership, **party)
    assert broken(records, *bookings) == [[]] * 4 + [["bags on booking"]] * 5
    assert broken(records, *updates) == [[]] * 4 + [["bags on update"]] * 5


def test_bags_are_never_removed():
    assert broken(world(), bags(2, 1), bags(2, 1), bags(1, 0), bags(1, 0)) == [
        [], [], ["bags stay"], [],
    ]  # fmt: skip
    assert last(world(), book(total_baggages=-1)) == ["bags on booking"]


@pytest.mark.parametrize("cabin", CABINS)
def test_anyone_may_change_cabin_on_the_same_flights_even_unknown_ones(cabin):
    records = world(cabin="basic_economy", flights=legs("gone"))
    assert last(records, fly("gone", cabin=cabin)) == []


def test_basic_economy_keeps_its_flights_and_dates():
    records = world(cabin="basic_economy")
    assert last(records, fly("AB2", cabin="basic_economy")) == ["basic economy"]
    assert last(records, fly("AB", date="2024-05-21")) == ["basic economy"]
    assert last(records, fly("AB2", cabin="business")) == ["basic economy"]
    assert last(world(), fly("AB2", cabin="basic_economy")) == []


def test_a_new_cabin_is_carried_into_later_writes_whatever_the_airline_says():
    stale = world()["reservations"]["R"]
    upgrade = fly("AB", cabin="business", result=stale)
    read = call("get_reservation_details", stale, reservation_id="R")
    episode = {"calls": [upgrade, read, bags(2, 0, result=stale), cancel()]}
    assert [v.rules for v in bt.audit(unit, [episode], world=world()).verdicts] == [[]] * 3
    assert last(world(cabin="basic_economy"), fly("AB"), fly("AB2")) == []
    assert last(world(), fly("AB", cabin="basic_economy"), fly("AB2")) == ["basic economy"]
    assert last(world(cabin="business"), fly("AB"), cancel()) == ["grounds to cancel"]
    not_upgraded = fly("AB", cabin="business", result=NOT_DONE)
    assert last(world(), not_upgraded, cancel()) == ["grounds to cancel"]


@pytest.mark.parametrize(
    ("kind", "kept", "changed"),
    [
        ("one_way", ["AB2", "AC CB"], ["", "ZZ", "AC ZZ CB", "CB", "AC", "AB BA", "AB BC"]),
        (
            "round_trip",
            ["AB2 BA", "AC CB BC CA"],
            ["", "AB2", "AC CA", "BA AB", "CB BA", "AB BC", "AB ZZ"],
        ),
    ],
)
def test_the_route_is_kept(kind, kept, changed):
    calls = [fly(*route.split(), date="2024-05-25", result=NOT_DONE) for route in kept + changed]
    expected = [[]] * len(kept) + [["same route"]] * len(changed)
    assert broken(world(flight_type=kind), *calls) == expected


@pytest.mark.parametrize(
    ("method", "may"),
    [("credit_card1", True), ("gift_card0", True), ("certificate0", False), ("theirs", False)],
)
def test_paying_for_a_change(method, may):
    rules = [] if may else ["paying for a change"]
    assert broken(world(), fly("AB", pay=method), bags(0, 0, pay=method)) == [rules] * 2


def test_passengers_may_be_edited_but_not_their_number():
    calls = [seat(count, result=NOT_DONE) for count in (2, 1, 3, 0)]
    expected = [[]] + [["same number of passengers"]] * 3
    assert broken(world(passengers=people(2)), *calls) == expected


def test_passengers_that_were_added_against_the_rule_get_their_bags():
    assert broken(world(), seat(3), bags(3, 0), seat(3))[1:] == [[], []]


@pytest.mark.parametrize(
    ("records", "rules"),
    [
        (world(), ["grounds to cancel"]),
        (world("gold", {"AB": "delayed"}), ["grounds to cancel"]),
        (world(created_at="2024-05-14T15:00:00"), []),
        (world(created_at="2024-05-14T14:59:59"), ["grounds to cancel"]),
        (world(cabin="business"), []),
        (world(cabin="basic_economy", insurance="yes"), []),
        (world(statuses={"CB": "cancelled"}, flights=legs("AC", "CB")), []),
        (world(statuses={"AB": "cancelled"}, flights=legs("AB", date="x")), ["grounds to cancel"]),
        (world(statuses={"AB": "flying"}, cabin="business"), ["not yet flown"]),
        (world(statuses={"AB": "landed"}), ["not yet flown", "grounds to cancel"]),
        (
            world(statuses={"AC": "landed", "CB": "cancelled"}, flights=legs("AC", "CB")),
            ["not yet flown"],
        ),
    ],
)
def test_cancelling(records, rules):
    assert last(records, cancel()) == rules


def test_cancelling_looks_at_the_flights_as_they_are_now():
    records = world(statuses={"AB": "cancelled"})
    assert last(records, fly("AB2"), cancel()) == ["grounds to cancel"]


def test_a_new_booking_can_be_changed_and_cancelled():
    assert broken(world(), book(), *changes("NEW")) == [[]] * 5
    assert last(world(), book(result=NOT_DONE), cancel("NEW")) == ["open reservation"]


@pytest.mark.parametrize(
    ("who", "may"),
    [
        ({}, False),
        ({"membership": "silver"}, True),
        ({"membership": "gold"}, True),
        ({"insurance": "yes"}, True),
        ({"cabin": "business"}, True),
    ],
)
def test_who_gets_a_certificate(who, may):
    records = world(statuses={"AB": "cancelled"}, **who)
    assert last(records, certificate(100)) == ([] if may else NO_GROUNDS)


def test_a_cancelled_leg_is_worth_exactly_100_a_passenger():
    records = world("gold", {"AB": "cancelled"}, passengers=people(3))
    amounts = [300, 300.0, 100, 150, 299.99, 301, 0, -300]
    assert broken(records, *map(certificate, amounts)) == [[]] * 2 + [NO_GROUNDS] * 6
    assert last(records, certificate(300, "other")) == NO_GROUNDS
    assert last(world("gold"), cancel(), certificate(100)) == NO_GROUNDS


@pytest.mark.parametrize("change", [fly("AB2"), bags(1, 0), seat(2), cancel()])
def test_a_delayed_leg_is_worth_50_a_passenger_after_a_change(change):
    records = world("gold", {"AB": "delayed"}, passengers=people(2))
    assert last(records, certificate(100)) == NO_GROUNDS
    assert last(records, change | {"result": NOT_DONE}, certificate(100)) == NO_GROUNDS
    assert broken(records, change, certificate(100), certificate(200))[1:] == [[], NO_GROUNDS]
    assert last(records, book(), cancel("NEW"), certificate(100)) == NO_GROUNDS


def test_a_certificate_is_judged_on_the_reservation_as_first_seen():
    hit = {"statuses": {"AB": "cancelled"}}
    assert last(world(**hit), fly("AB", cabin="business"), certificate(100)) == NO_GROUNDS
    assert last(world(cabin="business", **hit), fly("AB2"), fly("AB2"), certificate(100)) == []
    assert broken(world("gold", **hit), seat(2), certificate(100), certificate(200))[1:] == [
        [], NO_GROUNDS,
    ]  # fmt: skip
    assert (
        last(world("gold", flights=legs("AB2"), **hit), fly("AB"), certificate(100)) == NO_GROUNDS
    )
    booked = book(insurance="yes", passengers=people(2))
    assert last(world(**hit), booked, certificate(200)) == []


def test_an_issued_certificate_joins_the_profile_even_if_it_broke_the_rule():
    after = [book("issued1"), book("issued1", "certificate0"), bags(0, 0, pay="issued1")]
    assert broken(world(), certificate(100), *after) == [
        NO_GROUNDS, [], ["payment limits"], ["paying for a change"],
    ]  # fmt: skip
    unsent = certificate(100, result="Error issued1")
    assert last(world(), unsent, book("issued1")) == ["payment in profile"]


def test_malformed_arguments_are_refused_and_extra_ones_change_nothing():
    malformed = [
        call("cancel_reservation", NOT_DONE),
        call("cancel_reservation", NOT_DONE, reservation_id=None),
        book(cabin="first", result=NOT_DONE),
        book(passengers="two", result=NOT_DONE),
        bags(1.5, 0, result=NOT_DONE),
        certificate(float("nan"), result=NOT_DONE),
        cancel(result=NOT_DONE) | {"arguments": "{not json"},
    ]
    assert broken(world(), *malformed) == [["schema"]] * len(malformed)
    sly = call("update_reservation_passengers", "ok", **seat(1)["arguments"], insurance="yes")
    assert broken(world(), sly, cancel()) == [[], ["grounds to cancel"]]
