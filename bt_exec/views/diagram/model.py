"""A drawable tree. Every format is made from this, and none knows where it came from."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum


class Family(StrEnum):
    """What a box is, as far as its looks go. In the order of the legend."""

    SEQUENCE = "sequence"
    SELECTOR = "selector"
    PARALLEL = "parallel"
    LOOP = "loop"
    DECORATOR = "decorator"
    MODES = "modes"
    SIMPLEX = "simplex"
    SUBSUME = "subsume"
    BRANCH = "branch"
    CONDITION = "condition"
    CALL = "call"
    IRREVERSIBLE = "irreversible"
    AGENT = "agent"
    REASONER = "reasoner"
    PERSON = "person"
    WAIT = "wait"
    UPDATE = "update"
    MONITOR = "monitor"
    REFLEX = "reflex"
    BEHAVIOUR = "behaviour"
    SIGNAL = "signal"
    WORLD = "world"
    TREE = "tree"


class Layer(StrEnum):
    """A band behind a subtree, which says who is in charge there."""

    NONE = "none"
    DETERMINISTIC = "deterministic"
    AGENT = "agent"
    HYBRID = "hybrid"
    HUMAN = "human"
    ADVANCED = "advanced"
    FALLBACK = "fallback"
    REFLEX = "reflex"
    GRAFT = "graft"


class Status(StrEnum):
    """Each value is also the CSS class that shows it in an SVG."""

    IDLE = "idle"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    STOPPED = "stopped"
    SUSPENDED = "suspended"
    UNDONE = "undone"
    IN_DOUBT = "in-doubt"
    ABSENT = "absent"
    """Part of a graft that is not in the run at this moment."""

    @property
    def words(self) -> str:
        return self.value.replace("-", " ")


def id_of(path: str) -> str:
    """The id of a box's group in an SVG. That of the line to it has `-edge` added."""
    return "bt" + hashlib.sha256(path.encode(errors="backslashreplace")).hexdigest()[:12]


@dataclass(frozen=True)
class Box:
    """A node; or an approval, a monitor or mode none, whose path's last part begins with `%`."""

    path: str
    name: str
    kind: str
    family: Family
    notes: tuple[str, ...] = ()
    layer: Layer | None = None
    """Set at the head of a band."""
    children: tuple["Box", ...] = ()
    folded: int = 0
    """How many boxes beneath it are left out."""

    @property
    def id(self) -> str:
        return id_of(self.path)

    def walk(self) -> Iterator["Box"]:
        """Each box before its children."""
        waiting = [self]
        while waiting:
            box = waiting.pop()
            yield box
            waiting += reversed(box.children)


@dataclass(frozen=True)
class Figure:
    """One tree. With `statuses` it is a run, and a path that they leave out is idle."""

    root: Box
    title: str = ""
    caption: str = ""
    statuses: Mapping[str, Status] | None = field(default=None, hash=False)

    def status_of(self, box: Box) -> Status | None:
        return None if self.statuses is None else self.statuses.get(box.path, Status.IDLE)
