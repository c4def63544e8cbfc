"""Puts one run's values on a node, and takes them off again (law 7).

Between ticks every node is as it was built. A state adapter saves only what differs from that, as a
short JSON list whose first item is the node's status.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from py_trees import composites, decorators, timers
from py_trees.behaviour import Behaviour
from py_trees.common import ParallelPolicy, Status

from bt_exec.kernel.build.attributes import HOOKS, Attributes
from bt_exec.kernel.build.mount import TreeSeat
from bt_exec.model.errors import Error
from bt_exec.model.values.packing import pack, unpack
from bt_exec.sdk.node import FAILED, FAILURE, FRESH, INVALID, RUNNING, SUCCESS, Node, checked, stop
from bt_exec.sdk.seat import of_the_run
from bt_exec.sdk.site import Site

Saved = list[Any]

_STATUSES = {status.name[0]: status for status in Status}
_NO_DEFAULT = object()
_COMPOSITES = (composites.Sequence, composites.Selector, composites.Parallel)
_NODE_PLUMBING = frozenset(
    {"stage", "memory", "site", "why_failed", "_visited", "_seat", "_may_ask"}
)
# These run only because a child does, so they need no polling of their own.
_PASSIVE = (
    decorators.Inverter, decorators.PassThrough, decorators.OneShot, decorators.Count,
    decorators.FailureIsSuccess, decorators.SuccessIsFailure, decorators.StatusToBlackboard,
    decorators.FailureIsRunning, decorators.SuccessIsRunning, decorators.Condition,
    decorators.Repeat, decorators.Retry, decorators.ForEach, decorators.Timeout,
)  # fmt: skip


class StateAdapter:
    is_foreign = False
    is_lazy = True
    """The node asks for the run's values when it is first looked at."""

    def __init__(self, site: Site, seat: TreeSeat) -> None:
        self.site = site
        self.seat = seat
        self.node: Any = site.node

    def restore(self, saved: Saved | None) -> None:
        """With None, the run has not reached the node yet."""
        self.node.status = _STATUSES[saved[0]] if saved else INVALID

    def save(self) -> Saved:
        return [self.node.status._name_[0]]

    def reset(self) -> None:
        self.node.status = INVALID
        self.node.feedback_message = ""

    def save_turn(self) -> Saved:
        """What belongs to one turn of a loop. Attributes carry on from turn to turn."""
        return self.save()

    def restore_turn(self, saved: Saved) -> None:
        self.restore(saved)

    def may_rest(self, saved: Saved) -> bool:
        """Whether it need not be restored until something looks at the node."""
        return self.is_lazy

    def needs_polling(self) -> bool:
        return False

    def position_of(self, child: Behaviour) -> int:
        return int(self.node.children.index(child))

    def reordered(self, saved: Saved, children: list[str]) -> Saved:
        """What was saved when the node had these `children`, for those that it has now."""
        return saved

    def renamed(self, saved: Saved, new: Callable[[str], str]) -> Saved:
        """What was saved, with `new(path)` for each node that an attribute refers to."""
        return saved


