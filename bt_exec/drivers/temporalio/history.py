"""Reads a partition's history. It needs only the server, so it works with no worker up."""

from contextlib import suppress
from typing import NamedTuple

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.workflowservice.v1 import GetWorkflowExecutionHistoryRequest
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from bt_exec.drivers.temporalio import names, wire
from bt_exec.drivers.temporalio.blobs import bytes_in
from bt_exec.drivers.temporalio.limits import MOST_SIGNALS_A_POST, Length
from bt_exec.drivers.temporalio.wire import Post, Record, Start
from bt_exec.model.errors import StoreError


class Began(NamedTuple):
    """`previous` is the id of the run that handed over, if any did."""

    start: Start
    previous: str


class Arrived(NamedTuple):
    """Its signals are dated `instant`, one microsecond after, and so on."""

    post: Post
    instant: int


Happening = Began | Arrived | Record


class Standing(NamedTuple):
    """Of a partition's latest run."""

    run_id: str
    started: float
    length: Length
    is_running: bool
    full: str


async def standing(client: Client, workflow_id: str) -> Standing | None:
    while True:
        try:
            found = await client.get_workflow_handle(workflow_id).describe()
        except RPCError as error:
            if is_missing(error):
                return None
            raise
        if found.status != WorkflowExecutionStatus.CONTINUED_AS_NEW:
            length = Length(found.history_length, found.raw_info.history_size_bytes)
            is_running = found.status == WorkflowExecutionStatus.RUNNING
            full = await found.memo_value(names.FULL, "") if is_running else ""
            return Standing(found.run_id, found.start_time.timestamp(), length, is_running, full)


def is_missing(error: RPCError) -> bool:
    return error.status == RPCStatusCode.NOT_FOUND and "amespace" not in error.message


def has_ended(workflow_id: str) -> StoreError:
    return StoreError(
        f"the workflow {workflow_id} was terminated or cancelled. A new one would forget what it "
        "has done, so bring it back with `temporal workflow reset --type LastWorkflowTask`."
    )


class History:
    """A place in a partition's history, which moves on from run to run."""

    def __init__(self, client: Client, workflow_id: str, run_id: str) -> None:
        self._client, self._workflow_id = client, workflow_id
        self.run_id = run_id
        self.position = 0
        self._token = b""
        self._next_run = ""
        self._latest = 0

    @property
    def is_closed(self) -> bool:
        """All of this run has been read."""
        return bool(self.position) and not self._token

    async def more(self) -> list[Happening]:
        """The next page. At the end it waits for news, and may give up with nothing."""
        if self.is_closed:
            if not self._next_run:
                raise has_ended(self._workflow_id)
            self.run_id, self._next_run, self.position = self._next_run, "", 0
        request = GetWorkflowExecutionHistoryRequest(
            namespace=self._client.namespace,
            execution=WorkflowExecution(workflow_id=self._workflow_id, run_id=self.run_id),
            next_page_token=self._token,
            wait_new_event=True,
        )
        service = self._client.workflow_service
        page = await service.get_workflow_execution_history(request, retry=True)
        found = [
            each for event in page.history.events if (each := await _happening(self._client, event))
        ]
        self._token = page.next_page_token
        if page.history.events:
            last = page.history.events[-1]
            self.position = last.event_id
            self._next_run = (
                last.workflow_execution_continued_as_new_event_attributes.new_execution_run_id
            )
        return [*map(self._in_order, found)]

    def _in_order(self, happening: Happening) -> Happening:
        """If the server's clock goes back, a post is still dated after all that came before it."""
        match happening:
            case Began(start, _):
                self._latest = start.instant
            case Record():
                self._latest = max(self._latest, happening.instant)
            case Arrived(post, instant):
                happening = Arrived(post, max(instant, self._latest + 1))
                self._latest = happening.instant + MOST_SIGNALS_A_POST
        return happening


async def _happening(client: Client, event: HistoryEvent) -> Happening | None:
    match event.WhichOneof("attributes"):
        case "workflow_execution_started_event_attributes":
            started = event.workflow_execution_started_event_attributes
            start = wire.start_in(await bytes_in(client, started.input))
            return Began(start, started.continued_execution_run_id)
        case "workflow_execution_signaled_event_attributes":
            signal = event.workflow_execution_signaled_event_attributes
            if signal.signal_name == names.POST and signal.input.payloads:
                data = b""
                # With another codec's encoding, it is no post of ours.
                with suppress(StoreError):
                    data = await bytes_in(client, signal.input)
                if post := wire.post_in(data):
                    return Arrived(post, event.event_time.ToMicroseconds())
        case "marker_recorded_event_attributes":
            # The round is the only local activity, and this is where the SDK puts its result.
            if result := event.marker_recorded_event_attributes.details.get("result"):
                return wire.record_in(await bytes_in(client, result))
    return None
