"""Measure the table of docs/performance.md. It goes to stdout, and progress to stderr."""

import compileall
import sys
import time
from collections.abc import Callable, Iterator

from benchmarks import release
from benchmarks.bench import Bench, note
from benchmarks.command import ROOT, options, positive
from benchmarks.machine import folder_on_disk, hardware
from benchmarks.peers.peer import PEERS
from benchmarks.rows import (
    chat,
    flat,
    growth,
    imports,
    limits,
    loop,
    reflex,
    refunds,
    rover,
    sequential,
    shield,
    stream,
    throughput,
    waiting,
)
from benchmarks.table import Row, markdown

ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "throughput": throughput.measure,
    "runs": growth.many_runs,
    "ledger": growth.long_ledger,
    "nodes": growth.unvisited_nodes,
    "world": growth.large_world,
    "doubts": flat.beside_doubts,
    "plan": flat.in_a_plan,
    "chat": chat.measure,
    "sequential": sequential.measure,
    "reflex": reflex.measure,
    "waiting": waiting.for_the_must,
    "waiting-aim": waiting.for_the_aim,
    "rover": rover.measure,
    "shield": shield.measure,
    "loop": loop.measure,
    "refunds": refunds.measure,
    "import": imports.measure,
    "stream": stream.measure,
    "limits": limits.measure,
}


def main() -> int:
    parser = options(__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; or else all")
    parser.add_argument("--rounds", type=positive, default=3, help="of each trial")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument(
        "--no-peers", action="store_true", help="leave out the peers and the release"
    )
    given = parser.parse_intermixed_args()
    if unknown := [name for name in given.rows if name not in ROWS]:
        parser.error(f"there is no row '{unknown[0]}'. Choose from {', '.join(ROWS)}.")
    if not 0 < given.scale <= 100:
        parser.error("give a --scale above 0, and at most 100.")
    # As pip does for the peers, and for whoever installs the wheel.
    for package in ("bt_exec", "benchmarks"):
        compileall.compile_dir(ROOT / package, quiet=1)
    rows: list[Row] = []
    with folder_on_disk(given.dir) as folder:
        facts = {"command": f"`{' '.join(['python -m benchmarks', *sys.argv[1:]])}`"}
        facts |= hardware(folder)
        peers, checkout = ((), None) if given.no_peers else (PEERS, release.checkout(folder))
        bench = Bench(folder, given.rounds, given.scale, peers, checkout)
        for name in given.rows or ROWS:
            print(name, file=sys.stderr)
            began = time.monotonic()
            for row in ROWS[name](bench):
                rows.append(row)
                note(str(row))
            note(f"took {time.monotonic() - began:.0f} s")
    print(*(f"- {name.capitalize()}: {fact}" for name, fact in facts.items()), sep="\n")
    print(f"\n{markdown(rows)}")
    return any(row.fails for row in rows)


if __name__ == "__main__":
    sys.exit(main())
