"""No secret is shown when a user's function raises, or gives a reason that quotes one."""

import logging
import traceback

import pytest
from pydantic import BaseModel, Secret, SecretStr, field_validator

import bt_exec as bt
from tests.secrets import bank
from tests.secrets.bank import MARK, Plant

PLANTS = [(function, source) for function, sources in bank.SOURCES.items() for source in sources]
MASK = "**********"


def assert_masked(*outputs):
    text = " ".join(map(str, outputs))
    start = text.lower().find(MARK)
    assert start < 0, text[max(start - 200, 0) : start + 100]


def all_shown_by(records):
    runs = records.runs(responses=True)
    told = [f"{bt.explain(run)} {bt.draw(run)}" for run in runs]
    rows = [runs, records.kept(), records.switches(), records.questions(), records.approvals()]
    return repr([[*records.ledger()], rows, told])


def reasons(records):
    said = (entry.data for entry in records.ledger())
    return repr([data.get(name) for data in said for name in ("error", "reason", "detail")])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("function", "source"), PLANTS)
def test_a_secret_is_masked_whichever_function_slips(function, source, seed, caplog):
    caplog.set_level(logging.DEBUG, "bt_exec")
    unit = bank.build(plant := Plant(function, source, seed))
    sim = bt.Simulator(unit, real=[*unit.tools.values()])
    replies = [sim.send(bank.opening(plant))]
    replies += [sim.answer(each.id, plant.text("answer"), by="olga") for each in sim.questions()]
    sim.advance(5)
    assert plant.has_slipped
    assert_masked(all_shown_by(sim), replies, caplog.text, plant.told)
    assert MASK in reasons(sim)
    assert bt.check_replay(unit, sim).difference is None


@pytest.mark.parametrize("how", bank.SLIPS)
@pytest.mark.parametrize("oddity", bank.ODDITIES)
def test_a_secret_is_masked_in_each_spelling_and_when_cut_short(how, oddity):
    for text in (f"{MARK}{oddity}{MARK}", f"{MARK}{oddity}" * 300):
        error = failure_of(lambda login: bank.SLIPS[how](login.pin.get_secret_value()), text)
        assert_masked(error)
        assert MASK in error


class Login(bt.Signal, type="login"):
    pin: SecretStr
    note: str = ""


class Desk(BaseModel):
    pin: SecretStr = SecretStr("")


def reducing(slip):
    unit = bt.Unit("desk", world=Desk)

    @unit.reducer
    def note(world: Desk, login: Login):
        world.pin = slip(login)

    return unit


def failure_of(slip, pin):
    sim = bt.Simulator(reducing(slip))
    sim.send(Login(pin=pin))
    return sim.kept()[0].error


@pytest.mark.parametrize("pin", ["hunter2", "e", "x" * 300])
def test_the_rest_of_a_message_stays(pin):
    assert failure_of(lambda login: int(login.pin.get_secret_value()), pin).rstrip("'") == (
        f"the reducer note raised ValueError: invalid literal for int() with base 10: '{MASK}"
    )


def test_a_message_is_masked_whole_if_there_are_too_many_secrets_to_look_for():
    class Keys(bt.Signal, type="keys"):
        keys: list[SecretStr]

    unit = bt.Unit("desk")
    unit.tree(on=Keys, key=lambda given: int(given.keys[-1].get_secret_value()))(lambda: bt.Wait(1))
    sim = bt.Simulator(unit)
    sim.send(Keys(keys=[f"{MARK}{number}" for number in range(10_001)]))
    assert sim.run("r1").reason == f"its trigger raised ValueError: {MASK}"


def test_plain_text_that_is_stored_as_a_secret_is_masked_in_the_refusal():
    error = failure_of(lambda login: login.pin.get_secret_value()[::-1], MARK[::-1] * 2)
    assert_masked(error)
    assert "Desk.pin" in error


def test_a_secret_number_is_masked():
    class Card(bt.Signal, type="card"):
        number: Secret[int]

    unit = bt.Unit("till")
    unit.tree(on=Card, key=lambda card: {}[card.number.get_secret_value()])(lambda: bt.Wait(1))
    sim = bt.Simulator(unit)
    sim.send(Card(number=4111_1111))
    assert sim.run("r1").reason == f"its trigger raised KeyError: {MASK}"