class NodeAdapter(StateAdapter):
    """For durable nodes: `[status, stage, memory]`. A failed node's reason follows its stage."""

    def __init__(self, site: Site, seat: TreeSeat, *, may_ask: bool) -> None:
        super().__init__(site, seat)
        self.node._seat, self.node._may_ask = seat, may_ask
        self._blank = vars(self.node.Memory())
        self.node.memory = self.node.Memory()
        NodeAdapter.restore(self, None)
        self.reset()

    def restore(self, saved: Saved | None) -> None:
        node = self.node
        if self._blank:
            node.memory = node.Memory()
        if saved is None:
            node.status, node.stage = INVALID, FRESH
            return
        if len(stage := saved[1]) > 1:
            stage, node.why_failed = stage[0], stage[1:]
        node.status, node.stage = _STATUSES[saved[0]], stage
        if len(saved) > 2:
            memory = node.memory
            for name, value in saved[2].items():
                setattr(memory, name, value if isinstance(value, int) else unpack(value))

    def save(self) -> Saved:
        node, blank, memory = self.node, self._blank, {}
        for name, value in node.memory.__dict__.items():
            if value is (default := blank.get(name, _NO_DEFAULT)):
                continue
            if (kind := type(value)) is not type(default) or value != default:
                is_plain = kind is int or kind is bool
                memory[name] = value if is_plain else pack(value, f"memory.{name}")
        status, stage = node.status._name_[0], node.stage
        stage = stage + node.why_failed if stage == FAILED else stage
        return [status, stage, memory] if memory else [status, stage]

    def reset(self) -> None:
        node = self.node
        del node.status, node.stage
        if self._blank:
            del node.memory
        elif node.memory.__dict__:
            node.memory = node.Memory()
        node.feedback_message = node.why_failed = ""


class _OfARun(Behaviour):
    """Mixed into the class of a stock composite, so that it is restored and saved like a `Node`."""

    _seat: TreeSeat
    _site: Site
    status = of_the_run("status", lambda _: INVALID)
    current_child = of_the_run("current_child", lambda _: None)

    def tick(self) -> Iterator[Behaviour]:
        self._seat.mount.touch(self._site)
        return super().tick()

    def stop(self, new_status: Status = INVALID) -> None:
        self._seat.mount.touch(self._site)
        if self._seat.has_choices and new_status is INVALID and self.status is RUNNING:
            self._seat.mount.interrupt(self)
        super().stop(new_status)

    def _react(self) -> Iterator[Behaviour]:
        context = self._seat.mount
        context.before_choosing(self._site)
        for visited in _OfARun.tick(self):
            if visited is self:
                context.after_choosing(self._site)
            yield visited


class _SequenceOfARun(_OfARun):
    memory: bool
    _site: Any

    def tick(self) -> Iterator[Behaviour]:
        return self._react() if self._site.commands else super().tick()

    def tick_once(self) -> None:
        """py_trees' own tick, but with no generators, and no search for the current child."""
        if self._seat.is_visited or self._site.commands or not (children := self.children):
            super().tick_once()
            return
        self._seat.mount.touch(self._site)
        start = 0
        if self.status is not RUNNING:
            for child in children:
                if child.status is not INVALID:
                    child.stop(INVALID)
        elif self.memory and self.current_child is not None:
            start = self._site.adapter.positions[id(self.current_child)]
        for index in range(start, len(children)):
            child = self.current_child = children[index]
            child.tick_once()
            if (status := child.status) is not SUCCESS:
                for later in () if self.memory else children[index + 1 :]:
                    stop(later)
                self.status = status
                return
        self.status = SUCCESS


class _SelectorOfARun(_OfARun):
    _site: Any

    def tick(self) -> Iterator[Behaviour]:
        return self._react() if self._site.alternatives else super().tick()


@lru_cache(256)
def _of_a_run(kind: type) -> type:
    mixins = {composites.Sequence: _SequenceOfARun, composites.Selector: _SelectorOfARun}
    mixin = next((ours for stock, ours in mixins.items() if issubclass(kind, stock)), _OfARun)
    return type(kind.__name__, (mixin, kind), {"__module__": kind.__module__})


