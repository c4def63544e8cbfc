"""Brings a parked run into line with the code, by the migrations declared since its own (law 21).

It is all done in a transaction apart, which counts only if the run then fits.
"""

import json
from typing import Any

from pydantic_core import from_json

from bt_exec.kernel import cloudevent, keys, renaming, runs, upgrades
from bt_exec.kernel.events import MigrateAsked
from bt_exec.kernel.node import Node
from bt_exec.kernel.records import CallRecord, RunRecord, SignalRecord
from bt_exec.kernel.site import within
from bt_exec.kernel.ticking import Laid
from bt_exec.kernel.transaction import Transaction, read
from bt_exec.kernel.upgrades import Outline
from bt_exec.model.codec import as_json
from bt_exec.model.errors import Error, brief, describe
from bt_exec.model.migration import Migration, Rewrite


def migrate(txn: Transaction, event: MigrateAsked) -> None:
    trial = Transaction(txn.program, txn.view, txn.now)
    if (run := trial.find_run(event.run)) is None:
        runs.named(txn, event.run, "migrate.refused")
    elif run.ended or run.is_dropped or not (run.parked or upgrades.differences(trial, run)):
        txn.decline("migrate.refused", "resolved", f"{run.id} is not parked", run.id)
    else:
        try:
            applied = apply(trial, run)
        except Error as error:
            txn.decline("migrate.refused", "invalid", f"{run.id}: {error}", run.id)
            return
        txn.view.apply(trial.finish().writes)
        txn.to_tick[run.id] = txn.record("run.migrated", run.id, migrations=applied, by=event.by)
        # Views follow a run by its statuses, which may now be under other paths.
        txn.record("run.ticked", run.id, statuses={p: saved[0] for p, saved in run.nodes.items()})


def apply(txn: Transaction, run: RunRecord) -> list[str]:
    """Returns the names of the migrations, or raises an error that says what is still wrong."""
    if run.tree not in txn.program.trees:
        raise Error(f"the tree {run.tree} is gone. Declare it again, or cancel the run")
    known = json.loads(txn.view.get(keys.migrations(run.version)) or "[]")
    declared = txn.program.unit.migrations.values()
    due = [each for each in declared if each.tree == run.tree and each.name not in known]
    if not due:
        raise Error(f"no migration of the tree {run.tree} has been declared since it last fitted")
    before, renames = upgrades.outline_of(txn, run), []
    accepted: set[str] = set()
    for migration in due:
        _rewrite_data(txn, run, migration)
        if migration.renames:
            renames.append({old: keys.part(new) for old, new in migration.renames.items()})
            before = _renamed_outline(before, renames[-1])
            accepted = {renaming.renamed(path, renames[-1]) for path in accepted}
            renaming.rename(txn, run, renames[-1])
        accepted |= {*migration.accepts}
    _drop_gone_nodes(txn, run, accepted)
    if left := upgrades.differences(txn, run, before, accepted) or _unfit_calls(txn, run):
        raise Error(f"it would still not fit: {brief('; '.join(left))}")
    _follow_current_children(txn, run, before)
    if tree_state := txn.program.trees[run.tree].state:
        run.state = tree_state.dump(tree_state.load(run.state))
    run.version = txn.program.version
    with Laid(txn, run) as context:
        context.grafts.adopt_definition()
        for path in run.nodes:
            site = txn.program.trees[run.tree].site_at(path)
            for step in renames if isinstance(site.node, Node) else ():
                context.touch(site)
                _tell(site.node, step)
        context.layout.save()
    return [migration.name for migration in due]


def _tell(node: Any, renames: renaming.Renames) -> None:
    node.follow_renaming(lambda path: renaming.renamed(path, renames))


def _rewrite_data(txn: Transaction, run: RunRecord, migration: Migration) -> None:
    if migration.state:
        run.state = _rewritten(migration, migration.state, from_json(run.state))
    if migration.signal and (signal := txn.load(SignalRecord, keys.run_input(run.id))):
        data = _rewritten(migration, migration.signal, cloudevent.data_of(signal.text))
        signal.text = f'{{"data":{data}}}'


def _rewritten(migration: Migration, rewrite: Rewrite, old: Any) -> str:
    try:
        return as_json(dict(rewrite(old or {})))
    except Exception as error:
        raise Error(f"the migration '{migration.name}' raised {describe(error)}") from None


def _renamed_outline(outline: Outline, renames: renaming.Renames) -> Outline:
    result: Outline = {}
    for path, traits in outline.items():
        names = [renames.get(f"{path}/{name}", name) for name in traits.get("children", ())]
        if (new := renaming.renamed(path, renames)) in result:
            raise Error(f"two nodes would both be at {new}")
        result[new] = traits | {"children": names}
    return result


def _drop_gone_nodes(txn: Transaction, run: RunRecord, accepted: set[str]) -> None:
    sites = txn.program.trees[run.tree].sites
    for top in sorted(accepted & (run.nodes.keys() - sites.keys())):
        if any(within(top, graft) for graft in run.grafts):
            continue
        busy = [*(call.path for call in run.calls.values()), *run.unwinding]
        if run.nodes.get(top, "I")[0] == "R" or any(within(path, top) for path in busy):
            raise Error(f"{top} is gone, but is still at work. Rename it, or cancel the run")
        run.nodes = {path: saved for path, saved in run.nodes.items() if not within(path, top)}
        run.grafts = {path: kept for path, kept in run.grafts.items() if not within(path, top)}


def _unfit_calls(txn: Transaction, run: RunRecord) -> list[str]:
    """A call's arguments are fixed, and may have been approved, so no migration rewrites them."""
    problems = []
    for call_id in run.calls:
        call = read(txn.view, CallRecord, keys.call(run.id, call_id))
        try:
            assert call is not None
            txn.program.contracts[call.tool].tool.arguments.load(call.arguments)
        except Exception as error:
            problems.append(f"its call at {run.calls[call_id].path} is unfit: {describe(error)}")
    return problems


def _follow_current_children(txn: Transaction, run: RunRecord, before: Outline) -> None:
    for path, saved in run.nodes.items():
        if site := txn.program.trees[run.tree].sites.get(path):
            run.nodes[path] = site.keeper.reordered(saved, before[path].get("children", []))
