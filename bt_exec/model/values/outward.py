"""What a model or an outside caller is shown of a value: pydantic's JSON of its declared type.

The store has more: the true value under a serialiser's mask, and the fields that a subclass adds.
"""

from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic_core import to_jsonable_python

from bt_exec.model.exposure import secrets_in
from bt_exec.model.file import File
from bt_exec.model.spellings import LONGEST_SEARCHED, MASK, without
from bt_exec.model.values import redaction
from bt_exec.model.values.codec import Codec
from bt_exec.model.values.equality import is_numpy, parts
from bt_exec.model.values.exact import with_secrets, written


def outward(codec: Codec, stored: str, **options: Any) -> Any:
    """In JSON's types, with masks for its secrets. `options` are for pydantic's serialiser."""
    kept = redaction.shown(stored)
    if is_shown_as_stored(codec, stored):
        return kept

    def dump(whole: object) -> Any:
        return codec.serializer.to_python(
            whole, mode="json", warnings=False, fallback=_as_a_list, **options
        )

    value = codec.load(stored)
    try:
        data = dump(value)
    except ValueError:
        data = dump(_with_binary_as_text(value))
    data = redaction.shown(written(with_secrets(value, data, codec.label)))
    # A serialiser or a computed field may have put a secret into other text.
    if secrets := {each for each in secrets_in(value) if isinstance(each, str | bytes)}:
        data = _where_it_is_new(data, kept, partial(_without, secrets))
    return to_jsonable_python(data, inf_nan_mode="constants")


def is_shown_as_stored(codec: Codec, stored: str) -> bool:
    """A part that is stored by the name of its class may be of a subclass, or have serialisers."""
    return not (codec.is_shown_otherwise or '{"object":' in stored)


def _as_a_list(value: Any) -> Any:
    return value.tolist() if is_numpy(value) else f"<{type(value).__name__}>"


def _with_binary_as_text(value: Any) -> Any:
    """Pydantic fails on bytes that are not UTF-8. This changes the value, which is our own copy."""
    if type(value) is bytes:
        with suppress(UnicodeDecodeError):
            return value.decode().encode()
        return b64encode(value)
    if type(value) in (tuple, set, frozenset):
        return type(value)(map(_with_binary_as_text, value))
    for name, part in [] if isinstance(value, File) else [*(parts(value) or {}).items()]:
        if (text := _with_binary_as_text(part)) is not part:
            if hasattr(value, "__setitem__"):
                value[name] = text
            elif not isinstance(value, tuple):
                object.__setattr__(value, name, text)
    return value


def _without(secrets: set[str | bytes], text: str) -> str:
    if len(text) <= LONGEST_SEARCHED:
        return without(text, secrets)
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret if isinstance(secret, str) else secret.decode("latin-1"), MASK)
    return text


def _where_it_is_new(data: Any, kept: Any, change: Callable[[str], str]) -> Any:
    if data == kept:
        return data
    old = parts(kept) or {}
    if isinstance(data, dict):
        return {name: _where_it_is_new(part, old.get(name), change) for name, part in data.items()}
    if isinstance(data, list):
        return [_where_it_is_new(part, old.get(n), change) for n, part in enumerate(data)]
    return change(data) if isinstance(data, str) else data
