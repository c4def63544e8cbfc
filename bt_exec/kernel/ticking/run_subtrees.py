"""`context.subtrees`: how parts of a mounted run start afresh, are held, or are grown."""

import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.composites import Selector

from bt_exec.kernel.build.adapters import ChoiceAdapter, UsersNodeAdapter
from bt_exec.kernel.build.site import Site
from bt_exec.kernel.state import keys
from bt_exec.kernel.ticking import turns, unkept_turns
from bt_exec.kernel.ticking.activation import activation_id, turn_id
from bt_exec.kernel.ticking.faults import Faults
from bt_exec.kernel.ticking.layout import Layout
from bt_exec.kernel.ticking.run_calls import RunCalls
from bt_exec.kernel.ticking.scopes import Scopes
from bt_exec.model.errors import Error
from bt_exec.sdk.node import FAILED, FAILURE, INTERRUPTED, Node, is_node, stop


class RunSubtrees:
    def __init__(self, layout: Layout, calls: RunCalls, faults: Faults, scopes: Scopes) -> None:
        self._layout = layout
        self._txn, self._run = layout.txn, layout.run
        self._calls = calls
        self._faults = faults
        self.scopes = scopes
        self.reopened: list[str] = []

    def is_calm(self, subtree: Behaviour) -> bool:
        run = self._run
        is_calling = run.calls and self._calls.unsettled(subtree)
        return not (is_calling or (run.unwinding and self.is_unwinding(subtree)))

    def is_unwinding(self, subtree: Behaviour) -> bool:
        paths = self._run.unwinding
        return bool(paths) and any(map(self._layout.site_of(subtree).contains, paths))

    def is_aborting(self, subtree: Behaviour) -> bool:
        paths = filter(self._layout.site_of(subtree).contains, self._run.unwinding)
        return any(site and not site.takes_back for site in map(self._layout.site_at, paths))

    def suspend(self, subtree: Behaviour) -> None:
        self._layout.suspended.append(self._layout.site_of(subtree).path)

    def pause(self, subtree: Behaviour) -> None:
        self._layout.paused.append(self._layout.site_of(subtree).path)

    def unwind(self, node: Behaviour) -> None:
        if (path := self._layout.site_of(node).path) not in self._run.unwinding:
            self._run.unwinding.append(path)
            self._txn.to_tick.setdefault(self._run.id, self._txn.cause)

    def contain(self, error: Exception, subtree: Behaviour) -> str:
        return self._faults.contain(error, self._layout.site_of(subtree))

    def graft(self, node: Behaviour, data: Any) -> Behaviour:
        return self._layout.graft(self._layout.site_of(node), data)

    def prune(self, graft: Behaviour) -> None:
        path = self._layout.site_of(graft).path
        if path not in self._run.grafts or not self.is_calm(graft):
            raise Error(f"{graft.name} is no graft, or has calls that have not settled")
        self._layout.prune([path])

    def inside(self, node: Behaviour) -> AbstractContextManager[None]:
        return self.scopes.inside(self._layout.site_of(node))

    def give_inputs(self, node: Behaviour, inputs: Callable[[], object], *, anew: bool) -> None:
        self.scopes.give_inputs(self._layout.site_of(node), inputs, anew=anew)

    def give_outputs(self, node: Behaviour, values: Mapping[str, object]) -> None:
        self.scopes.give_outputs(self._layout.site_of(node), values)

    # Turns

    @contextmanager
    def new_turn(self, child: Behaviour) -> Iterator[None]:
        body = self._layout.site_of(child)
        if not self.is_calm(child):
            raise Error(f"{child.name} has calls that have not settled. Wait for is_calm().")
        last = turn_id(self._run, body)
        if body.keeps_turns:
            turns.keep(self._layout, body)
        elif not body.undoable:
            self.forget(child)
        self.renew(child)
        yield
        if turn_id(self._run, body) == last:
            raise Error("a new turn needs another activation(), or it would make no new calls")
        if body in body.bodies:
            self._take_again(body)

    def renew(self, subtree: Behaviour) -> None:
        layout = self._layout
        top = layout.site_of(subtree)
        if top.is_a_job or (top.is_standing and top.is_an_outermost_body):
            self._note_a_turn(top)
        choices = []
        for site in layout.reached(top):
            if isinstance(adapter := site.adapter, ChoiceAdapter):
                layout.touch(site)
                choices.append(adapter)
            elif is_node(node := site.node):
                layout.touch(site)
                node.start_afresh()
        self._restart(top)
        for choice in choices:
            choice.is_reopened = False
        run = self._run
        if run.grafts:
            layout.prune(layout.grafts.beneath(top))
        for counted in (run.reactivated, run.alternatives):
            for path in [*filter(top.contains, counted)] if counted else ():
                del counted[path]

    def reactivate(self, subtree: Behaviour) -> None:
        top, run = self._layout.site_of(subtree), self._run
        if not self.is_calm(subtree):
            raise Error(f"{subtree.name} has calls that have not settled. Wait for is_calm().")
        # Any other call may yet have to be undone, or be found to stand.
        if top.is_harmless_to_repeat:
            for site in self._layout.reached(top):
                if not site.loops and self._calls.of(site.node):
                    self._calls.forget(activation_id(run, site), may_recur=False)
            self.forget(subtree)
        count = run.reactivated.get(top.path, 0)
        self.renew(subtree)
        run.reactivated[top.path] = count + 1
        if top.is_standing and not top.loops:
            self._note_a_turn(top)

    def forget(self, subtree: Behaviour) -> None:
        site, run, view = self._layout.site_of(subtree), self._run, self._txn.view
        for key, value in view.first(keys.stashes(run.id, site.path), sys.maxsize, ""):
            if value not in run.calls:
                view.delete(key)
                if key.endswith(keys.CALL_MARK):
                    self._calls.forget(value, may_recur=bool(site.bodies))

    # Trying again

    def reopen(self, subtree: Behaviour) -> None:
        """A failure that something else made up for stays as it is.

        If one way to pay was refused and another has had an effect, the first is not tried again.
        """
        top = self._layout.site_of(subtree)
        self._reopen_nodes(top, failed_too=True)
        self._reopen_choices(top)
        self._restart(top)

    def rewind(self, top: Site, paths: Collection[str]) -> None:
        """What is inside a loop is rewound a turn at a time, as each turn is taken again."""
        undone = {above for path in paths for above in _way_up(path)}
        for site, node in self._durable(top):
            is_in_a_turn = site.bodies and site.bodies[-1] is not top
            if site.path in undone and not (is_in_a_turn and top.contains(site.bodies[-1].path)):
                self._layout.touch(site)
                if site.is_a_scope:
                    self.scopes.rewind_writes(site.children[0], paths)
                self._rewind(node)

    def keep_choices(self, subtree: Behaviour) -> None:
        """When it is ticked again, each choice that it had left behind is to stand."""
        top = self._layout.site_of(subtree)
        for site in self._layout.reached(top):
            if type(site.adapter) is ChoiceAdapter and (
                site is not top or vars(top.node)["memory"]
            ):
                self._layout.touch(site)
                site.adapter.is_reopened = True

    def way_taken(self, selector: Behaviour) -> Behaviour | None:
        return next(filter(self._has_had_effect, reversed(selector.children)), None)

    def _note_a_turn(self, top: Site) -> None:
        """A prune may drop what it did before."""
        self._txn.view.put(keys.turns_of(self._run.id) + top.path, str(self._txn.meta.seq))

    def _rewind(self, node: Node) -> None:
        layout = self._layout
        children = map(layout.site_of, node.children) if node.starts_over else ()
        bodies = [child for child in children if child in child.bodies]
        for body in bodies:
            # Whatever was cut short in this turn has been reopened by now.
            self._drop_cut_short(body)
            turns.keep(layout, body)
            self.renew(body.node)
        with self.scopes.inside(layout.site_of(node).scope):
            node.rewind()
        if node.has_succeeded and isinstance(layout.site_of(node).adapter, UsersNodeAdapter):
            raise Error(f"{node.name} was undone, but stays succeeded. Call super().rewind().")
        for body in bodies:
            self._take_again(body)

    def _take_again(self, body: Site) -> None:
        """Do to a turn that was taken before what the retry would have done without the loop."""
        layout = self._layout
        was_kept, undone = turns.restore(layout, body), turns.take_undone(layout, body)
        if not self._run.keeps_turns:
            unkept_turns.recall(layout, self._calls, body)
            undone = unkept_turns.undone(layout, self._calls, body) if was_kept else []
        elif not was_kept:
            return
        self._reopen_nodes(body, failed_too=False)
        self.rewind(body, undone)
        self._reopen_choices(body)
        self._restart(body)

    def _reopen_nodes(self, top: Site, *, failed_too: bool) -> None:
        reached = self._durable(top)
        standing = [site.path for site, _ in reached if self._calls.stands(site)]
        for site, node in reached:
            way_up = [above for above in (site, *site.ancestors()) if top.contains(above.path)]
            is_pruned = self._layout.site_at(site.path) is not site
            if is_pruned or any(self._is_replaced(above, standing) for above in way_up[:-1]):
                continue
            was_stopped = node.stage == INTERRUPTED or site.path in self._run.cut_short
            if was_stopped or (failed_too and all(_has_failed(above.node) for above in way_up)):
                self._layout.touch(site)
                self.reopened.append(site.path)
                with self.scopes.inside(site.scope):
                    node.reopen()

    def _reopen_choices(self, top: Site) -> None:
        for site in self._layout.reached(top):
            if isinstance(site.adapter, ChoiceAdapter):
                self._layout.touch(site)
                site.adapter.is_reopened = True

    def _restart(self, top: Site) -> None:
        if self._run.cut_short:
            self._drop_cut_short(top)
        stop(top.node)

    def _drop_cut_short(self, top: Site) -> None:
        self._run.cut_short = [path for path in self._run.cut_short if not top.contains(path)]

    def _durable(self, top: Site) -> list[tuple[Site, Node]]:
        reached = self._layout.reached(top)
        return [(site, site.node) for site in reached if is_node(site.node)]

    def _has_had_effect(self, subtree: Behaviour) -> bool:
        return any(map(self._calls.stands, self._layout.reached(self._layout.site_of(subtree))))

    def _is_replaced(self, site: Site, standing: list[str]) -> bool:
        """Whether a later alternative to it holds one of the `standing` calls."""
        if site.parent is None or not isinstance(site.parent.node, Selector):
            return False
        siblings = site.parent.node.children
        later = map(self._layout.site_of, siblings[siblings.index(site.node) + 1 :])
        return any(
            # A recovery that ends in failure has not done the job.
            not (sibling.is_a_recovery and sibling.node.status is FAILURE)
            for sibling in later
            if any(map(sibling.contains, standing))
        )


def _has_failed(node: Behaviour) -> bool:
    return node.status is FAILURE or (isinstance(node, Node) and node.stage == FAILED)


def _way_up(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]
