"""How each customer's message is handled: an agent proposes, and the rules in policy.py decide."""

import os
from datetime import timedelta

from pydantic import BaseModel

import bt_exec as bt
from bt_exec.adapters import ModelReasoner
from trees.airline_desk import tools
from trees.airline_desk.double import double
from trees.airline_desk.records import CustomerWrote, unit


class Reply(BaseModel):
    text: str


class Conversation(BaseModel):
    user_id: str
    message: str
    reply: Reply | None = None


if model := os.environ.get("AIRLINE_MODEL"):
    url = os.environ.get("OPENAI_BASE_URL") or None
    key = os.environ.get("OPENAI_API_KEY") if url else None
    unit.tier("support", ModelReasoner(model, base_url=url, api_key=key), simulate=double)
else:
    unit.tier("support", double, simulate=double)

serve = unit.prompt(
    "serve",
    instructions=(
        "You are an airline's support agent. Look up the customer and the reservation, do what "
        "the message asks for that customer alone, and reply with what you did. Each write is "
        "checked against the airline's policy. If one is refused, read why: correct the call if "
        "it was your mistake, and otherwise tell the customer the reason."
    ),
    takes=CustomerWrote,
    answers=Reply,
    tier="support",
)


@unit.tree(on=CustomerWrote, state=Conversation)
def support() -> bt.Behaviour:
    agent = bt.Agent(
        serve,
        tools=tools.FOR_THE_AGENT,
        permission="act",
        allowance=bt.Allowance(turns=15, calls=20, time=timedelta(minutes=10)),
        into="reply",
    )
    return bt.Steps(agent, bt.Act(tools.answer_customer, the_reply))


def the_reply(conversation: Conversation) -> dict[str, str]:
    assert conversation.reply is not None
    return {"user_id": conversation.user_id, "text": conversation.reply.text}
