"""A small desk whose agent chats with a customer about their orders."""

from types import SimpleNamespace

from pydantic import BaseModel

import bt_exec as bt


class Wrote(bt.Signal, type="wrote"):
    chat: str = "ann"
    text: str
    photo: bt.File | None = None


class Talk(BaseModel):
    chat: str
    customer: str | None = None


def obedient(prompt):
    """It makes the calls that a message lists, and says what came of the last."""
    last = prompt.history[-1]
    if isinstance(last, bt.Observation):
        return last.refusal or f"{last.tool} done"
    if isinstance(last, bt.Message) and last.text.startswith("cancel "):
        return [bt.Use("cancel", {"order": order}) for order in last.text.split()[1:]]
    return f"re {last.text[:20]}"


def desk(model=obedient, called="desk", *, around=lambda chat: chat, prompt=None, **terms):
    unit, it = bt.Unit(called, roles={"boss": "bea"}), SimpleNamespace(said=[], seen=[], gone=[])

    def reasoner(given):
        it.seen.append(given)
        return model(given)

    @unit.tool(grant=True)
    def say(chat: str, text: str) -> None:
        it.said.append(text)

    @unit.tool(grant=lambda arguments: arguments.order != "big", approval=bt.Approval("boss"))
    def cancel(chat: str, order: str) -> None:
        it.gone.append(order)

    @unit.rule(cancel)
    def is_theirs(arguments, talk: Talk):
        return arguments.order != f"not-{talk.chat}" or "that order is another customer's"

    serve = unit.prompt("serve", instructions="Help.", reasoner=reasoner, backoff=0, **prompt or {})
    usual = {"tools": [cancel], "permission": "act", "bind": {"chat": lambda state: state.chat}}

    @unit.tree(on=Wrote, key=lambda wrote: wrote.chat, again=True, state=Talk)
    def support():
        return around(bt.Chat(serve, hears=Wrote, says=say, **usual | terms))

    it.unit, it.say, it.cancel, it.serve = unit, say, cancel, serve
    return it


def simulated(*model, manual=(), **terms):
    it = desk(*model, **terms)
    it.sim = bt.Simulator(it.unit, real=[*it.unit.tools, "serve summary"], manual=manual)
    it.write = lambda *texts, **more: [it.sim.send(Wrote(text=text), **more) for text in texts]
    return it
