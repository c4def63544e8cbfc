"""A unit as plain data. The builder makes a real unit of it, and the checker judges by it."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

SECOND = 1_000_000
TIMEOUT = 5
ROLES = {"finance": ("fiona", "frank", "fay"), "safety": ("sam", "sue")}
GRANTED_UP_TO = 6
HIGHEST_PRICE = 10
"""A validator of the world allows no more."""
TANK = 60
"""The level that a look-ahead keeps the tank under. A pump's amount is its rate."""
PACE = 3, 10
"""A temporal rule allows this many calls of `wire` in this many seconds."""
GARBLED = "garbled"
"""The result that `verify` turns down."""
HARMLESS = ("rewrite", "tighten")
"""A key's function that gives the same keys, and a lower limit."""
SKEW = 10
"""Clocks that are not plainly wrong differ by up to this many seconds."""
SECRET = "4111-secret-1111"
REASONERS = ("think", "scheme")
"""The prompts of agents and of plans. Each has a tool's row in a spec."""
JOB_KINDS = ("job", "job_update", "job_cancel")
CHOICES = ("fallback", "selector")
COMMANDS = ("steer", "pump", "work", "read")
"""In a loop of samples, a call of these tools carries the number of its turn's sample."""


@dataclass(frozen=True)
class Approval:
    within: int
    valid_for: int
    role: str = "finance"
    people: int = 1
    edits: bool = False
    passes_to: str | None = None
    asked_by: str | None = None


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
    repeats: bool = False
    """An agent that calls it twice with the same arguments means it."""

    @property
    def is_mild(self):
        return self.effect != "irreversible" and not (self.undo or self.spends)

    @property
    def is_harmless(self):
        """To repeat."""
        return self.is_mild and self.resend == "idempotent"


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

    @cached_property
    def lead(self):
        """The agent or plan that makes this call."""
        return next(iter(self.above("agent", "plan")), None)

    @cached_property
    def loop(self):
        """The `Every` whose turns it is in."""
        return next(iter(self.above("every")), None)

    @cached_property
    def scope(self):
        """The `Subtree` whose state it has."""
        return next(iter(self.above("subtree")), None)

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

    def is_unit_wide(self, release):
        """A change of a Simplex is one of its scope."""
        return (self["scope"] == "unit") != release.has(f"switch {self.name}", "change")

    def outlives_its_run(self, release):
        tree = self.path.partition("/")[0]
        is_lasting = self.is_unit_wide(release) or tree == "standing"
        return is_lasting and not release.has(f"tree {tree}", "drop")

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
    strict: bool = False
    """It holds undos too."""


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
    lateness: float
    """How often an answer outlasts its timeout, as a share of how often a receiver has trouble."""

    @cached_property
    def nodes(self):
        responses = [reflex.response for reflex in self.reflexes.values() if reflex.response]
        return {node.path: node for root in self.trees + responses for node in root.walk()}

    def outline(self):
        limits = f"slots {self.slots}, cap {self.cap} in {self.window} s, pool {self.pool}"
        roots = [node.outline() for node in self.nodes.values() if not node.parent]
        return [limits, *map(str, self.tools.values()), *roots]

    def cap_in(self, release):
        return self.cap // 2 if release.has("budget cap", "tighten") else self.cap

    def window_in(self, release):
        return self.window * 3 if release.has("budget cap", "change") else self.window

    def tools_in(self, top):
        """All that may be called at or beneath it, apart from undos."""
        for node in top.walk():
            if "tool" in node.terms:
                yield self.tools[node["tool"]]
            elif node.kind in ("agent", "plan"):
                yield from (self.tools[name] for name in (*REASONERS, *node["tools"]))

    def node_at(self, path):
        """The calls of an agent or a plan are in no tree until it makes them."""
        if path is None or path in self.nodes:
            return self.nodes.get(path)
        above, _, name = path.rpartition("/")
        if (parent := self.node_at(above)) and (parent.kind in ("agent", "plan") or parent.lead):
            return Node("graft", name, terms={"approval": None, "immediate": False}, parent=parent)
        return None


@dataclass(frozen=True)
class Migration:
    """A line that the product printed. Unless it retires the thing, that goes on as it was."""

    line: str
    thing: str
    retires: bool
    tree: str | None
    """Whose runs it migrates, as it is named in the line."""


@dataclass(frozen=True)
class Release:
    """How the code differs from the spec. A thing is written as "budget cap", by its first name."""

    number: int = 0
    changes: dict[tuple[str, str], int] = field(default_factory=dict)
    """The last release to rename, drop, change or bypass each thing, or do what is HARMLESS."""
    latest: dict[str, str] = field(default_factory=dict)
    """What this release did."""
    migrations: tuple[Migration, ...] = ()

    def has(self, thing, how):
        return (thing, how) in self.changes

    def allows(self, thing, how):
        return not self.has(thing, "drop") and (how == "rename" or not self.has(thing, how))

    def with_change(self, thing, how):
        changes = self.changes | {(thing, how): self.number}
        return replace(self, changes=changes, latest=self.latest | {thing: how})

    @property
    def pace(self):
        most, seconds = PACE
        most -= self.has("property paced", "tighten")
        return most, seconds * 2 if self.has("property paced", "change") else seconds

    def name(self, thing):
        name, number = thing.rpartition(" ")[2], self.changes.get((thing, "rename"))
        return f"{name}_v{number}" if number else name


def first_name(text):
    return re.sub(r"_v\d+", "", text) if "_v" in text else text
