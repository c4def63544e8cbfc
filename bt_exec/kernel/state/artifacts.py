"""Large results are stored once and referred to by hash (law 8)."""

import hashlib
from typing import Any

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.view import Overlay, View, first
from bt_exec.model.values import redaction

LARGEST_INLINE = 4096
_REFERENCE = "sha256:"


def keep(view: Overlay, text: str, run_id: str) -> str:
    """JSON text if it is short, or else a reference to it."""
    if len(text) <= LARGEST_INLINE:
        return text
    reference = _REFERENCE + hashlib.sha256(text.encode()).hexdigest()
    if view.get(keys.artifact(reference)) is None:
        view.put(keys.artifact(reference), text)
    view.put(keys.artifacts_of(run_id) + reference)
    view.put(keys.users_of(reference) + run_id)
    return reference


def release(view: Overlay, run_id: str) -> None:
    """Drop the artifacts that no other run refers to."""
    for key, _ in list(view.scan(keys.artifacts_of(run_id))):
        release_one(view, run_id, key.rpartition("/")[2])


def release_one(view: Overlay, run_id: str, reference: str) -> None:
    view.delete(keys.artifacts_of(run_id) + reference)
    view.delete(keys.users_of(reference) + run_id)
    if not first(view, keys.users_of(reference)):
        view.delete(keys.artifact(reference))


def is_a_reference(kept: str) -> bool:
    return kept.startswith(_REFERENCE)


def fetch(view: View, kept: str) -> str:
    if not kept.startswith(_REFERENCE):
        return kept
    text = view.get(keys.artifact(kept))
    if text is None:
        raise KeyError(f"the store has no artifact {kept}")
    return text


def shown(kept: str) -> Any:
    """What the ledger says of it."""
    return {"artifact": kept} if kept.startswith(_REFERENCE) else redaction.shown(kept)
