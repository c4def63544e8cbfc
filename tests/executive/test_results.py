"""A caller waits for a run."""

import asyncio

import pytest
from pydantic import BaseModel

import bt_exec as bt
from tests.executive.parts import Job, new_unit


class Quote(BaseModel):
    price: int


class State(BaseModel):
    name: str
    quote: Quote | None = None


def quoting(result="quote"):
    unit = new_unit()

    @unit.tool(
        effect="none",
        grant=lambda arguments: arguments.name != "slow",
        approval=bt.Approval("boss"),
    )
    def price(name: str) -> Quote:
        if name == "bad":
            raise bt.Refused("no such thing")
        return Quote(price=len(name))

    @unit.tree(on=Job, key=lambda job: job.name, state=State, result=result)
    def quote():
        return bt.Steps(bt.Wait(0.01), bt.Act(price, into="quote"))

    return unit


@pytest.fixture(params=["simulator", "executive"])
def driver(request, tmp_path):
    if request.param == "simulator":
        yield bt.Simulator(quoting(), real=["price"])
    else:
        with bt.Executive(quoting(), tmp_path / "db") as executive:
            yield executive


def test_it_gets_the_typed_result(driver):
    assert driver.result(driver.send(Job(name="cup"))) == driver.result("cup") == Quote(price=3)


def test_a_failure_a_timeout_and_a_signal_that_started_nothing_are_errors(driver):
    with pytest.raises(bt.RunFailed, match="no such thing"):
        driver.result(driver.send(Job(name="bad")))
    with pytest.raises(TimeoutError, match="has not ended"):
        driver.result(driver.send(Job(name="slow")), timeout=0.05)
    with pytest.raises(bt.Error, match=r"started no run: bad already has the run r1\. Ask for"):
        driver.result(driver.send(Job(name="bad")))


def test_on_asyncio_and_with_no_field_it_is_the_whole_state(tmp_path):
    async def main():
        async with bt.AsyncExecutive(quoting(None), tmp_path / "db") as executive:
            return await executive.result(await executive.send(Job(name="cup")))

    assert asyncio.run(main()) == State(name="cup", quote=Quote(price=3))


def test_a_wait_ends_when_the_executive_does(tmp_path):
    with bt.Executive(quoting(), tmp_path / "db") as executive:
        executive.send(Job(name="slow"))
    with pytest.raises(bt.Error, match="closed"):
        executive.result("slow")


def test_a_result_must_be_a_field_of_the_state():
    with pytest.raises(bt.DefinitionError, match="result='price' names no field"):
        quoting("price")
