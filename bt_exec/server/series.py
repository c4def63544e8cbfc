"""The labels that each total of a unit can have, so that its series start at 0.

Prometheus sees no rise in a series that first appears at 1, so an alert would miss that firing.
"""

from collections.abc import Collection, Iterable
from itertools import product
from typing import get_args

from bt_exec.kernel.build import sketch
from bt_exec.kernel.build.contracts import Contract
from bt_exec.kernel.build.program import Program
from bt_exec.ledger.events import Ending
from bt_exec.query.rows import ENDED

Labels = tuple[str, ...]

_IGNORED = ("duplicate", "invalid", "irrelevant", "stale", "unauthorised")
_REFUSERS = (
    "allowance", "approval", "authority", "changes", "contract", "grant", "key lifetime",
    "monitor", "receiver", "repeat", "rules", "schema", "stopped", "tries", "world",
)  # fmt: skip


def series_of(program: Program, operators: Collection[str]) -> dict[str, list[Labels]]:
    """An operator who settles a call as not made is its refuser."""
    rows = [row for tree in program.trees.values() for row in sketch.of_sites(tree.sites.values())]
    switches = [row for row in rows if row.get("family") == "simplex"]
    monitors = [name for row in switches for name in (row["name"], *_names(row, "monitors"))]
    choices = (row for row in rows if row.get("family") == "modes")
    modes = [mode for row in choices for mode in ("", *_names(row, "modes"))]
    tools = program.contracts
    return {
        "signals_ignored": _each(_IGNORED),
        "runs_started": _each(program.trees),
        "runs_ended": _each(ENDED),
        "modes_chosen": _each(modes),
        "calls_done": _each(tools),
        "calls_refused": [
            (name, by)
            for name, contract in tools.items()
            for by in (*_REFUSERS, *_checks(program, contract), *monitors, *operators)
        ],
        "tokens": [*product((n for n, c in tools.items() if c.tool.prompt), ("input", "output"))],
        "reflex_onsets": _each(program.reflexes),
        "fallbacks": _each(row["name"] for row in switches),
        "attempt_seconds": [
            (name, ending)
            for name, contract in tools.items()
            for ending in get_args(Ending)
            if ending != "proposed" or contract.tool.prompt
        ],
    }


def _checks(program: Program, contract: Contract) -> list[str]:
    invariants = [name for name, _ in program.invariants] if contract.changes else []
    properties = [tracker.name for tracker in contract.properties]
    return [*contract.rules, *invariants, *properties, *(budget.name for budget in contract.spends)]


def _names(row: sketch.Row, fact: str) -> list[str]:
    """A user's node may have a fact of the same name, and of any type."""
    return [*row[fact]] if isinstance(row.get(fact), dict) else []


def _each(values: Iterable[str]) -> list[Labels]:
    return [(value,) for value in values]
