"""A SecretStr reaches the tool that takes it, and nothing that is shown."""

import json

import pytest
from pydantic import BaseModel, Field, SecretStr

import bt_exec as bt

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
    return repr([*records.ledger(), records.runs(), records.approvals(), records.questions()])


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
    assert bt.replay(unit, store).difference is None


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
    ],
)
def test_a_secret_in_a_signal_of_any_shape_is_hidden(text):
    unit = build([])
    sim = bt.Simulator(unit)
    assert_hidden(repr(sim.send(text)) + shown_by(sim))
    assert bt.replay(unit, sim).difference is None


def test_law_15_no_text_can_hide_from_an_approver_by_passing_for_a_secret():
    sim, note = bt.Simulator(build([])), '\t"pay mallory"\t'
    sim.send(Asked(login=Login(user="ann", passWord="p"), note=note))
    assert sim.approvals()[0].arguments["note"] == note
