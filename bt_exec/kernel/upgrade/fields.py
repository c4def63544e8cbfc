"""Fields at any depth of stored JSON: those that a new type would drop, and their migration.

A field is named by its path, as in `accounts.*.frozen`, where `*` is each row or item.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import RootModel
from pydantic_core import from_json

from bt_exec.kernel.upgrade.losses import Loss
from bt_exec.model.migration import Migration, Subject
from bt_exec.model.values.codec import Codec, parts
from bt_exec.model.values.exact import readable
from bt_exec.model.values.unset import renamed

EACH = "*"


def lost(codec: Codec, stored: str, path: tuple[str, ...] = ()) -> Iterator[Loss]:
    value = codec.load(stored)
    old, new = (readable(from_json(text)) for text in (stored, codec.dump_unchecked(value)))
    return _lost(old, new, value, path)


def loss(path: tuple[str, ...], successors: list[str]) -> Loss:
    what = "is stored, and this code has no place for it"
    return Loss(Subject("field", ".".join(path)), what, successors)


def migrate(data: Any, migration: Migration) -> None:
    """In place. Every path is as it was before this migration, so two fields can swap names."""
    moved = []
    for subject, new in migration.new_names.items():
        *above, old = subject.name.split(".")
        holders = _holders(data, above) if subject.kind == "field" else ()
        moved += [(it, old, new and renamed(it, old, new), it[old]) for it in holders if old in it]
    for holder, old, _, _ in moved:
        del holder[old]
    for holder, old, new, value in moved:
        if new in holder:
            raise ValueError(f"'{old}' would replace the stored '{new}'. Retire that one too")
        if new is not None:
            holder[new] = value


def _lost(stored: Any, kept: Any, value: Any, path: tuple[str, ...]) -> Iterator[Loss]:
    value = value.root if isinstance(value, RootModel) else value
    inner = parts(value) or {}
    if isinstance(stored, list) and isinstance(kept, list):
        items = [*value] if isinstance(value, set | frozenset) else [*inner.values()]
        for item in zip(stored, kept, items, strict=False):
            yield from _lost(*item, (*path, EACH))
    elif isinstance(stored, dict) and isinstance(kept, dict):
        # A TypedDict is a mapping too, but one that can lose a key.
        if isinstance(value, Mapping) and stored.keys() == kept.keys():
            for row in zip(stored.values(), kept.values(), inner.values(), strict=False):
                yield from _lost(*row, (*path, EACH))
            return
        for name, part in stored.items():
            if name in kept:
                yield from _lost(part, kept[name], inner.get(name), (*path, name))
            else:
                yield loss((*path, name), [new for new in kept if new not in stored])


def _holders(data: Any, path: list[str]) -> Iterator[dict[Any, Any]]:
    if not path:
        yield from [data] if isinstance(data, dict) else []
    elif path[0] == EACH and isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _holders(item, path[1:])
    elif isinstance(data, dict) and path[0] in data:
        yield from _holders(data[path[0]], path[1:])
