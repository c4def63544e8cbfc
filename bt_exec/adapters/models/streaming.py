"""A request whose text is passed on as it comes. Its response is judged as any other is."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic_ai.exceptions import ModelAPIError
from pydantic_ai.messages import (
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
)
from pydantic_ai.models import Model, StreamedResponse
from pydantic_ai.profiles import DEFAULT_THINKING_TAGS

from bt_exec.adapters.models.originals import StreamedOriginals, unwrapped
from bt_exec.adapters.models.replies import is_aside


def can_stream(model: Model) -> bool:
    inner = unwrapped(model)
    has_a_way = type(inner).request_stream is not Model.request_stream
    return has_a_way and getattr(inner, "stream_function", True) is not None


class Relay:
    """Passes on only what will be in the answer, as far as that can be known so soon."""

    def __init__(self, listener: Callable[[str], None]) -> None:
        self._listener = listener
        self._said: list[str] = []
        self._held = ""
        self._tags = DEFAULT_THINKING_TAGS
        self._speaking: set[int] = set()
        self._is_unsure = False

    async def follow(self, stream: StreamedResponse, model: Model) -> ModelResponse:
        self._tags = model.profile.get("thinking_tags", self._tags)
        originals = StreamedOriginals(stream)
        async for event in stream:
            self._take(event)
        response = originals.heeded(stream.get(), model)
        has_ended = response.finish_reason or (response.provider_details or {}).get("finish_reason")
        if not response.provider_url or (has_ended and not originals.lacks_an_ending):
            return response
        if not response.usage.input_tokens:
            raise ModelAPIError(model.model_name, "its stream broke off")
        return replace(response, state="incomplete")  # It is paid for all the same.

    def finish(self, answer: str) -> None:
        """With whatever was held back, or with all of it if what went before was thinking."""
        said = "".join(self._said)
        if rest := answer[len(said) :] if answer.startswith(said) else f"\n\n{answer}":
            self._listener(rest)

    def _take(self, event: Any) -> None:
        if isinstance(event, PartStartEvent):
            if isinstance(event.part, TextPart) and not is_aside(event.part):
                self._speaking.add(event.index)
                self._say(event.part.content)
        elif isinstance(event, PartDeltaEvent) and event.index in self._speaking:
            self._say(event.delta.content_delta if isinstance(event.delta, TextPartDelta) else "")

    def _say(self, piece: str) -> None:
        """Only the whole shows whether a tag is quoted, and whether white space is the last."""
        if self._is_unsure:
            return
        text = self._held + piece if self._said else (self._held + piece).lstrip()
        self._is_unsure = any(tag in text for tag in self._tags)
        words = text[: min(_start_of(tag, text) for tag in self._tags)].rstrip()
        self._held = text[len(words) :]
        if words:
            self._said.append(words)
            self._listener(words)


def _start_of(tag: str, text: str) -> int:
    """Where it is, or where the next piece might show it to be."""
    if tag in text:
        return text.index(tag)
    places = range(max(len(text) - len(tag), 0), len(text) + 1)
    return next(place for place in places if tag.startswith(text[place:]))
