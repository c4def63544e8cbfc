"""A unit that pays each job once, and can never resend. As an APP it prints each payment."""

import os
import time

import bt_exec as bt
from tests.executive.parts import Job, entries, finish, one_call, statuses

NAMES = [f"j{number}" for number in range(6)]


def till(paid):
    """`paid` gets the name and key of each payment."""

    def pay(name: str, call: bt.Call):
        paid.append((name, call.key))

    return one_call(pay)


def trade(unit, path, acknowledged):
    """One job after another. Sending them all again is how a sender recovers."""
    with bt.Executive(unit, path) as executive:
        for name in NAMES:
            executive.send(Job(name=name), id=name)
            acknowledged.append(name)
        finish(executive)


def require_nothing_lost(path, paid, acknowledged=()):
    """Every payment has its intent in the store, and every signal acknowledged has its run."""
    if paid or acknowledged:
        store = bt.Store(path)
        assert {key for _, key in paid} <= {sent["key"] for sent in entries(store, "call.sent")}
        assert set(acknowledged) <= statuses(store).keys()


def require_recovered(path, paid, names=NAMES):
    """Each job is paid once, or is in doubt and paid at most once."""
    found, payees = statuses(bt.Store(path)), [name for name, _ in paid]
    assert sorted(found) == sorted(names)
    for name, status in found.items():
        assert (status, payees.count(name)) in [("succeeded", 1), ("in_doubt", 1), ("in_doubt", 0)]


class _Printed:
    def append(self, payment):
        os.write(1, f"paid {' '.join(payment)}\n".encode())


unit = till(_Printed())

if behind := os.environ.get("CLOCK_BEHIND_SECONDS"):
    _time_ns = time.time_ns
    time.time_ns = lambda: _time_ns() - int(behind) * 10**9
