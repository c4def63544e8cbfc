"""Puts a backup in a store's place. Whatever was there is kept in a folder beside it."""

import os
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from bt_exec.drivers.store import damage, files, schema
from bt_exec.drivers.store.backup import stamp
from bt_exec.drivers.store.checksums import Damaged
from bt_exec.drivers.store.damage import Standing
from bt_exec.drivers.store.tables import require_intact, tables_of
from bt_exec.kernel.state import keys
from bt_exec.model.clock import to_datetime
from bt_exec.model.errors import StoreError
from bt_exec.query.records import meta_of


def put_in_place(backup: Path, path: Path, unit: str) -> Path | None:
    """Gives the folder of the old files, if any. Nothing moves unless the backup is good.

    `backup` may be any copy of a store, or the damaged store itself.
    """
    path = path.resolve()
    with schema.explained(path):
        if path.is_dir():
            raise StoreError(f"{path} is a folder. Name a file for the store.")
        if backup.resolve() != path and schema.is_claimed(backup):
            raise StoreError(f"an executive is using {backup}. Copy it with `bt-exec backup`.")
        with (
            closing(schema.claim(path)),
            tempfile.TemporaryDirectory(prefix=".restore-", dir=path.parent) as folder,
        ):
            draft = _readable_copy(backup, Path(folder))
            with closing(schema.connect(draft)) as db:
                meta = tables_of(db).meta()
            if meta.unit != unit:
                holds = f"belongs to the unit '{meta.unit}'" if meta.unit else "is empty"
                raise StoreError(f"{backup} {holds}. Name a backup of '{unit}'.")
            stamp(draft, meta.now or 0)
            old = path if path.exists() else files.beside(path, "lock")
            draft.chmod(files.mode_of(old))
            files.hand_over(draft, old)
            return _swap(draft, path)


def began_as(path: Path, backup: Path) -> bool:
    """Whether the sound store at `path` was restored from this backup."""
    with schema.explained(path), closing(schema.look(path)) as db:
        now = Standing.of(db)
    with schema.explained(backup), closing(schema.connect_alone(backup)) as db:
        state = tables_of(db)
        meta, taken = meta_of(state), state.get(keys.BACKUP)
    return (now.identity, now.origin) == (meta.identity, int(taken) if taken else meta.now)


def held_since(path: Path) -> datetime | None:
    """When the backup was taken, if the store is one or is still held. It raises nothing."""
    with suppress(StoreError), schema.explained(path):
        is_alone = damage.is_backup_with_foreign_log(path)
        if is_alone or schema.is_store(path):
            with closing(schema.connect_alone(path) if is_alone else schema.look(path)) as db:
                db.execute("BEGIN")
                state = tables_of(db)
                restore, backup = meta_of(state).restore, state.get(keys.BACKUP)
            if restore and restore.last_run is None:
                return to_datetime(restore.taken)
            return to_datetime(int(backup)) if backup else None
    return None


def set_log_aside(path: Path) -> None:
    """Under the claim."""
    _move_side_files(path, _new_folder(path))


def _readable_copy(backup: Path, folder: Path) -> Path:
    """A log that was cut may no longer fit its file, which may still be whole without it."""
    has_log = files.has_log(backup) and not damage.has_foreign_log(backup)
    for with_log in (True, False) if has_log else (False,):
        draft = folder / f"store{with_log:d}"
        _copy(backup, draft)
        if with_log:
            _copy(files.beside(backup, "wal"), files.beside(draft, "wal"))
        if (fault := _fault_of(draft, backup)) is None:
            return draft
    raise StoreError(f"{backup} {fault}. Restore from a backup that is whole.")


def _copy(source: Path, to: Path) -> None:
    files.make(to)
    with schema.explained(source):
        shutil.copyfile(source, to)


def _fault_of(draft: Path, backup: Path) -> str | None:
    try:
        if schema.is_store(draft):
            with closing(schema.connect(draft)) as db:
                require_intact(db)
            return None
    except schema.NotOurs as error:
        raise StoreError(str(error).replace(str(draft), str(backup))) from error
    except Damaged as error:
        return f"is damaged, in {error}"
    except (sqlite3.DatabaseError, StoreError):
        pass
    return "is damaged, or is not a store"


def _swap(draft: Path, path: Path) -> Path | None:
    """At no moment does the place look as if no store had been there."""
    aside = _new_folder(path) if path.exists() or files.has_log(path) else None
    if aside and path.exists():
        try:
            os.link(path, aside / path.name)
        except OSError:
            _copy(path, aside / path.name)
            files.sync(aside / path.name)
    if aside:
        _move_side_files(path, aside)
    draft.replace(path)
    files.sync(path.parent)
    return aside


def _new_folder(path: Path) -> Path:
    name = f"{path.resolve().name}.before-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-"
    return Path(tempfile.mkdtemp(prefix=name, dir=path.resolve().parent))


def _move_side_files(path: Path, aside: Path) -> None:
    """The mark stays too, until the next writer adopts it."""
    if (mark := files.beside(path, "mark")).exists():
        _copy(mark, aside / mark.name)
    for ending in ("wal", "shm"):
        if (file := files.beside(path, ending)).exists():
            file.replace(aside / file.name)
    files.sync(aside)
    files.sync(aside.parent)