class CompositeAdapter(StateAdapter):
    """For py_trees' own composites: `[status, index of the current child]`."""

    def __init__(self, site: Site, seat: TreeSeat) -> None:
        super().__init__(site, seat)
        node = self.node
        self.positions = {id(child): index for index, child in enumerate(node.children)}
        node.__class__, node._seat, node._site = _of_a_run(node.__class__), seat, site
        del node.status, node.current_child

    def restore(self, saved: Saved | None) -> None:
        node = self.node
        node.status, children = _STATUSES[saved[0]] if saved else INVALID, node.children
        position = saved[1] if saved and len(saved) > 1 else None
        node.current_child = (
            None if position is None else children[min(position, len(children) - 1)]
        )

    def save(self) -> Saved:
        node = self.node
        status, current = node.status._name_[0], node.current_child
        return [status] if current is None else [status, self.positions[id(current)]]

    def reset(self) -> None:
        del self.node.status, self.node.current_child

    def position_of(self, child: Behaviour) -> int:
        return self.positions[id(child)]

    def reordered(self, saved: Saved, children: list[str]) -> Saved:
        if (position := _position_in(saved)) is None:
            return saved
        now, current = self.site.traits["children"], children[position]
        return [saved[0], now.index(current) if current in now else 0, *saved[2:]]


def _position_in(saved: Saved) -> int | None:
    return saved[1] if len(saved) > 1 else None


class ChoiceAdapter(CompositeAdapter):
    """For a Selector among several ways to have an effect: `[status, index, is_reopened]`.

    After a retry or a preemption the tree is ticked from the top, and so comes back to choices that
    it had left behind. Guards may answer otherwise by then, and a job that stands must not be done
    a second way (law 9).
    """

    def __init__(self, site: Site, seat: TreeSeat) -> None:
        super().__init__(site, seat)
        self.is_reopened = self._has_asked_again = False
        seat.has_choices = True
        self._tick_as_stock, self.node.tick = self.node.tick, lambda: self._tick()

    def restore(self, saved: Saved | None) -> None:
        super().restore(saved)
        self.is_reopened, self._has_asked_again = bool(saved and saved[2:]), False

    def save(self) -> Saved:
        saved = super().save()
        return [saved[0], _position_in(saved), True] if self.is_reopened else saved

    def _tick(self) -> Iterator[Behaviour]:
        node, context = self.node, self.seat.mount
        context.touch(self.site)
        begun = context.way_taken(node) if self.is_reopened else None
        # Stashed, since a loop in a saga may go over this turn again.
        won_by = context.stashed(node, "winner")
        for child in node.children if begun else ():
            if context.activation_of(child) == won_by:
                yield from self._keep_to(child)
                return
        self.is_reopened = False
        sites: Any = self.site
        if begun and node.memory and not sites.children[self.position_of(begun)].is_a_recovery:
            node.status, node.current_child = RUNNING, begun
        for visited in self._tick_as_stock():
            if visited is node:
                has_won = node.status is SUCCESS
                winner = context.activation_of(node.current_child) if has_won else None
                if winner != won_by:
                    context.stash(node, "winner", winner)
            yield visited

    def _pass_by(self) -> None:
        self.node.status = SUCCESS
        if writes := self.seat.mount.writes:
            writes.pass_by(self.site)

    def _keep_to(self, winner: Behaviour) -> Iterator[Behaviour]:
        node, context = self.node, self.seat.mount
        node.status, node.current_child = RUNNING, winner
        if context.stashed(node, "is unfinished") or context.calls.undone(winner):
            context.stash(node, "is unfinished", True)
            yield from winner.tick()
            node.status = winner.status
        else:
            self._pass_by()
        if node.status is SUCCESS:
            self.is_reopened = False
            context.stash(node, "is unfinished", False)
            # If the tree comes back to it on every tick, its guards are to be asked at once.
            if not self._has_asked_again:
                self._has_asked_again = True
                context.again()
        yield node


