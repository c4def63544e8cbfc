"""Each customer has one chat. An agent proposes, the rules decide, and the customer confirms."""

import os
from datetime import timedelta

import bt_exec as bt
from bt_exec.adapters import ModelReasoner
from trees.airline_desk import tools
from trees.airline_desk.double import double
from trees.airline_desk.questions import question
from trees.airline_desk.records import Customer, CustomerWrote, unit

if model := os.environ.get("AIRLINE_MODEL"):
    url = os.environ.get("OPENAI_BASE_URL") or None
    key = os.environ.get("OPENAI_API_KEY") if url else None
    unit.tier("support", ModelReasoner(model, base_url=url, api_key=key), simulate=double)
else:
    unit.tier("support", double, simulate=double)

serve = unit.prompt(
    "serve",
    instructions=(
        "You are an airline's support agent, in a chat with a customer who has signed in. Look up "
        "their details and reservations, do what they ask, and say what you did. Each write is "
        "checked against the airline's policy and then put to the customer, so do not ask them to "
        "confirm it yourself. If one is refused, read why: correct the call if it was your "
        "mistake, and otherwise tell the customer the reason."
    ),
    tier="support",
    version=1,
)


@unit.tree(on=CustomerWrote, key=lambda wrote: wrote.user_id, again=True, state=Customer)
def support() -> bt.Behaviour:
    return bt.Chat(
        serve,
        hears=CustomerWrote,
        words="message",
        says=tools.answer_customer,
        tools=tools.FOR_THE_AGENT,
        # The model is not shown this parameter, and cannot set it.
        bind={"user_id": lambda state: state.user_id},
        permission="ask",
        asks=bt.Confirmation(question, within=timedelta(minutes=15)),
        max_turns=15,
        idle=timedelta(days=1),
    )
