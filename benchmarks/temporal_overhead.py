"""A job of five no-op calls on the Temporal driver, beside a plain workflow of five activities.

Both run in this process, on one development server, in turns. A job's time is from its submission
until its client has seen it end. It needs the `temporal` program on PATH.
"""

import asyncio
import shutil
import statistics
import time
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta

import temporalio
from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import Worker as PlainWorker

import bt_exec as bt
from benchmarks.command import options, positive
from benchmarks.machine import folder_on_disk, print_hardware
from benchmarks.temporal_server import DevServer
from bt_exec.drivers.inputs import received
from bt_exec.drivers.temporalio.blobs import Blobs
from bt_exec.drivers.temporalio.connection import Connection
from bt_exec.drivers.temporalio.history_reader import HistoryReader
from bt_exec.drivers.temporalio.limits import LIMITS
from bt_exec.drivers.temporalio.router import Router
from bt_exec.drivers.temporalio.sender import Sender
from bt_exec.drivers.temporalio.worker import Worker
from bt_exec.kernel.build.program import program_of
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import RunRecord

STEPS = 5
PARTITIONS = 10

calls: Counter[str] = Counter()
last_calls: dict[str, asyncio.Event] = {}


async def work(job: str) -> None:
    calls[job] += 1
    if calls[job] == STEPS and job in last_calls:
        last_calls[job].set()


plain_work = activity.defn(work)


@workflow.defn(sandboxed=False)
class Plain:
    """Without the sandbox, which would make it slower."""

    @workflow.run
    async def run(self, job: str) -> None:
        for _ in range(STEPS):
            await workflow.execute_activity(
                plain_work, job, start_to_close_timeout=timedelta(seconds=30)
            )


class JobRequested(bt.Signal, type="job.requested", source="bench"):
    job: str
    partition: str


unit = bt.Unit("five-steps")
unit.partition(by=lambda request: request.partition)
our_work = unit.tool(work, effect="irreversible", resend="idempotent", grant=True)


@unit.tree(on=JobRequested, key=lambda request: request.job)
def five_steps() -> bt.Behaviour:
    return bt.Steps(*(bt.Act(our_work, name=f"step {n + 1}") for n in range(STEPS)))


class Clients:
    """Each method submits these jobs at once, and returns when all have ended."""

    def __init__(self, client: Client) -> None:
        self._client, self._blobs = client, Blobs(client, unit.name, LIMITS)
        self._router, self._sender = Router(program_of(unit)), Sender(self._blobs)
        self._mirrors = [HistoryReader(self._blobs, str(n)) for n in range(PARTITIONS)]

    async def plain(self, jobs: list[str], _: int) -> None:
        start = self._client.execute_workflow
        await asyncio.gather(*(start(Plain.run, job, id=job, task_queue="plain") for job in jobs))

    async def ours(self, jobs: list[str], partitions: int) -> None:
        last_calls.update({job: asyncio.Event() for job in jobs})
        requests = [JobRequested(job=j, partition=str(n % partitions)) for n, j in enumerate(jobs)]
        signals = [self._router.route(received(each, str, each.job)) for each in requests]
        for outcome in await self._sender.send(signals):
            if isinstance(outcome, Exception):
                raise outcome
        for job in jobs:
            await last_calls[job].wait()
        for request in requests:
            mirror = self._mirrors[int(request.partition)]
            if not mirror.replica.tip:
                await mirror.catch_up()
            while not _has_succeeded(mirror, request.job):
                await mirror.read_on()


def _has_succeeded(mirror: HistoryReader, job: str) -> bool:
    state = mirror.replica.state
    run_id = state.get(keys.run_with_key("five_steps", job))
    run = read(state, RunRecord, keys.run(run_id)) if run_id else None
    return run is not None and run.status == "succeeded"


@dataclass(frozen=True)
class Case:
    name: str
    batches: int
    jobs: int
    partitions: int = 1

    async def seconds_a_job(self, submit: Callable[[list[str], int], Awaitable[None]]) -> float:
        batches = [[uuid.uuid4().hex for _ in range(self.jobs)] for _ in range(self.batches)]
        began = time.perf_counter()
        for jobs in batches:
            await submit(jobs, self.partitions)
        seconds = time.perf_counter() - began
        if {calls[job] for jobs in batches for job in jobs} != {STEPS}:
            raise SystemExit(f"The work is not right: some job did not make {STEPS} calls.")
        return seconds / (self.batches * self.jobs)


async def compare(client: Client, cases: list[Case], rounds: int) -> None:
    clients = Clients(client)
    async with PlainWorker(client, task_queue="plain", workflows=[Plain], activities=[plain_work]):
        for submit in (clients.plain, clients.ours):
            await Case("warming up", 1, PARTITIONS, PARTITIONS).seconds_a_job(submit)
        for case in cases:
            pairs = [
                (await case.seconds_a_job(clients.plain), await case.seconds_a_job(clients.ours))
                for _ in range(rounds)
            ]
            plain, ours = (statistics.median(each) * 1000 for each in zip(*pairs, strict=True))
            ratios = [ours / plain for plain, ours in pairs]
            print(
                f"  {case.name:<34} plain {plain:6.1f} ms a job, bt_exec {ours:6.1f}: "
                f"{statistics.median(ratios):.2f} times ({min(ratios):.2f} to {max(ratios):.2f})",
                flush=True,
            )


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--jobs", type=positive, default=100, help="submitted at once")
    parser.add_argument("--singles", type=positive, default=20, help="jobs one after another")
    parser.add_argument("--rounds", type=positive, default=5, help="the median is given")
    given = parser.parse_args()
    if not shutil.which("temporal"):
        raise SystemExit("There is no `temporal` program on PATH.")
    cases = [
        Case("one job at a time", given.singles, 1),
        Case(f"{given.jobs} at once, in one partition", 1, given.jobs),
        Case(f"{given.jobs} at once, in {PARTITIONS} partitions", 1, given.jobs, PARTITIONS),
    ]
    print(f"Overhead on Temporal: jobs of {STEPS} calls, temporalio {temporalio.__version__}")
    with folder_on_disk(given.dir) as folder:
        print_hardware(folder)
        with (
            DevServer(folder, durable=True) as server,
            Connection(server.address) as connection,
            Worker(unit, connection),
        ):
            connection.run(compare(connection.client, cases, given.rounds))


if __name__ == "__main__":
    main()
