"""A SecretStr reaches the tool that takes it, and nothing that is shown."""

import json
import re
from dataclasses import dataclass

import pytest
from pydantic import AliasChoices, BaseModel, Field, RootModel, Secret, SecretBytes, SecretStr
from typing_extensions import TypeAliasType

import bt_exec as bt
from tests.cli.commands import DB, bt_exec

IN_SIGNAL, IN_RESULT, IN_ANSWER = 'hunter"2', "tok-9931", "pin-7714"


class Login(BaseModel):
    user: str
    password: SecretStr = Field(alias="passWord")


class Asked(bt.Signal, type="asked"):
    login: Login
    note: str = ""


class Session(BaseModel):
    tokens: list[SecretStr]
    padding: str = ""


class Advice(BaseModel):
    go: bool = True


class Job(BaseModel):
    login: Login
    note: str = ""
    session: Session | None = None
    pin: SecretStr | None = None
    advice: Advice | None = None


class Vault(BaseModel):
    logins: bt.Table[str, Login] = bt.Table()


def build(seen, padding=""):
    unit = bt.Unit("vault", world=Vault, roles={"ops": "olga"})

    @unit.reducer
    def remember(world: Vault, asked: Asked):
        world.logins[asked.login.user] = asked.login

    @unit.tool(approval=bt.Approval("ops"))
    def sign_in(login: Login, note: str) -> Session:
        seen.append(login.password.get_secret_value())
        return Session(tokens=[IN_RESULT], padding=padding)

    @unit.tool(grant=True)
    def use(session: Session, pin: SecretStr) -> None:
        seen.extend([session.tokens[0].get_secret_value(), pin.get_secret_value()])
        raise bt.Refused(f"{pin.get_secret_value()} is wrong")

    def adviser(prompt):
        seen.append("leak" if IN_RESULT in prompt.case.model_dump_json() + repr(prompt) else "ok")
        return {}

    advise = unit.prompt("advise", instructions="", takes=Job, answers=Advice, reasoner=adviser)

    @unit.tree(on=Asked, state=Job)
    def job():
        asking = bt.AskPerson("ops", "The pin?", answer=SecretStr, into="pin")
        return bt.Steps(
            bt.Act(sign_in, into="session"), asking, bt.Ask(advise, into="advice"), bt.Act(use)
        )

    return unit


def shown_by(records):
    text = repr([*records.ledger(), records.runs(), records.approvals(), records.questions()])
    return text + repr([*map(records.artifact, re.findall(r"sha256:\w{64}", text))])


def assert_hidden(text):
    assert [word for word in ("hunter", IN_RESULT, IN_ANSWER) if word in text] == []


@pytest.mark.parametrize("padding", ["", "x" * 5000])
def test_secrets_reach_tools_across_a_restart_and_are_never_shown(tmp_path, padding):
    seen, path = [], tmp_path / "s.db"
    unit = build(seen, padding)
    with bt.Executive(unit, path) as executive:
        executive.send(Asked(login=Login(user="ann", passWord=IN_SIGNAL)))
        executive.wait_until_idle()
        [request] = executive.approvals()
        assert request.arguments["login"] == {"user": "ann", "password": "**********"}
        executive.approve(request.id, by="olga")
        executive.wait_until_idle()
    with bt.Executive(unit, path) as executive:
        executive.answer(executive.questions()[0].id, IN_ANSWER, by="olga")
        executive.wait_until_idle()
        assert executive.world.logins["ann"].password.get_secret_value() == IN_SIGNAL
    store = bt.Store(path)
    assert seen == [IN_SIGNAL, "ok", IN_RESULT, IN_ANSWER]
    assert "********** is wrong" in store.run("r1").reason
    assert_hidden(shown_by(store))
    result = next(store.ledger(kind="call.done")).data["result"]
    assert (store.artifact(result["artifact"]) if padding else result)["tokens"] == ["**********"]
    assert bt.check_replay(unit, store).difference is None


def event(type="asked", **data):
    return json.dumps({"id": "e", "source": "s", "type": type, "data": data})


@pytest.mark.parametrize(
    "text",
    [
        event(login={"passWord": "hunter"}),
        event("misspelt", login={"user": "ann", "passWord": "hunter"}),
        event(login={"user": "ann", "passWord": "hunter"})[:-3],
        event(login={"user": "ann", "passWord": "x"}).replace(
            '"user"', '"passWord":"hunter","user"'
        ),
        event(login={"user": "ann", "passWord": "hunter"}).replace("passWord", "pass\\u0057ord"),
        json.dumps({"id": "e", "source": "s", "type": "asked", "data": '{"passWord": "hunter"}'}),
        json.dumps({"id": "e", "source": "s", "type": "asked", "data_base64": "hunter"}),
    ],
)
def test_a_secret_in_a_signal_of_any_shape_is_hidden(text):
    unit = build([])
    sim = bt.Simulator(unit)
    assert_hidden(repr(sim.send(text)) + shown_by(sim))
    assert bt.check_replay(unit, sim).difference is None


