"""From the kernel's rows to boxes: what each node's facts come to in a picture."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from bt_exec.kernel.build.sketch import Row
from bt_exec.model.authority import THE_USER
from bt_exec.views.diagram.model import Box, Family, Layer
from bt_exec.views.text import counted, shown

MOST_NAMES = 3
_NUMBER = re.compile(r" (#\d+|\(\d+\))$")
"""What tells apart an agent's several calls of one tool."""
_FAMILIES = {family.value: family for family in Family}
_LAYERS = {layer.value: layer for layer in Layer}
_UNDERSTOOD = {
    *("path", "name", "kind", "family", "note", "tool", "effect", "undo", "approval"),
    *("tools", "modes", "monitors", "sides", "after", "asks", "is_a_part"),
}
# The looks of every other family say what kind of node it is.
_NAMES_ITS_KIND = (Family.DECORATOR, Family.LOOP, Family.AGENT, Family.BEHAVIOUR)


def approval_path(call: str) -> str:
    return f"{call}/%approval"


def monitor_path(simplex: str, name: str) -> str:
    return f"{simplex}/%monitor {quote(name, safe=' ')}"


def none_path(modes: str) -> str:
    return f"{modes}/%none"


def tree_of(rows: Iterable[Row], grafts: Collection[str] = ()) -> Box:
    """The first row is the root. `grafts` are the paths of the roots of grafted subtrees."""
    root, *others = rows
    beneath: dict[str, list[Row]] = defaultdict(list)
    for row in others:
        beneath[row["path"].rpartition("/")[0]].append(row)

    def build(row: Row) -> Box:
        box = box_of(row, [build(child) for child in beneath[row["path"]]])
        return replace(box, layer=Layer.GRAFT) if box.path in grafts else box

    return build(root)


def box_of(row: Row, children: list[Box]) -> Box:
    path, family = row["path"], _family(row, has_children=bool(children))
    if family is Family.MODES:
        children = list(_modes(path, _mapping(row, "modes"), children))
    elif family is Family.SIMPLEX:
        children = _sides(row, children)
    if approval := _mapping(row, "approval"):
        children = [_approval(path, approval), *children]
    layer = Layer.REFLEX if family is Family.REFLEX else None
    notes = tuple(filter(None, _notes(row, family)))
    return Box(path, row["name"], row["kind"], family, notes, layer, tuple(children))


def some_of(names: list[Any], count: int) -> str:
    listed = ", ".join(map(str, names[:MOST_NAMES]))
    return listed + (f" and {count - MOST_NAMES:,} more" if count > MOST_NAMES else "")


def _family(row: Row, *, has_children: bool) -> Family:
    family = _FAMILIES.get(str(row.get("family")))
    if family is Family.CALL and row.get("effect") == "irreversible":
        return Family.IRREVERSIBLE
    if family in (None, Family.REASONER) and _mapping(row, "tools"):
        return Family.AGENT
    return family or (Family.DECORATOR if has_children else Family.BEHAVIOUR)


def _notes(row: Row, family: Family) -> Iterator[str]:
    is_renamed = row["kind"].lower() != re.sub("[ -]", "", row["name"].lower())
    is_named = family in _NAMES_ITS_KIND and is_renamed and not row.get("is_a_part")
    kind = row["kind"] if is_named else ""
    yield ": ".join(filter(None, [kind, str(row.get("note") or "")]))
    if row.get("tool", row["name"]) not in (row["name"], _NUMBER.sub("", row["name"])):
        yield f"{'asks' if family is Family.REASONER else 'calls'} {row['tool']}"
    if family is Family.IRREVERSIBLE:
        yield "irreversible"
    if "undo" in row:
        yield f"undone by {row['undo']}"
    if {"names", "count", "irreversible"} <= (tools := _mapping(row, "tools")).keys():
        yield f"may call {some_of(tools['names'], tools['count'])}"
        yield counted(tools["irreversible"], "irreversible tool") if tools["irreversible"] else ""
    if is_asking := family is Family.AGENT and isinstance(row.get("asks"), str):
        yield f"{_says_yes(row['asks'])} each write"
    if isinstance(after := row.get("after"), list) and after:
        yield f"after {some_of(after, len(after))}"
    for name, fact in row.items():
        if name not in _UNDERSTOOD and not (is_asking and name == "permission"):
            yield f"{name}: {fact if isinstance(fact, str) else shown(fact)}"


def _modes(path: str, guards: Row, branches: list[Box]) -> Iterator[Box]:
    none = [Box(none_path(path), "none", "Mode", Family.BRANCH)] if "none" in guards else []
    for branch in [*none, *branches]:
        otherwise = "otherwise" if len(guards) > 1 else "always"
        note = f"when {guard}" if (guard := guards.get(branch.name)) else otherwise
        yield _as_branch(branch, note)


def _sides(row: Row, sides: list[Box]) -> list[Box]:
    """The monitors stand between the side that they watch and the side that they switch to."""
    notes = _mapping(row, "sides")
    branches = [_as_branch(side, str(notes.get(side.name, ""))) for side in sides]
    monitors = [
        Box(monitor_path(row["path"], name), name, "Monitor", Family.MONITOR, (f"monitor: {kind}",))
        for name, kind in _mapping(row, "monitors").items()
    ]
    return [*branches[:1], *monitors, *branches[1:]]


def _as_branch(box: Box, note: str) -> Box:
    if box.name not in _LAYERS:
        return box
    return replace(box, family=Family.BRANCH, layer=_LAYERS[box.name], notes=(note,))


_TERMS = {"people": "{} different people", "edits": "may change {}", "passes": "passes to {}"}


def _approval(call: str, approval: Row) -> Box:
    note = f"within {approval.get('within')}"
    note += ", unless granted" if approval.get("unless granted") else ""
    name = _says_yes(approval.get("role"))
    then = [f"then also {approval['then']}"] if "then" in approval else []
    terms = [words.format(approval[term]) for term, words in _TERMS.items() if term in approval]
    return Box(approval_path(call), name, "Approval", Family.PERSON, (note, *terms, *then))


def _says_yes(role: object) -> str:
    return f"{role} {'confirms' if role == THE_USER else 'approves'}"


def _mapping(row: Row, name: str) -> Row:
    """A user's node may have a fact of the same name, and of any type."""
    fact = row.get(name)
    return fact if isinstance(fact, dict) else {}
