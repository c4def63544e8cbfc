"""Every driver makes the same calls and reaches the same outcomes. Add a driver to `DRIVERS`.

Temporal needs a server, so tests/temporalio plays these cases on it.
"""

from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest

import bt_exec as bt
from tests.executive.parts import Alarm, Job, finish, new_unit, on_each_job, statuses


@contextmanager
def simulator(unit, folder):
    driver = bt.Simulator(unit, real=unit.tools.values())
    yield driver, lambda: driver.advance(5)


@contextmanager
def executive(unit, folder):
    with bt.Executive(unit, folder / "db") as driver:
        yield driver, lambda: finish(driver)


DRIVERS = [simulator, executive]


def booking(faults, calls, called):
    """Hold, wait a moment, buy with the boss's approval, and tell."""
    unit, faults = new_unit(called), {name: list(errors) for name, errors in faults.items()}

    def tool(tool_name, **terms):
        def attempt(call: bt.Call):
            calls.append((tool_name, call.key))
            if faults.get(tool_name):
                raise faults[tool_name].pop(0)

        return unit.tool(attempt, name=tool_name, backoff=0.01, **terms)

    free = tool("free", effect="reversible", resend="same-key")
    hold = tool("hold", undo=free, resend="same-key")
    buy = tool("buy", scope="money", resend="same-key", approval=bt.Approval("boss"))
    tell = tool("tell", grant=True)
    unit.reflex("alarm", when=lambda site: site.alarm, closes="money", do=bt.Act(tool("ring")))
    return on_each_job(
        unit, lambda: bt.Saga(bt.Steps(bt.Act(hold), bt.Wait(0.01), bt.Act(buy), bt.Act(tell)))
    )


def approve(driver):
    driver.approve(driver.approvals()[0].id, by="bea")


def reject(driver):
    driver.reject(driver.approvals()[0].id, by="bea")


def cancel(driver):
    driver.cancel(driver.run("a").id, by="bea")


def settle(driver):
    run = driver.run("a")
    driver.settle(run.id, run.in_doubt[0], happened=False, by="bea")


def sound(driver):
    driver.send(Alarm(), id="on")


def clear(driver):
    driver.send(Alarm(on=False), id="off")


@dataclass
class Case:
    inputs: list
    calls: str
    status: str
    faults: dict = field(default_factory=dict)


LOST, NO, BUSY = ConnectionError, bt.Refused, bt.Busy
CASES = {
    "approved": Case([approve], "hold buy tell", "succeeded"),
    "unanswered": Case([], "hold", "waiting"),
    "rejected": Case([reject], "hold free", "failed"),
    "cancelled": Case([cancel], "hold free", "cancelled"),
    "refused": Case([approve], "hold buy free", "failed", {"buy": [NO]}),
    "busy": Case([approve], "hold buy buy buy free", "failed", {"buy": [BUSY] * 3}),
    "lost": Case([approve], "hold buy buy tell", "succeeded", {"buy": [LOST]}),
    "lost, then refused": Case([approve], "hold buy buy", "in_doubt", {"buy": [LOST, NO]}),
    "never resent": Case([approve], "hold buy tell", "in_doubt", {"tell": [LOST]}),
    "settled": Case([approve, settle], "hold buy buy free", "failed", {"buy": [LOST, NO]}),
    "reflex": Case([sound, approve, clear], "hold ring buy tell", "succeeded"),
}


def play(case, driving, folder, called="jobs"):
    calls = []
    unit = booking(case.faults, calls, called)
    with driving(unit, folder) as (driver, come_to_rest):
        driver.send(Job(name="a"), id="e1")
        come_to_rest()
        for give in case.inputs:
            give(driver)
            come_to_rest()
    assert bt.check_replay(unit, driver).difference is None
    return calls, statuses(driver), [entry.kind for entry in driver.ledger(run="a")]


@pytest.mark.parametrize("name", CASES)
def test_every_driver_gives_the_same_calls_keys_outcome_and_entries(tmp_path, name):
    case = CASES[name]
    first, *others = (play(case, driving, tmp_path) for driving in DRIVERS)
    calls, outcome, _ = first
    assert ([tool for tool, _ in calls], outcome) == (case.calls.split(), {"a": case.status})
    assert others == [first] * len(others)