class RaceAdapter(ChoiceAdapter):
    """For a stock Parallel that can succeed without all its children, some of which have effects.

    py_trees runs the race again whenever the node is ticked again. Once a child that has effects
    has won, the others that have any are left out (law 9). The rest are ticked as ever.
    """

    def __init__(self, site: Site, seat: TreeSeat) -> None:
        super().__init__(site, seat)
        self._harmless = [child for child in self.node.children if not _acts(child)]

    def _tick(self) -> Iterator[Behaviour]:
        node, context = self.node, self.seat.mount
        context.touch(self.site)
        stored = context.stashed(node, "winners")
        # Since it was decided the race has stayed "won", or has "lapsed", or been "undone".
        won_by, since = stored or ([], "")
        winners = [c for c in node.children if won_by and context.activation_of(c) in won_by]
        is_reopened, self.is_reopened = self.is_reopened, False
        if is_reopened and any(map(context.calls.undone, winners)):
            since = "undone"
        elif is_reopened and winners and since == "won":
            node.current_child = winners[-1]
            self._pass_by()
            context.again()
            yield node
            return
        is_decided = any(winner not in self._harmless for winner in winners)
        # While undone work is done again, not even a timer may end the race.
        may_join = [] if since == "undone" else self._harmless
        still_in = [child for child in node.children if child in winners or child in may_join]
        visited = self._tick_only(still_in if is_decided else node.children)
        kept: list[Any] | None
        if is_decided:
            lapse = "undone" if since == "undone" else "lapsed"
            kept = [won_by, "won" if node.status is SUCCESS else lapse]
        else:
            kept = self._outcome()
        if kept != stored:
            context.stash(node, "winners", kept)
        yield from visited

    def _tick_only(self, children: list[Behaviour]) -> list[Behaviour]:
        everyone, self.node.children = self.node.children, children
        try:
            return [*self._tick_as_stock()]
        finally:
            self.node.children = everyone

    def _outcome(self) -> list[Any] | None:
        """One child may have won in the very tick in which another's failure failed the node."""
        node, context = self.node, self.seat.mount
        winners = [context.activation_of(c) for c in node.children if c.status is SUCCESS]
        if node.status is SUCCESS:
            return [winners, "won"]
        is_enough = winners and isinstance(node.policy, ParallelPolicy.SuccessOnOne)
        return [winners, "lapsed"] if is_enough else None


class UsersNodeAdapter(NodeAdapter):
    """For a user's durable node, which may have the py_trees habit of changing its attributes."""

    is_lazy = False

    def __init__(self, site: Site, seat: TreeSeat, *, may_ask: bool) -> None:
        self._attributes = Attributes(site.node, _NODE_PLUMBING)
        super().__init__(site, seat, may_ask=may_ask)

    def restore(self, saved: Saved | None) -> None:
        super().restore(saved)
        if saved and saved[3:]:
            self._attributes.restore(self.seat.mount, *saved[3:])

    def renamed(self, saved: Saved, new: Callable[[str], str]) -> Saved:
        return _with_references_renamed(saved, new) if saved[3:] else saved

    def save(self) -> Saved:
        return [*[*super().save(), {}][:3], *self._attributes.save(self.seat.mount)]

    def save_turn(self) -> Saved:
        return super().save()

    def may_rest(self, saved: Saved) -> bool:
        """A memory that new code cannot read must be found at the mounting, to park the run."""
        return not any(saved[3:]) and not any(
            isinstance(value, dict | list) for memory in saved[2:3] for value in memory.values()
        )

    def reset(self) -> None:
        super().reset()
        self._attributes.reset()


