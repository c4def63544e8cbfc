"""`bt-exec restore`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import bt_exec as bt
from bt_exec.cli.alerts import show_alerts
from bt_exec.cli.decisions import Decisions, Operator, records_in, results_in, role_and_person
from bt_exec.cli.exits import FINDING, WrongCall
from bt_exec.cli.files import InputFile
from bt_exec.cli.held import Held
from bt_exec.cli.lines import SignalFile
from bt_exec.cli.loading import load_unit
from bt_exec.cli.options import SIGNAL_FILE, App, By, DbFile, Json
from bt_exec.cli.output import command_line, keeping_stdout_clean, print_json, say
from bt_exec.cli.prompts import ask
from bt_exec.cli.stores import local
from bt_exec.drivers.store import damage, restoring, schema
from bt_exec.files.text import text_of
from bt_exec.views.text import moment


def _each(name: str, metavar: str, words: str) -> Any:
    return typer.Option(name, metavar=metavar, help=words)


_BACKUP = typer.Argument(
    metavar="[BACKUP]", help="Leave it out to go on, or to take what a refused store still has."
)
_SIGNALS = _each("--signals", "FILE", f"The signals since the backup. {SIGNAL_FILE}")
_HAPPENED = _each("--happened", "KEY[=RESULT]", "Record this call as done, without sending it.")
_RECORDS = _each("--happened-in", "FILE", "The same for each line, from a receiver's records.")
_NOT = _each("--did-not-happen", "KEY", "Say that the receiver does not have this call.")
_CANCEL = _each("--cancel", "RUN", "Cancel this run. Its undos are held too.")
_RELEASE = _each("--release", "RUN", "Let this run make its held call, and all later ones.")
_ASSIGN = _each("--assign", "ROLE=PERSON", "Give a role again that was given since the backup.")
_UNASSIGN = _each("--unassign", "ROLE=PERSON", "Take a role again that was taken since the backup.")
_RELEASE_ALL = typer.Option("--release-all", help="End the hold, if all else was accepted.")
_REPLACE = typer.Option("--replace", help="Set aside even a store that is sound.")


def restore(
    app: App,
    by: By,
    db: DbFile,
    backup: Annotated[Path | None, _BACKUP] = None,
    signals: Annotated[str | None, _SIGNALS] = None,
    happened: Annotated[list[str] | None, _HAPPENED] = None,
    happened_in: Annotated[str | None, _RECORDS] = None,
    did_not_happen: Annotated[list[str] | None, _NOT] = None,
    cancel: Annotated[list[str] | None, _CANCEL] = None,
    release: Annotated[list[str] | None, _RELEASE] = None,
    assign: Annotated[list[str] | None, _ASSIGN] = None,
    unassign: Annotated[list[str] | None, _UNASSIGN] = None,
    release_all: Annotated[bool, _RELEASE_ALL] = False,
    replace: Annotated[bool, _REPLACE] = False,
    as_json: Json = False,
) -> None:
    """Put a backup in place, and go through the calls that it might repeat.

    Every call with an effect is held until you release its run. On a terminal it asks about each;
    otherwise the options decide, and each can be given many times. Run it again to go on where it
    left off. The exit is 1 while the store is still held.
    """
    backup = backup and local(backup)
    if backup and not os.path.isfile(backup):
        raise WrongCall(f"there is no backup at {backup}.")
    records = [] if happened_in is None else InputFile(happened_in, "keys").chunks()
    decisions = Decisions(
        results_in(happened or []),
        records_in("".join(text_of(records)).encode(errors="replace").decode().splitlines()),
        did_not_happen or [],
        cancel or [],
        release or [],
        [*map(role_and_person, assign or [])],
        [*map(role_and_person, unassign or [])],
        release_all,
    )
    if both := {*decisions.happened, *decisions.on_record} & {*decisions.did_not_happen}:
        raise WrongCall(f"{min(both)} is given both as happened and as not. Drop one.")
    is_asking = decisions == Decisions() and not as_json and signals != "-" and _is_a_terminal()
    with keeping_stdout_clean(as_json):
        unit = load_unit(app)
        executive = bt.Executive(unit, db, held=True)
        source = None if signals is None else SignalFile(signals)
        _put_in_place(backup, db, unit.name, replace)
        if not (restored := executive.restored()):
            say(f"{db} is sound, and nothing is held. There is nothing to restore.")
            return
        say(f"{db} knows nothing of what happened after {moment(restored.taken)} UTC.")
        show_alerts()
        with executive:
            operator = Operator(executive, unit, held := Held(db), by)
            operator.catch_up(source)
            if is_asking:
                ask(operator)
            else:
                operator.carry_out(decisions)
        is_held = executive.restored() is not None
        if not is_held:
            say("The hold has ended. Start the executive as usual.")
        elif not as_json:
            if not is_asking:
                held.print_roles()
                held.print_runs()
            _print_next_steps(command_line("restore", app, "--as", by, "--db", db), operator)
    if as_json and is_held:
        print_json(held.rows())
    if is_held:
        raise typer.Exit(FINDING)


def _is_a_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def _put_in_place(backup: Path | None, db: Path, unit: str, replace: bool) -> None:
    """Unless an earlier run of this command has."""
    try:
        damage.require_sound(db)
    except schema.NotOurs:
        if not (backup and replace):
            raise
    except bt.StoreError as refusal:
        if not (backup or (db.exists() and db.stat().st_size)):
            raise bt.StoreError(f"nothing is left of {db}. Name a backup after APP.") from refusal
    else:
        with schema.explained(db):
            is_there = schema.is_store(db)
        if is_there and not _is_to_be_replaced(backup, db, replace):
            return
        if not (backup or is_there):
            raise WrongCall(f"there is no store at {db}. Name a backup after APP.")
    source = backup or db
    aside = restoring.put_in_place(source, db, unit)
    is_itself = source.resolve() == db.resolve()
    say(f"Took what {db} still has as a backup." if is_itself else f"Put {source} in place.")
    if aside:
        say(f"The old files are kept in {aside}.")


def _is_to_be_replaced(backup: Path | None, db: Path, replace: bool) -> bool:
    """The store is sound."""
    if backup is None:
        return False
    is_held = bt.Store(db).restored() is not None
    if backup.resolve() == db.resolve():
        return not is_held
    if restoring.began_as(db, backup):
        return replace and not is_held
    if not replace:
        raise bt.Error(
            f"{db} is sound, and may know more than {backup}. "
            "Give --replace to set it aside all the same."
        )
    return True


def _print_next_steps(again: str, operator: Operator) -> None:
    say()
    say("The store is still held.")
    operator.warn_of_repeats()
    if not operator.has_signals:
        say(f"Next: {again} --signals FILE  # the signals since the backup, if not yet given")
    say(f"Next: {again}  # asks on a terminal; or give --happened, --cancel and --release")
    say(f"Next: {again} --release-all  # once all that is left should go ahead")
