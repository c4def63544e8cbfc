"""Brings a parked run into line with the code, by the migrations declared since its own (law 21).

It is all done in a transaction apart, which counts only if the run then fits.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any

from bt_exec.kernel.build.site import within
from bt_exec.kernel.build.switch_policy import unit_wide
from bt_exec.kernel.state import keys, signal_buffer
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import CallRecord, RequestRecord, RunRecord, SignalRecord, decode
from bt_exec.kernel.ticking import renaming, resting, write_log
from bt_exec.kernel.ticking.ticker import Mounted
from bt_exec.kernel.upgrade import fields, fit
from bt_exec.kernel.upgrade.fit import Outline
from bt_exec.kernel.work.grafts import site_of
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.model import cloudevent
from bt_exec.model.errors import Error, brief, describe
from bt_exec.model.exposure import hiding_secrets
from bt_exec.model.migration import Migration, Rewrite
from bt_exec.model.signal import Outcome
from bt_exec.model.values import redaction
from bt_exec.model.values.given import as_stored
from bt_exec.sdk.node import Node


def follow_the_unit(txn: Transaction) -> None:
    """Runs follow a renamed tree, reflex or switch at once, if that is all that they need."""
    for _, text in list(txn.view.scan(keys.RUNS)):
        stored = decode(RunRecord, text)
        if stored.is_dropped or (stored.ended and stored.status != "failed"):
            continue
        trial = txn.trial()
        run = trial.run(stored.id)
        has_own = any(each.rewrites_runs for each in fit.due_migrations(trial, run))
        if fit.differences(trial, run) and not has_own:
            with suppress(Error):
                keep(txn, trial, run, apply(trial, run), "The deploy")


def keep(txn: Transaction, trial: Transaction, run: RunRecord, applied: list[str], by: str) -> int:
    txn.keep(trial)
    seq = txn.record(facts.RunMigrated(migrations=applied, by=by, tree=run.tree), run.id)
    # Views follow a run by its statuses, which may now be under other paths.
    txn.record(facts.RunTicked(statuses={p: saved[0] for p, saved in run.nodes.items()}), run.id)
    return seq


@hiding_secrets
def apply(txn: Transaction, run: RunRecord) -> list[str]:
    """Returns the names of the migrations, or raises an error that says what is still wrong."""
    if (tree := fit.tree_of(txn, run)) not in txn.program.trees:
        raise Error(f"the tree {run.tree} is gone. Declare it again, or cancel the run")
    if not (due := fit.unit_renames(txn, run) + fit.due_migrations(txn, run)):
        raise Error(f"no migration of the tree {run.tree} has been declared since it last fitted")
    resting.gather(txn.view, run)
    before, renamings = fit.outline_of(txn, run), []
    accepted: set[str] = set()
    for migration in due:
        if migration.tree:
            _rewrite_data(txn, run, migration)
        nodes = migration.nodes if migration.tree else _follow(txn, run, migration, before, tree)
        # To rename a node that it never had would change the keys of one that it has.
        if renames := {p: keys.part(new) for p, new in nodes.items() if p in before}:
            renamings.append(partial(renaming.renamed, renames=renames))
            before = _renamed_outline(before, renames)
            accepted = {*map(renamings[-1], accepted)}
            renaming.rename(txn, run, renames)
        accepted |= {*migration.accepted_nodes}
    _drop_gone_nodes(txn, run, before, accepted)
    if left := fit.changes_since(txn, run, before, accepted) or _unfit_calls(txn, run):
        raise Error(f"it would still not fit: {brief('; '.join(left))}")
    if tree_state := txn.program.trees[run.tree].state:
        run.state = tree_state.dump(tree_state.load(run.state))
    fit.take_this_version(txn, run)
    _tell_the_nodes(txn, run, before, renamings)
    _show_new_schemas(txn, run)
    return [migration.name for migration in due]


def _follow(
    txn: Transaction, run: RunRecord, migration: Migration, before: Outline, tree: str
) -> dict[str, str]:
    """Take the new names of the unit's parts. Returns those of the nodes named after them."""
    root, after = keys.part(run.tree), txn.program.outline[tree]
    nodes = {}
    for path, traits in before.items():
        parent, _, segment = path.rpartition("/")
        name, moved = keys.name_in(segment), migration.new_name(path, "switch")
        new = migration.new_name(name, "reflex")
        if traits.get("switch") == unit_wide(name):
            new = migration.new_name(name, "switch")
            traits["switch"] = unit_wide(new)
        elif moved != path and moved.rpartition("/")[0] == parent:
            new = keys.name_in(moved.rpartition("/")[2])
        is_gone = keys.part(tree) + path.removeprefix(root) not in after
        if parent and new != name and is_gone:
            nodes[path] = new
    new = migration.new_tree(run.tree, "reflex" if run.is_response else "tree", txn.program.trees)
    if new != run.tree:
        run.key = new if txn.program.trees[tree].is_standing else run.key
        run.tree = nodes[root] = new
    return nodes


