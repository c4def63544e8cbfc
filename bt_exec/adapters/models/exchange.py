"""A prompt as pydantic-ai's messages, and the response as an answer or proposed calls.

The whole conversation is built anew from what the store holds, so it is the same after a restart
and for a fallback from another vendor. Nothing is validated here: the kernel judges the reply.
"""

import hashlib
import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any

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
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition
from pydantic_core import from_json, to_json

from bt_exec.adapters.models.reasoner import Output
from bt_exec.model.cut_short import CutShort
from bt_exec.model.reasoner import Note, Observation, Prompt, Use

_ANSWER_TOOL = "give_the_answer"
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)
_ENDINGS = {
    "length": "it was cut off at the token limit",
    "content_filter": "the provider's content filter stopped it",
}


class Exchange:
    def __init__(self, prompt: Prompt[Any], output: Output) -> None:
        self._prompt = prompt
        self._output = output

    def parameters(self) -> ModelRequestParameters:
        prompt = self._prompt
        schema = prompt.answers.model_json_schema()
        tools = [_definition(tool.name, tool.description, tool.schema) for tool in prompt.tools]
        if self._output == "tool":
            answer = _definition(_ANSWER_TOOL, "Ends the work with its answer.", schema)
            answer.kind = "output"
            return ModelRequestParameters(
                function_tools=tools,
                output_mode="tool",
                output_tools=[answer],
                allow_text_output=False,
            )
        return ModelRequestParameters(
            function_tools=tools,
            output_mode=self._output,
            output_object=OutputObjectDefinition(schema, _wire_name(prompt.name)),
        )

    def messages(self) -> list[ModelMessage]:
        prompt = self._prompt
        case = UserPromptPart(prompt.case.model_dump_json(by_alias=True))
        opening = [SystemPromptPart(prompt.instructions)] if prompt.instructions else []
        messages: list[ModelMessage] = [ModelRequest([*opening, case])]
        turns = groupby(enumerate(prompt.history), lambda row: getattr(row[1], "turn", None))
        for _, group in turns:
            rows = dict(group)
            if made := {n: row for n, row in rows.items() if isinstance(row, Observation)}:
                messages += _calls_and_results(made)
            else:
                _say(messages, (_note(row) for row in rows.values() if isinstance(row, Note)))
        for rejection in prompt.rejected:
            messages.append(ModelResponse([TextPart(rejection.answer.strip() or "(nothing)")]))
            _say(messages, [f"That answer was not accepted: {rejection.reason}. Answer again."])
        return messages

    def reply(self, response: ModelResponse) -> str | list[Use]:
        """Calls come first: an answer given beside them cannot rest on their results."""
        calls, text = response.tool_calls, _text_of(response)
        # A call that stops before its arguments would go out with the tool's defaults.
        if (cause := _why_cut_short(response)) and (calls or not _is_json(text)):
            return CutShort("" if calls else text, cause)
        names = {_wire_name(tool.name): tool.name for tool in self._prompt.tools}
        uses = [
            Use(names.get(call.tool_name, call.tool_name), _arguments(call))
            for call in calls
            if not (self._output == "tool" and call.tool_name == _ANSWER_TOOL)
        ]
        return uses or (_arguments(calls[0]) if calls else text)


def _text_of(response: ModelResponse) -> str:
    text = "".join(part.content for part in response.parts if isinstance(part, TextPart))
    fenced = _FENCED.fullmatch(text.strip())
    return fenced[1] if fenced else text


def _why_cut_short(response: ModelResponse) -> str | None:
    if refusal := (response.provider_details or {}).get("refusal"):
        return f"the model declined: {refusal}"
    return _ENDINGS.get(response.finish_reason or "")


def _is_json(text: str) -> bool:
    try:
        from_json(text)
    except ValueError:
        return False
    return True


def _wire_name(name: str) -> str:
    """Providers take only letters, digits, '_' and '-', up to 64."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if plain == name and 0 < len(name) <= 64:
        return name
    return f"{plain[:55]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _definition(name: str, description: str, schema: dict[str, Any]) -> ToolDefinition:
    return ToolDefinition(
        name=_wire_name(name), description=description, parameters_json_schema=schema
    )


def _arguments(call: ToolCallPart) -> str:
    return call.args if isinstance(call.args, str) else to_json(call.args or {}).decode()


def _calls_and_results(made: dict[int, Observation]) -> list[ModelMessage]:
    calls, results = [], []
    for number, row in made.items():
        # Nine letters and digits, which is what the strictest provider asks for.
        name, call_id = _wire_name(row.tool), f"call{number:05}"
        outcome = {"result": row.result} if row.refusal is None else {"refused": row.refusal}
        calls.append(ToolCallPart(name, _as_object(row.arguments), call_id))
        results.append(ToolReturnPart(name, outcome, call_id))
    return [ModelResponse(calls), ModelRequest(results)]


def _as_object(arguments: str) -> dict[str, Any]:
    """A server turns away a conversation that quotes its own model's broken JSON."""
    try:
        parsed = from_json(arguments or "{}", allow_inf_nan=False)
    except ValueError:
        parsed = None
    return parsed if isinstance(parsed, dict) else {"unreadable": arguments}


def _note(note: Note) -> str:
    return note.text if note.data is None else f"{note.text}\n{to_json(note.data).decode()}"


def _say(messages: list[ModelMessage], texts: Iterable[str]) -> None:
    """Joined to the user's last message, since many chat templates insist on taking turns."""
    text, last = "\n\n".join(texts), messages[-1].parts[-1]
    if isinstance(last, UserPromptPart):
        last.content = f"{last.content}\n\n{text}"
    else:
        messages.append(ModelRequest([UserPromptPart(text)]))
