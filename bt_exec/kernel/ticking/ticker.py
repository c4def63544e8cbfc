"""Ticks one run until it is quiet, and notes what it then waits for (laws 5 and 6)."""

from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.blackboard import Blackboard

from bt_exec.kernel.build.site import Site
from bt_exec.kernel.build.tree import OwnBlackboard, Tree
from bt_exec.kernel.calls import lifecycle
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RunRecord
from bt_exec.kernel.ticking.context import Context
from bt_exec.kernel.work import wakeups
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.model.errors import Error
from bt_exec.sdk.node import FAILED, FAILURE, FRESH, INVALID, RUNNING, SUCCESS, Node, checked, stop

MOST_TICKS = 1_000
MOST_REFUSALS = 10_000


class Mounted:
    """Within a `with` block, the run's values are on its tree and its blackboard is py_trees'."""

    def __init__(self, txn: Transaction, run: RunRecord) -> None:
        self._tree = txn.program.trees[run.tree]
        self._context = Context(txn, run, self._tree)
        self._blackboard = OwnBlackboard({})

    def __enter__(self) -> Context:
        self._blackboard.__enter__()
        self._tree.context = self._context
        try:
            self._context.layout.mount()
        except BaseException:
            self.__exit__()
            raise
        return self._context

    def __exit__(self, *exception: object) -> None:
        try:
            self._context.layout.unmount()
        finally:
            self._tree.context = None
            self._blackboard.__exit__()


