"""Whether a run that began under other code can go on under this code (law 21)."""

import json
from collections.abc import Container
from typing import Any

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RunRecord, SignalRecord
from bt_exec.kernel.state.signal_buffer import opened
from bt_exec.kernel.ticking import resting
from bt_exec.kernel.upgrade import fields
from bt_exec.kernel.upgrade.losses import remedies
from bt_exec.kernel.work.grafts import Grafts
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.errors import describe
from bt_exec.model.migration import Migration

Outline = dict[str, dict[str, Any]]

ACCEPTABLE = ("schema", "version", "tool version", "earlier siblings")


def outline_of(txn: Transaction, run: RunRecord) -> Outline:
    """Its tree and its grafts, as they were when it last fitted."""
    trees = json.loads(txn.view.get(keys.definition(run.version)) or "{}")
    tree = txn.program.trees[tree_of(txn, run)]
    grafts = Grafts(txn, run, tree).outline_when_kept() if run.grafts else {}
    return {**trees.get(run.tree, {}), **grafts}


def unit_renames(txn: Transaction, run: RunRecord) -> list[Migration]:
    """The migrations that have renamed parts of the unit since the run last fitted."""
    past, declared = _past_migrations(txn, run), txn.program.unit.migrations.values()
    return [each for each in declared if each.renames and not each.tree and each.name not in past]


def tree_of(txn: Transaction, run: RunRecord) -> str:
    """The name that its tree has in this code."""
    name = run.tree
    for migration in () if run.version == txn.program.version else unit_renames(txn, run):
        name = migration.new_tree(name, "reflex" if run.is_response else "tree", txn.program.trees)
    return name


def due_migrations(txn: Transaction, run: RunRecord) -> list[Migration]:
    past, declared = _past_migrations(txn, run), txn.program.unit.migrations.values()
    return [each for each in declared if each.tree == tree_of(txn, run) and each.name not in past]


def take_this_version(txn: Transaction, run: RunRecord) -> None:
    run.past_migrations = sorted(_past_migrations(txn, run) - txn.program.unit.migrations.keys())
    run.version = txn.program.version


def _past_migrations(txn: Transaction, run: RunRecord) -> set[str]:
    return {*json.loads(txn.view.get(keys.migrations(run.version)) or "[]"), *run.past_migrations}


def differences(txn: Transaction, run: RunRecord) -> list[str]:
    """Why it cannot go on as it is. A run that merely happens to fit still needs its migrations."""
    if (tree := tree_of(txn, run)) != run.tree:
        return [f"the tree {run.tree} is now {tree}"]
    if run.tree not in txn.program.trees:
        return [f"the tree {run.tree} is gone"]
    due = [each for each in due_migrations(txn, run) if each.rewrites_runs]
    # What a migration is about to rewrite is no fault of the stored data.
    check = _changed_nodes if due else changes_since
    found = check(txn, run, outline_of(txn, run))
    return found or [f"the migration '{each.name}' is due" for each in due]


def changes_since(
    txn: Transaction, run: RunRecord, before: Outline, accepted: Container[str] = ()
) -> list[str]:
    """What has changed in the nodes that the run has reached, or in the data that it holds."""
    return _changed_nodes(txn, run, before, accepted) or _unreadable(txn, run)


def _changed_nodes(
    txn: Transaction, run: RunRecord, before: Outline, accepted: Container[str] = ()
) -> list[str]:
    after = txn.program.outline[run.tree]
    if run.grafts:
        grafts = Grafts(txn, run, txn.program.trees[run.tree])
        try:
            after = after | {p: t for graft in grafts.each() for p, t in graft.outline.items()}
        except Exception as error:
            owners = sorted({root.rpartition("/")[0] for root in run.grafts})
            moved = [f"{path} is gone" for path in owners if path not in after]
            moved += [
                c
                for path in owners
                if path in after
                for c in _changes(path, before, after, ACCEPTABLE)
            ]
            return moved or [f"a subtree that it grew cannot be grown again: {describe(error)}"]
    found: list[str] = []
    gone: list[str] = []
    for path in sorted(resting.reached(txn.view, run)):
        if path in after:
            found += _changes(path, before, after, ACCEPTABLE if path in accepted else ())
        else:
            if path.rpartition("/")[0] not in gone:
                found.append(f"{path} is gone")
            gone.append(path)
    return found


def _changes(path: str, before: Outline, after: Outline, accepted: Container[str]) -> list[str]:
    old, new = _traits(path, before), _traits(path, after)
    return [
        f"{path}: its {name} changed" + ("" if name == "schema" else f" from {was} to {now}")
        for name in old | new
        if name not in accepted and (was := old.get(name, "none")) != (now := new.get(name, "none"))
    ]


def _traits(path: str, outline: Outline) -> dict[str, Any]:
    traits = {name: value for name, value in outline[path].items() if name != "children"}
    parent, _, name = path.rpartition("/")
    siblings = outline[parent]["children"] if parent else [name]
    # A graft is not among its parent's children, and has no place in their order.
    earlier = siblings[: siblings.index(name)] if name in siblings else []
    return traits | {"earlier siblings": earlier}


def _unreadable(txn: Transaction, run: RunRecord) -> list[str]:
    tree, what = txn.program.trees[run.tree], "state"
    try:
        if tree.state is None and (stored := json.loads(run.state)):
            return [f"the state no longer has the field '{min(stored)}'"]
        for loss in fields.lost(tree.state, run.state) if tree.state else ():
            ways = remedies(loss, txn.program.unit.migrations, run.tree)
            lines = " or ".join(line for _, line in ways)
            return [f"the state no longer has the field '{loss.subject.name}'. Declare {lines}"]
        what, signal = "signal", txn.load(SignalRecord, keys.run_input(run.id))
        if signal and tree.declaration.on:
            opened(tree.declaration.on, signal)
    except Exception as error:
        return [f"its stored {what} no longer fits: {describe(error)}"]
    return []
