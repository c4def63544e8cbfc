"""Signals a second into `bt-exec serve trees.refund_desk`, and its memory under overload."""

import http.client
import json
import os
import re
import secrets
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

import bt_exec as bt
from benchmarks.command import ROOT, line, options, positive
from benchmarks.machine import folder_on_disk, print_hardware

CLIENTS, BATCH = 16, 100
FLOOD_BATCH, FLOOD_PAUSE = 500, 0.05
SAMPLES = 6
TOKENS = {name: secrets.token_hex(24) for name in ("shop", "security")}


def closed(order: str) -> bytes:
    return line(order, "shop", "order.closed", order=order)


def requested(order: str) -> bytes:
    return line(order, "shop", "refund.requested", order=order, amount="0.10", reason="late")


class Server:
    def __init__(self, pid: int, address: str, db: Path) -> None:
        self._process, self._address, self._db = Path(f"/proc/{pid}"), address, db

    def post(self, source: str, signals: list[bytes]) -> int:
        headers = {
            "Authorization": f"Bearer {TOKENS[source]}",
            "Content-Type": "application/cloudevents-batch+json",
        }
        with closing(http.client.HTTPConnection(self._address)) as connection:
            connection.request("POST", "/signals", b"[%s]" % b",".join(signals), headers)
            answer = connection.getresponse()
            body = answer.read()
        if answer.status not in (202, 429):
            raise SystemExit(f"The server answered {answer.status}: {json.loads(body)['detail']}")
        return answer.status

    def cpu_seconds(self) -> float:
        user, system = (self._process / "stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def memory_mib(self) -> float:
        pages = int((self._process / "statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 2**20

    def check(self, acknowledged: int) -> None:
        accepted = bt.Store(self._db).ledger(kind="signal.accepted")
        ids = [entry.data["id"] for entry in accepted if entry.data["source"] == "shop"]
        if not len(ids) == len(set(ids)) == acknowledged:
            raise SystemExit(f"{acknowledged:,} signals got 202, but the ledger has {len(ids):,}.")


@contextmanager
def serving(db: Path, root: Path = ROOT) -> Iterator[Server]:
    command = [sys.executable, "-m", "bt_exec", "serve", "trees.refund_desk", "--port", "0"]
    settings = {name: value for name, value in os.environ.items() if "BT_EXEC_" not in name}
    settings |= {"BANK_URL": "", "BANK_BOOKS": f"{db}.bank", "REFUND_MODEL": ""}
    settings["BT_EXEC_TOKENS"] = ",".join(map("=".join, TOKENS.items()))
    with subprocess.Popen(
        [*command, "--db", str(db)], cwd=root, env=settings, stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            assert child.stdout
            if not (address := re.search(r"http://([\d.:]+)", child.stdout.readline())):
                raise SystemExit("bt-exec serve did not start.")
            yield Server(child.pid, address[1], db)
        finally:
            child.kill()


def time_a_round(
    db: Path, signal: Callable[[str], bytes], batches: int, root: Path = ROOT
) -> tuple[float, float]:
    """Signals acknowledged a second, and a second of the server's CPU time."""
    work = [[signal(f"{batch}-{n}") for n in range(BATCH)] for batch in range(batches)]
    with serving(db, root) as server, ThreadPoolExecutor(CLIENTS) as pool:
        began, cpu = time.perf_counter(), server.cpu_seconds()
        statuses = Counter(pool.map(lambda batch: server.post("shop", batch), work))
        seconds, cpu = time.perf_counter() - began, server.cpu_seconds() - cpu
    server.check(taken := statuses[202] * BATCH)
    return taken / seconds, taken / cpu


def overload(db: Path, seconds: int) -> None:
    def flood(client: int) -> Counter[int]:
        statuses, numbers = Counter[int](), count()
        batch: list[bytes] = []
        while time.monotonic() < end:
            batch = batch or [requested(f"{client}-{next(numbers)}") for _ in range(FLOOD_BATCH)]
            statuses[status := server.post("shop", batch)] += 1
            batch = [] if status == 202 else batch
            time.sleep(FLOOD_PAUSE)
        return statuses

    with serving(db) as server, ThreadPoolExecutor(CLIENTS) as pool:
        end, memory = time.monotonic() + seconds, [server.memory_mib()]
        clients = pool.map(flood, range(CLIENTS))
        for _ in range(SAMPLES):
            time.sleep(0.9 * seconds / SAMPLES)
            memory.append(server.memory_mib())
        began = time.perf_counter()
        status = server.post("security", [line("alarm", "security", "credential.compromised")])
        waited = time.perf_counter() - began
        statuses = sum(clients, Counter[int]())
    server.check(taken := statuses[202] * FLOOD_BATCH)
    print(f"  signals   {taken:,} taken; {statuses[429] * FLOOD_BATCH:,} turned away with 429")
    print(f"  memory    {memory[0]:.0f} MiB at rest, then", *(f"{m:.0f}" for m in memory[1:]))
    print(f"  alarm     {status} after {waited * 1000:.0f} ms")


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--batches", type=positive, default=100, help=f"of {BATCH}, in each round")
    parser.add_argument("--rounds", type=positive, default=3, help="each on a new store")
    parser.add_argument("--seconds", type=positive, default=60, help="of overload")
    given = parser.parse_args()
    if not Path("/proc/self/statm").exists():
        raise SystemExit("This benchmark reads /proc, so it needs Linux.")
    print(
        f"Ingress: {CLIENTS} clients post {given.batches:,} batches of {BATCH}, until each has 202"
    )
    with folder_on_disk(given.dir) as folder:
        print_hardware(folder)
        for signal, effect in ((closed, "changes the world"), (requested, "starts a run")):
            stores = (folder / f"{signal.__name__}-{n}.db" for n in range(given.rounds))
            rates, by_cpu = zip(
                *(time_a_round(db, signal, given.batches) for db in stores), strict=True
            )
            print(
                f"  each {effect}: median {statistics.median(rates):,.0f} signals/s "
                f"(from {min(rates):,.0f} to {max(rates):,.0f}), "
                f"{statistics.median(by_cpu):,.0f} a second of the server's CPU",
                flush=True,
            )
        print(f"Overload: for {given.seconds} s, batches of {FLOOD_BATCH} that ignore Retry-After")
        overload(folder / "overload.db", given.seconds)


if __name__ == "__main__":
    main()
