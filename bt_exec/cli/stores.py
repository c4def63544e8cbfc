"""The store that --db or --temporal names, for the commands that read or answer."""

import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, overload

import typer

import bt_exec as bt
from bt_exec.cli.exits import WrongCall
from bt_exec.cli.options import Db, DbFile, OnTemporal, OptionalDb, Place, WholeDb
from bt_exec.cli.output import command_line, warn
from bt_exec.drivers.store import files
from bt_exec.views.text import moment

if TYPE_CHECKING:
    from bt_exec.drivers.store.any_store import AnyStore

DB = "BT_EXEC_DB"

_OPTIONS = {
    "db": (Path, "PATH", "The store."),
    "temporal": (str, "HOST:PORT", "A Temporal server, in place of --db."),
    "unit": (str, "NAME", "With --temporal, if it runs several units."),
    "partition": (str, "NAME", "With --temporal, if the unit has several partitions."),
}
_OPTIONS_OF: dict[object, list[str]] = {
    DbFile: ["db"],
    WholeDb: ["db", "temporal"],
    Db: [*_OPTIONS],
    OptionalDb: [*_OPTIONS],
}

# Their users would otherwise wait for work that does not go on.
_SHOW_A_HOLD = ("run", "serve", "mcp", "runs", "send")
_NEED_NO_FILE = ("run", "serve")


@overload
def open_store(db: Path) -> "bt.Store": ...
@overload
def open_store(db: OnTemporal) -> "AnyStore": ...
def open_store(db: Place) -> "AnyStore":
    if isinstance(db, OnTemporal):
        from bt_exec.cli.on_temporal import open_partition

        return open_partition(db)
    if not os.path.exists(local(db)):
        from bt_exec.drivers.store.damage import require_sound

        require_sound(db)
        raise WrongCall(f"there is no store at {db}. `bt-exec run` makes one.")
    return bt.Store(db)


def _warn_if_held(db: Path) -> None:
    """A store that cannot be read is left for the command to refuse, in its own words."""
    from bt_exec.drivers.store.restoring import held_since

    if taken := held_since(db):
        again = command_line("restore", "APP", "--as", "NAME", "--db", db)
        warn(
            f"warning: {db} is from a backup of {moment(taken)} UTC, so its calls with an effect "
            f"are held. To go through them, with no executive up: {again}"
        )


def local(given: files.StorePath) -> Path:
    """The path of a store or a backup."""
    try:
        return files.path_of(given)
    except bt.StoreError as error:
        raise WrongCall(str(error)) from None


def on_any_store(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command that has a `db` the options that name a file or a partition."""
    signature = inspect.signature(command, eval_str=True)
    own = dict(signature.parameters)
    if "db" not in own:
        return command
    kind = own.pop("db").annotation
    # Where a store is optional it changes what the command does, so no setting may supply it.
    is_required = kind != OptionalDb
    # An application says which unit it is.
    added = [name for name in _OPTIONS_OF[kind] if not (name == "unit" and "app" in own)]

    @functools.wraps(command)
    def with_a_place(**arguments: Any) -> None:
        place = _place(**{name: arguments.pop(name) for name in added})
        if place is None and is_required:
            if not os.environ.get(DB):
                or_temporal = " or --temporal HOST:PORT" * ("temporal" in added)
                raise WrongCall(f"which store? Give --db PATH{or_temporal}, or set {DB}.")
            place = Path(os.environ[DB])
        if isinstance(place, Path) and not _needs_no_file(command, place):
            place = local(place)
            if command.__name__ in _SHOW_A_HOLD:
                _warn_if_held(place)
        command(**arguments, db=place)

    parameters = [*own.values(), *(_parameter(name, is_required) for name in added)]
    with_a_place.__annotations__ = {each.name: each.annotation for each in parameters}
    vars(with_a_place)["__signature__"] = signature.replace(parameters=parameters)
    return with_a_place


def _needs_no_file(command: Callable[..., None], db: Path) -> bool:
    return command.__name__ in _NEED_NO_FILE and str(db) == files.MEMORY


def _parameter(name: str, needs_a_store: bool) -> inspect.Parameter:
    kind, metavar, words = _OPTIONS[name]
    if name == "db" and needs_a_store:
        words += f" By default ${DB}."
    option = Annotated[kind | None, typer.Option(f"--{name}", metavar=metavar, help=words)]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)


def _place(
    db: Path | None,
    temporal: str | None = None,
    partition: str | None = None,
    unit: str | None = None,
) -> Place | None:
    if temporal is None:
        if unit is not None or partition is not None:
            raise WrongCall("--unit and --partition go with --temporal. A file holds only one.")
        return db
    if db is not None:
        raise WrongCall("--db and --temporal each name a store. Drop one.")
    return OnTemporal(temporal, unit, partition)
