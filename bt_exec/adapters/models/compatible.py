"""A model on an OpenAI-compatible chat-completions server."""

import json
from typing import Any

from openai.types.chat import ChatCompletion
from pydantic_ai.exceptions import ModelAPIError, ModelHTTPError
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider


class _Forgiving(OpenAIChatModel):
    """Small servers and proxies leave out fields that say nothing about the answer."""

    def validate_completion(self, response: ChatCompletion) -> Any:
        if not response.choices and (error := getattr(response, "error", None)):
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
        function.arguments = json.dumps({} if function.arguments is None else function.arguments)


def compatible_model(name: str, base_url: str, api_key: str | None) -> OpenAIChatModel:
    # The server holds the model to a schema, whatever is known of models by that name.
    profile = ModelProfile(supports_json_schema_output=True, supports_json_object_output=True)
    provider = OpenAICompatibleProvider(
        "openai-compatible", base_url=base_url, api_key=api_key, profile=profile
    )
    return _Forgiving(name, provider=provider)
