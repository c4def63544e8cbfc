import nbformat
import pytest
from nbclient import NotebookClient

import bt_exec as bt
from tests.cli.commands import ROOT
from tests.diagrams.reading import all_text
from tests.diagrams.subjects import unit_of
from tests.refund_desk.signals import requested
from tests.refund_desk.simulated import Desk

SET_UP = """
import asyncio
import bt_exec as bt
from tests.diagrams.subjects import bad_day
from trees.refund_desk import unit
assert asyncio.get_running_loop()
sim = bad_day()
"""
SHOWN = [
    ("bt.Parallel(bt.Wait(1, name='rest'), bt.Wait(2))", "image/svg+xml", "rest"),
    ("unit", "image/svg+xml", "credential.rotated"),
    ("sim.run('A-3')", "image/svg+xml", "node in-doubt"),
    ("sim", "text/html", "5 runs"),
    ("bt.draw(unit, depth=1)", "image/svg+xml", "folded"),
    ("bt.replay(sim, 'A-2')", "text/html", "<iframe"),
    ("bt.timeline(sim)", "image/png", "iVBOR"),
]


@pytest.mark.long
def test_each_shows_itself_in_a_real_kernel():
    cells = [nbformat.v4.new_code_cell(code) for code in [SET_UP, *(row[0] for row in SHOWN)]]
    notebook = nbformat.v4.new_notebook(cells=cells)
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": ROOT}}).execute()
    for cell, (code, kind, part) in zip(notebook.cells[1:], SHOWN, strict=True):
        [output] = cell.outputs
        assert part in output.data[kind], code


def test_a_unit_that_does_not_build_says_why():
    unit = unit_of(lambda unit: bt.Steps(bt.Wait(1), bt.Wait(1)))
    [(kind, text)] = unit._repr_mimebundle_().items()
    assert kind == "text/plain" and "does not build yet" in text and "wait" in text


def test_showing_a_unit_does_not_stop_it_from_growing():
    unit = bt.Unit("draft")
    assert "no tree yet" in all_text(unit._repr_mimebundle_()["image/svg+xml"])

    class Came(bt.Signal, type="came"):
        pass

    unit.tree(on=Came, name="greet")(lambda: bt.Wait(1))
    assert "greet" in all_text(unit._repr_mimebundle_()["image/svg+xml"])


def test_a_busy_simulation_shows_its_latest_runs_and_who_must_answer():
    desk = Desk(*(requested(f"A-{n}") for n in range(12)), requested("big", "900"))
    before = [*desk.ledger()]
    text = desk._repr_mimebundle_()["text/plain"]
    assert "13 runs (12 succeeded, 1 waiting)" in text
    assert "A-3" in text and "A-2" not in text
    assert "finance  pay(order=big, amount=900.00)" in text
    assert [*desk.ledger()] == before
