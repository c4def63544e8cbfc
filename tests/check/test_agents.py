"""Chats and gateways."""

import pytest

from tests.check.apps import errors
from tests.cli.commands import rows

BASE = """
from pydantic import BaseModel, SecretStr
import bt_exec as bt

unit = bt.Unit("shop", roles={"finance": "fiona"})

class Login(BaseModel):
    user: str = "ann"
    pin: SecretStr = SecretStr("1234")

class Wrote(bt.Signal, type="wrote"):
    text: str

@unit.tool
def pay(user: str) -> None: ...

@unit.tool(grant=True)
def say(text: str) -> None: ...
"""
GATEWAY = BASE + """
unit.gateway(tools=[pay], permission="ask", asks=bt.Approval("finance"), state=Login, bind=BIND)
""".replace("BIND", '{"user": lambda state: state.user}')  # fmt: skip
CHAT = BASE + """
def show(chunk):
    open("stream", "a").write(chunk.text)

serve = unit.prompt("serve", instructions="", reasoner=dict, listener=show)
other = unit.prompt("other", instructions="", reasoner=dict, listener=lambda chunk: open("s"))

@unit.tree(on=Wrote, key=lambda: "one", again=True, state=Login)
def talk():
    asks = bt.Confirmation(lambda state: f"Pay {state.user}?")
    return bt.Chat(serve, hears=Wrote, says=say, tools=[pay], permission="ask", asks=asks)
"""  # fmt: skip


def findings(ended):
    return [(r["check"], r["level"], r["message"]) for r in rows(ended) if r["check"] != "snapshot"]


@pytest.mark.parametrize("source", [CHAT, GATEWAY + "def agent():\n    import mcp, openai"])
def test_a_sound_one_has_no_findings(check, source):
    ended = check("shop", "--json", shop=source)
    assert (ended.exit_code, findings(ended)) == (0, [])


@pytest.mark.parametrize(
    "source",
    [
        GATEWAY.replace("state.user", "open('who').read()"),
        GATEWAY.replace("state=Login", "state=Login, around=lambda n: n if n else open('x')"),
        CHAT.replace("{state.user}", "{open('who')}"),
    ],
)
def test_what_it_decides_with_may_not_reach_outside(check, source):
    assert [found[0] for found in errors(check("shop", "--json", shop=source))] == ["leak"]


@pytest.mark.parametrize(
    ("source", "old", "new", "change"),
    [
        (GATEWAY, "[pay]", "[pay, say]", 'tools gained ["say"]'),
        (GATEWAY, '{"user": lambda state: state.user}', "None", 'bound lost ["pay.user"]'),
        (CHAT, "asks=asks", "asks=bt.Approval('finance')", 'asks was "the user", and is now "fin'),
    ],
)
def test_a_change_to_what_outsiders_may_do_is_drift(check, source, old, new, change):
    check("shop", "--update", shop=source)
    [(kind, _, message)] = errors(check("shop", "--json", shop=source.replace(old, new)))
    assert (kind, change in message) == ("drift", True)


def behind_a_gateway(signature, terms="", more=""):
    tool = f"@unit.tool(effect='none', {terms})\ndef look{signature}: ...\n"
    return GATEWAY + f"{tool}unit.gateway(tools=[look], name='side', state=Login, {more})"


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (behind_a_gateway("() -> Login"), "a caller in Python gets whole"),
        (behind_a_gateway("() -> SecretStr"), "a caller in Python gets whole"),
        (behind_a_gateway("() -> Login", "shows=lambda result: result.user"), None),
        (
            behind_a_gateway("() -> Login", "shows=lambda result: result.pin.get_secret_value()"),
            "the shows= of look opens a secret",
        ),
        (behind_a_gateway("(pin: SecretStr)"), "takes the secret 'pin', which the caller must"),
        (behind_a_gateway("(pin: SecretStr)", more="bind={'pin': lambda state: state.pin}"), None),
        (behind_a_gateway("(a: Login, b: int)"), "takes the secret 'pin'"),
        (behind_a_gateway("(a: Login, b: int)", more="bind={'a': lambda state: state}"), None),
        (GATEWAY.replace("state.user", "state.pin.get_secret_value()"), "bind opens a secret"),
        (CHAT.replace("state.user", "state.pin.get_secret_value()"), "a question opens a secret"),
        (CHAT.replace("pay(user: str)", "pay(pin: SecretStr)"), "which the model must know"),
        (CHAT.replace("pay(user: str) -> None", "pay(user: str) -> Login"), None),
    ],
    ids=lambda given: str(given)[-30:],
)
def test_a_secret_that_could_reach_a_caller_or_a_model_is_noted(check, source, words):
    found = findings(check("shop", "--json", shop=source))
    expected = [("secret", "note", True)] if words else []
    assert [(kind, level, str(words) in message) for kind, level, message in found] == expected


@pytest.mark.parametrize("around", ["None", "bt.Saga"])
def test_a_gateway_that_would_never_undo_is_noted(check, around):
    source = GATEWAY + (
        "hold = unit.tool(lambda: None, name='hold', undo=unit.tool(lambda: None, name='free'))\n"
        f"unit.gateway(tools=[hold], permission='act', name='side', around={around})"
    )
    ended = check("shop", shop=source)
    assert (ended.exit_code, "hold would not be undone" in ended.stdout) == (0, around == "None")
