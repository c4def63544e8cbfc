"""The conversation that the store holds, as pydantic-ai's messages.

A model gets its own turns back as it sent them, so each request extends the one before. Another
model's thinking and signatures mean nothing to it, so of those turns it gets the text and calls.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count, groupby
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_core import to_json

from bt_exec.adapters.models import files
from bt_exec.adapters.models.admission import Admission
from bt_exec.adapters.models.offer import ANSWER_TOOL, wire_name
from bt_exec.adapters.models.replies import arguments_of, parsed
from bt_exec.model.reasoner import HistoryRow, Message, Note, Observation, Prompt, Rejection

_RESPONSE = TypeAdapter(ModelResponse)
_SOURCE = "bt_exec_source"
_NOT_STORED = {"usage", "provider_url", "request_timestamp", "duration"}
_OPENER, _PRODDER, _NOTHING = "Begin.", "Go on.", "(nothing)"


def stored(response: ModelResponse, source: str) -> str:
    """As an answer's `message`. `source` stands for the model and its URL, which may hold a key."""
    marked = replace(response, metadata={**(response.metadata or {}), _SOURCE: source})
    try:
        data = _RESPONSE.dump_python(marked, mode="json", exclude_none=True, exclude=_NOT_STORED)
    except ValueError:
        return ""  # The name of a field is not Unicode. The turn is told from its calls.
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    # Half a surrogate pair can be neither stored nor sent.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class Dialogue:
    """It begins and ends with the user, the two take turns, and no text is empty.

    Many providers and chat templates insist on that.
    """

    def __init__(
        self, prompt: Prompt[Any], instructions: str, source: str, admission: Admission
    ) -> None:
        self._source, self._admission = source, admission
        # Nine letters and digits, which is what the strictest provider asks for.
        self._ids = (f"call{number:05}" for number in count())
        self.messages: list[ModelMessage] = []
        case, attached = files.of_case(prompt.case)
        is_a_chat = any(isinstance(row, Message) for row in prompt.history)
        if case:
            self._say(case, *admission.parts(attached, case, needs=not is_a_chat))
        replies = {reply.after: reply for reply in prompt.replies}
        for place, rows in _turns(prompt.history):
            reply = replies.get(place)
            self._add_repairs(reply.rejected if reply else ())
            self._add_rows(rows, self._response(reply.message) if reply else None)
        self._add_repairs(prompt.rejected)
        if not self.messages or isinstance(self.messages[-1], ModelResponse):
            self._say(_PRODDER if self.messages else _OPENER)
        if instructions:
            first = self.messages[0]
            assert isinstance(first, ModelRequest)
            first.parts = [SystemPromptPart(instructions), *first.parts]

    def _add_rows(self, rows: list[HistoryRow], response: ModelResponse | None) -> None:
        has_spoken = self._add_turn(response, [row for row in rows if isinstance(row, Observation)])
        row = rows[0]
        if isinstance(row, Note):
            self._say(_note(row))
        elif isinstance(row, Message) and row.role == "user":
            attached = self._admission.parts([*map(files.attachment, row.files)], row.text)
            self._say(*([row.text] if row.text.strip() else []), *attached)
        elif isinstance(row, Message) and not has_spoken:
            self._add(ModelResponse([TextPart(row.text.strip() or _NOTHING)]), {}, None)

    def _add_turn(self, response: ModelResponse | None, made: list[Observation]) -> bool:
        """With no message that proposes just these calls, the turn is told from the calls.

        Returns whether there was a turn.
        """
        calls = [c for c in response.tool_calls if c.tool_name != ANSWER_TOOL] if response else []
        proposed = [(wire_name(call.tool_name), arguments_of(call)) for call in calls]
        observed = [(wire_name(row.tool), row.arguments or "{}") for row in made]
        if proposed != observed:
            calls = [ToolCallPart(name, given, next(self._ids)) for name, given in observed]
            response = ModelResponse(calls) if calls else None
        if response:
            outcomes = {
                call.tool_call_id: self._outcome(row) for call, row in zip(calls, made, strict=True)
            }
            too_soon = {"refused": "answer once you have the results of your calls"}
            self._add(response, outcomes, too_soon if made else {"result": "received"})
        return response is not None

    def _outcome(self, row: Observation) -> Any:
        if row.refusal is not None:
            return {"refused": row.refusal}
        result, attached = files.of_result(row.result)
        parts = self._admission.parts(attached, row.arguments)
        return [{"result": result}, *parts] if parts else {"result": result}

    def _add_repairs(self, rejected: Sequence[Rejection]) -> None:
        for rejection in rejected:
            text = TextPart(rejection.answer.strip() or _NOTHING)
            response = self._response(rejection.message) or ModelResponse([text])
            words = f"That answer was not accepted: {rejection.reason}. Answer again."
            self._add(response, {}, {"refused": words})
            if not response.tool_calls:
                self._say(words)

    def _add(self, response: ModelResponse, outcomes: dict[str, Any], otherwise: object) -> None:
        """Providers insist on a result for each call, and turn away their own broken ones."""
        if not self.messages:
            self._say(_OPENER)
        if isinstance(last := self.messages[-1], ModelResponse):
            if response.tool_calls or response.provider_name:
                self._say(_PRODDER)  # Its thinking is signed for the head of a turn.
            else:
                last.parts = [*last.parts, *response.parts]
                return
        self.messages.append(response)
        results = []
        for call in response.tool_calls:
            call.tool_name = wire_name(call.tool_name)
            if not isinstance(parsed(arguments := arguments_of(call)), dict):
                call.args = {"unreadable": arguments}
            outcome = outcomes.get(call.tool_call_id, otherwise)
            results.append(ToolReturnPart(call.tool_name, outcome, call.tool_call_id))
        if results:
            self.messages.append(ModelRequest(results))

    def _response(self, message: str) -> ModelResponse | None:
        try:
            response = _RESPONSE.validate_json(message)
        except ValueError:
            return None  # There is none, or it is another kind of reasoner's.
        calls, text = response.tool_calls, (response.text or "").strip()
        if not (calls or text):
            return None
        if (response.metadata or {}).get(_SOURCE) != self._source:
            bare = [ToolCallPart(call.tool_name, call.args, next(self._ids)) for call in calls]
            return ModelResponse([TextPart(text), *bare] if text else bare)
        if len({call.tool_call_id for call in calls}) < len(calls):
            for call in calls:
                call.tool_call_id = next(self._ids)
        return response

    def _say(self, *given: Any) -> None:
        """Joined to the user's last message. With no file it is one string, as all servers take."""
        last = self.messages[-1].parts[-1] if self.messages else None
        if not isinstance(last, UserPromptPart):
            self.messages.append(ModelRequest([last := UserPromptPart([])]))
        content: list[Any] = [last.content] if isinstance(last.content, str) else [*last.content]
        for part in given or [_NOTHING]:
            if content and isinstance(part, str) and isinstance(content[-1], str):
                content[-1] += f"\n\n{part}"
            else:
                content.append(part)
        last.content = content if content[1:] else content[0]


def _turns(history: Sequence[HistoryRow]) -> Iterable[tuple[int, list[HistoryRow]]]:
    """Each note, each message and each turn's observations, with the place at which they begin."""

    def turn_of(place: int) -> int:
        row = history[place]
        return row.turn if isinstance(row, Observation) else -1 - place

    for _, group in groupby(range(len(history)), turn_of):
        places = [*group]
        yield places[0], [history[place] for place in places]


def _note(note: Note) -> str:
    return note.text if note.data is None else f"{note.text}\n{to_json(note.data).decode()}"