class ForeignAdapter(StateAdapter):
    """For any other behaviour: its status and attributes."""

    is_foreign = True
    is_lazy = False

    def __init__(self, site: Site, seat: TreeSeat) -> None:
        super().__init__(site, seat)
        self._attributes = Attributes(site.node)
        self._guard_hooks()
        self.reset()

    def restore(self, saved: Saved | None) -> None:
        super().restore(saved)
        if saved:
            self._attributes.restore(self.seat.mount, *saved[1:])

    def renamed(self, saved: Saved, new: Callable[[str], str]) -> Saved:
        return _with_references_renamed(saved, new)

    def save(self) -> Saved:
        return [*super().save(), *self._attributes.save(self.seat.mount)]

    def save_turn(self) -> Saved:
        return super().save()

    def restore_turn(self, saved: Saved) -> None:
        super().restore(saved)

    def reset(self) -> None:
        super().reset()
        self._attributes.reset()

    def needs_polling(self) -> bool:
        node = self.node
        if node.status is not RUNNING or _ticks_as(node, timers.Timer):
            return False
        return (
            not any(_ticks_as(node, kind) for kind in _PASSIVE)
            or node.decorated.status is not RUNNING
        )

    def _guard_hooks(self) -> None:
        """py_trees would log a missing status and go on, and an error would cut a stop short."""
        node, site, seat = self.node, self.site, self.seat
        tick, stop, update, terminate = node.tick, node.stop, node.update, node.terminate
        if _ticks_as(node, timers.Timer) or _ticks_as(node, decorators.Timeout):
            update = _on_the_drivers_clock(self, update)

        def noted_tick() -> Any:
            seat.mount.touch(site)
            return tick()

        def noted_stop(new_status: Status = INVALID) -> None:
            seat.mount.touch(site)
            stop(new_status)

        def checked_update() -> Status:
            try:
                status = checked(update())
            except SystemExit:
                raise Error("update() raised SystemExit") from None
            context = seat.mount
            context.checkpoint_blackboard()
            if status is FAILURE and not node.children:
                context.set_why(f"{node.name} failed")
            return status

        def guarded_terminate(new_status: Status) -> None:
            try:
                terminate(new_status)
            except Exception as error:
                if new_status is not INVALID:
                    raise
                seat.mount.failed_to_stop(site, error)

        node.tick, node.stop = noted_tick, noted_stop
        node.update, node.terminate = checked_update, guarded_terminate


def adapter_of(site: Site, seat: TreeSeat, *, may_ask: bool) -> StateAdapter:
    node = site.node
    if isinstance(node, Node):
        is_ours = type(node).__module__.startswith("bt_exec.")
        return (NodeAdapter if is_ours else UsersNodeAdapter)(site, seat, may_ask=may_ask)
    _undo_an_earlier_build(node)
    if any(_ticks_as(node, stock) for stock in _COMPOSITES):
        if isinstance(node, composites.Parallel):
            has_losers = not isinstance(node.policy, ParallelPolicy.SuccessOnAll)
            return (RaceAdapter if has_losers and _acts(node) else CompositeAdapter)(site, seat)
        is_choice = isinstance(node, composites.Selector) and sum(map(_acts, node.children)) > 1
        return (ChoiceAdapter if is_choice else CompositeAdapter)(site, seat)
    return ForeignAdapter(site, seat)


def _undo_an_earlier_build(node: Any) -> None:
    for hook in HOOKS:
        if getattr(vars(node).get(hook), "__module__", None) == __name__:
            delattr(node, hook)
    if isinstance(node, _OfARun):
        node.__class__ = node.__class__.__bases__[-1]
        node.status, node.current_child = INVALID, None


def _acts(subtree: Behaviour) -> bool:
    sites = (node.site for node in subtree.iterate() if isinstance(node, Node))
    return any(tool and tool.effect != "none" for s in sites for tool in (s.tool, *s.tools))


def _with_references_renamed(saved: Saved, new: Callable[[str], str]) -> Saved:
    return [*saved[:-1], {name: new(path) for name, path in saved[-1].items()}]


def _ticks_as(node: Behaviour, stock: type) -> bool:
    """Whether it is that stock class, or a subclass that behaves the same."""
    return isinstance(node, stock) and all(
        getattr(type(node), hook) is getattr(stock, hook) for hook in HOOKS
    )


def _on_the_drivers_clock(
    adapter: StateAdapter, update: Callable[[], Status]
) -> Callable[[], Status]:
    """Stock Timer and Timeout compare the wall clock with `finish_time`, so decide it for them."""
    node, seat = adapter.node, adapter.seat

    def initialise() -> None:
        node.due = seat.mount.due_in(min(node.duration, 1e10))

    def timed_update() -> Status:
        node.finish_time = -math.inf if seat.mount.clock.reached(node.due) else math.inf
        return update()

    node.initialise = initialise
    return timed_update
