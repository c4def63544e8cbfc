"""Keeps a chat's history within what its model can read. The ledger keeps the whole."""

from dataclasses import dataclass

from py_trees.common import Status

from bt_exec.model.errors import require
from bt_exec.model.reasoner import Message, Note
from bt_exec.model.summary import BYTES_A_TOKEN, TOKENS_A_PICTURE
from bt_exec.model.tool import Tool
from bt_exec.nodes.agents.conversation import Conversation
from bt_exec.sdk import FAILURE, RUNNING, SUCCESS, Facts, Node, Site

USUAL_CONTEXT = 32_000
SMALLEST_CONTEXT = 500


class Compaction(Node):
    """At three quarters of the limit, all but the latest quarter is replaced by a summary."""

    parent: Conversation

    @dataclass
    class Memory:
        rows: int = 0
        """How many are being summarised."""

    def __init__(self, where: str, prompt: Tool, limit: int | None) -> None:
        super().__init__("summarise")
        is_right = limit is None or (type(limit) is int and limit >= SMALLEST_CONTEXT)
        require(is_right, where, "context", limit, f"Give {SMALLEST_CONTEXT} tokens or more.")
        self._prompt, self._given = prompt, limit

    def prepare(self, site: Site) -> None:
        assert self._prompt.prompt is not None
        site.provide(self._prompt.summariser)
        site.calls(self._prompt.summariser)
        reasoners = self._prompt.prompt.answered_by().reasoners
        windows = (getattr(each, "context_window", None) for each in reasoners)
        whole = self._given or min([USUAL_CONTEXT, *filter(None, windows)])
        instructions = len(self._prompt.prompt.instructions.encode()) // BYTES_A_TOKEN
        self._limit = max(whole - instructions, SMALLEST_CONTEXT)

    def diagram_facts(self) -> Facts:
        return {"family": "reasoner", "note": "when the history is long"}

    @property
    def is_under_way(self) -> bool:
        return bool(self.memory.rows)

    @property
    def room_for_news(self) -> int:
        return self._limit // 4

    @property
    def bytes_for_a_turn(self) -> int:
        """Of results, so that one turn and a summary fit together."""
        return self._limit // 2 * BYTES_A_TOKEN

    def share_of(self, message: Message) -> int:
        return (
            10 + len(message.text.encode()) // BYTES_A_TOKEN + TOKENS_A_PICTURE * len(message.files)
        )

    def make_room(self, chat: Conversation) -> bool:
        """Returns whether the next request may be made. With no summary it may, while it fits."""
        context, transcript = self.context, chat.transcript
        if not self.is_under_way:
            is_long = transcript.size() > self._limit * 3 // 4
            if not (rows := is_long and transcript.older(self._limit // 4)):
                return True
            context.subtrees.renew(self)
            self.memory.rows = rows
        if (status := chat.run(self)) is RUNNING:
            return False
        rows, call = self.memory.rows, context.calls.of(self)
        if status is SUCCESS and call:
            summary = call.result[: self._limit // 4 * BYTES_A_TOKEN]
            transcript.replace(rows, Note("A summary of the conversation before this:", summary))
        elif transcript.size() > self._limit and call and call.refused_by in ("receiver", "tries"):
            transcript.replace(rows, Note("The conversation before this is no longer at hand."))
        else:
            rows = 0
        if rows:
            context.record(chat, "chat.compacted", rows=rows, is_summarised=status is SUCCESS)
        context.subtrees.forget(self)
        context.subtrees.renew(self)
        return True

    def update(self) -> Status:
        call = self.parent.transcript.summarise(self, self.memory.rows)
        return self.fail(call.reason) if call.status is FAILURE else call.status