def test_a_secret_is_masked_only_in_the_step_that_has_it():
    class Plain(bt.Signal, type="plain"):
        word: str

    unit = reducing(lambda login: SecretStr("other"))
    unit.tree(on=Plain, key=lambda plain: {}[plain.word])(lambda: bt.Wait(1))
    sim = bt.Simulator(unit)
    sim.send(Login(pin="apple"))
    sim.send(Plain(word="apple"))
    assert sim.run("r1").reason == "its trigger raised KeyError: 'apple'"


def test_law_15_a_secret_that_equals_other_text_hides_none_from_an_approver():
    unit = bt.Unit("desk", roles={"ops": "olga"})

    @unit.tool(approval=bt.Approval("ops"))
    def pay(pin: SecretStr, note: str) -> None: ...

    asking = bt.AskPerson("ops", lambda signal: f"{signal.note}?", answer=SecretStr, into="pin")
    unit.tree(on=Login, state=Desk)(lambda: bt.Parallel(bt.Act(pay), asking))
    sim = bt.Simulator(unit)
    sim.send(Login(pin="pay mallory", note="pay mallory"))
    assert sim.approvals()[0].arguments == {"pin": MASK, "note": "pay mallory"}
    assert sim.questions()[0].question == "pay mallory?"
    assert "pay mallory" in next(sim.ledger(kind="signal.received")).data["text"]


@pytest.mark.parametrize("mode", ["before", "after"])
def test_a_secret_is_masked_in_a_result_that_its_tool_fails_to_build(mode):
    class Session(BaseModel):
        token: SecretStr

        @field_validator("token", mode=mode)
        @classmethod
        def check(cls, token):
            return int(token if mode == "before" else token.get_secret_value())

    unit = bt.Unit("desk")

    @unit.tool(effect="none", tries=1)
    def sign_in() -> Session:
        return Session(token=MARK * 2)

    unit.standing()(lambda: bt.Act(sign_in))
    sim = bt.Simulator(unit, real=[sign_in])
    sim.advance(1)
    assert_masked(all_shown_by(sim))
    assert f"token: invalid literal for int() with base 10: '{MASK}'" in sim.run("r1").reason


class Fatal(BaseException):
    pass


class Stubborn(BaseException):
    def __init__(self, text):
        self.text = text

    def __str__(self):
        return self.text


@pytest.mark.parametrize("kind", [Fatal, Stubborn])
@pytest.mark.parametrize("how", ["chained", "file"])
def test_the_traceback_of_an_error_that_stops_the_executive_is_masked(kind, how, tmp_path, caplog):
    def slip(login):
        try:
            bank.SLIPS[how](pin := login.pin.get_secret_value())
        except Exception as error:
            raise kind(f"{pin} is wrong") from error

    stops = bt.StoreError, Fatal, RuntimeError
    with pytest.raises(stops) as stop, bt.Executive(reducing(slip), tmp_path / "db") as it:
        it.send(Login(pin=MARK * 2))
    assert_masked(caplog.text, *traceback.format_exception(stop.value))
    assert f"{kind.__name__}: {MASK} is wrong" in caplog.text
    assert "in slip" in caplog.text


def waiting():
    unit = reducing(lambda login: login.pin)
    unit.tree(on=Login, state=Desk, name="job")(lambda: bt.Wait(600))
    return unit


@pytest.fixture
def store(tmp_path):
    with bt.Executive(waiting(), tmp_path / "db") as executive:
        executive.send(Login(pin=MARK * 2))
    return tmp_path / "db"


@pytest.mark.parametrize("part", ["state", "signal"])
def test_a_secret_is_masked_when_the_migration_of_a_run_raises(store, part):
    unit = waiting()
    unit.migration("to numbers", tree="job", **{part: lambda old: {"pin": int(old["pin"])}})
    with bt.Executive(unit, store) as executive:
        reply = executive.migrate("r1", by="olga")
        assert_masked(reply, all_shown_by(executive))
    assert f"'{MASK}'" in reply.detail


def test_a_secret_is_masked_when_the_migration_of_the_world_raises(store, caplog):
    unit = waiting()
    unit.migration("to numbers", world=lambda old: {"pin": int(old["pin"])})
    with (
        pytest.raises(bt.StoreError, match=r"base 10: '\*+'") as refusal,
        bt.Executive(unit, store),
    ):
        pass
    assert_masked(caplog.text, *traceback.format_exception(refusal.value))
