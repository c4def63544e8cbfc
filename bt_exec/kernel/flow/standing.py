"""Each standing tree has one run at a time. Its switches outlive that run (law 17)."""

from bt_exec.kernel.build.tree import Tree
from bt_exec.kernel.flow import runs
from bt_exec.kernel.safety import switches
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RunRecord
from bt_exec.kernel.ticking.renaming import renamed
from bt_exec.kernel.work.transaction import Transaction


def latest_run(txn: Transaction, tree: str) -> str | None:
    return txn.view.get(keys.run_with_key(tree, tree))


def stand(txn: Transaction, tree: Tree) -> None:
    """Start the tree's run, unless one is under way. Its key is the tree's name."""
    last = latest_run(txn, tree.name)
    if last and not runs.is_over(txn, last):
        return
    engaged = switches.engaged_in(txn, last) if last else {}
    ended = txn.load(RunRecord, keys.run(last)) if last else None
    if ended and ended.status == "failed" and any(s.is_finished for s in engaged.values()):
        # A fallback has finished its work, and a new run would only do that again.
        return
    rules = {key: rule_now(txn, tree.name, switch.rule) for key, switch in engaged.items()}
    if not all(rule in txn.program.switch_policies for rule in rules.values()):
        return
    run = runs.start(txn, tree, [txn.meta.identity, txn.meta.runs], tree.name)
    run.state = tree.first_state()
    txn.view.put(keys.run_with_key(tree.name, tree.name), run.id)
    for key, switch in engaged.items():
        txn.view.delete(key)
        switch.run, switch.rule = run.id, rules[key]
        run.switches.append(keys.switch(run.id, switch.rule))
        txn.add(run.switches[-1], switch)


def after_a_rearm(txn: Transaction, run_id: str) -> None:
    """If the switch had ended its run, control comes back in the next."""
    run = txn.load(RunRecord, keys.run(run_id))
    tree = txn.program.trees.get(run.tree) if run else None
    if run and tree and tree.is_standing and run.status == "failed" and txn.reply.accepted:
        stand(txn, tree)


def rule_now(txn: Transaction, tree: str, rule: str) -> str:
    """The id of a switch's rule, once its node has followed the tree's migrations."""
    for migration in txn.program.unit.migrations.values():
        if migration.tree == tree and rule not in txn.program.switch_policies:
            renames = {path: keys.part(name) for path, name in migration.nodes.items()}
            rule = f"/{renamed(rule[1:], renames)}"
    return rule
