"""A reasoner drafts a reply to each message. A long reply needs an editor's approval."""

from pydantic import BaseModel, Field

import bt_exec as bt

LONGEST_UNREAD = 80


class MessageCame(bt.Signal, type="message.came", source="inbox"):
    sender: str
    text: str


class Draft(BaseModel):
    text: str = Field(min_length=1)


class Case(BaseModel):
    sender: str
    draft: Draft | None = None


unit = bt.Unit("blank", roles={"editor": ["eve"]})


def echo(prompt: bt.Prompt[MessageCame]) -> Draft:
    """Stands in for a model. For a real one, give the tier `bt_exec.adapters.ModelReasoner`."""
    return Draft(text=f"We have your message: {prompt.case.text}")


unit.tier("fast", echo, simulate=echo)

draft = unit.prompt(
    "draft",
    instructions="Write a short, polite reply to this message.",
    takes=MessageCame,
    answers=Draft,
    tier="fast",
)


@unit.tool(
    effect="irreversible",
    resend="never",
    grant=lambda reply: len(reply.text) <= LONGEST_UNREAD,
    approval=bt.Approval("editor"),
)
def reply(to: str, text: str) -> None:
    """Send a reply. This is the place for I/O."""
    print(f"To {to!r}: {text!r}")


def as_drafted(case: Case) -> dict[str, str]:
    assert case.draft is not None
    return {"to": case.sender, "text": case.draft.text}


@unit.tree(on=MessageCame, state=Case)
def answer() -> bt.Behaviour:
    return bt.Steps(bt.Ask(draft, into="draft"), bt.Act(reply, as_drafted))
