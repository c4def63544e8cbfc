"""One model, reached through pydantic-ai's direct interface, which has no loop of its own."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Mapping
from typing import Any

from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.exceptions import UserError
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model, infer_model
from pydantic_ai.models.fallback import FallbackModel

from bt_exec.adapters.models import offer, replies
from bt_exec.adapters.models.admission import Admission, Verdicts
from bt_exec.adapters.models.dialogue import Dialogue, stored
from bt_exec.adapters.models.failures import in_our_terms
from bt_exec.adapters.models.originals import heed_originals
from bt_exec.adapters.models.output import Output
from bt_exec.adapters.models.prices import Tariff
from bt_exec.adapters.models.streaming import Relay, can_stream
from bt_exec.model.call import Busy
from bt_exec.model.cut_short import CutShort
from bt_exec.model.errors import DefinitionError, MissingExtra, brief, needs_extra, require
from bt_exec.model.reasoner import Answer, Prompt

Loop = asyncio.AbstractEventLoop


class Endpoint:
    def __init__(
        self,
        model: str | Model,
        base_url: str | None,
        api_key: str | None,
        output: Output,
        settings: Mapping[str, Any],
        prices: object,
    ) -> None:
        is_model = isinstance(model, str | Model)
        require(is_model, "ModelReasoner", "model", model, "Give a name or a pydantic-ai model.")
        self._given, self._base_url, self._api_key = model, base_url, api_key
        self._output, self._settings = output, dict(settings)
        self._open: dict[Loop, tuple[Model, AsyncIterator[None]]] = {}
        first = self._first_model()
        if isinstance(first, FallbackModel):
            raise DefinitionError(
                "ModelReasoner: a FallbackModel makes requests that the ledger would not see. "
                "Use unit.tier(name, reasoner, fallback=another)."
            )
        self.provider, self.name = first.system, first.model_name
        source = f"{self.provider} {self.name} {(first.base_url or '').rstrip('/')}"
        self._source = hashlib.sha256(source.encode()).hexdigest()[:16]
        self.tariff = Tariff(first, prices)
        self._verdicts: Verdicts = {}
        self._ignored = first.unsupported_settings
        if output == "native" and not first.profile.get("supports_json_schema_output"):
            raise DefinitionError(
                f"ModelReasoner: {self.name} has no native structured output. "
                "Give output='tool' or output='prompted'."
            )

    async def ask(self, prompt: Prompt[Any]) -> Answer:
        relay = Relay(prompt.stream) if prompt.stream and prompt.answers is str else None
        admission = None
        try:
            model = await self._on_this_loop()
            admission = Admission(model, self._verdicts)
            response = await self._request(model, prompt, admission, relay)
        except Exception as error:
            failure = in_our_terms(error, self.name, self._api_key)
            if admission and admission.blames_files(error):
                failure = Busy(f"{failure} (the next try only names the files that may be why)")
            raise failure from None
        admission.note_success()
        value = replies.read(response, prompt, self._output, model.profile)
        if relay and type(value) is str:
            relay.finish(value)
        return Answer(
            value,
            model=response.model_name or self.name,
            input_tokens=response.usage.input_tokens,
            output_tokens=response.usage.output_tokens,
            cached_tokens=response.usage.cache_read_tokens,
            cost=self.tariff.cost(response),
            # A provider turns away half a thought or half a call.
            message="" if isinstance(value, CutShort) else stored(response, self._source),
        )

    async def _request(
        self, model: Model, prompt: Prompt[Any], admission: Admission, relay: Relay | None
    ) -> ModelResponse:
        ours = {"max_retries": 0, "timeout": prompt.timeout}
        settings = {name: ours[name] for name in ours.keys() - self._ignored} | self._settings
        instructions, parameters = offer.terms(prompt, self._output, model)
        dialogue = Dialogue(prompt, instructions, self._source, admission)
        messages = model.prepare_messages(dialogue.messages, parameters)
        terms: dict[str, Any] = {"model_settings": settings, "model_request_parameters": parameters}
        if relay is None or not can_stream(model):
            return await model_request(model, messages, **terms)
        async with model_request_stream(model, messages, **terms) as stream:
            return await relay.follow(stream, model)

    async def _on_this_loop(self) -> Model:
        """A client belongs to one event loop, and is too slow to make for each request."""
        loop = asyncio.get_running_loop()
        if loop not in self._open:
            model = self._model()
            heed_originals(model)
            adapter = self._kept_open(model, loop)
            self._open[loop] = model, adapter
            await anext(adapter)
        return self._open[loop][0]

    async def _kept_open(self, model: Model, loop: Loop) -> AsyncIterator[None]:
        """A loop closes its unfinished generators as it shuts down, and so the connections."""
        try:
            async with model:
                yield
        finally:
            del self._open[loop]

    def _model(self) -> Model:
        if self._base_url is None:
            return infer_model(self._given)
        with needs_extra("agents"):
            from bt_exec.adapters.models.compatible import compatible_model

        return compatible_model(str(self._given), self._base_url, self._api_key)

    def _first_model(self) -> Model:
        """A wrong name, a missing key or a missing library shows now, and not in a run."""
        try:
            return self._model()
        except MissingExtra:
            raise
        except ImportError as error:
            raise MissingExtra(brief(" ".join(str(error).split()))) from None
        except UserError as error:
            is_bare = ":" not in str(self._given)
            advice = " Write provider:name, or give base_url=." if is_bare else ""
            cause = str(error).splitlines()[0].rstrip(".")
            raise DefinitionError(f"ModelReasoner: {cause}.{advice}") from None
