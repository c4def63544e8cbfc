"""The base of every durable node, ours and users' alike.

One node object serves all runs of its tree, so it keeps what it must remember in `memory`,
which belongs to the run being ticked. py_trees forgets a node's status whenever a parent
restarts or stops it. `stage` is what it does not forget: ticking a finished node gives its
recorded result, and `stop` is never mistaken for "start again" (law 9).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn, TypeGuard

from py_trees import composites
from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.model.displayed import Displayed
from bt_exec.model.errors import DefinitionError, Error, brief
from bt_exec.sdk.context import Context
from bt_exec.sdk.proposal import Proposal
from bt_exec.sdk.seat import Host, Seat, of_the_run
from bt_exec.sdk.site import Site

# On Python 3.11, looking up a member of an enum costs as much as several calls.
SUCCESS, FAILURE, RUNNING, INVALID = Status.SUCCESS, Status.FAILURE, Status.RUNNING, Status.INVALID
FRESH, ACTIVE, INTERRUPTED, SUCCEEDED, FAILED = "", "a", "i", "s", "f"
_RECORDED = {SUCCEEDED: SUCCESS, FAILED: FAILURE}
_NEED_EVERY_CHILD = {composites.Sequence, composites.Parallel}


class Node(Behaviour, Displayed):
    """Override `update`, and as needed `prepare`, `enclose`, `halt`, `reopen` and `rewind`."""

    @dataclass
    class Memory:
        """Replace it with a dataclass of what the node remembers. Give each field a default."""

    remembers: bool = True
    """False for a node, such as a condition, that answers afresh on every tick."""

    remembers_failure: ClassVar[bool] = True
    fails_with_its_child: ClassVar[bool] = False
    is_concurrent: ClassVar[bool] = False
    """Its children run side by side, so that none is the successor of another."""

    is_a_race: bool = True
    """It may succeed without all of its children. This matters only if it `is_concurrent`."""

    starts_over: ClassVar[bool] = False
    """It is a loop whose `rewind` goes back to its first turn."""

    site: Site
    memory: Any = of_the_run("memory", lambda node: node.Memory())
    status: Status = of_the_run("status", lambda _: INVALID)
    stage: str = of_the_run("stage", lambda _: FRESH)
    why_failed = ""

    _seat = Seat()
    _may_ask = False
    """It has declared a call or a question."""
    _visited: list[Behaviour]

    def __init__(self, name: str, children: Sequence[Behaviour] = (), *, version: int = 0) -> None:
        super().__init__(name)
        self.version = version
        self.children = adopt(self, children)

    @property
    def context(self) -> Context:
        return self._seat.host or self._not_in_a_run()

    @property
    def has_succeeded(self) -> bool:
        """Whether that is its recorded result. Its `status` is lost when a parent restarts."""
        return self.stage == SUCCEEDED

    @property
    def is_fresh(self) -> bool:
        """Whether it has not been ticked since it was new, or was reopened."""
        return self.stage == FRESH

    def prepare(self, site: Site) -> None:
        """Called when the unit is built: bind functions, declare tools, reject what is wrong."""

    def enclose(self, child: Site) -> None:
        """Called for each child before it is prepared, to set what holds beneath this node."""

    def activation(self) -> int | None:
        """For a loop, its turn. Calls beneath it are new calls whenever this differs."""
        return None

    def grow(self, data: Any) -> Behaviour:
        """For a node that grafts: a new subtree, which depends on nothing but `data`."""
        raise Error(f"{self.name} grafts a subtree, so it must define grow()")

    def judge(self, proposal: Proposal) -> tuple[str, str] | None:
        """For a child that submits its calls: the name of the check that refuses one, and why."""
        return None

    def halt(self) -> None:
        """The node was stopped before it finished. Its call or question is already withdrawn."""
        for child in self.children:
            stop(child)

    def reopen(self) -> None:
        """A Retry above is about to try again, and this node failed or was stopped."""
        self.stage = FRESH
        if self._may_ask:
            (self._seat.host or self._not_in_a_run()).reopen(self)

    def rewind(self) -> None:
        """A call at or beneath this node was undone, and is to be made again."""
        self.reopen()

    def start_afresh(self) -> None:
        """It is about to run as if for the first time, as in a new turn of a loop above."""
        self.stage, self.memory = FRESH, self.Memory()

    def follow_renaming(self, new: Callable[[str], str]) -> None:
        """A migration has renamed nodes. Any path in `memory` is now `new(path)`."""

    def is_doomed(self) -> bool:
        """Whether it is still running only to clean up, and is sure to fail."""
        return self.fails_with_its_child and any(map(is_doomed, self.children))

    def is_void(self) -> bool:
        """Whether its call, though done, has come to nothing, and so closes no other way."""
        return False

    def wrapped_children(self) -> Sequence[Behaviour]:
        """The children whose success is all that its own means. If they react, so does it."""
        return ()

    def run(self, child: Behaviour) -> Status:
        """Tick a child and return its status."""
        if child.parent is None:
            raise Error(f"{child.name} is no child of {self.name}. Give it to super().__init__.")
        if self._seat.is_visited:
            self._visited.extend(child.tick())
        else:
            child.tick_once()
        return child.status

    def fail(self, reason: str, *, is_minor: bool = False) -> Status:
        """Return this from `update` to fail with a reason that people will see.

        A minor reason does not replace that of a node which has just failed.
        """
        host = self._seat.host or self._not_in_a_run()
        if not (is_minor and host.has_just_failed):
            self.feedback_message = reason
            host.set_why(reason)
        return FAILURE

    def tick(self) -> Iterator[Behaviour]:
        visited = self._visited = []
        self._take_a_tick()
        yield from visited
        yield self

    def tick_once(self) -> None:
        if self._seat.is_visited or type(self).tick is not Node.tick:
            super().tick_once()
        else:
            self._take_a_tick()

    def stop(self, new_status: Status = INVALID) -> None:
        host = self._seat.host or self._not_in_a_run()
        host.touch(self.site)
        self.status = new_status
        if self.stage == ACTIVE:
            self.stage = INTERRUPTED
            if self.children and self._seat.has_choices:
                host.interrupt(self)
            if self._may_ask:
                host.conclude(self, INVALID)
            try:
                self.halt()
            except Exception as error:
                host.failed_to_stop(self.site, error)
                Node.halt(self)
        elif self.stage == FRESH:
            for child in self.children:
                stop(child)

    def tip(self) -> Behaviour | None:
        running = [child for child in self.children if child.status is RUNNING]
        return running[0].tip() if running else super().tip()

    def _take_a_tick(self) -> None:
        host = self._seat.host or self._not_in_a_run()
        host.touch(self.site)
        status, writes = _RECORDED.get(self.stage), host.writes
        if status is None or (
            status is SUCCESS and self.site.is_reactive and self.wrapped_children()
        ):
            if writes:
                writes.enter(self.site)
            self.stage, host.last_caller = ACTIVE, None
            status = self.update() if status is None else self._react()
            if status is not RUNNING:
                self._finish(host, status if status is SUCCESS else checked(status))
            if writes:
                writes.leave(self.site, has_succeeded=status is SUCCESS)
        else:
            if writes:
                writes.pass_by(self.site)
            if status is FAILURE:
                host.set_why(self.why_failed)
        if self.remembers:
            host.has_just_failed = status is FAILURE
        self.status = status

    def _react(self) -> Status:
        """Its success stands until a condition beneath it turns. Then it begins anew."""
        if all(self.run(child) is SUCCESS for child in self.wrapped_children()):
            return SUCCESS
        self.reopen()
        self.stage = ACTIVE
        return self.update()

    def _finish(self, host: Host, status: Status) -> None:
        if self._may_ask:
            host.conclude(self, status)
        if status is SUCCESS:
            self.stage = SUCCEEDED if self.remembers else FRESH
        elif self.remembers and self.remembers_failure:
            self.stage, self.why_failed = FAILED, host.why
        else:
            self.stage = FRESH
        for child in self.children:
            if child.status is RUNNING:
                child.stop(INVALID)

    def _not_in_a_run(self) -> NoReturn:
        raise Error(f"{self.name} ticks only in a run. Use bt.Simulator or bt.Executive.")


def is_node(node: Behaviour) -> TypeGuard[Node]:
    """`isinstance`, which is several times slower for an abstract class."""
    return Node in type(node).__mro__


def stop(node: Behaviour) -> None:
    """Stop a child, unless it is idle."""
    if node.status is not INVALID:
        node.stop(INVALID)


def is_concurrent(node: Behaviour) -> bool:
    return node.is_concurrent if isinstance(node, Node) else isinstance(node, composites.Parallel)


def is_doomed(node: Behaviour) -> bool:
    """As `Node.is_doomed`, of any behaviour."""
    if node.status is not RUNNING:
        return False
    if is_node(node):
        return node.is_doomed()
    return not _NEED_EVERY_CHILD.isdisjoint(type(node).__mro__) and any(
        map(is_doomed, node.children)
    )


def checked(status: object) -> Status:
    if type(status) is not Status or status is INVALID:
        # Other objects may show an address, which would differ in a replay.
        is_plain = status is None or isinstance(status, Status | int | str)
        shown = repr(status) if is_plain else f"a {type(status).__name__}"
        raise Error(f"update() returned {shown}. Return SUCCESS, FAILURE or RUNNING.")
    return status


def adopt(parent: Behaviour, children: Sequence[Behaviour]) -> list[Behaviour]:
    """Make `parent` their parent. A node with two parents is reported when the unit is built."""
    for child in children:
        if not isinstance(child, Behaviour):
            raise DefinitionError(f"{parent.name}: {not_a_node(child)}")
        if not hasattr(child, "children"):
            raise DefinitionError(f"{type(child).__name__}.__init__ must call super().__init__.")
        child.parent = parent
    return list(children)


def not_a_node(given: object) -> str:
    if isinstance(given, list | tuple):
        advice = "Unpack the children with *."
    elif isinstance(given, str):
        advice = "Give a name as name=, after the children."
    elif isinstance(given, int | float):
        advice = "The number goes first, and then the child."
    else:
        advice = "Wrap a tool in bt.Act and a guard in bt.Condition; call a subtree's function."
    return f"{brief(repr(given), 80)} is not a node. {advice}"
