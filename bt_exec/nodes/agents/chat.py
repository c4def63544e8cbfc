"""Chat: an agent that hears a user and answers, for as long as they go on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from py_trees.common import Status
from pydantic import TypeAdapter

from bt_exec.model.allowance import Allowance
from bt_exec.model.authority import Approval
from bt_exec.model.binding import Function
from bt_exec.model.clock import Duration, positive_span
from bt_exec.model.errors import require
from bt_exec.model.reasoner import Message, Note
from bt_exec.model.signal import Signal
from bt_exec.model.tool import Tool
from bt_exec.nodes.agents.agent import Agent
from bt_exec.nodes.agents.compaction import Compaction
from bt_exec.nodes.agents.confirming import USUAL_YES, Confirming
from bt_exec.nodes.agents.conversation import Turn
from bt_exec.nodes.agents.hearing import Hearing, Said
from bt_exec.nodes.agents.speech import Speech
from bt_exec.nodes.agents.toolbox import Permission
from bt_exec.nodes.leaves.act import Arguments
from bt_exec.sdk import FAILURE, RUNNING, SUCCESS, CallView, Facts, Site, is_true, signal_name

NO_LIMIT = Allowance(turns=None)
USUAL_APOLOGY = "Sorry, I could not finish dealing with that. Please write again."
MOST_ASKINGS = 3
_MESSAGE = TypeAdapter(Message)


class Chat(Agent):
    """Answers each `hears` signal through the tool `says`, and remembers the conversation.

    It succeeds once the user has been silent for `idle`, or `until` holds after an answer. An
    answer may take `max_turns` requests. If none comes of them it says its `apology` and goes on,
    or with no apology fails. The `allowance` is for the whole chat. Before the history reaches
    `context` tokens, its older part is summarised. The other terms are an agent's.

    A `bt.Confirmation` is put to the user, and one of the words in `yes` must follow it.
    """

    may_be_a_delegate = False

    @dataclass
    class Memory(Agent.Memory):
        doing: str = ""
        """Listening, thinking, saying or apologising. Nothing, before its first tick."""
        silent_at: int = 0
        began: int = 0
        """The turn in which it began on the answer in hand."""
        put_aside: int = 0
        """How many messages wait to be told, as they came in the midst of a turn's calls."""
        skips_from: int | None = None
        request: str = ""
        """The confirmation that it has asked for, so many times, and when it was last delivered."""
        askings: int = 0
        is_asking: bool = False
        asked_at: int = 0
        asked_when: int = 0

    def __init__(
        self,
        prompt: Tool,
        case: Arguments = None,
        *,
        hears: type[Signal],
        says: Tool,
        words: str = "text",
        match: Mapping[str, Function] | None = None,
        tools: Iterable[Tool] = (),
        permission: Permission = "read-only",
        asks: Approval | None = None,
        bind: Mapping[str, object] | None = None,
        keeps: Mapping[Tool, str] | None = None,
        delegates: Iterable[Agent] = (),
        yes: str | Iterable[str] = USUAL_YES,
        idle: Duration = timedelta(days=7),
        until: Function | None = None,
        max_turns: int = 20,
        apology: str | None = USUAL_APOLOGY,
        context: int | None = None,
        allowance: Allowance = NO_LIMIT,
        into: str | None = None,
        name: str | None = None,
        version: int = 0,
    ) -> None:
        super().__init__(
            prompt, case, tools=tools, permission=permission, asks=asks, bind=bind, keeps=keeps,
            delegates=delegates, allowance=allowance or NO_LIMIT, into=into,
            name=name or "chat", version=version,
        )  # fmt: skip
        name = self.name
        is_a_tool = isinstance(says, Tool) and not says.prompt
        require(is_a_tool, name, "says", says, "Give the tool that delivers a message.")
        advice = "Leave it out of tools=, or the model could write to anyone."
        require(says.name not in self.toolbox.tools, name, "says", says, advice)
        is_bounded = type(max_turns) is int and max_turns > 0
        require(is_bounded, name, "max_turns", max_turns, "Give 1 or more.")
        require(isinstance(apology, str | None), name, "apology", apology, "Give text, or None.")
        self._hearing = Hearing(name, hears, words, match)
        self._confirming = Confirming(name, self.toolbox, yes)
        self._speech = Speech(says, self.toolbox.bound)
        self._compaction = Compaction(name, prompt, context)
        for child in (self._speech, self._compaction):
            child.parent = self
            self.children.append(child)
        self._says, self._function = says, until
        self._idle = positive_span(idle, f"{name}: idle")
        self._max_turns, self._apology = max_turns, apology
        self._settings = words, self._confirming.yes  # For the definition's version.

    def prepare(self, site: Site) -> None:
        self._hearing.prepare(site)
        super().prepare(site)
        answers = self.prompt.result_type
        if answers is not str and "text" not in answers.model_fields:
            raise site.error(
                f"{self.prompt.name} must answer str, or a model with the field 'text'."
            )
        self._confirming.prepare(site, self)
        self._until = self._function and site.bind(self._function)

    def enclose(self, child: Site) -> None:
        if child.node is self._speech:
            child.ignore_turns()
        elif child.node is self._compaction:
            child.restrict(self.allowance or NO_LIMIT)
        else:
            super().enclose(child)

    def diagram_facts(self) -> Facts:
        notes = [f"hears {signal_name(self._hearing.signal)}", super().diagram_facts().get("note")]
        asks, bound = self.toolbox.asks, ", ".join(self.toolbox.bound.given)
        terms = {"asks": asks and asks.role, "binds": bound}
        return {"note": "; ".join(filter(None, notes))} | {n: t for n, t in terms.items() if t}

    def reopen(self) -> None:
        super().reopen()
        self.memory.began = self.memory.turn

    def end_turn(self, turn: Turn) -> None:
        """The transcript has the reply, so its call need not keep it too."""
        super().end_turn(turn)
        self.context.subtrees.forget(turn)

    def _may_be_bound(self) -> list[Tool]:
        return [*super()._may_be_bound(), self._says]

    def _work(self) -> Status:
        stages = {"listening": self._listen, "thinking": self._think}
        if not self.memory.doing and self._hearing.is_by_key:
            self._begin_listening()
        self.memory.doing = self.memory.doing or "thinking"
        while (status := stages.get(self.memory.doing, self._speak)()) is None:
            pass
        return status

    # Each stage returns None to say that the next follows at once.

    def _listen(self) -> Status | None:
        memory = self.memory
        if not self._hear():
            return SUCCESS if self.context.clock.reached(memory.silent_at) else RUNNING
        memory.doing, memory.began = "thinking", memory.turn
        return None

    def _think(self) -> Status | None:
        if self.memory.is_asking and not self._go_on_asking():
            return RUNNING
        if (status := super()._work()) is RUNNING:
            self._seek_a_confirmation()
            return RUNNING
        if status is SUCCESS:
            return None
        why, call = self.context.why, self.context.calls.of(self._turn)
        if self._apology is None or (call and call.refused_by == "allowance"):
            return FAILURE
        self.context.record(self, "chat.unanswered", reason=why)
        self.context.subtrees.forget(self._turn)
        self._say(self._apology, "apologising")
        return None

    def _speak(self) -> Status | None:
        memory = self.memory
        if (status := self.run(self._speech)) is RUNNING:
            return RUNNING
        if status is SUCCESS:
            return self._after_an_answer()
        if memory.doing == "apologising":
            return FAILURE
        self.tell(Note(f"Your message was not delivered: {self.context.why}"))
        memory.doing = "thinking"
        return None

    def _after_an_answer(self) -> Status | None:
        self._begin_listening()
        return SUCCESS if self._until and is_true(self._until, self.context) else None

    def _begin_listening(self) -> None:
        self.memory.doing, self.memory.silent_at = "listening", self.context.instant + self._idle

    def _consult(self) -> Status:
        """What the user has written meanwhile is heard before each request."""
        memory = self.memory
        memory.skips_from = None
        if not memory.is_in_a_step:
            if not self._compaction.is_under_way:
                if memory.turn - memory.began >= self._max_turns:
                    return self.fail(f"{self._max_turns} requests have brought no answer")
                self._hear()
            if not self._compaction.make_room(self):
                return RUNNING
        return super()._consult()

    def _take_answer(self, reply: CallView) -> None:
        result = reply.result
        text = result if isinstance(result, str) else str(result.text or "")
        self.context.store(self._into, result)
        self.end_turn(self._turn)
        self._say(text, "saying")

    def _say(self, text: str, doing: str) -> None:
        self.tell(Message("agent", text))
        self.memory.doing = doing
        self._speech.begin(text)

    def _hear(self) -> bool:
        """Returns whether there was anything. What would not fit waits for the next turn."""
        context, memory, told = self.context, self.memory, self.memory.told
        for index in range(memory.put_aside):
            self.tell(_MESSAGE.validate_python(context.stashed(self, f"aside {index}")))
            context.stash(self, f"aside {index}", None)
        memory.put_aside = 0
        room = self._compaction.room_for_news
        while room > 0 and (said := self._hearing.next(context)):
            self.tell(said.message)
            room -= self._compaction.share_of(said.message)
        return bool(memory.told > told)

    # Confirmations

    def _carry_out(self, use: dict[str, str]) -> bool:
        skips_from = self.memory.skips_from
        if skips_from is not None and self.memory.used >= skips_from:
            return self._observe(refusal="it was not made, as the user has written something else")
        return super()._carry_out(use)

    def _seek_a_confirmation(self) -> None:
        context, memory = self.context, self.memory
        if (wanted := context.questions.to_confirm(self)) is None:
            return
        is_new, is_unclear = wanted.request != memory.request, False
        while said := self._hearing.next(context):
            if not is_new and said.position > memory.asked_at and said.instant >= memory.asked_when:
                self._take_the_reply(said, wanted.call)
                return
            self._put_aside(said.message)
            is_unclear = True
        if is_new:
            memory.request, memory.askings = wanted.request, 0
        # A message that crossed the question may have been meant for it, so its writer is waiting.
        if is_new or (is_unclear and memory.askings < MOST_ASKINGS):
            memory.askings, memory.is_asking = memory.askings + 1, True
            self._speech.begin(self._confirming.question(wanted.call, context))
            self._go_on_asking()

    def _go_on_asking(self) -> bool:
        """Returns whether the question is out of the way."""
        context, memory = self.context, self.memory
        if (status := self.run(self._speech)) is RUNNING:
            return False
        memory.is_asking = False
        memory.asked_at, memory.asked_when = context.position, context.instant
        wanted = context.questions.to_confirm(self)
        if status is FAILURE and wanted and wanted.request == memory.request:
            context.questions.confirm(self, f"the user could not be asked: {context.why}")
        return True

    def _take_the_reply(self, said: Said, call: CallView) -> None:
        if self._confirming.is_a_yes(said.message):
            self.context.questions.confirm(self)
            return
        self._put_aside(Message("agent", self._confirming.question(call, self.context)))
        self._put_aside(said.message)
        self.memory.skips_from = self.memory.used + 1
        self.context.questions.confirm(self, "the user was asked, and has not said yes")

    def _put_aside(self, message: Message) -> None:
        data: Any = _MESSAGE.dump_python(message, mode="json")
        self.context.stash(self, f"aside {self.memory.put_aside}", data)
        self.memory.put_aside += 1
