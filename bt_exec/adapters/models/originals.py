"""What a server's reply says of its own wholeness, and pydantic-ai does not pass on."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart
from pydantic_ai.models import Model, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.profiles import DEFAULT_THINKING_TAGS

INNER_ENDINGS = "bt_exec_inner_endings"
"""In `provider_details`: how the items of a reply ended, or the model behind a gateway."""
NO_ENDING = "bt_exec_no_ending"
"""In `provider_details`: the server did not say how it ended, though pydantic-ai says "stop"."""


def unwrapped(model: Model) -> Model:
    while isinstance(model, WrapperModel):
        model = model.wrapped
    return model


def heed_originals(model: Model) -> None:
    """The hook goes on the instance, since its class is the provider's or the user's choice."""
    inner: Any = unwrapped(model)
    if hasattr(type(inner), "_process_response"):
        inner._process_response = partial(_process, inner)


class StreamedOriginals:
    """Stands between a stream and its source, and notes what each chunk says."""

    def __init__(self, stream: StreamedResponse) -> None:
        self._endings: list[object] = []
        self._texts: list[str] = []
        self._has_ended = False
        self._source: Any = getattr(stream, "_response", None)
        if hasattr(self._source, "__anext__"):
            vars(stream)["_response"] = self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def __aiter__(self) -> "StreamedOriginals":
        return self

    async def __anext__(self) -> Any:
        chunk = await anext(self._source)
        if choice := _choice(chunk):
            self._has_ended |= bool(getattr(choice, "finish_reason", None))
            self._texts.append(_text(getattr(getattr(choice, "delta", None), "content", None)))
            self._endings += filter(None, _endings(chunk, choice))
        elif getattr(chunk, "type", None) in ("response.completed", "response.incomplete"):
            self._endings += _endings(chunk.response, None)
        elif getattr(chunk, "type", None) == "response.output_item.done":
            self._endings += _statuses([chunk.item])
        return chunk

    @property
    def lacks_an_ending(self) -> bool:
        return bool(self._texts) and not self._has_ended

    def heeded(self, reply: ModelResponse, model: Model) -> ModelResponse:
        _heed(reply, model, self._endings, "".join(self._texts))
        return reply


def _process(model: Any, original: Any, *given: Any, **options: Any) -> Any:
    choice = _choice(original)
    if lacks_an_ending := choice and getattr(choice, "finish_reason", "stop") in ("", None):
        choice.finish_reason = None
    reply = type(model)._process_response(model, original, *given, **options)
    if isinstance(reply, ModelResponse):
        text = _text(getattr(getattr(choice, "message", None), "content", None))
        _heed(reply, model, _endings(original, choice), text)
        if lacks_an_ending:
            reply.provider_details = {**(reply.provider_details or {}), NO_ENDING: True}
    return reply


def _heed(reply: ModelResponse, model: Model, endings: Iterable[object], text: str) -> None:
    if stated := [str(ending) for ending in endings if ending]:
        reply.provider_details = {**(reply.provider_details or {}), INNER_ENDINGS: stated}
    _restore_tags(reply, text, *model.profile.get("thinking_tags", DEFAULT_THINKING_TAGS))


def _choice(original: Any) -> Any:
    return next(iter(getattr(original, "choices", None) or ()), None)


def _endings(original: Any, choice: Any) -> Iterator[object]:
    yield getattr(choice, "native_finish_reason", None)
    if isinstance(fields := getattr(choice, "provider_specific_fields", None), dict):
        yield fields.get("native_finish_reason")
    if isinstance(items := getattr(original, "output", None), list):
        yield getattr(original, "status", None)
        yield from _statuses(items)


def _statuses(items: list[Any]) -> Iterator[object]:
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
    """pydantic-ai drops a tag that has no fellow, and cuts one out of a string of the answer."""
    if opening in text.lstrip()[1:] or (opening in text) != (closing in text):
        apart = [p for p in reply.parts if isinstance(p, ThinkingPart) and p.id != "content"]
        reply.parts = [*apart, TextPart(text), *reply.tool_calls]
