"""A connection to Temporal, for code that is not async. It has an event loop on a thread."""

import asyncio
import re
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import cache
from typing import Any, Self, TypeVar

from temporalio.client import Client
from temporalio.converter import DataConverter, PayloadCodec
from temporalio.envconfig import ClientConfig
from temporalio.runtime import LoggingConfig, Runtime, TelemetryConfig, TelemetryFilter
from temporalio.service import RPCError

from bt_exec.drivers.loops import LoopThread
from bt_exec.drivers.temporalio import names
from bt_exec.model.errors import StoreError, brief, describe

T = TypeVar("T")

CONNECT_SECONDS = 10


class Connection:
    """Namespace, TLS and API key come from Temporal's environment variables and profiles."""

    def __init__(self, address: str, codec: PayloadCodec | None = None) -> None:
        self.address = address
        self._host = LoopThread("bt-exec temporal")
        self._loop = self._host.loop
        try:
            self.client = self.run(self._connect(codec))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._host.close()
        self._host.thread.join(CONNECT_SECONDS)

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(self._explained(work), self._loop)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        return self.start(work).result()

    def call(self, function: Callable[..., object], *arguments: object) -> None:
        self._loop.call_soon_threadsafe(function, *arguments)

    def in_words(self, error: Exception) -> Exception:
        if not isinstance(error, RPCError):
            return error
        cause = brief(error.message).removesuffix(".")
        return StoreError(f"Temporal at {self.address} failed: {cause}")

    async def _explained(self, work: Coroutine[Any, Any, T]) -> T:
        try:
            return await work
        except RPCError as error:
            raise self.in_words(error) from None

    def units(self) -> list[str]:
        async def listed() -> list[str]:
            query = f"WorkflowType = '{names.UNIT_WORKFLOW}' AND ExecutionStatus = 'Running'"
            found = {names.unit_of(each.id) async for each in self.client.list_workflows(query)}
            return sorted(found)

        return self.run(listed())

    async def _connect(self, codec: PayloadCodec | None) -> Client:
        try:
            settings = ClientConfig.load_client_connect_config()
        except Exception as error:
            raise StoreError(f"Temporal's settings cannot be read: {describe(error)}") from None
        settings["target_host"] = self.address
        converter = DataConverter(payload_codec=codec)
        try:
            connecting = Client.connect(**settings, runtime=_runtime(), data_converter=converter)
            return await asyncio.wait_for(connecting, CONNECT_SECONDS)
        except (RuntimeError, ValueError, OSError) as error:
            # The SDK gives the whole chain of causes as Rust prints it. The last is the one.
            causes = re.findall(r'message: "(.*?)"', str(error))
            cause = causes[-1] if causes else brief(str(error), 200) or "it does not answer"
            if "InvalidContentType" in cause:
                cause = "it does not speak TLS, which an API key or TEMPORAL_TLS turns on"
            raise StoreError(f"cannot reach Temporal at {self.address}: {cause}") from None


@cache
def _runtime() -> Runtime:
    """The SDK warns of each retry and each lost race, which the driver deals with itself."""
    errors_only = LoggingConfig(TelemetryFilter(core_level="ERROR", other_level="ERROR"))
    return Runtime(telemetry=TelemetryConfig(logging=errors_only))
