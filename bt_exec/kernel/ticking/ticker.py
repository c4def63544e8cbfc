"""Ticks one run until it is quiet, and notes what it then waits for (laws 5 and 6)."""

from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.blackboard import Blackboard

from bt_exec.kernel.build.site import Site
from bt_exec.kernel.build.tree import OwnBlackboard
from bt_exec.kernel.calls import lifecycle, overtaking
from bt_exec.kernel.calls.attempts import RESTART_TOPIC
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RunRecord
from bt_exec.kernel.ticking import resting, unkept_turns
from bt_exec.kernel.ticking.context import RunContext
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
        self._blackboard = OwnBlackboard({})
        tree = txn.program.trees[run.tree]
        self._seat = tree.root.adapter.seat
        self._context = RunContext(txn, run, tree)

    def __enter__(self) -> RunContext:
        self._blackboard.__enter__()
        self._seat.host = self._context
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
            self._seat.host = None
            self._blackboard.__exit__()


class Ticker:
    def __init__(self, txn: Transaction, run: RunRecord, context: RunContext) -> None:
        self._txn = txn
        self._run = run
        self._context = context
        self._layout = context.layout
        self._tree = context.layout.tree
        self._root = self._tree.root.node

    def until_quiet(self) -> None:
        txn, run, layout = self._txn, self._run, self._layout
        blackboard, holds = run.blackboard, (run.suspended, run.paused, [*run.unwinding])
        if self._tree.keeps_turns and not run.keeps_turns:
            self._begin_keeping_turns()
        if run.retried_by is not None:
            self._reopen()
        if run.refusals > MOST_REFUSALS:
            self._give_up(f"the gate has refused {MOST_REFUSALS:,} of its calls in a row")
        for count in range(1, 2 * MOST_TICKS):
            txn.to_tick.pop(run.id, None)
            if count > 1:
                self._context.begin_another_tick()
            self._tick()
            is_over = run.result and not run.unwinding
            if is_over or not (run.id in txn.to_tick or layout.has_skipped):
                break
            if count % MOST_TICKS == 0:
                self._give_up(f"it is still changing after {MOST_TICKS:,} ticks")
        else:
            for site in self._unwinding():
                self._abandon(site, "it never goes quiet")
            layout.save()
        txn.to_tick.pop(run.id, None)
        run.ticked, run.was_held = txn.count_a_change(), False
        if layout.first_statuses:
            self._record_statuses()
        if len(run.nodes) > resting.MOST_IN_THE_RECORD:
            layout.rest()
        is_the_same = run.blackboard is blackboard or repr(run.blackboard) == repr(blackboard)
        self._wait(blackboard_changed=not is_the_same)
        run.suspended = layout.suspended and self._still_held(layout.suspended)
        run.paused = layout.paused and self._still_held(layout.paused)
        if holds != (run.suspended, run.paused, run.unwinding):
            wakeups.changed(txn, keys.run_topic(run.id))

    def _begin_keeping_turns(self) -> None:
        if self._run.nodes:
            unkept_turns.recall(self._layout, self._context.calls, self._tree.root)
        else:
            self._run.keeps_turns = True

    def _reopen(self) -> None:
        run, subtrees = self._run, self._context.subtrees
        try:
            subtrees.reopen(self._root)
        except Exception as error:
            self._fail(error)
        else:
            # What the tree has made up for is not tried again, so its escalation stands.
            touched = self._layout.touched
            again = [p for p, s in touched.items() if getattr(s.node, "stage", FRESH) == FRESH]
            for path in (*again, *subtrees.reopened, run.tree):
                run.not_cleaned_up.pop(path, None)
            run.why = ""
        run.retried_by = None

    def _record_statuses(self) -> None:
        """So that the ledger alone can show a run at any moment."""
        nodes, first = self._run.nodes, self._layout.first_statuses
        if changed := {path: now for path, was in first.items() if (now := nodes[path][0]) != was}:
            self._txn.record(facts.RunTicked(changed), self._run.id)

    def _tick(self) -> None:
        if self._run.result is None:
            self._tick_root()
        else:
            self._stop_root()
        if self._run.unwinding:
            for site in sorted(self._unwinding(), key=lambda site: site.path, reverse=True):
                self._unwind(site)
        if self._run.overtaken and not self._context.perishables.is_mending:
            overtaking.escalate(self._txn, self._run)
        self._run.overtaken = None
        for site, error in self._layout.save():
            self._fail(error, site)
            self._layout.save()

    def _unwinding(self) -> list[Site]:
        return [*filter(None, map(self._layout.site_at, self._run.unwinding))]

    def _tick_root(self) -> None:
        try:
            if self._tree.declaration.visitors:
                self._visit(self._root)
            else:
                self._root.tick_once()
            if self._context.own_state.model is not None:
                self._context.own_state.keep()
            if (status := self._root.status) is RUNNING:
                return
            checked(status)
        except Exception as error:
            self._fail(error)
            return
        self._run.result = "succeeded" if status is SUCCESS else "failed"
        if status is FAILURE and not self._run.not_cleaned_up:
            self._run.reason = self._run.why or f"{(self._root.tip() or self._root).name} failed"

    def _stop_root(self) -> None:
        if self._root.status is RUNNING:
            self._root.stop(INVALID)

    def _visit(self, root: Behaviour) -> None:
        visitors: tuple[Any, ...] = self._tree.declaration.visitors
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
            with self._context.subtrees.scopes.inside(site.scope):
                node.tick_once()
            self._context.own_state.keep()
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
        reason = cause if isinstance(cause, str) else self._context.faults.contain(cause, site)
        for child in node.children:
            stop(child)
        self._run.unwinding.remove(site.path)
        lifecycle.escalate(self._txn, self._run.id, site.path, f"the clean-up failed: {reason}")
        self._context.again()

    def _give_up(self, symptom: str) -> None:
        self._run.refusals = 0
        self._fail(Error(f"the tree never goes quiet: {symptom}"), self._tree.root)
        self._layout.save()

    def _fail(self, error: Exception, culprit: Site | None = None) -> None:
        self._run.result = "failed"
        self._run.reason = self._context.faults.contain(error, self._tree.root, culprit)
        self._layout.suspended.clear()

    def _wait(self, *, blackboard_changed: bool) -> None:
        run, watch = self._run, self._context.watch
        if run.result and not run.unwinding:
            run.polled = False
            wakeups.watch(self._txn, run, {keys.DEFINITION_TOPIC} if run.calls else set(), None)
            return
        # An earlier node may have read the blackboard before a later one wrote it.
        run.polled = (blackboard_changed and bool(Blackboard.storage)) or (
            self._tree.has_foreign and self._needs_polling()
        )
        if run.polled:
            self._context.poll()
        topics = {keys.DEFINITION_TOPIC, *watch.topics}
        if self._tree.has_perishables:
            topics.add(RESTART_TOPIC)
        for world in watch.worlds:
            topics |= world.reads
        wakeups.watch(self._txn, run, topics, watch.clock.next_look(self._tree.declaration.poll))

    def _needs_polling(self) -> bool:
        for site in self._layout.touched.values():
            if site.adapter.is_foreign and site.adapter.needs_polling():
                return True
        return False

    def _still_held(self, paths: list[str]) -> list[str]:
        """A node that held its child may itself have been stopped later in the tick."""
        sites = filter(None, map(self._layout.site_at, dict.fromkeys(paths)))
        return [site.path for site in sites if site.parent and site.parent.node.status is RUNNING]
