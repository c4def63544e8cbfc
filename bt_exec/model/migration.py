"""A migration: how what older code stored is brought into line with this code (law 21)."""

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

from bt_exec.model.errors import DefinitionError, require

Rewrite = Callable[[dict[str, Any]], Mapping[str, Any]]
Kind = Literal[
    "tree", "budget", "order", "property", "switch", "reflex", "scope of", "field", "partitions of"
]
KINDS: tuple[Kind, ...] = get_args(Kind)
_ACCEPTABLE = ("tree", "budget", "order", "property", "switch", "reflex", "partitions of")


class Subject(NamedTuple):
    """Something that a store holds under a name. Users write it as "budget daily cap"."""

    kind: Kind
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"


@dataclass(frozen=True)
class Migration:
    """With a `tree` it concerns that tree's runs, and otherwise the whole unit."""

    name: str
    tree: str | None
    nodes: Mapping[str, str]
    """The new name of the node at each old path."""
    accepted_nodes: tuple[str, ...]
    renames: Mapping[Subject, str]
    retires: tuple[Subject, ...]
    accepts: tuple[Subject, ...]
    state: Rewrite | None
    signal: Rewrite | None
    world: Rewrite | None

    @property
    def rewrites_runs(self) -> bool:
        return bool(self.tree and (self.nodes or self.names_fields or self.state or self.signal))

    @property
    def names_fields(self) -> bool:
        return any(subject.kind == "field" for subject in (*self.renames, *self.retires))

    @property
    def new_names(self) -> dict[Subject, str | None]:
        """None for what it retires."""
        return {**dict.fromkeys(self.retires), **self.renames}

    def new_tree(self, name: str, kind: Kind, declared: Container[str]) -> str:
        """That of a run's tree. The runs of a tree that is still declared stay with it."""
        names = {old.name: new for old, new in self.renames.items() if old.kind == kind}
        is_staying = kind == "tree" and name in staying_of(names, declared)
        return name if is_staying else names.get(name, name)

    def new_name(self, name: str, kind: Kind) -> str:
        return self.renames.get(Subject(kind, name), name)


def staying_of(new_names: Mapping[str, str | None], declared: Container[str]) -> set[str]:
    """Those that are renamed and still declared. Each keeps its state, and hands on a copy."""
    renamed = (old for old, new in new_names.items() if new)
    return {old for old in renamed if old in declared and old not in new_names.values()}


def declare(
    name: str,
    tree: str | None,
    renames: Mapping[str, str],
    retires: Iterable[str],
    accepts: Iterable[str],
    rewrites: Mapping[str, Rewrite | None],
) -> Migration:
    where = f"migration {name}"
    for role, given in rewrites.items():
        require(given is None or callable(given), where, role, given, "Give a function.")
    advice = "Map the old path of each node, or such as 'budget NAME', to the new name."
    require(isinstance(renames, Mapping), where, "renames", renames, advice)
    if not (renames or retires or accepts or any(rewrites.values())):
        raise DefinitionError(f"{where} changes nothing. Say what it migrates.")
    for old, new in renames.items():
        require(isinstance(old, str), where, "a path", old, advice)
        require(isinstance(new, str) and new, where, f"the new name of {old}", new, "Give text.")
    if tree is None and not (rewrites["state"] or rewrites["signal"]):
        nodes: dict[str, str] = {}
        paths: tuple[str, ...] = ()
        kinds = KINDS
    elif isinstance(tree, str):
        nodes = {old: new for old, new in renames.items() if "/" in old}
        paths, accepts, kinds = tuple(accepts), (), ("field",)
    else:
        raise DefinitionError(f"{where}: whose runs does it migrate? Give tree= its name.")
    renamable = [kind for kind in kinds if not kind.endswith(" of")]
    renamed = {
        _subject(old, renamable, where): new for old, new in renames.items() if old not in nodes
    }
    fields = {str(old): new for old, new in renamed.items() if old.kind == "field"}
    for old, new in (nodes | fields).items():
        is_bare = ("/" if old in nodes else ".") not in new
        require(is_bare, where, f"the new name of {old}", new, "Give the name alone.")
    retired = tuple(_subject(text, kinds, where) for text in retires)
    if both := [subject for subject in retired if subject in renamed]:
        raise DefinitionError(f"{where} both renames and retires the {both[0]}. Choose one.")
    accepted = tuple(_subject(text, _ACCEPTABLE, where) for text in accepts)
    return Migration(name, tree, nodes, paths, renamed, retired, accepted, **rewrites)


def _subject(text: str, kinds: Iterable[str], where: str) -> Subject:
    for kind in KINDS:
        if kind in kinds and text.startswith(f"{kind} ") and text != f"{kind} ":
            return Subject(kind, text.removeprefix(f"{kind} "))
    forms = ", ".join(f"'{kind} NAME'" for kind in kinds)
    raise DefinitionError(
        f"{where}: '{text}' names nothing that it can migrate. Write one of {forms}. "
        "For a node, give its path, and tree= its tree's name."
    )
