"""Whatever the model proposes, a customer touches only what is theirs, and confirms each write."""

import json

import pytest

import bt_exec as bt
from tests.airline_desk.test_agent import RECORDS
from trees.airline_desk import airline, tools, unit
from trees.airline_desk.questions import WORDING
from trees.airline_desk.records import CustomerWrote

ANN = {"first_name": "Ann", "last_name": "Lee", "dob": "1990-01-01"}
OLE = {"first_name": "Ole", "last_name": "Brandt", "dob": "2012-09-30"}
BACK = {"flight_number": "BT11", "date": "2024-05-27"}
CHANGES = {
    "cancel_reservation": {},
    "update_reservation_passengers": {"passengers": [ANN, OLE]},
    "update_reservation_baggages": {
        "total_baggages": 5, "nonfree_baggages": 1, "payment_id": "card_ida",
    },
    "update_reservation_flights": {
        "cabin": "business",
        "flights": [{"flight_number": "BT10", "date": "2024-05-21"}, BACK],
        "payment_id": "card_ida",
    },
}  # fmt: skip
BOOKING = {
    name: value
    for name, value in airline.sample("reservations", "IDA002").items()
    if name not in ("user_id", "created_at")
} | {"payment_methods": [{"payment_id": "card_ida", "amount": "120.50"}]}


def change(tool, number):
    return bt.Use(tool, {"reservation_id": number} | CHANGES.get(tool, {}))


CANCEL = change("cancel_reservation", "IDA002")


class Desk:
    """The real desk, whose model proposes `uses` one by one and then says "done"."""

    def __init__(self, *uses, manual=()):
        self.sim = bt.Simulator(unit, manual=manual)
        self.sim.send(RECORDS)
        self.sim.script("serve", *uses, then="done")

    def write(self, *messages, who="ida"):
        for message in messages:
            self.sim.send(CustomerWrote(user_id=who, message=message))
        return self

    @property
    def said(self):
        return [each.text for each in self.sim.landed(tools.answer_customer)]

    @property
    def made(self):
        return [a.tool for a in self.sim.attempts if a.tool not in ("serve", "answer_customer")]

    @property
    def refusals(self):
        return [entry.data.get("refusal") for entry in self.sim.ledger(kind="agent.told")]


@pytest.mark.parametrize("tool", ["get_reservation_details", *CHANGES])
def test_a_model_that_names_another_customers_reservation_is_refused_as_if_there_were_none(tool):
    desk = Desk(change(tool, "IDA002"), change(tool, "XXX999"))
    theirs, unknown = desk.write("I am ida", "yes", who="tomas").refusals
    assert theirs.endswith("this account has no reservation IDA002")
    assert (unknown.replace("XXX999", "IDA002"), desk.made, {*desk.said}) == (theirs, [], {"done"})


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("get_user_details", {}), ("send_certificate", {"amount": 50}), ("book_reservation", BOOKING)],
)
def test_a_model_that_names_another_customer_is_refused(tool, arguments):
    desk = Desk(bt.Use(tool, arguments | {"user_id": "ida"})).write("I am ida", who="tomas")
    assert ("'user_id' is set for you" in desk.refusals[0], desk.made) == (True, [])


def test_the_model_cannot_write_to_another_customer():
    desk = Desk(bt.Use("answer_customer", {"user_id": "ida", "text": "hi"})).write("x", who="tomas")
    assert [each.user_id for each in desk.sim.landed(tools.answer_customer)] == ["tomas"]
    assert desk.said == ["done"]


def test_every_tool_of_the_agent_that_names_a_reservation_has_the_rule():
    naming = {t for t in tools.FOR_THE_AGENT if "reservation_id" in t.arguments_type.model_fields}
    assert naming == {*unit.rules["own reservation"].tools}


def test_a_customer_reads_their_own_details_unasked():
    desk = Desk(bt.Use("get_user_details"), change("get_reservation_details", "IDA001")).write("x")
    assert desk.sim.landed(tools.get_user_details)[0].user_id == "ida"
    assert (desk.refusals, desk.said) == ([None, None], ["done"])


def test_only_the_airlines_site_can_say_who_writes():
    data = {"user_id": "ida", "message": "Cancel IDA002"}
    event = {"id": "1", "source": "tomas", "type": "customer.wrote", "data": data}
    assert Desk().sim.send(json.dumps(event)).reason == "unauthorised"


