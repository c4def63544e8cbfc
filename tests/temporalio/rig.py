"""Workers in this process, and ways to watch a partition from outside."""

import json
import time
from contextlib import contextmanager

from temporalio.worker import Replayer
from typer.testing import CliRunner

from bt_exec.cli.app import app
from bt_exec.drivers.inputs import received
from bt_exec.drivers.temporalio import names
from bt_exec.drivers.temporalio.handle import Handle
from bt_exec.drivers.temporalio.limits import LIMITS
from bt_exec.drivers.temporalio.worker import WORKFLOWS, Worker
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import State
from bt_exec.kernel.state.view import first
from bt_exec.kernel.step import agenda

PATIENCE = 120


def until(condition):
    give_up = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(0.03)
    return value


class Calls(list):
    """Stands in for the bank of `tenants`."""

    def __call__(self, name, body, key):
        self.append((name, body.get("order"), key))

    def of(self, name):
        return [order for called, order, _ in self if called == name]


def signal(value, id, **attributes):
    return received(value, str, id, **attributes)


def command(*words):
    """In this process, which saves starting Python."""
    ended = CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)
    ended.rows = lambda: [json.loads(line) for line in ended.stdout.splitlines()]
    return ended


@contextmanager
def running(unit, connection, limits=LIMITS, **settings):
    with Worker(unit, connection, limits=limits, grace=0, **settings):
        yield Handle(unit, connection, limits=limits)


def is_at_rest(records):
    with records._snapshot() as view:
        waiting, soon = agenda(State(view)), (time.time() + 5) * 1e6
        is_busy = waiting.has_wakeups or waiting.queued or first(view, keys.FLYING)
        is_due = waiting.due is not None and waiting.due < soon
        return view.get(keys.META) and not (is_busy or is_due or records._mirror.waiting)


def come_to_rest(*records):
    for each in records:
        until(lambda each=each: is_at_rest(each))


def histories(connection, unit, partition=""):
    """Of every run of the partition, oldest first."""

    async def fetch():
        found, run_id = [], None
        while run_id != "":
            workflow = names.workflow_id(unit, partition)
            handle = connection.client.get_workflow_handle(workflow, run_id=run_id)
            found.insert(0, await handle.fetch_history())
            started = found[0].events[0].workflow_execution_started_event_attributes
            run_id = started.continued_execution_run_id
        return found

    return connection.run(fetch())


def pass_the_replayer(connection, recorded):
    """The replayer has no application at all, so no change of one can upset it."""

    async def replay():
        async def each():
            for history in recorded:
                yield history

        await Replayer(workflows=WORKFLOWS).replay_workflows(each())

    assert recorded
    connection.run(replay())
