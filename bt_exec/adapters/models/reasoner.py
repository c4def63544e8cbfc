"""The public face of the adapter. It checks its arguments, and only then loads pydantic-ai."""

from collections.abc import Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, get_args

from bt_exec.adapters.addresses import require_url
from bt_exec.adapters.models.output import Output
from bt_exec.model.errors import DefinitionError, needs_extra, require
from bt_exec.model.reasoner import Answer, Prompt

if TYPE_CHECKING:
    from pydantic_ai.models import Model


class ModelReasoner:
    """Puts each turn to a model in one request. It runs no tool, and retries nothing itself.

    `model` is "provider:name" or a pydantic-ai model. With `base_url` it is a name on that
    OpenAI-compatible server, which gets `api_key` and no key from the environment.
    `output` says how the answer's schema is put to the model. `settings` are pydantic-ai's.

    A vendor's prices and `context_window` are known for its own URL. For any other, `prices` is 0,
    the "provider:name" that it is billed as, or a dict of what a million tokens cost: "input",
    "output", and perhaps "cache_read" and "cache_write".
    """

    def __init__(
        self,
        model: "str | Model",
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        output: Output = "native",
        settings: Mapping[str, Any] | None = None,
        prices: Mapping[str, Decimal | float] | str | Literal[0] | None = None,
        context_window: int | None = None,
    ) -> None:
        where, modes = "ModelReasoner", get_args(Output)
        require(output in modes, where, "output", output, f"Use one of {modes}.")
        require(isinstance(settings, Mapping | None), where, "settings", settings, "Give a dict.")
        is_a_size = context_window is None or (type(context_window) is int and context_window > 0)
        require(is_a_size, where, "context_window", context_window, "Give a number of tokens.")
        if "max_retries" in (settings or {}):
            raise DefinitionError(
                f"{where}: the executive does the retrying, so that each try is recorded and "
                "counted. Give the prompt tries= in place of max_retries."
            )
        if base_url is not None:
            require_url(base_url, f"{where}: base_url")
            is_name = isinstance(model, str) and model
            require(is_name, where, "model", model, "With base_url, give the model's name.")
        elif api_key is not None:
            raise DefinitionError(
                f"{where}: api_key goes with base_url. A provider reads its own variable."
            )
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise DefinitionError(f"{where}: api_key has a line break or another odd character.")
        with needs_extra("agents"):
            from bt_exec.adapters.models.endpoint import Endpoint

        self._endpoint = Endpoint(model, base_url, api_key, output, settings or {}, prices)
        self.provider, self.model = self._endpoint.provider, self._endpoint.name
        self.is_priced = self._endpoint.tariff.is_known
        self.context_window = context_window or self._endpoint.tariff.context_window

    def __repr__(self) -> str:
        return f"<model {self.provider}:{self.model}>"

    async def __call__(self, prompt: Prompt[Any]) -> Answer:
        return await self._endpoint.ask(prompt)
