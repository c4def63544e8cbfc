"""What a chat's user writes in the midst of a turn's calls: a yes (law 15), or something else.

The model can be told of it only once those calls have their outcomes, so it is put aside till then.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import TypeAdapter

from bt_exec.model.reasoner import Message
from bt_exec.nodes.agents.confirming import Confirming
from bt_exec.nodes.agents.hearing import Hearing, Said
from bt_exec.nodes.agents.speech import Speech
from bt_exec.nodes.agents.toolbox import why_for_the_reasoner
from bt_exec.sdk import FAILURE, RUNNING, Node, stop

MOST_ASKINGS = 3
_MESSAGE = TypeAdapter(Message)


class Interjections:
    @dataclass
    class Memory:
        put_aside: int = 0
        has_news: bool = False
        """One of those is more than a bare yes, so the turn's calls may not be wanted."""
        has_declined: bool = False
        request: str = ""
        """The confirmation that it has asked for, and how many times."""
        askings: int = 0
        is_asking: bool = False
        is_unclear: bool = False
        asked_at: int = 0
        """The position and the instant at which the question was first delivered."""
        asked_when: int = 0
        doubts: int = 0
        """How many earlier words were then in doubt. One that lands may be another question."""

    def __init__(
        self, chat: Node, hearing: Hearing, confirming: Confirming, speech: Speech
    ) -> None:
        self._chat, self._hearing = chat, hearing
        self._confirming, self._speech = confirming, speech

    def take(self) -> None:
        while said := self._hearing.next(self._chat.context):
            self._note(said)

    def ask_if_wanted(self) -> None:
        """A yes that crossed the question may have been meant for it, so its writer is waiting."""
        context, memory = self._chat.context, self._chat.memory
        if (wanted := context.questions.to_confirm(self._chat)) is None:
            return
        if wanted.request != memory.request:
            memory.request, memory.askings, memory.asked_at = wanted.request, 0, 0
        elif not memory.is_unclear or memory.askings >= MOST_ASKINGS:
            return
        memory.askings, memory.is_asking, memory.is_unclear = memory.askings + 1, True, False
        self._speech.begin(self._confirming.question(wanted.call, self._chat))
        self.go_on_asking()

    def go_on_asking(self) -> bool:
        """Returns whether any question is out of the way."""
        chat, context, memory = self._chat, self._chat.context, self._chat.memory
        if not memory.is_asking:
            return True
        wanted = context.questions.to_confirm(chat)
        is_wanted = wanted is not None and wanted.request == memory.request
        if not is_wanted and self._speech.is_unsent:
            stop(self._speech)
        elif (status := chat.run(self._speech)) is RUNNING:
            return False
        memory.is_asking = False
        if memory.asked_at or not is_wanted:
            return True
        if status is FAILURE or self._speech.is_unsure:
            why = "it may not have arrived" if self._speech.is_unsure else ""
            why = why or why_for_the_reasoner(self._speech, context)
            context.questions.confirm(chat, f"the user could not be asked: {why}")
        else:
            memory.asked_at, memory.asked_when = context.position, context.instant
            memory.doubts = len(context.calls.unsettled(self._speech))
        return True

    def release(self) -> Iterator[Message]:
        """Those that were put aside. The next turn begins with none."""
        chat, memory = self._chat, self._chat.memory
        for index in range(memory.put_aside):
            yield _MESSAGE.validate_python(chat.context.stashed(chat, f"aside {index}"))
            chat.context.stash(chat, f"aside {index}", None)
        memory.put_aside, memory.has_news, memory.has_declined = 0, False, False

    def _note(self, said: Said) -> None:
        chat, memory = self._chat, self._chat.memory
        questions, is_a_yes = chat.context.questions, self._confirming.is_a_yes(said.message)
        wanted = questions.to_confirm(chat)
        if len(chat.context.calls.unsettled(self._speech)) < memory.doubts:
            memory.asked_at = memory.doubts = 0
        is_asked = wanted and wanted.request == memory.request and memory.asked_at
        is_a_reply = said.position > memory.asked_at and said.instant >= memory.asked_when
        if wanted and is_asked and is_a_reply:
            if is_a_yes:
                questions.confirm(chat)
                return
            self._put_aside(Message("agent", self._confirming.question(wanted.call, chat)))
            memory.has_declined = True
            questions.confirm(chat, "the user was asked, and has not said yes")
        self._put_aside(said.message)
        memory.is_unclear, memory.has_news = True, memory.has_news or not is_a_yes

    def _put_aside(self, message: Message) -> None:
        chat, data = self._chat, _MESSAGE.dump_python(message, mode="json")
        chat.context.stash(chat, f"aside {chat.memory.put_aside}", data)
        chat.memory.put_aside += 1
