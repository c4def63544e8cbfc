"""How long a large tree takes to draw, whole, in each format."""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

import bt_exec as bt
from benchmarks.command import positive
from benchmarks.machine import print_hardware
from bt_exec.views.diagram import draw

NODES_A_SECTION = 11


class Started(bt.Signal, type="line.started"):
    pass


def factory(nodes: int) -> bt.Unit:
    """A unit whose one tree has exactly this many nodes, of mixed kinds."""
    unit = bt.Unit("factory")

    def work() -> None: ...

    clamp = unit.tool(work, name="clamp", effect="reversible")
    gauge = unit.tool(work, name="gauge", effect="none")
    weld = unit.tool(work, name="weld", grant=True)

    def station(number: int) -> bt.Behaviour:
        make = bt.Steps(bt.Retry(3, bt.Act(clamp)), bt.Act(weld), name="make")
        return bt.Steps(
            bt.Fallback(bt.Condition(lambda: False, name="is made"), make, name="ensure"),
            bt.Parallel(bt.Wait(30, name="cool"), bt.Deadline(60, bt.Act(gauge)), name="finish"),
            name=f"station {number}",
        )

    @unit.tree(on=Started)
    def line() -> bt.Behaviour:
        """Cells of four stations, and waits to make up the number."""
        cells, spare = divmod(nodes - 1, 4 * NODES_A_SECTION + 1)
        children: list[bt.Behaviour] = [
            bt.Steps(*(station(4 * cell + n) for n in range(1, 5)), name=f"cell {cell + 1}")
            for cell in range(cells)
        ]
        children += [station(4 * cells + 1 + n) for n in range(spare // NODES_A_SECTION)]
        children += [bt.Wait(1, name=f"rest {n + 1}") for n in range(spare % NODES_A_SECTION)]
        return bt.Steps(*children, name="line")

    return unit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=positive, default=1000, help="in the tree")
    parser.add_argument("--rounds", type=positive, default=3, help="each on a new unit")
    given = parser.parse_args()
    print(f"Drawing: {given.nodes:,} nodes, from building the unit to the saved file")
    with tempfile.TemporaryDirectory() as folder:
        print_hardware(Path(folder))
        for how, fold in (("whole", ()), ("folded to fit", None)):
            for ending in ("svg", "png", "dot", "mmd"):
                file = Path(folder, f"line.{ending}")
                times = [time_a_round(given.nodes, fold, file) for _ in range(given.rounds)]
                wall, cpu = (statistics.median(column) for column in zip(*times, strict=True))
                print(f"  {ending}, {how:<14} {wall:.2f} s ({cpu:.2f} s of CPU)", flush=True)


def time_a_round(nodes: int, fold: tuple[()] | None, file: Path) -> tuple[float, float]:
    """Elapsed seconds, and those of CPU with Graphviz's included."""
    began, used = time.perf_counter(), sum(os.times()[:4])
    diagram = draw(factory(nodes), fold=fold)
    diagram.save(file)
    taken = time.perf_counter() - began, sum(os.times()[:4]) - used
    if (drawn := sum(1 + box.folded for box in diagram.figures[0].root.walk())) != nodes:
        raise SystemExit(f"The diagram accounts for {drawn:,} nodes, not {nodes:,}.")
    return taken


if __name__ == "__main__":
    main()
