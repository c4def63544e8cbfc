"""Hands spans to an exporter, and tells a full collector from one that refuses the spans."""

from typing import Any

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

from bt_exec.drivers.logs import log
from bt_exec.model.errors import Error

TRIES_OF_A_REFUSED_BATCH = 5

_TOO_LARGE = 413
# OTLP's back-pressure is 429, 502, 503 and 504. The Collector gives 500 for a permanent error.
_REFUSALS = (400, _TOO_LARGE, 422, 500)


class Collector:
    def __init__(self, exporter: SpanExporter) -> None:
        self._exporter = exporter
        self._status: int | None = None
        self._refusals = 0
        self._most: int | None = None
        self._hooks = _response_hooks(exporter)
        self._hooks.append(self._note)

    def close(self) -> None:
        self._hooks.remove(self._note)

    def send(self, spans: list[ReadableSpan]) -> None:
        """Takes out of `spans` what has gone. Raises if the rest must wait."""
        while batch := spans[: self._most]:
            if not self._export(batch):
                if self._status == _TOO_LARGE and len(batch) > 1:
                    self._most = len(batch) // 2
                    continue
                self._give_up_or_raise(batch)
            del spans[: len(batch)]
            self._refusals = 0
        self._most = None

    def _give_up_or_raise(self, batch: list[ReadableSpan]) -> None:
        status = self._status
        # If it refuses an empty batch too, the fault is not in this one.
        is_to_blame = status in _REFUSALS and self._export([])
        self._refusals = self._refusals + 1 if is_to_blame else 0
        if self._refusals < TRIES_OF_A_REFUSED_BATCH:
            raise Error("the collector does not take them" + (f": HTTP {status}" if status else ""))
        log.warning("the collector refuses a batch of %d spans. It is dropped.", len(batch))

    def _export(self, batch: list[ReadableSpan]) -> bool:
        self._status = None
        return self._exporter.export(batch) is SpanExportResult.SUCCESS

    def _note(self, response: Any, **_: object) -> None:
        self._status = response.status_code


def _response_hooks(exporter: SpanExporter) -> list[Any]:
    """An exporter does not say why it failed, but OTLP's over HTTP has a session that can.

    Where it keeps that depends on its release. With none, no failure counts as a refusal.
    """
    holder = getattr(getattr(exporter, "_client", None), "_transport", exporter)
    hooks = getattr(getattr(holder, "_session", None), "hooks", None)
    found = hooks.get("response") if isinstance(hooks, dict) else None
    return found if isinstance(found, list) else []