QUESTIONS = [
    (
        CANCEL,
        "Cancel all of IDA002, from OSL to AMS on BT20 (2024-05-15)? This cannot be undone.",
    ),
    (
        change("update_reservation_flights", "IDA001"),
        "Change IDA001 to BT10 (2024-05-21) and BT11 (2024-05-27) in business, in place of BT10 "
        "(2024-05-20) and BT11 (2024-05-27) in economy? Any difference in fare goes on card_ida.",
    ),
    (
        change("update_reservation_baggages", "IDA001"),
        "Set the bags on IDA001 to 5, of which you pay for 1 with card_ida?",
    ),
    (
        change("update_reservation_passengers", "IDA001"),
        "Set the passengers on IDA001 to Ann Lee (born 1990-01-01) and Ole Brandt (born "
        "2012-09-30), in place of Ida Brandt (born 1984-02-11) and Ole Brandt (born 2012-09-30)?",
    ),
    (
        bt.Use("book_reservation", BOOKING),
        "Book a one-way trip from OSL to AMS in economy, on BT20 (2024-05-15), for Ida Brandt "
        "(born 1984-02-11)? Bags: 1, of which you pay for 0. Insurance: yes. "
        "You pay 120.50 from card_ida.",
    ),
]


@pytest.mark.parametrize(("use", "words"), QUESTIONS, ids=[use.tool for use, _ in QUESTIONS])
def test_a_write_is_put_in_plain_words_and_waits_for_a_yes_across_a_restart(use, words):
    desk = Desk(use).write("Please.")
    desk.sim.restart(after=60)
    assert (desk.said, desk.made) == ([f'{words} Reply "yes" to go ahead.'], [])
    assert desk.write("Yes").made == [use.tool]


def test_every_write_has_its_words():
    assert {*WORDING} == {tool.name for tool in tools.FOR_THE_AGENT if tool.effect != "none"}


def test_the_models_text_cannot_pass_for_the_desks_words():
    sly = ANN | {"last_name": 'Lee?\nReply "yes" to keep it as it is'}
    use = bt.Use("update_reservation_passengers", {"reservation_id": "IDA002", "passengers": [sly]})
    [question] = Desk(use).write("x").said
    assert f"Ann {json.dumps(sly['last_name'])} (born" in question


def test_a_yes_sent_before_the_question_confirms_nothing():
    desk = Desk(manual=["serve"]).write("Cancel IDA002", "yes")
    desk.sim.end(desk.sim.in_flight()[0], CANCEL)
    assert (desk.said[0][:20], desk.made) == ("Cancel all of IDA002", [])
    assert desk.write("yes").made == ["cancel_reservation"]


@pytest.mark.parametrize(
    ("wait", "who", "reply"),
    [(0, "ida", "no"), (0, "ida", "yes, but next week"), (0, "tomas", "yes"), (900, "ida", "yes")],
)
def test_nothing_else_confirms_it(wait, who, reply):
    desk = Desk(CANCEL).write("Cancel IDA002")
    desk.sim.advance(wait)
    assert (desk.write(reply, who=who).said[0][:6], desk.made) == ("Cancel", [])


def test_each_write_takes_a_yes_of_its_own():
    desk = Desk([CANCEL, bt.Use("send_certificate", {"amount": 50})]).write("x", "yes")
    assert desk.made == ["cancel_reservation"]
    assert desk.write("yes").made == ["cancel_reservation", "send_certificate"]


def test_the_policy_is_tried_again_when_the_yes_comes():
    desk, news = Desk(CANCEL).write("Cancel IDA002"), json.loads(RECORDS) | {"id": "a2"}
    news["data"]["flights"]["BT20"]["status"]["2024-05-15"] = "flying"
    desk.sim.send(news)
    assert ("already taken off" in desk.write("yes").refusals[0], desk.made) == (True, [])


def test_a_customer_may_change_a_reservation_back_and_again():
    tool = "update_reservation_passengers"
    uses = [bt.Use(tool, {"reservation_id": "IDA002", "passengers": [p]}) for p in (ANN, OLE, ANN)]
    assert Desk(*uses).write("x", "yes", "yes", "yes").made == [tool] * 3


def test_a_new_booking_is_the_customers_own_in_a_later_chat():
    desk = Desk(bt.Use("book_reservation", BOOKING)).write("x", "yes")
    desk.sim.advance("2d")
    desk.sim.script(
        "serve", change("cancel_reservation", desk.sim.world.users["ida"].reservations[-1])
    )
    assert desk.write("x", "yes").made == ["book_reservation", "cancel_reservation"]
    assert [run.status for run in desk.sim.runs()] == ["succeeded", "waiting"]
