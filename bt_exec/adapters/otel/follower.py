"""A thread follows the committed ledger, which is its only queue.

So the executive never waits for it, and what a dead collector or a crash kept back is sent later.
"""

import threading

from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter

from bt_exec.adapters.otel.collector import Collector
from bt_exec.adapters.otel.recorder import Recorder
from bt_exec.drivers.logs import log
from bt_exec.drivers.sqlite.executive import AsyncExecutive, Executive
from bt_exec.drivers.store import schema
from bt_exec.drivers.store.bookmark import Bookmark
from bt_exec.drivers.store.pages import PagedRecords
from bt_exec.kernel.build.program import Program
from bt_exec.model.errors import describe
from bt_exec.query.unit import header_of, one_moment
from bt_exec.views.traces.spans import Attributes, Spans

LOOK_SECONDS = 1.0
LONGEST_PAUSE = 60
LAST_SECONDS = 5.0
ENTRIES_A_BATCH = 1000
MOST_BEHIND = 1_000_000

# pydantic-ai's names for the providers that the GenAI conventions call something else.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "bedrock-mantle": "aws.bedrock",
    "google": "gcp.gemini",
    "google-gla": "gcp.gemini",
    "google-cloud": "gcp.vertex_ai",
    "google-vertex": "gcp.vertex_ai",
    "grok": "x_ai",
    "mistral": "mistral_ai",
    "openai-decisions": "openai",
    "xai": "x_ai",
}


class Follower:
    def __init__(self, executive: Executive | AsyncExecutive, exporter: SpanExporter) -> None:
        self._path, self._program = executive._path, executive._program
        self._executive, self._records = executive, PagedRecords(executive._memory or self._path)
        self._recorder = Recorder(self._program.unit.name)
        self._spans = Spans(self._records, _prompts(self._program))
        self._bookmark = Bookmark(None if executive._memory else self._path, "traced")
        with schema.explained(self._path):
            exists = executive._memory or schema.is_store(self._path)
            end = self._records.position() if exists else 0
        self._read = self._sent = self._bookmark.read(end)
        self._bookmark.write(self._sent)
        self._batch: list[ReadableSpan] = []
        self._collector = Collector(exporter)
        self._is_closing, self._is_closed = threading.Event(), False
        self._thread = threading.Thread(target=self._follow, name="bt-exec traces", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._is_closing.set()
        self._thread.join(LAST_SECONDS)
        self._is_closed = True
        self._collector.close()
        if self._thread.is_alive():
            log.warning("some spans are not sent yet. The next start sends them.")

    def _follow(self) -> None:
        pause, is_last = LOOK_SECONDS, False
        while not is_last:
            is_last = self._is_closing.wait(pause)
            try:
                while not self._is_closed and self._send_a_batch():
                    pause = LOOK_SECONDS
            except Exception as error:
                if pause == LOOK_SECONDS and not self._is_closed:
                    log.warning("spans cannot be sent, and wait in the store: %s", describe(error))
                pause = min(2 * pause, LONGEST_PAUSE)

    def _send_a_batch(self) -> bool:
        """Returns whether there was one."""
        # Until the executive is up, the store may be half made, or another executive's.
        if self._read == self._sent and self._executive._running:
            self._read_a_batch()
        if self._read == self._sent:
            return False
        self._collector.send(self._batch)
        self._sent = self._read
        if not self._is_closed:
            self._bookmark.write(self._sent)
        return True

    def _read_a_batch(self) -> None:
        with one_moment(self._records):
            header, after = header_of(self._records), self._read
            if (behind := header.position - after) > MOST_BEHIND:
                log.warning("traces are %d entries behind, and skip them.", behind)
                after, self._spans = header.position, Spans(self._records, _prompts(self._program))
            page = self._records.ledger_page(after, ENTRIES_A_BATCH).items
            try:
                self._batch = self._recorder.record(self._spans, page, header.identity)
            except Exception as error:
                # It has taken in only part of the page.
                self._spans = Spans(self._records, _prompts(self._program))
                if not isinstance(error, LookupError | TypeError | ValueError):
                    raise
                log.warning("traces skip a page after entry %d: %s", after, describe(error))
            self._read = page[-1].seq if page else after


def _prompts(program: Program) -> dict[str, Attributes]:
    """The ledger does not say which reasoner of a tier was asked, so they must agree."""
    prompts: dict[str, Attributes] = {}
    for name, contract in program.contracts.items():
        if prompt := contract.tool.prompt:
            tier, prompts[name] = prompt.answered_by(), {}
            if prompt.answers is str:
                prompts[name]["gen_ai.output.type"] = "text"
            for ours, theirs in (("provider", "provider.name"), ("model", "request.model")):
                first = getattr(tier.reasoner, ours, None)
                second = getattr(tier.fallback or tier.reasoner, ours, None)
                if isinstance(first, str) and first == second:
                    value = _PROVIDERS.get(first, first) if ours == "provider" else first
                    prompts[name][f"gen_ai.{theirs}"] = value
    return prompts
