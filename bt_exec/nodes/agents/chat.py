"""Chat: an agent that hears a user and answers, for as long as they go on."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from py_trees.common import Status

from bt_exec.model.allowance import NO_LIMIT, Allowance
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
from bt_exec.nodes.agents.hearing import Hearing
from bt_exec.nodes.agents.interjections import Interjections
from bt_exec.nodes.agents.speech import Speech
from bt_exec.nodes.agents.toolbox import Permission, cut_text, cut_to_size, why_for_the_reasoner
from bt_exec.nodes.leaves.act import Act, Arguments
from bt_exec.sdk import FAILURE, RUNNING, SUCCESS, CallView, Facts, Site, is_true, signal_name, stop

USUAL_APOLOGY = (
    "Sorry, I could not finish my answer. Some of what you asked may be done. Please write again."
)
MOST_UNDELIVERED = 3
MOST_RESENDS = 5
FIRST_RESEND = timedelta(seconds=15)
_UNDELIVERED = "Your last message was not delivered"
_BLIND = "it was not made, because the latest of the chat could not be read. Ask the user again"
_CUT_SHORT = (
    "it was stopped, because the user has written since. Some of its calls may have been made"
)
_INTERRUPTED = (
    "it was not made, and nobody is now asked to approve it, because the user has written since. "
    "If it is still wanted, call it again"
)


class Chat(Agent):
    """Answers each `hears` signal through the tool `says`, and remembers the conversation.

    It succeeds once the user has been silent for `idle`, or `until` holds after an answer. An
    answer may take `max_turns` requests. If none comes of them it says its `apology` and goes on,
    or with no apology fails. The `allowance` is for the whole chat. Before the history reaches
    `context` tokens, its older part is summarised. The other terms are an agent's.

    A `bt.Confirmation` is put to the user, and one of the words in `yes` must follow it. If it
    is `interruptible`, any other new message withdraws the calls with an effect that are unsent.
    """

    may_be_a_delegate = False

    @dataclass
    class Memory(Agent.Memory, Interjections.Memory):
        doing: str = ""
        """Listening, thinking, saying, apologising or giving up. Nothing, before its first tick."""
        silent_at: int = 0
        began: int = 0
        """The turn in which it began on the answer in hand."""
        has_answered: bool = False
        undelivered: int = 0
        resends: int = 0
        resend_at: int | None = None
        omissions: int = 0
        """How many times the request in hand has been turned away."""
        is_blind: bool = False
        """The reasoner has not been able to read the latest, and the user has not written since."""
        has_withheld: bool = False
        """The last request got through only without its newest rows."""
        read: int = 0
        """How many of the rows that it has `told` the reasoner has replied to."""
        offered: str = ""
        """A digest of the tools as the reasoner was told of them."""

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
        interruptible: bool = True,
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
        self._interjections = Interjections(self, self._hearing, self._confirming, self._speech)
        self._is_interruptible = interruptible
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
            # Words are not undone, and are no point of no return for the calls before them.
            child.undoable = False
        elif child.node is self._compaction:
            child.restrict(self.allowance or NO_LIMIT)
        else:
            super().enclose(child)

    def diagram_facts(self) -> Facts:
        notes = [f"hears {signal_name(self._hearing.signal)}", super().diagram_facts().get("note")]
        return {"note": "; ".join(filter(None, notes))} | self.toolbox.diagram_facts()

    def reopen(self) -> None:
        super().reopen()
        self.memory.began, self.memory.undelivered = self.memory.turn, 0

    def end_turn(self, turn: Turn) -> None:
        """The transcript has the reply, so its call need not keep it too."""
        memory, withheld = self.memory, self.withheld
        if withheld:
            self.transcript.withhold(withheld)
            self.context.record(self, "chat.withheld", is_older=withheld[1] < memory.told)
        memory.omissions, memory.has_withheld = 0, bool(withheld and withheld[1] == memory.told)
        memory.is_blind |= memory.has_withheld
        super().end_turn(turn)
        self.context.subtrees.forget(turn)
        memory.read = memory.told

    @property
    def withheld(self) -> tuple[int, int] | None:
        """The newest rows and then the older, unless it was the newest last time too."""
        memory = self.memory
        ranges = [(memory.read, memory.told), (0, memory.read)][:: -1 if memory.has_withheld else 1]
        ranges = [(first, end) for first, end in ranges if first < end]
        return ranges[memory.omissions - 2] if 2 <= memory.omissions < 2 + len(ranges) else None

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
        context, memory = self.context, self.memory
        # With words in doubt the run could not end, and would hold later messages unheard.
        may_end = context.subtrees.is_calm(self) and memory.resend_at is None
        if may_end and memory.has_answered and self._until and is_true(self._until, context):
            return SUCCESS
        if self._hear():
            if memory.resend_at is not None:
                self.tell(Note(f"{_UNDELIVERED}."))
            memory.doing, memory.began, memory.undelivered = "thinking", memory.turn, 0
            memory.resend_at, memory.resends = None, 0
            self._brief()
        elif memory.resend_at is not None and context.clock.reached(memory.resend_at):
            memory.doing, memory.resend_at = "saying", None
            self._speech.begin(self._speech.text)
        else:
            return SUCCESS if may_end and context.clock.reached(memory.silent_at) else RUNNING
        return None

    def _think(self) -> Status | None:
        if not self._interjections.go_on_asking():
            return RUNNING
        if (status := super()._work()) is RUNNING:
            self._interjections.ask_if_wanted()
            return RUNNING
        return None if status is SUCCESS or self._try_with_less() else self._apologise()

    def _try_with_less(self) -> bool:
        """A provider that objects to something in the history would turn away every later request.

        Only a request that succeeds without that part shows that the part is the cause.
        """
        memory, call = self.memory, self.context.calls.of(self._turn)
        if call and (
            call.refused_by == "receiver" or (call.refused_by == "tries" and call.rejections)
        ):
            # A lone refusal may be chance, so the whole is tried twice.
            memory.omissions = max(memory.omissions + 1, 2 if call.rejections else 1)
            if memory.omissions == 1 or self.withheld:
                self.context.subtrees.forget(self._turn)
                memory.turn, memory.is_in_a_step = memory.turn + 1, False
                return True
        memory.omissions = 0
        return False

    def _apologise(self) -> Status | None:
        context, call = self.context, self.context.calls.of(self._turn)
        if self._apology is None:
            return FAILURE
        is_final = call is not None and call.refused_by == "allowance"
        context.record(self, "chat.unanswered", reason=context.why)
        context.stash(self, "why", context.why)
        context.subtrees.forget(self._turn)
        self._say(self._apology, "giving up" if is_final else "apologising")
        return None

    def _speak(self) -> Status | None:
        context, memory = self.context, self.memory
        if (status := self.run(self._speech)) is RUNNING:
            return RUNNING
        doing, is_calm = memory.doing, context.subtrees.is_calm(self)
        self._begin_listening()
        if doing == "giving up" and is_calm:
            return self.fail(context.stashed(self, "why"))
        if status is SUCCESS:
            if self._speech.is_unsure:
                self.tell(Note("Your last message may not have reached the user."))
            memory.resends, memory.has_answered = 0, True
            return None
        return self._after_a_failed_delivery(is_an_answer=doing == "saying")

    def _after_a_failed_delivery(self, *, is_an_answer: bool) -> Status | None:
        """Other words may get past a refusal. Only time helps with an outage."""
        context, memory = self.context, self.memory
        call = context.calls.refusal(self._speech)
        is_an_outage = call is not None and call.refused_by == "tries"
        if is_an_outage and memory.resends < MOST_RESENDS:
            memory.resend_at = context.due_in(FIRST_RESEND * 4**memory.resends)
            memory.resends += 1
        elif is_an_answer and not is_an_outage:
            self.tell(Note(f"{_UNDELIVERED}: {why_for_the_reasoner(self._speech, context)}"))
            memory.doing, memory.undelivered = "thinking", memory.undelivered + 1
        elif self._apology is None:
            return FAILURE
        else:
            context.record(self, "chat.undelivered", reason=context.why)
            self.tell(Note(f"{_UNDELIVERED}."))
        return None

    def _begin_listening(self) -> None:
        """With its calls' nodes gone, a change to one of those tools does not park the run."""
        context, memory = self.context, self.memory
        memory.doing, memory.silent_at = "listening", context.instant + self._idle
        for child in [child for child in self.children if isinstance(child, Act)]:
            if context.subtrees.is_calm(child):
                context.subtrees.prune(child)

    def _brief(self) -> None:
        """A chat may outlive several deploys, so this is asked before each answer."""
        delegates = [(name, each.prompt.spec) for name, each in self._delegates.items()]
        digest = hashlib.sha256(repr((self._specs, delegates)).encode()).hexdigest()[:12]
        if digest != self.memory.offered:
            self.transcript.drop_tools()
            self.memory.offered, self.memory.found = digest, ()
            super()._brief()

    def _consult(self) -> Status:
        """What the user has written meanwhile is heard before each request."""
        memory = self.memory
        if not (memory.is_in_a_step or memory.omissions):
            if not self._compaction.is_under_way:
                if memory.turn - memory.began >= self._max_turns:
                    return self.fail(f"{self._max_turns} requests have brought no answer")
                if memory.undelivered >= MOST_UNDELIVERED:
                    return self.fail(f"{MOST_UNDELIVERED} answers could not be delivered")
                self._hear()
            if not self._compaction.make_room(self):
                return RUNNING
        return super()._consult()

    def _carry_out(self, use: dict[str, str]) -> bool:
        """No effect goes out while the model has yet to read what may be "wait, no"."""
        self._interjections.take()
        context, memory, tool = self.context, self.memory, self.toolbox.tools.get(use["tool"])
        has_news = memory.has_declined or (memory.has_news and self._is_interruptible)
        if not (has_news or memory.is_blind):
            return super()._carry_out(use)
        refusal = _INTERRUPTED if has_news else _BLIND
        if tool and tool.effect != "none":
            child = context.subtrees.graft(self, tool.name)
            call = context.calls.of(child)
            if (
                call is None
                or call.is_to_be_made_anew
                or (call.status is RUNNING and call.is_unsent)
            ):
                stop(child)
                return self._observe(refusal=refusal)
        elif (
            delegate := self._delegate(use["tool"])
        ) and delegate.toolbox.permission != "read-only":
            if not memory.is_in_a_step:
                return self._observe(refusal=refusal)
            stop(delegate)
            return context.subtrees.is_calm(delegate) and self._observe(refusal=_CUT_SHORT)
        return super()._carry_out(use)

    def _observe(self, result: Any = None, refusal: str | None = None) -> bool:
        share = self._compaction.bytes_for_a_turn // self.memory.uses
        return super()._observe(cut_to_size(result, share), refusal)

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
        told, room = self.memory.told, self._compaction.room_for_news
        for message in self._interjections.release():
            room -= self._tell_of(message)
        while room > 0 and (said := self._hearing.next(self.context)):
            room -= self._tell_of(said.message)
        return bool(self.memory.told > told)

    def _tell_of(self, message: Message) -> int:
        self.memory.is_blind = False
        text = cut_text(message.text, self._compaction.bytes_for_a_turn // 2)
        self.tell(message := replace(message, text=text))
        return self._compaction.share_of(message)
