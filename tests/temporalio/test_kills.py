"""Real worker processes and the server are killed as payments land."""

import threading
from collections import Counter
from contextlib import ExitStack, contextmanager

import pytest

import bt_exec as bt
from benchmarks.temporal_server import DevServer
from bt_exec.drivers.temporalio.connection import Connection
from bt_exec.drivers.temporalio.handle import Handle
from tests import forking
from tests.cli.commands import COMMAND, bt_exec, environment, event, request
from tests.executive.parts import statuses
from tests.refund_desk.servers import HANG_UP, Bank
from tests.temporalio import tenants
from tests.temporalio.rig import come_to_rest, histories, pass_the_replayer, until
from trees.refund_desk import unit as desk

TENANTS = [f"t{n}" for n in range(10)]
APPS = {"tenants": "tests.temporalio.tenants", "desk": "trees.refund_desk"}


@contextmanager
def worker(folder, app, server, bank, name):
    """It has a path of its own at the bank, which shows whose call a post is."""
    command = [*COMMAND, "worker", app, "--temporal", server.address]
    settings = environment(BANK_URL=f"{bank.url}/{name}")
    with (
        (folder / f"{name}.log").open("w") as log,
        forking.Popen(command, cwd=folder, env=settings, stdout=log, stderr=log) as child,
    ):
        try:
            yield child
        finally:
            child.kill()


@pytest.mark.long
def test_killing_workers_as_payments_land_and_restarting_the_server_loses_and_repeats_nothing(
    program, tmp_path
):
    """Both units go through it at once, since most of the time is spent waiting for timeouts."""
    workers, killed, lock, restarted = {}, {}, threading.Lock(), threading.Event()

    def meddle(post, land):
        answer, name = land(), post.path.split("/")[1]
        app = name.partition("-")[0]
        with lock:
            is_fatal = post.name == "pay" and app not in killed
            if is_fatal:
                killed[app] = post
                workers[name].kill()
        if post.name == "pay":
            restarted.wait(5)
        return HANG_UP if is_fatal else answer

    # Each tenant asks for 150 and may have 100.
    payouts = [
        event(f"{tenant}-{n}", "payout", "shop", tenant=tenant, order=f"{tenant}-{n}", amount=25)
        for n in range(6)
        for tenant in TENANTS
    ]
    lines = {"tenants": b"".join(payouts), "desk": request("A", "19.90")}
    with DevServer(tmp_path, durable=True) as server, Bank(meddle) as bank, ExitStack() as stack:
        for app, module in APPS.items():
            sent = bt_exec(
                tmp_path, "send", module, "-", "--temporal", server.address, stdin=lines[app]
            )
            assert sent.returncode == 0, sent.stderr
        with lock:
            for name in (f"{app}-{n}" for app in APPS for n in (1, 2)):
                module = APPS[name.partition("-")[0]]
                workers[name] = stack.enter_context(worker(tmp_path, module, server, bank, name))
        until(lambda: len(killed) == 2)
        server.kill()
        restarted.set()
        server.start()
        connection = stack.enter_context(Connection(server.address))
        partitions = [Handle(tenants.unit, connection, tenant) for tenant in TENANTS]
        refunds = Handle(desk, connection)
        # A long back-off would pass for rest.
        for each in (*partitions, refunds):
            until(lambda each=each: "running" not in statuses(each).values())
        come_to_rest(*partitions, refunds)

        assert sorted(child.poll() or 0 for child in workers.values()) == [-9, -9, 0, 0]
        for post in killed.values():
            assert Counter(each.key for each in bank.posts)[post.key] >= 2
            assert {
                each.key for each in bank.posts if (each.name, each.order) == ("pay", post.order)
            } == {post.key}
        for tenant, partition in zip(TENANTS, partitions, strict=True):
            paid = [post.order for post in bank.books if post.body.get("tenant") == tenant]
            runs = statuses(partition)
            assert Counter(runs.values()) == {"succeeded": 4, "failed": 2}
            assert sorted(paid) == [order for order in runs if runs[order] == "succeeded"]
            assert bt.check_replay(tenants.unit, partition).difference is None
            pass_the_replayer(connection, histories(connection, "tenants", tenant))
        assert bank.booked("A") == "reserve pay notify"
        assert statuses(refunds) == {"A": "succeeded"}
        assert bt.check_replay(desk, refunds).difference is None
        pass_the_replayer(connection, histories(connection, desk.name))
    for log in tmp_path.glob("*-?.log"):
        assert "Traceback" not in log.read_text()
