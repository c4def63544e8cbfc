"""A kernel's thread is already running an event loop, and every driver must work there."""

import nbformat

from notebooks.refresh import executed

CELLS = {
    """
import asyncio
import bt_exec as bt

class Asked(bt.Signal, type="asked"): ...

unit = bt.Unit("clerk")

@unit.tool(effect="none")
async def fetch() -> int:
    return await asyncio.sleep(0, 7)

unit.tree(on=Asked, name="ask")(lambda: bt.Act(fetch))
asyncio.get_running_loop().is_running()
""": "True",
    """
sim = bt.Simulator(unit, real=[fetch])
sim.send(Asked())
sim.run("r1").status
""": "'succeeded'",
    """
with bt.Executive(unit, "sync.db") as executive:
    executive.send(Asked())
    executive.wait_until_idle()
bt.Simulator.load(unit, "sync.db").run("r1").status
""": "'succeeded'",
    """
async with bt.AsyncExecutive(unit, "async.db") as executive:
    await executive.send(Asked())
    await executive.wait_until_idle()
bt.Store("async.db").run("r1").status
""": "'succeeded'",
    "bt.verify(bt.Examples(unit, signals=[Asked()], results={fetch: [7]})).outcome": "'passed'",
}


def test_each_driver_works_in_a_cell(tmp_path):
    path = tmp_path / "drivers.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, CELLS)]), path)
    shown = [cell.outputs[-1].data["text/plain"] for cell in executed(path).cells]
    assert shown == [*CELLS.values()]
