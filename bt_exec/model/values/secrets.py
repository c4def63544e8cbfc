"""Secrets in stored JSON.

The state must hold a `SecretStr` whole, and nothing that is shown may. So each secret is stored
between two tabs. To JSON they are white space, and since a tab within a string is always escaped,
no other text can pass for a secret and so hide itself from an approver.
"""

import dataclasses
import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from typing import Any

from pydantic import BaseModel, RootModel
from pydantic_core import from_json, to_json

from bt_exec.model.errors import Error
from bt_exec.model.exposure import SECRETS as SECRETS
from bt_exec.model.spellings import MASK as MASK

WHOLE = ""
_NEVER_SECRET = frozenset({str, int, float, bool, type(None), Decimal, Fraction, datetime})
_MARKED = re.compile(r'\t("(?:[^"\\]|\\.)*"|[^\t"]*)\t')


def masked(text: str) -> str:
    return _MARKED.sub(f'"{MASK}"', text) if "\t" in text else text


def marked_in(stored: str) -> Iterator[object]:
    """The secrets that stored JSON holds."""
    for marked in _MARKED.findall(stored):
        with suppress(ValueError):
            yield from_json(marked)


def holds_secret(value: object, depth: int = 0) -> bool:
    if type(value) in _NEVER_SECRET:
        return False
    if type(value) is list and _NEVER_SECRET.issuperset(map(type, value)):
        return False
    return isinstance(value, SECRETS) or (
        depth < 64 and any(holds_secret(part, depth + 1) for part in _parts(value).values())
    )


def marked_json(value: object, plain: Any) -> str:
    """`plain` is `value` as pydantic dumps it, with masks. The text has the secrets instead."""
    if isinstance(value, RootModel):
        return marked_json(value.root, plain)
    if isinstance(value, SECRETS):
        return f"\t{to_json(value.get_secret_value()).decode()}\t"
    if isinstance(plain, list) and holds_secret(value):
        items = [*map(marked_json, _parts(value).values(), plain)]
        return f"[{','.join(sorted(items) if isinstance(value, set | frozenset) else items)}]"
    if isinstance(plain, dict) and holds_secret(value):
        inner = _parts(value)
        if isinstance(value, Mapping):
            inner = dict(zip(plain, inner.values(), strict=False))
        members = (
            f"{to_json(name).decode()}:{marked_json(inner.get(name), part)}"
            for name, part in plain.items()
        )
        return f"{{{','.join(members)}}}"
    return to_json(plain, inf_nan_mode="constants").decode()


def as_key(value: object) -> str:
    if holds_secret(value):
        raise Error("a secret cannot be a key, since all look alike. Use a hash of it")
    return str(value)


def secret_names(core_schema: Any) -> frozenset[str]:
    """Each name and alias under which a type takes a secret. WHOLE stands for one in no field.

    It reads pydantic's core schema, since a JSON schema has only one name for each field.
    """
    definitions: dict[str, Any] = {}
    references: set[tuple[str, frozenset[str]]] = set()
    followed = {*references}

    def find(schema: Any, names: frozenset[str]) -> Iterator[str]:
        if isinstance(schema, dict) and isinstance(schema.get("type"), str):
            if is_secret(schema):
                yield from names
            elif "schema_ref" in schema:
                references.add((schema["schema_ref"], names))
            if "ref" in schema:
                definitions[schema["ref"]] = schema
            # A dataclass lists only names there. Its fields are in the schema within.
            fields = None if schema["type"] == "dataclass" else schema.get("fields")
            for name, field in _parts(fields).items():
                given = [field.get("name", name), field.get("validation_alias")]
                yield from find(field, frozenset(_texts(given)))
            for name, part in schema.items():
                if name not in ("fields", "default", "metadata"):
                    yield from find(part, frozenset() if name == "definitions" else names)
        elif isinstance(schema, dict | list | tuple):
            for part in _parts(schema).values():
                yield from find(part, names)

    found = {*find(core_schema, frozenset({WHOLE}))}
    while waiting := references - followed:
        followed |= waiting
        found.update(*(find(definitions.get(ref), names) for ref, names in waiting))
    return frozenset(found)


def is_secret(schema: dict[str, Any]) -> bool:
    """In JSON, a secret is known only by the function that masks it."""
    masks = getattr(schema.get("serialization", {}).get("function"), "__name__", "")
    kind = schema.get("cls")
    return masks.startswith("_serialize_secret") or (
        isinstance(kind, type) and issubclass(kind, SECRETS)
    )


def _texts(nested: object) -> Iterator[str]:
    if isinstance(nested, str):
        yield nested
    for part in _parts(nested).values():
        yield from _texts(part)


def _parts(value: object) -> Mapping[Any, Any]:
    if isinstance(value, BaseModel):
        fields = type(value).__pydantic_fields__
        aliases = {f.serialization_alias: getattr(value, n) for n, f in fields.items()}
        return aliases | dict(iter(value))  # A field named `keys` would pass for the method.
    if isinstance(value, (list, tuple, set, frozenset, deque)):
        return dict(enumerate(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value if isinstance(value, Mapping) else {}
