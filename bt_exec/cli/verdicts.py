"""Tells what became of a command that was left in the store."""

from dataclasses import dataclass
from typing import Literal

import typer

import bt_exec as bt
from bt_exec.cli.exits import FINDING
from bt_exec.cli.output import print_json, say, warn
from bt_exec.drivers.store.any_store import AnyStore

PATIENCE_SECONDS = 10
_NOT_YET = "The executive has not judged it yet. The ledger will tell."
_NOBODY_UP = "No executive is up. It is judged when one next starts."


@dataclass(frozen=True, slots=True)
class Judged:
    """It is `recorded` if no executive has judged it yet. `reason` and `detail` are the reply's."""

    asked: str
    status: Literal["accepted", "refused", "recorded"]
    reason: str = ""
    detail: str = ""


def tell(store: AnyStore, asked: dict[str, bt.Posted], as_json: bool) -> bool:
    """Whether all were judged. `asked` has each by its words, as "cancel r1". A refusal exits 1."""
    is_up = store.has_executive()
    patience = PATIENCE_SECONDS if is_up else 0
    verdicts = []
    for words, posted in asked.items():
        if (reply := store.reply(posted, wait=patience)) is None:
            verdicts.append(Judged(words, "recorded"))
            patience = 0
        else:
            status: Literal["accepted", "refused"] = "accepted" if reply.accepted else "refused"
            verdicts.append(Judged(words, status, reply.reason, reply.detail))
    is_judged = all(verdict.status != "recorded" for verdict in verdicts)
    if as_json:
        print_json(verdicts)
    else:
        _print(verdicts)
        if not is_judged:
            say(_NOT_YET if is_up else _NOBODY_UP)
    if any(verdict.status == "refused" for verdict in verdicts):
        raise typer.Exit(FINDING)
    return is_judged


def _print(verdicts: list[Judged]) -> None:
    for verdict in verdicts:
        if verdict.status == "refused":
            warn(f"Refused to {verdict.asked}: {verdict.detail.removesuffix('.')}.")
        else:
            say(f"{verdict.status.capitalize()}: {verdict.asked}.")
