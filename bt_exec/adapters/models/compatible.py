"""A model on an OpenAI-compatible chat-completions server."""

import json
from collections.abc import Set
from typing import Any

from openai.types.chat import ChatCompletion
from pydantic_ai.exceptions import ModelAPIError, ModelHTTPError
from pydantic_ai.messages import ModelResponse, ThinkingPart, ToolCallPart
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

_OWN_FIELDS = "own_fields"
_CONTENT = "content_parts"
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class _Compatible(OpenAIChatModel):
    """Servers leave out fields that say nothing about the answer, and add some of their own."""

    def validate_completion(self, response: ChatCompletion) -> Any:
        for holder in (response, *(response.choices or ())):
            if error := getattr(holder, "error", None):
                raise self._failure(error)
        response.id = response.id or ""
        response.object = "chat.completion"
        response.model = response.model or self.model_name
        for index, choice in enumerate(response.choices or ()):
            choice.index = index
            if choice.message:
                choice.message.role = "assistant"
                for call in choice.message.tool_calls or ():
                    _complete(call)
        if usage := response.usage:
            usage.prompt_tokens = usage.prompt_tokens or 0
            usage.completion_tokens = usage.completion_tokens or 0
            usage.total_tokens = usage.total_tokens or 0
        return super().validate_completion(response)

    def _process_response(self, response: Any, **options: Any) -> ModelResponse:
        reply = super()._process_response(response, **options)
        message = response.choices[0].message
        for call, given in zip(reply.tool_calls, message.tool_calls or (), strict=False):
            _keep_own_fields(call, given, {"index", "extra_content"})
        thoughts = {part.id for part in reply.parts if isinstance(part, ThinkingPart)}
        _keep_own_fields(reply, message, thoughts)
        if isinstance(message.content, list) and any(map(_is_thinking, message.content)):
            reply.provider_details = {**(reply.provider_details or {}), _CONTENT: message.content}
        return reply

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

    def _failure(self, error: Any) -> ModelAPIError:
        """A proxy that has already sent its 200 can only put the failure in the body."""
        code = error.get("code") if isinstance(error, dict) else None
        if isinstance(code, int):
            return ModelHTTPError(code, self.model_name, error)
        return ModelAPIError(self.model_name, f"the server reports an error: {error}")


def _complete(call: Any) -> None:
    call.id, call.type = call.id or "", call.type or "function"
    function = getattr(call, "function", None)
    if function and not isinstance(function.arguments, str):
        function.arguments = "" if function.arguments is None else json.dumps(function.arguments)


def _is_thinking(part: object) -> bool:
    """Of a list of content parts, pydantic-ai keeps only the text."""
    return isinstance(part, dict) and part.get("type") in ("thinking", "redacted_thinking")


def _keep_own_fields(part: ModelResponse | ToolCallPart, given: Any, kept: Set[str | None]) -> None:
    """Gateways put signatures in fields that pydantic-ai drops, such as `reasoning_details`."""
    extra = (given.model_extra or {}).items()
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
