"""A simulated month of the refund desk, with a faulty bank, crashes and leaked keys."""

import hashlib
import statistics
import time
from collections import Counter
from datetime import timedelta
from decimal import Decimal
from random import Random
from typing import Any

from pydantic_core import to_json

import bt_exec as bt
from benchmarks.command import options, positive
from benchmarks.machine import print_hardware
from trees.refund_desk import unit
from trees.refund_desk.desk import (
    CredentialCompromised,
    CredentialRotated,
    OrderClosed,
    RefundRequested,
)

MONTH = timedelta(days=30)
REASONS = ("damaged", "late", "missing", "the wrong size", "flagged as fraud")


def month(random: Random, requests: int = 1000) -> Any:
    scenario = bt.Scenario().person("fiona", after=("5m", "20h"), rejects=0.1, ignores=0.05)
    scenario.tool("*", latency=(0.1, 3), busy=0.03, unknown_landed=0.01, unknown_lost=0.01)
    for number in range(requests):
        order, at = f"A-{number}", MONTH * random.random()
        amount = Decimal(f"{1 + random.lognormvariate(3.8, 1.5):.2f}")
        request = RefundRequested(order=order, amount=amount, reason=random.choice(REASONS))
        scenario.send(request, at=at)
        if random.random() < 0.03:
            scenario.send(OrderClosed(order=order), at=at + timedelta(seconds=2))
    for _ in range(4):
        scenario.crash(at=MONTH * random.random(), downtime="10m")
        scenario.outage("reserve", "pay", at=MONTH * random.random(), lasts="1h")
        scenario.send(CredentialCompromised(), at=MONTH * random.random())
        scenario.advance("2h").send(CredentialRotated())
    return scenario.advance("3d", at=MONTH)


def digest(simulator: bt.Simulator) -> str:
    return hashlib.sha256(to_json(list(simulator.ledger()))).hexdigest()[:16]


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("--requests", type=positive, default=1000, help="over the 30 days")
    parser.add_argument("--rounds", type=positive, default=5, help="each with the same seed")
    parser.add_argument("--seed", type=int, default=1, help="of the requests and the faults")
    given = parser.parse_args()
    print(f"Simulation: a month of the refund desk, with {given.requests:,} requests")
    print_hardware(given.dir)
    times, digests = [], set()
    for number in range(1, given.rounds + 1):
        began = time.process_time()
        simulator = month(Random(given.seed), given.requests).run(unit, seed=given.seed)
        times.append(time.process_time() - began)
        digests.add(ledger := digest(simulator))
        print(f"  round {number:<3} {times[-1]:.2f} s of CPU, ledger {ledger}", flush=True)
    paid = [payment.order for payment in simulator.landed("pay")]
    if len(digests) > 1 or len(paid) != len(set(paid)):
        raise SystemExit("The work is not right: the ledgers differ, or an order was paid twice.")
    began = time.process_time()
    forks = [simulator.fork().now for _ in range(100)]
    fork_seconds = (time.process_time() - began) / len(forks)
    statuses = Counter(run.status for run in simulator.each_run()).most_common()
    entries = sum(1 for _ in simulator.ledger())
    print(f"  median    {statistics.median(times):.2f} s, for {entries:,} ledger entries")
    print(f"  runs      {', '.join(f'{count:,} {status}' for status, count in statuses)}")
    print(f"  a fork    {fork_seconds * 1000:.2f} ms at the end of the month")


if __name__ == "__main__":
    main()
