"""Each standing tree has one run at a time. Its switches outlive that run (law 17)."""

from bt_exec.kernel import keys, latches, runs
from bt_exec.kernel.records import LatchRecord, RunRecord
from bt_exec.kernel.renaming import renamed
from bt_exec.kernel.transaction import Transaction
from bt_exec.kernel.tree import Tree


def latest_run(txn: Transaction, tree: str) -> str | None:
    return txn.view.get(keys.run_with_key(tree, tree))


def stand(txn: Transaction, tree: Tree) -> None:
    """Start the tree's run, unless one is under way. Its key is the tree's name."""
    last = latest_run(txn, tree.name)
    if last and not runs.is_over(txn, last):
        return
    stored = latches.engaged_in(txn, last) if last else {}
    # As this step has left them.
    engaged = {k: s for k in stored if (s := txn.load_or_new(LatchRecord, k)).is_engaged}
    ended = txn.load(RunRecord, keys.run(last)) if last else None
    if ended and ended.status == "failed" and ended.reason in (s.why for s in engaged.values()):
        # A fallback has finished its work, and a new run would only do that again.
        return
    rules = {key: rule_now(txn, tree.name, latch.rule) for key, latch in engaged.items()}
    if not all(rule in txn.program.latch_rules for rule in rules.values()):
        return
    run = runs.start(txn, tree, [txn.meta.identity, txn.meta.runs], tree.name)
    run.state = tree.first_state()
    txn.view.put(keys.run_with_key(tree.name, tree.name), run.id)
    for key, latch in engaged.items():
        txn.remove(key)
        latch.run, latch.rule = run.id, rules[key]
        run.latches.append(keys.latch(run.id, latch.rule))
        txn.add(run.latches[-1], latch)


def after_a_rearm(txn: Transaction, run_id: str) -> None:
    """If the switch had ended its run, control comes back in the next."""
    run = txn.load(RunRecord, keys.run(run_id))
    tree = txn.program.trees.get(run.tree) if run else None
    if run and tree and tree.is_standing and run.status == "failed" and txn.reply.accepted:
        stand(txn, tree)


def rule_now(txn: Transaction, tree: str, rule: str) -> str:
    """The id of a switch's rule, once its node has followed the tree's migrations."""
    for migration in txn.program.unit.migrations.values():
        if migration.tree == tree and rule not in txn.program.latch_rules:
            renames = {path: keys.part(name) for path, name in migration.nodes.items()}
            rule = f"/{renamed(rule[1:], renames)}"
    return rule