def test_law_15_no_text_can_hide_from_an_approver_by_passing_for_a_secret():
    sim, note = bt.Simulator(build([])), '\t"pay mallory"\t'
    sim.send(Asked(login=Login(user="ann", passWord="p"), note=note))
    assert sim.approvals()[0].arguments["note"] == note


class Spelt(BaseModel):
    password: SecretStr = Field(validation_alias=AliasChoices("pw", "pass"))


class Chain(BaseModel):
    link: "Chain | None" = None
    token: SecretStr | None = None


class Strict(BaseModel, strict=True):
    token: SecretStr


@dataclass
class Pair:
    token: SecretStr


SHAPES = {
    "strict": (Strict, {"token": "hunter"}),
    "optional": (SecretStr | None, "hunter"),
    "bytes": (SecretBytes, "hunter"),
    "generic": (Secret[str], "hunter"),
    "list": (list[SecretStr], ["hunter"]),
    "dict": (dict[str, SecretStr], {"a": "hunter"}),
    "type alias": (TypeAliasType("Token", SecretStr), "hunter"),
    "root model": (RootModel[SecretStr], "hunter"),
    "second alias": (Spelt, {"pass": "hunter"}),
    "name, not alias": (Login, {"user": "ann", "password": "hunter"}),
    "dataclass": (Pair, {"token": "hunter"}),
    "recursive": (Chain, {"link": {"token": "hunter"}}),
    "large": (Session, {"tokens": ["hunter"], "padding": "x" * 5000}),
    "large and wrong": (Session, {"tokens": "hunter", "padding": "x" * 5000}),
    "bare and wrong": (Session, "hunter"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_secret_of_any_shape_is_hidden_in_signals_answers_and_results(shape):
    kind, value = SHAPES[shape]

    class Given(bt.Signal, type="given"):
        given: kind | None = None

    class Kept(BaseModel):
        kept: kind | None = None

    unit = bt.Unit("vault", roles={"ops": "olga"})

    @unit.tool(grant=True, resend="never")
    def fetch() -> kind: ...

    @unit.tree(on=Given, state=Kept)
    def job():
        asking = bt.AskPerson("ops", "Which?", answer=kind, into="kept")
        return bt.Parallel(asking, bt.Act(fetch, into="kept"), bt.Act(fetch, name="again"))

    sim = bt.Simulator(unit)
    sim.script(fetch, bt.Unknown(), then=value)
    sim.send(Given())
    sim.advance(60)
    replies = [
        sim.answer(sim.questions()[0].id, value, by="olga"),
        *(
            sim.settle("r1", key, happened=True, result=value, by="olga")
            for key in sim.run("r1").in_doubt
        ),
    ]
    assert {reply.accepted for reply in replies} == {"wrong" not in shape}
    sim.answer("mistyped", value, by="olga")
    if shape != "bare and wrong":
        sim.send(event("given", given=value))
    assert_hidden(shown_by(sim) + repr(replies))
    assert bt.check_replay(unit, sim).difference is None


class Pin(bt.Signal, type="pin"):
    pin: SecretStr


def entering(root=bt.Act, **tree):
    unit = bt.Unit("door")

    @unit.tool(grant=True, resend="never")
    def enter(pin: SecretStr) -> None: ...

    unit.tree(on=Pin, name="job", **tree)(lambda: root(enter))
    return bt.Simulator(unit)


@pytest.mark.parametrize(
    "error", [RuntimeError("x" * 478 + "hunter\n2"), KeyError("hunter\n2"), OSError("hunter%0A2")]
)
def test_an_error_is_cleared_of_a_secret_that_is_escaped_or_would_be_cut(error):
    sim = entering()
    sim.script("enter", error)
    sim.send(Pin(pin="hunter\n2"))
    assert sim.run("r1").status == "in_doubt"
    assert_hidden(shown_by(sim))


def test_secret_bytes_may_be_an_item():
    def each(enter):
        entry = bt.Act(enter, lambda item: {"pin": item.get_secret_value().decode()})
        return bt.ForEach(lambda: [SecretBytes(b"hunter")], entry)

    sim = entering(each)
    sim.send(Pin(pin="0"))
    assert sim.landed("enter")[0].pin.get_secret_value() == "hunter"
    assert_hidden(shown_by(sim))


def test_a_secret_is_no_key_since_all_would_be_the_same():
    sim = entering(key=lambda signal: signal.pin)
    sim.send(Pin(pin="hunter"))
    assert "a secret cannot be a key" in sim.run("r1").reason


def test_the_command_does_not_print_a_secret_answer(tmp_path):
    with bt.Executive(build([]), tmp_path / "s.db") as executive:
        executive.send(Asked(login=Login(user="ann", passWord=IN_SIGNAL)))
        executive.wait_until_idle()
        executive.approve(executive.approvals()[0].id, by="olga")
        executive.wait_until_idle()
        [question] = executive.questions()
    printed = bt_exec(tmp_path, "answer", question.id, IN_ANSWER, "--as", "olga", *DB).stdout
    assert "**********" in printed
    assert_hidden(printed)
