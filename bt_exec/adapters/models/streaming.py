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
    ThinkingPart,
)
from pydantic_ai.models import Model, StreamedResponse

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
        self._space = ""
        self._speaking: set[int] = set()
        self._is_unsure = False

    async def follow(self, stream: StreamedResponse, model: Model) -> ModelResponse:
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
        """With whatever was held back."""
        said = "".join(self._said)
        if answer.startswith(said) and (rest := answer[len(said) :]):
            self._listener(rest)

    def _take(self, event: Any) -> None:
        if isinstance(event, PartStartEvent):
            part = event.part
            if isinstance(part, TextPart) and not is_aside(part):
                self._speaking.add(event.index)
                self._say(part.content)
            elif isinstance(part, ThinkingPart) and part.id == "content" and self._said:
                self._is_unsure = True  # The answer may only be quoting the tag.
        elif isinstance(event, PartDeltaEvent) and event.index in self._speaking:
            self._say(event.delta.content_delta if isinstance(event.delta, TextPartDelta) else "")

    def _say(self, piece: str) -> None:
        """An answer has no white space at either end."""
        text = self._space + piece if self._said else piece.lstrip()
        words = text.rstrip()
        self._space = text[len(words) :]
        if words and not self._is_unsure:
            self._said.append(words)
            self._listener(words)
