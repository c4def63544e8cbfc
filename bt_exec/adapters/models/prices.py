"""What a model's replies cost and how much it can read, from genai-prices' data."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, Provider
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model

from bt_exec.model.budget import amount_of
from bt_exec.model.errors import DefinitionError

_KINDS = ("input", "output", "cache_read", "cache_write")
_ADVICE = (
    "Give 0, the 'provider:name' that it is billed as, or the price of a million tokens as in "
    "{'input': 3, 'output': 15}, to which 'cache_read' and 'cache_write' may be added."
)


class Tariff:
    """A model is known by its server's URL: anyone's server may have a vendor's model's name."""

    def __init__(self, model: Model, given: object) -> None:
        self._own: ModelPrice | None = None
        self._listed: tuple[Provider, ModelInfo] | None = None
        self._follows_replies = given is None
        self._is_free = False
        if given is None:
            url = model.base_url
            self._listed = _listing(model.model_name, None if url else model.system, url)
        elif isinstance(given, str):
            provider, _, name = given.partition(":")
            self._listed = _listing(name, provider, None)
            if not self.is_known:
                raise DefinitionError(f"ModelReasoner: no prices are known for {given}. {_ADVICE}")
        else:
            amounts = _amounts(given)
            self._own = ModelPrice(**{f"{kind}_mtok": each for kind, each in amounts.items()})
            self._is_free = not any(amounts.values())

    @property
    def is_known(self) -> bool:
        return self._own is not None or (self._listed is not None and _has_prices(self._listed[1]))

    @property
    def context_window(self) -> int | None:
        return self._listed[1].context_window if self._listed else None

    def cost(self, response: ModelResponse) -> Decimal | None:
        """None if it cannot be told, as when the server has not counted the tokens."""
        usage = response.usage
        if self._is_free:
            return Decimal(0)
        if not usage.input_tokens or (response.parts and not usage.output_tokens):
            return None
        with suppress(ValueError):  # The counts contradict each other.
            if self._own is not None:
                return self._own.calc_price(usage)["total_price"]
            if self._listed and self.is_known:
                provider, model = self._listed
                model = self._that_answered(response, provider) or model
                terms = response.provider_details
                return model.calc_price(usage, provider, price_context=terms).total_price
        return None

    def _that_answered(self, response: ModelResponse, provider: Provider) -> ModelInfo | None:
        """An alias or a router may stand for a model of another price."""
        found = self._follows_replies and _listing(response.model_name or "", provider.id, None)
        return found[1] if found and _has_prices(found[1]) else None


def _listing(name: str, provider: str | None, url: str | None) -> tuple[Provider, ModelInfo] | None:
    try:
        return get_snapshot().find_provider_model(name, None, provider, url)
    except LookupError:
        return None


def _has_prices(model: ModelInfo) -> bool:
    """The data has no prices both for free models and for routers, whose price varies."""
    return model.get_prices(datetime.now(UTC)) != ModelPrice()


def _amounts(given: Any) -> dict[str, Decimal]:
    with suppress(ValueError):
        if not isinstance(given, Mapping):
            if not amount_of(given):
                return {"input": Decimal(0), "output": Decimal(0)}
        elif {"input", "output"} <= given.keys() <= {*_KINDS}:
            return {kind: amount_of(amount) for kind, amount in given.items()}
    raise DefinitionError(f"ModelReasoner: prices is {given!r}. {_ADVICE}")
