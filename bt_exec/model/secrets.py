"""Secrets in stored JSON.

The state must hold a `SecretStr` whole, and nothing that is shown may. So each secret is stored
between two tabs. To JSON they are white space, and since a tab within a string is always escaped,
no other text can pass for a secret and so hide itself from an approver.
"""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, Secret, SecretBytes, SecretStr
from pydantic_core import from_json, to_json

MASK = "**********"
SECRETS = (SecretStr, SecretBytes, Secret)
_MARKED = re.compile(r'\t("(?:[^"\\]|\\.)*"|[^\t"]*)\t')


def masked(text: str) -> str:
    return _MARKED.sub(f'"{MASK}"', text) if "\t" in text else text


def scrubbed(message: str, stored: str) -> str:
    """A message without any secret that the `stored` JSON holds."""
    for marked in _MARKED.findall(stored):
        if isinstance(secret := from_json(marked), str) and secret:
            message = message.replace(secret, MASK)
    return message


def holds_secret(value: object, depth: int = 0) -> bool:
    return isinstance(value, SECRETS) or (
        depth < 64 and any(holds_secret(part, depth + 1) for part in _parts(value).values())
    )


def marked_json(value: object, plain: Any) -> str:
    """`plain` is `value` as pydantic dumps it, with masks. The text has the secrets instead."""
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


def secret_names(schema: Any) -> Iterator[str]:
    """The fields in a JSON schema that hold secrets. An empty name stands for the whole value."""
    if _is_secret(schema):
        yield ""
    yield from _secret_fields(schema)


def _secret_fields(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        fields = schema.get("properties")
        if isinstance(fields, dict):
            yield from (name for name, field in fields.items() if _is_secret(field))
    for part in _parts(schema).values():
        yield from _secret_fields(part)


def _is_secret(schema: Any) -> bool:
    """Whether it is a secret, or a list, mapping or union with one."""
    if isinstance(schema, dict) and schema.get("writeOnly") is True:
        return True
    inner = (part for name, part in _parts(schema).items() if name not in ("properties", "$defs"))
    return any(map(_is_secret, inner))


def _parts(value: object) -> Mapping[Any, Any]:
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        aliases = {f.serialization_alias: getattr(value, n) for n, f in fields.items()}
        return aliases | dict(value)
    if isinstance(value, list | tuple | set | frozenset):
        return dict(enumerate(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value if isinstance(value, Mapping) else {}
