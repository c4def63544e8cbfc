"""Small units that hold a conversation, or serve an agent that runs elsewhere."""

from datetime import UTC, datetime

import bt_exec as bt
from tests.chats.desk import Wrote, desk
from tests.gateway.bank import Alarm, Receipt, bank
from tests.verifier import units

CANCEL = bt.Use("cancel", {"order": "7"})
LONG_AGO = datetime(2025, 1, 1, tzinfo=UTC)


def wrote(*texts, chat="ann"):
    return [Wrote(chat=chat, text=text) for text in texts]


def _examples(it, signals, replies, **bounds):
    return bt.Examples(it.unit, signals=signals, results={it.serve: replies}, **bounds)


def _confirming(**terms):
    asks = bt.Confirmation(within=20)
    usual = {"permission": "ask", "asks": asks, "idle": 30, "max_turns": 1, "apology": None}
    return desk(**usual | terms)


def confirmation(**bounds):
    """Letters, a request that the chat remembers, and a yes at any moment."""
    return _examples(_confirming(), [wrote("cancel 7", "yes")], [CANCEL], **bounds)


def _by_mail(signals, **bounds):
    """A chat in a tree that another signal starts. A reflex can suspend it."""
    unit = units.shop()
    unit.reducer(on=units.Halt)(lambda world: setattr(world, "halted", True))
    unit.reducer(on=units.Go)(lambda world: setattr(world, "halted", False))
    halt = unit.reflex("halt", when=lambda world: world.halted)

    @unit.tool(grant=True, resend="idempotent")
    def say(text: str) -> None: ...

    serve = unit.prompt("serve", instructions="Help.", reasoner=bt.Scripted(""), tries=1)
    chat = bt.Chat(
        serve, hears=Wrote, says=say, match={"chat": lambda: "ann"}, idle=30, apology=None,
        tools=[units.tool(unit, "ship")], permission="ask", asks=bt.Confirmation(within=20),
        max_turns=1,
    )  # fmt: skip
    units.on_job(unit, bt.Subsume(halt, planner=chat))
    results = {serve: [bt.Use("ship", {"name": "a"})]}
    return bt.Examples(unit, signals=signals, results=results, **bounds)


def confirmation_by_mail(**bounds):
    """Through a mailbox, with a yes that was written long ago."""
    stale = {"type": "wrote", "data": {"text": "yes"}, "time": LONG_AGO}
    return _by_mail([[*units.jobs("a"), stale, *wrote("yes")]], **bounds)


def confirmation_under_a_reflex(**bounds):
    """While the chat is suspended its mail piles up, before and after the question."""
    signals = [[*units.jobs("a"), *wrote("yes", "no")], [units.Halt(), units.Go()]]
    return _by_mail(signals, **bounds)


def yes_while_suspended(**bounds):
    return _by_mail([[*units.jobs("a"), units.Halt(), *wrote("yes"), units.Go()]], **bounds)


def short_chats(**bounds):
    """Each run ends with its first answer, and hands on the letters that it has not taken."""
    it = desk(until=lambda: True, apology=None)
    return _examples(it, [wrote("a", "b", "c")], ["hello"], **bounds)


def two_chats(**bounds):
    signals = [wrote("cancel 7", "yes"), wrote("cancel 7", "yes", chat="bob")]
    return _examples(_confirming(), signals, [CANCEL, "hello"], **bounds)


def long_chat(**bounds):
    """Its history is summarised."""
    it = desk(context=500, idle=30, apology=None)
    return _examples(it, [wrote(*(letter * 500 for letter in "abc"))], ["hello"], **bounds)


def dear_chats(**bounds):
    """One chat's request waits to see what the other's has cost."""
    unit = units.shop()
    purse = unit.budget("purse", limit=3, per=100)

    @unit.tool(grant=True, resend="idempotent")
    def say(text: str) -> None: ...

    serve = unit.prompt("serve", instructions="Help.", reasoner=bt.Scripted(""), spends=purse)
    chat = bt.Chat(serve, hears=Wrote, says=say, idle=30, apology=None)
    unit.tree(on=Wrote, key=lambda wrote: wrote.chat, again=True, name="support")(lambda: chat)
    signals = [wrote("a", "b"), wrote("a", chat="bob")]
    return bt.Examples(unit, signals=signals, results={serve: [bt.Answer("hi", cost=2)]}, **bounds)


def _asking(it, *calls, signals=(), **bounds):
    results = {it.pay: [Receipt(amount=5)], it.reserve: ["held"], it.balance: [7]}
    return bt.Examples(it.unit, calls=calls, signals=signals, results=results, **bounds)


def small_payment(**bounds):
    return _asking(bank(), bt.Use("pay", {"amount": 5}), **bounds)


def approved_payment(**bounds):
    """A request that is withdrawn, reopened or rejected."""
    return _asking(bank(), bt.Use("pay", {"amount": 500}), **bounds)


def short_memory(**bounds):
    """A repeat after the silence is a new payment."""
    return _asking(bank(idle=10, joins_for=5), bt.Use("pay", {"amount": 5}), **bounds)


def session_in_a_saga(**bounds):
    it = bank(around=lambda it, node: bt.Saga(bt.Subsume(it.alarm, planner=node)), idle=10)
    calls = [bt.Use("reserve", {"item": "x"}), bt.Use("pay", {"amount": 5})]
    return _asking(it, calls, signals=[[Alarm(), Alarm(on=False)]], **bounds)


def two_sessions(**bounds):
    """One caller asks for the same in each, and another caller does too."""
    pay = {"tool": "pay", "arguments": {"amount": 500}}
    return _asking(bank(), pay, pay | {"session": "other"}, pay | {"by": "bob"}, **bounds)


def gateway_in_a_job(by="ann", **bounds):
    it = bank(has_a_gateway=False)
    node = bt.Gateway(caller="ann", tools=[it.pay, it.reserve], permission="act", idle=10)
    units.on_job(it.unit, bt.Retry(2, bt.Saga(node)))
    pay = {"tool": "pay", "arguments": {"amount": 5}, "by": by, "run": "a"}
    return _asking(it, pay, signals=units.jobs("a"), **bounds)
