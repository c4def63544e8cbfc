import os

import pytest

from tests.telemetry.collector import collecting


@pytest.fixture
def collector(monkeypatch):
    """The environment names it, and has no other OTEL_* variable."""
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)
    with collecting() as collector:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield collector
