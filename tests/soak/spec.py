"""A unit as plain data. The builder makes a real unit of it, and the checker judges by it."""

from dataclasses import dataclass, field
from functools import cached_property

SECOND = 1_000_000
TIMEOUT = 5
ROLES = {"finance": ("fiona", "frank"), "safety": ("sam",)}
GRANTED_UP_TO = 6
TANK = 60
"""The level that a look-ahead keeps the tank under. A pump's amount is its rate."""
PACE = 3, 10
"""A temporal rule allows this many calls of `wire` in this many seconds."""
GARBLED = "garbled"
"""The result that `verify` turns down."""


@dataclass(frozen=True)
class Approval:
    within: int
    valid_for: int


@dataclass(frozen=True)
class Tool:
    name: str
    effect: str
    resend: str
    tries: int
    scope: str | None = None
    key_lifetime: int | None = None
    reconciles: bool = False
    undo: str | None = None
    grant: str | None = None
    """`always`, or `small` for amounts up to GRANTED_UP_TO while the world is not `audited`."""
    approval: Approval | None = None
    strict: bool = False
    spends: bool = False
    takes: int = 0
    """1 if it takes its amount from the pool, and -1 if it gives it back."""
    is_ruled: bool = False
    """A rule refuses it while the world is `frozen`."""


@dataclass(eq=False)
class Node:
    """The sagas that `Modes` and `Simplex` put around their branches are nodes here too."""

    kind: str
    name: str
    children: list["Node"] = field(default_factory=list)
    terms: dict = field(default_factory=dict)
    parent: "Node | None" = None

    def __post_init__(self):
        for child in self.children:
            child.parent = self

    def __getitem__(self, term):
        return self.terms[term]

    @cached_property
    def path(self):
        return f"{self.parent.path}/{self.name}" if self.parent else self.name

    @cached_property
    def way_up(self):
        """Each node above it, the nearest first, with the child through which it is reached."""
        return [(self.parent, self), *self.parent.way_up] if self.parent else []

    def above(self, *kinds):
        return [node for node, _ in self.way_up if node.kind in kinds]

    def under(self, kind, position):
        """The nodes of this kind whose child at `position` leads to it."""
        return [
            node
            for node, child in self.way_up
            if node.kind == kind and node.children[position] is child
        ]

    def contains(self, other):
        return f"{other.path}/".startswith(f"{self.path}/")

    def walk(self):
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def may_go_on_for_ever(self):
        """A dwell may keep handing control back to a side that keeps failing."""
        return self.kind == "every" or self.terms.get("back") == "dwell"

    def outlasts_a_cancel(self):
        """A clean-up runs to its end even in a cancelled run."""
        return any(node.may_go_on_for_ever and node.under("finally", 1) for node in self.walk())

    def outline(self):
        return "\n".join(
            f"{'  ' * len(node.way_up)}{node.name}: {node.kind} {node.terms or ''}".rstrip()
            for node in self.walk()
        )


@dataclass(frozen=True)
class Reflex:
    """It holds while the world's flag of the same name is set."""

    name: str
    closes: str | None = None
    aborts: bool = False
    has_onset_key: bool = False
    response: Node | None = None


@dataclass
class Spec:
    tools: dict[str, Tool]
    reflexes: dict[str, Reflex]
    trees: list[Node]
    """The one named `standing` starts with the unit, and the others on a signal."""
    slots: int
    cap: int
    window: int
    pool: int

    @cached_property
    def nodes(self):
        responses = [reflex.response for reflex in self.reflexes.values() if reflex.response]
        return {node.path: node for root in self.trees + responses for node in root.walk()}
