"""A model on an OpenAI-compatible chat-completions server."""

import json
from collections.abc import AsyncIterator, Set
from typing import Any

from openai.types.chat import ChatCompletion, ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDelta
from pydantic_ai.exceptions import ModelAPIError, ModelHTTPError
from pydantic_ai.messages import ModelResponse, ThinkingPart, ToolCallPart
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from bt_exec.adapters.models.deltas import joined

_OWN_FIELDS = "own_fields"
_CONTENT = "content_parts"
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}
_BRIDGE = {"role": "assistant", "content": "I have the results."}


class _Compatible(OpenAIChatModel):
    """Servers leave out fields that say nothing about the answer, and add some of their own."""

    def validate_completion(self, response: ChatCompletion) -> Any:
        for holder in (response, *(response.choices or ())):
            if error := getattr(holder, "error", None):
                raise _failure(error, self.model_name)
        response.id = response.id or ""
        response.object = "chat.completion"
        response.model = response.model or self.model_name
        for index, choice in enumerate(response.choices or ()):
            choice.index = index
            if choice.message:
                choice.message.role = "assistant"
                for call in choice.message.tool_calls or ():
                    _complete(call)
        _complete_usage(response.usage)
        return super().validate_completion(response)

    def _process_response(self, response: Any, **options: Any) -> ModelResponse:
        reply = super()._process_response(response, **options)
        message = response.choices[0].message
        calls = [call.model_extra or {} for call in message.tool_calls or ()]
        _keep_what_is_dropped(reply, message.model_extra or {}, calls, message.content)
        return reply

    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _CompatibleStream

    async def _map_messages(self, *given: Any, **options: Any) -> Any:
        """Mistral's templates, among others, refuse a user's message just after a tool's."""
        mapped: list[Any] = []
        for message in await super()._map_messages(*given, **options):
            if mapped and (mapped[-1]["role"], message["role"]) == ("tool", "user"):
                mapped.append(_BRIDGE)
            mapped.append(message)
        return mapped

    def _map_model_response(self, message: ModelResponse) -> Any:
        mapped: Any = super()._map_model_response(message)
        if mapped is None:
            return None
        calls = mapped.get("tool_calls", ())
        for call, part in zip(calls, message.tool_calls, strict=True):
            call.update(_own_fields(part))
        # These two refuse calls with no thinking behind them, which is how another model's come.
        name = self.model_name.lower() if calls and not message.provider_name else ""
        if "gemini" in name:
            calls[0]["extra_content"] = _UNSIGNED
        elif "deepseek" in name:
            mapped["reasoning_content"] = ""
        if content := (message.provider_details or {}).get(_CONTENT):
            mapped["content"] = content
        return _own_fields(message) | mapped


class _CompatibleStream(OpenAIStreamedResponse):
    """As lenient as its model, and it keeps the same fields, which come in pieces."""

    def __init__(self, *given: Any, **options: Any) -> None:
        super().__init__(*given, **options)
        self._fields: dict[str, Any] = {}
        self._calls: dict[int, dict[str, Any]] = {}
        self._content: list[Any] = []
        # Servers that count in every chunk give the total so far.
        self._model_profile = {
            **self._model_profile,
            "openai_chat_streaming_repeats_usage_totals": True,
        }

    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        async for chunk in super().validate_chunks():
            _complete_usage(chunk.usage)
            for choice in (chunk.choices or ())[:1]:
                if error := getattr(choice, "error", None):
                    raise _failure(error, self.model_name)
                choice.delta = choice.delta or ChoiceDelta()
                self._take(choice.delta)
            yield chunk

    def _take(self, delta: Any) -> None:
        self._fields = joined(self._fields, delta.model_extra or {})
        if content := delta.content:
            parts = content if isinstance(content, list) else [{"type": "text", "text": content}]
            self._content = joined(self._content, parts)
        for call in delta.tool_calls or ():
            if call.index is None:
                is_new = call.function and call.function.name
                call.index = len(self._calls) - (not is_new)
            if call.function and not isinstance(call.function.arguments, str | None):
                call.function.arguments = json.dumps(call.function.arguments)
            self._calls[call.index] = self._calls.get(call.index, {}) | (call.model_extra or {})

    def get(self) -> ModelResponse:
        reply = super().get()
        _keep_what_is_dropped(reply, self._fields, [*self._calls.values()], self._content)
        return reply


def _failure(error: Any, model: str) -> ModelAPIError:
    """A proxy that has already sent its 200 can only put the failure in the body."""
    code = error.get("code") if isinstance(error, dict) else None
    if isinstance(code, int):
        return ModelHTTPError(code, model, error)
    return ModelAPIError(model, f"the server reports an error: {error}")


def _complete_usage(usage: Any) -> None:
    if usage:
        usage.prompt_tokens = usage.prompt_tokens or 0
        usage.completion_tokens = usage.completion_tokens or 0
        usage.total_tokens = usage.total_tokens or 0


def _complete(call: Any) -> None:
    call.id, call.type = call.id or "", call.type or "function"
    function = getattr(call, "function", None)
    if function and not isinstance(function.arguments, str):
        function.arguments = "" if function.arguments is None else json.dumps(function.arguments)


def _is_thinking(part: object) -> bool:
    """Of a list of content parts, pydantic-ai keeps only the text."""
    return isinstance(part, dict) and part.get("type") in ("thinking", "redacted_thinking")


def _keep_what_is_dropped(
    reply: ModelResponse, fields: dict[str, Any], calls: list[dict[str, Any]], content: object
) -> None:
    """Gateways put signatures in fields that pydantic-ai drops, such as `reasoning_details`."""
    for call, given in zip(reply.tool_calls, calls, strict=False):
        _keep_own_fields(call, given, {"index", "extra_content"})
    _keep_own_fields(reply, fields, {p.id for p in reply.parts if isinstance(p, ThinkingPart)})
    if isinstance(content, list) and any(map(_is_thinking, content)):
        reply.provider_details = {**(reply.provider_details or {}), _CONTENT: content}


def _keep_own_fields(
    part: ModelResponse | ToolCallPart, given: dict[str, Any], kept: Set[str | None]
) -> None:
    extra = given.items()
    if fields := {name: value for name, value in extra if value is not None and name not in kept}:
        part.provider_details = {**(part.provider_details or {}), _OWN_FIELDS: fields}


def _own_fields(part: ModelResponse | ToolCallPart) -> dict[str, Any]:
    return dict((part.provider_details or {}).get(_OWN_FIELDS, {}))


def compatible_model(name: str, base_url: str, api_key: str | None) -> OpenAIChatModel:
    known = OpenAICompatibleProvider.model_profile(name) or {}
    profile = OpenAIModelProfile(
        # The server holds the model to a schema, whatever is known of models by that name.
        supports_json_schema_output=True,
        openai_chat_supports_multiple_system_messages=False,
        # Many servers read only `max_tokens`, which OpenAI's reasoning models refuse.
        openai_chat_supports_max_completion_tokens=bool(known.get("openai_supports_reasoning")),
    )
    provider = OpenAICompatibleProvider(
        "openai-compatible", base_url=base_url, api_key=api_key, profile=profile
    )
    return _Compatible(name, provider=provider)
