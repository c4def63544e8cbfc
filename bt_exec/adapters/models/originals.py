"""What a server's reply says of its own wholeness, and pydantic-ai does not pass on."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart
from pydantic_ai.models import Model
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.profiles import DEFAULT_THINKING_TAGS

INNER_ENDINGS = "bt_exec_inner_endings"
"""In `provider_details`: how the items of a reply ended, or the model behind a gateway."""


def heed_originals(model: Model) -> None:
    """The hook goes on the instance, since its class is the provider's or the user's choice."""
    inner: Any = model
    while isinstance(inner, WrapperModel):
        inner = inner.wrapped
    if hasattr(type(inner), "_process_response"):
        inner._process_response = partial(_process, inner)


def _process(model: Any, original: Any, *given: Any, **options: Any) -> Any:
    choice = next(iter(getattr(original, "choices", None) or ()), None)
    if choice and getattr(choice, "finish_reason", None) == "":
        choice.finish_reason = None
    reply = type(model)._process_response(model, original, *given, **options)
    if isinstance(reply, ModelResponse):
        if endings := [str(ending) for ending in _endings(original, choice) if ending]:
            reply.provider_details = {**(reply.provider_details or {}), INNER_ENDINGS: endings}
        if message := getattr(choice, "message", None):
            tags = model.profile.get("thinking_tags", DEFAULT_THINKING_TAGS)
            _restore_tags(reply, _text(message.content), *tags)
    return reply


def _endings(original: Any, choice: Any) -> Iterator[object]:
    yield getattr(choice, "native_finish_reason", None)
    if isinstance(fields := getattr(choice, "provider_specific_fields", None), dict):
        yield fields.get("native_finish_reason")
    if isinstance(items := getattr(original, "output", None), list):
        yield getattr(original, "status", None)
        for item in items:
            if getattr(item, "type", None) in ("message", "function_call", "reasoning"):
                yield getattr(item, "status", None)


def _text(content: object) -> str:
    """Content is a string or a list of parts."""
    if isinstance(content, list):
        return "".join(map(_text, content))
    if isinstance(content, dict) and content.get("type") == "text":
        return _text(content.get("text"))
    return content if isinstance(content, str) else ""


def _restore_tags(reply: ModelResponse, text: str, opening: str, closing: str) -> None:
    """pydantic-ai drops a tag that is never closed, and cuts one out of a string of the answer."""
    if opening in text.lstrip()[1:] or (opening in text and closing not in text):
        apart = [p for p in reply.parts if isinstance(p, ThinkingPart) and p.id != "content"]
        reply.parts = [*apart, TextPart(text), *reply.tool_calls]