def _tell_the_nodes(
    txn: Transaction, run: RunRecord, before: Outline, renamings: Sequence[Callable[[str], str]]
) -> None:
    """What they keep may refer to other nodes, by position or by path."""
    tree = txn.program.trees[run.tree]
    for path in run.nodes.keys() & tree.sites.keys():
        adapter = tree.sites[path].adapter
        run.nodes[path] = adapter.reordered(run.nodes[path], before[path].get("children", []))
        for new in renamings:
            run.nodes[path] = adapter.renamed(run.nodes[path], new)
    with Mounted(txn, run) as context:
        context.layout.grafts.adopt_definition()
        for site, new in product(map(context.layout.site_at, run.nodes), renamings):
            if site and isinstance(site.node, Node):
                context.touch(site)
                site.node.follow_renaming(new)
        context.layout.save()


def _show_new_schemas(txn: Transaction, run: RunRecord) -> None:
    """An open question's form is made from its schema, and its answer is judged by the code's."""
    for request_id in run.questions:
        request = txn.load(RequestRecord, keys.request(request_id))
        if request and (site := site_of(txn, run, request.path)) and site.answer:
            request.schema = json.dumps(site.answer.schema)


def _rewrite_data(txn: Transaction, run: RunRecord, migration: Migration) -> None:
    if migration.names_fields or migration.state:
        write_log.migrate(txn.view, run, partial(_state_after, migration))
        run.state = _state_after(migration, run.state)
    if migration.signal and (signal := txn.load(SignalRecord, keys.run_input(run.id))):
        kind = txn.program.trees[run.tree].declaration.on
        if kind and issubclass(kind, Outcome):
            signal.text = _rewritten(migration, migration.signal, redaction.opened(signal.text))
        else:
            old = signal_buffer.for_a_migration(kind, cloudevent.data_of(signal.text))
            data = _rewritten(migration, migration.signal, old)
            signal.text = f'{{"data":{data}}}'


def _state_after(migration: Migration, state: str) -> str:
    if migration.names_fields:
        state = _rewritten(migration, partial(_with_fields, migration), redaction.opened(state))
    if migration.state:
        state = _rewritten(migration, migration.state, redaction.opened(state))
    return state


def _with_fields(migration: Migration, state: dict[str, Any]) -> dict[str, Any]:
    fields.migrate(state, migration)
    return state


def _rewritten(migration: Migration, rewrite: Rewrite, old: Any) -> str:
    try:
        return as_stored(dict(rewrite(old or {})))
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


def _drop_gone_nodes(txn: Transaction, run: RunRecord, before: Outline, accepted: set[str]) -> None:
    sites = txn.program.trees[run.tree].sites
    for top in sorted(accepted & (run.nodes.keys() - sites.keys())):
        if any(within(top, graft) for graft in run.grafts):
            continue
        busy = [*(call.path for call in run.calls.values()), *run.unwinding]
        if run.nodes.get(top, "I")[0] == "R" or any(within(path, top) for path in busy):
            raise Error(f"{top} is gone, but is still at work. Rename it, or cancel the run")
        _refuse_a_successor(txn, run, before, top)
        run.nodes = {path: saved for path, saved in run.nodes.items() if not within(path, top)}
        run.grafts = {path: kept for path, kept in run.grafts.items() if not within(path, top)}


def _refuse_a_successor(txn: Transaction, run: RunRecord, before: Outline, gone: str) -> None:
    """A node that has only moved is new to the run, and a retry or a re-tick would come to it."""
    stored = (decode(CallRecord, text) for _, text in txn.view.scan(keys.call(run.id, "")))
    done = [c for c in stored if c.phase == "done" and c.effect != "none" and not c.undoes]
    done = [call for call in done if within(call.path, gone)]
    new = [site for path, site in txn.program.trees[run.tree].sites.items() if path not in before]
    for call, site in product(done, new):
        for tool in filter(None, (site.tool, *site.tools)):
            if tool.name == call.tool or tool.effect == call.effect == "irreversible":
                raise Error(
                    f"{site.path} is new and calls {tool.name}, so it could repeat what "
                    f"{call.path} has done. Rename that node, or keep it where it was"
                )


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
