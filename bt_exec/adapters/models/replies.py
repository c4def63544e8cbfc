"""A model's response as an answer or proposed calls. The kernel judges what they hold."""

import re
from typing import Any

from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart, ToolCallPart
from pydantic_ai.profiles import DEFAULT_THINKING_TAGS, ModelProfile
from pydantic_core import from_json, to_json

from bt_exec.adapters.models.offer import ANSWER_TOOL, wire_name
from bt_exec.adapters.models.originals import INNER_ENDINGS, NO_ENDING
from bt_exec.adapters.models.output import Output
from bt_exec.model.cut_short import CutShort
from bt_exec.model.reasoner import Prompt, Use

_OPENING_FENCE = re.compile(r"```(?:json)?", re.IGNORECASE)
_GOOD_ENDINGS = {"stop", "tool_call", "complete", "completed", "function_call"}
_GOOD_ENDINGS |= {"eos", "eos_token", "end_turn", "stop_sequence", "tool_calls", "tool_use"}
"""pydantic-ai's words, and those of servers that it passes on as they are."""
_BAD_ENDINGS = {
    "length": "it was cut off at the token limit",
    "max_tokens": "it was cut off at the token limit",
    "content_filter": "the provider's content filter stopped it",
}


def read(
    response: ModelResponse, prompt: Prompt[Any], output: Output, profile: ModelProfile
) -> str | list[Use]:
    """Calls come first: an answer given beside them cannot rest on their results."""
    calls, tags = response.tool_calls, profile.get("thinking_tags", DEFAULT_THINKING_TAGS)
    text, is_plain = _text_of(response, *tags), prompt.answers is str
    text = _without_thinking(text, *tags) if is_plain else _answer_in(text, tags[1])
    if cause := _why_cut_short(response, prompt):
        return CutShort("" if calls else text, cause)
    if text.lstrip().startswith(tags[0]):
        return CutShort("", "its thinking was not finished")
    names = {wire_name(tool.name): tool.name for tool in prompt.tools}
    uses = [
        Use(names.get(call.tool_name, call.tool_name), arguments_of(call))
        for call in calls
        if is_plain or not (output == "tool" and call.tool_name == ANSWER_TOOL)
    ]
    return uses or (arguments_of(calls[0]) if calls else text)


def arguments_of(call: ToolCallPart) -> str:
    return (call.args if isinstance(call.args, str) else to_json(call.args or {}).decode()) or "{}"


def parsed(text: str) -> Any:
    """None if it is not JSON."""
    try:
        return from_json(text, allow_inf_nan=False)
    except (ValueError, TypeError):
        return None


def is_aside(part: TextPart) -> bool:
    return (part.provider_details or {}).get("phase") == "commentary"


def _text_of(response: ModelResponse, opening_tag: str, closing_tag: str) -> str:
    """pydantic-ai takes tags for thinking even within a string of the answer."""
    text = ""
    for part in response.parts:
        if isinstance(part, TextPart):
            text += "" if is_aside(part) else part.content
        elif isinstance(part, ThinkingPart) and part.id == "content" and text.strip():
            text += opening_tag + part.content + closing_tag
    return text


def _without_thinking(text: str, opening_tag: str, closing_tag: str) -> str:
    """A tag just after a backtick is quoted. A chat template may open the thinking itself."""
    opening, closing = (f"(?<!`){re.escape(tag)}" for tag in (opening_tag, closing_tag))
    kept, is_thinking, thought = "", False, ""
    for piece in re.split(f"({opening}|{closing})", text):
        if piece == closing_tag:
            kept, is_thinking, thought = kept if is_thinking else "", False, ""
        elif is_thinking or piece == opening_tag:
            is_thinking, thought = True, thought + piece
        else:
            kept += piece
    return (kept + thought).strip()


def _answer_in(text: str, closing_tag: str) -> str:
    """A chat template may open the thinking itself. The tag may also be in either's words."""
    for rest in (text, text.partition(closing_tag)[2], text.rpartition(closing_tag)[2]):
        fence = _OPENING_FENCE.match(bare := rest.strip())
        if parsed(bare := bare[fence.end() :].removesuffix("```") if fence else bare) is not None:
            return bare
    return rest


def _why_cut_short(response: ModelResponse, prompt: Prompt[Any]) -> str | None:
    """A call that stops before its arguments would go out with the tool's defaults."""
    details = response.provider_details or {}
    if refusal := details.get("refusal"):
        return f"the model declined: {refusal}"
    stated = details.get("finish_reason")
    ending = str(response.finish_reason or stated or "stop").lower()
    if ending not in _GOOD_ENDINGS:
        return _BAD_ENDINGS.get(ending, f"it ended with '{stated or ending}'")
    for inner in details.get(INNER_ENDINGS, ()):
        if inner.lower() not in _GOOD_ENDINGS:
            return _BAD_ENDINGS.get(inner.lower(), f"it ended with '{inner}'")
    if response.state != "complete":
        return f"it was {response.state}"
    # pydantic-ai says "stop" for a server that says nothing. A model in this process has no URL.
    if ending == "stop" and not stated and response.provider_url:
        is_unsaid = details.get(NO_ENDING) or not response.finish_reason
        if is_unsaid and prompt.answers is str and not response.tool_calls:
            return "the server did not say how it ended, and text cannot show that it is whole"
        bare = {wire_name(tool.name) for tool in prompt.tools if not tool.schema.get("properties")}
        for call in response.tool_calls:
            if not (parsed(arguments_of(call)) or call.tool_name in bare):
                return "the server did not say how it ended, and a call lacks its arguments"
    return None
