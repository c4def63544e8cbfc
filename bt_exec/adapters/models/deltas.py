"""Puts together the fields of a server's own that a stream brings in pieces."""

from typing import Any

_GROWING = {"text", "summary", "thinking", "reasoning", "reasoning_content"}
_IDENTITY = ("type", "index", "id")


def joined(earlier: Any, later: Any, name: str = "") -> Any:
    """Prose grows. Any other value, such as a signature, is replaced unless the new is empty."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: joined(earlier.get(key), each, key) for key, each in later.items()}
    if isinstance(earlier, list) and isinstance(later, list):
        if earlier and later and _goes_on(earlier[-1], later[0]):
            return [*earlier[:-1], joined(earlier[-1], later[0]), *later[1:]]
        return earlier + later
    if name in _GROWING and isinstance(earlier, str) and isinstance(later, str):
        return earlier + later
    return later if earlier is None or later not in (None, "") else earlier


def _goes_on(last: Any, piece: Any) -> bool:
    """A block ends with its signature, and an encrypted one comes whole."""
    if not (isinstance(last, dict) and isinstance(piece, dict)):
        return False
    is_same = all(piece.get(key) in (None, last.get(key)) for key in _IDENTITY)
    return is_same and not (last.get("signature") or "data" in piece)
