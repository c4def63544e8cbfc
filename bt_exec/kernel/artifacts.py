"""Large results are stored once and referred to by hash (law 8)."""

import hashlib
from typing import Any

from pydantic_core import from_json

from bt_exec.kernel import keys
from bt_exec.kernel.view import Overlay, View

LARGEST_INLINE = 4096
_REFERENCE = "sha256:"


def keep(view: Overlay, text: str) -> str:
    """JSON text if it is short, or else a reference to it."""
    if len(text) <= LARGEST_INLINE:
        return text
    reference = _REFERENCE + hashlib.sha256(text.encode()).hexdigest()
    if view.get(keys.artifact(reference)) is None:
        view.put(keys.artifact(reference), text)
    return reference


def fetch(view: View, kept: str) -> str:
    if not kept.startswith(_REFERENCE):
        return kept
    text = view.get(keys.artifact(kept))
    if text is None:
        raise KeyError(f"the store has no artifact {kept}")
    return text


def shown(kept: str) -> Any:
    """What the ledger says of it."""
    return {"artifact": kept} if kept.startswith(_REFERENCE) else from_json(kept)
