"""Each call runs in a fresh copy of the embedding program's context variables."""

import asyncio
import decimal
from contextvars import ContextVar, copy_context

import pytest
from pydantic import BaseModel

import bt_exec as bt

tenant = ContextVar("tenant", default="unset")
EXPECTED = [("north", 28)] * 6


class Go(bt.Signal, type="go"): ...


class World(BaseModel):
    is_alarmed: bool = False


def meddlers(name="meddlers"):
    """Three kinds of tool, as ordinary calls and as a response."""
    unit, seen = bt.Unit(name, world=World), []

    def meddle() -> None:
        seen.append((tenant.get(), decimal.getcontext().prec))
        tenant.set("left behind")
        decimal.getcontext().prec = 3

    async def awaited() -> None:
        meddle()

    def wrapped() -> None:
        return awaited()

    tools = [unit.tool(each, effect="none") for each in (meddle, awaited, wrapped)]
    unit.reducer(on=Go)(lambda world: setattr(world, "is_alarmed", True))
    unit.tree(on=Go, name="go")(lambda: bt.Steps(*map(bt.Act, tools)))
    unit.reflex("alarm", when=lambda world: world.is_alarmed, do=bt.Steps(*map(bt.Act, tools)))
    return unit, seen


def as_north(work, *arguments):
    def run():
        tenant.set("north")
        decimal.setcontext(decimal.Context())
        work(*arguments)
        assert (tenant.get(), decimal.getcontext().prec) == ("north", 28)

    copy_context().run(run)


def simulated(unit, path):
    bt.Simulator(unit, real=[*unit.tools.values()]).send(Go())


def embedded(unit, path):
    with bt.Executive(unit, path) as executive:
        executive.send(Go())
        executive.wait_until_idle()


def embedded_in_a_loop(unit, path):
    async def main():
        async with bt.AsyncExecutive(unit, path) as executive:
            await executive.send(Go())
            await executive.wait_until_idle()

    asyncio.run(main())


@pytest.mark.parametrize("drive", [simulated, embedded, embedded_in_a_loop])
def test_a_call_sees_the_programs_variables_and_leaves_none_behind(drive, tmp_path):
    unit, seen = meddlers()
    as_north(drive, unit, tmp_path / "db")
    assert seen == EXPECTED


def test_a_response_on_a_loop_of_its_own_sees_them_too(tmp_path):
    unit, seen = bt.Unit("alone", world=World), []

    @unit.tool(effect="none")
    async def look() -> None:
        # A tool that named the variable would be kept on the shared loop.
        seen.extend(value for each, value in copy_context().items() if each.name == "tenant")

    unit.reducer(on=Go)(lambda world: setattr(world, "is_alarmed", True))
    unit.reflex("alarm", when=lambda world: world.is_alarmed, do=bt.Act(look))
    as_north(embedded, unit, tmp_path / "db")
    assert seen == ["north"]