class Ticker:
    def __init__(self, txn: Transaction, run: RunRecord, context: Context) -> None:
        self._txn = txn
        self._run = run
        self._context = context
        self._tree: Tree = txn.program.trees[run.tree]
        self._root = self._tree.root.node

    def until_quiet(self) -> None:
        txn, run, context = self._txn, self._run, self._context
        blackboard, holds = run.blackboard, (run.suspended, run.paused, [*run.unwinding])
        before = dict(run.nodes)
        if run.retried_by is not None:
            self._reopen()
        if run.refusals > MOST_REFUSALS:
            self._give_up(f"the gate has refused {MOST_REFUSALS:,} of its calls in a row")
        for count in range(1, 2 * MOST_TICKS):
            txn.to_tick.pop(run.id, None)
            if count > 1:
                context.layout.touched.clear()
                context.begin_tick()
            self._tick()
            is_over = run.result and not run.unwinding
            if is_over or run.id not in txn.to_tick:
                break
            if count % MOST_TICKS == 0:
                self._give_up(f"it is still changing after {MOST_TICKS:,} ticks")
        else:
            for path in [*run.unwinding]:
                self._abandon(self._tree.site_at(path), "it never goes quiet")
            context.layout.save()
        txn.to_tick.pop(run.id, None)
        run.ticked = txn.count_a_change()
        self._record_statuses(before)
        is_the_same = run.blackboard is blackboard or repr(run.blackboard) == repr(blackboard)
        self._wait(blackboard_changed=not is_the_same)
        run.suspended = self._still_held(context.suspended) if context.suspended else []
        run.paused = self._still_held(context.paused) if context.paused else []
        if holds != (run.suspended, run.paused, run.unwinding):
            wakeups.changed(txn, keys.run_topic(run.id))

    def _reopen(self) -> None:
        run = self._run
        try:
            self._context.layout.reopen(self._root)
        except Exception as error:
            self._fail(error)
        else:
            # What the tree has made up for is not tried again, so its escalation stands.
            touched = self._context.layout.touched
            again = [p for p, s in touched.items() if getattr(s.node, "stage", FRESH) == FRESH]
            for path in (*again, run.tree):
                run.not_cleaned_up.pop(path, None)
            run.why = ""
        run.retried_by = None

    def _record_statuses(self, before: dict[str, list[Any]]) -> None:
        """So that the ledger alone can show a run at any moment."""
        changed = {
            path: saved[0]
            for path, saved in self._run.nodes.items()
            if saved is not (earlier := before.get(path, "I")) and saved[0] != earlier[0]
        }
        if changed:
            self._txn.record(facts.RunTicked(changed), self._run.id)

    def _tick(self) -> None:
        run, context = self._run, self._context
        if run.result is None:
            self._tick_root()
        else:
            self._stop_root()
        for path in sorted(run.unwinding, reverse=True) if run.unwinding else ():
            self._unwind(self._tree.site_at(path))
        for site, error in context.layout.save():
            self._fail(error, site)
            context.layout.save()

    def _tick_root(self) -> None:
        try:
            self._visit(self._root)
            self._context.keep_state()
            status = checked(self._root.status)
        except Exception as error:
            self._fail(error)
            return
        if status is not RUNNING:
            self._run.result = "succeeded" if status is SUCCESS else "failed"
            if status is FAILURE and not self._run.not_cleaned_up:
                self._run.reason = (
                    self._run.why or f"{(self._root.tip() or self._root).name} failed"
                )

    def _stop_root(self) -> None:
        if self._root.status is RUNNING:
            self._root.stop(INVALID)

    def _visit(self, root: Behaviour) -> None:
        visitors: tuple[Any, ...] = self._tree.declaration.visitors
        if not visitors:
            root.tick_once()
            return
        for visitor in visitors:
            visitor.initialise()
        for node in root.tick():
            for visitor in visitors:
                if not visitor.full:
                    node.visit(visitor)
        for visitor in visitors:
            for node in root.iterate() if visitor.full else ():
                node.visit(visitor)
            visitor.finalise()

    def _unwind(self, site: Site) -> None:
        node = site.node
        status_in_the_tree, why = node.status, self._run.why
        try:
            node.tick_once()
            self._context.keep_state()
        except Exception as error:
            self._abandon(site, error)
        else:
            self._run.why = why
            if node.status is not RUNNING:
                self._run.unwinding.remove(site.path)
                if node.status is FAILURE and site.path not in self._run.cut_short:
                    self._run.cut_short.append(site.path)
                self._context.again()
        node.status = status_in_the_tree

    def _abandon(self, site: Site, cause: Exception | str) -> None:
        node = site.node
        assert isinstance(node, Node)
        self._context.touch(site)
        node.stage = FAILED
        reason = cause if isinstance(cause, str) else self._context.contain(cause, node)
        for child in node.children:
            stop(child)
        self._run.unwinding.remove(site.path)
        lifecycle.escalate(self._txn, self._run.id, site.path, f"the clean-up failed: {reason}")
        self._context.again()

    def _give_up(self, symptom: str) -> None:
        self._run.refusals = 0
        self._fail(Error(f"the tree never goes quiet: {symptom}"), self._tree.root)
        self._context.layout.save()

    def _fail(self, error: Exception, culprit: Site | None = None) -> None:
        self._run.result = "failed"
        self._run.reason = self._context.contain(error, self._root, culprit)
        self._context.suspended.clear()

    def _wait(self, *, blackboard_changed: bool) -> None:
        run, context, poll = self._run, self._context, self._tree.declaration.poll
        if run.result and not run.unwinding:
            run.polled = False
            wakeups.watch(self._txn, run, {keys.DEFINITION_TOPIC} if run.calls else set(), None)
            return
        # An earlier node may have read the blackboard before a later one wrote it.
        run.polled = (blackboard_changed and bool(Blackboard.storage)) or (
            self._tree.has_foreign and self._needs_polling()
        )
        if run.polled:
            context.poll()
        topics = context.topics() | {keys.DEFINITION_TOPIC}
        wakeups.watch(self._txn, run, topics, context.clock.next_look(poll))

    def _needs_polling(self) -> bool:
        adapters = [site.adapter for site in self._context.layout.touched.values()]
        return any(adapter.needs_polling() for adapter in adapters if adapter.is_foreign)

    def _still_held(self, paths: list[str]) -> list[str]:
        """A node that held its child may itself have been stopped later in the tick."""
        above = {path: self._tree.site_at(path).parent for path in paths}
        return [path for path, site in above.items() if site and site.node.status is RUNNING]
