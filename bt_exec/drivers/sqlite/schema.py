"""The store's tables, and how a file is opened, recognised and claimed."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from bt_exec.drivers.sqlite.inbox import IS_COMMAND
from bt_exec.kernel import keys
from bt_exec.model.errors import StoreError

APPLICATION_ID = int.from_bytes(b"btex")
FORMAT = 1
BUSY_SECONDS = 30
GLANCE_SECONDS = 0.02

# SQLite uses an index on an expression only for a query that spells it the same way.
IS_RUN = f"key > '{keys.RUNS}' AND key < '{keys.RUNS}~'"
RUN_STATUS = "coalesce(json_extract(value, '$.status'), 'running')"

_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE ledger (
    seq INTEGER PRIMARY KEY, time INTEGER NOT NULL, kind TEXT NOT NULL, run TEXT,
    cause INTEGER, version TEXT NOT NULL, data TEXT NOT NULL
);
CREATE INDEX ledger_by_run ON ledger (run) WHERE run IS NOT NULL;
CREATE INDEX ledger_by_kind ON ledger (kind);
CREATE INDEX runs_by_status ON state ({RUN_STATUS}, key) WHERE {IS_RUN};
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL,
    kind TEXT NOT NULL, data TEXT NOT NULL
);
CREATE INDEX inbox_commands ON inbox (id) WHERE {IS_COMMAND};
CREATE TABLE replies (id INTEGER PRIMARY KEY, reply TEXT NOT NULL);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise StoreError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def connect(path: Path) -> sqlite3.Connection:
    """Open a store that exists."""
    with explained(path):
        if not is_store(path):
            raise StoreError(f"there is no store at {path}. `bt-exec run` makes one.")
        return _connect(path, "rw")


def is_store(path: Path) -> bool:
    """False if there is nothing there yet. Anything else but a store of ours is refused."""
    if path.is_dir():
        raise StoreError(f"{path} is a folder. Name a file for the store.")
    if not path.exists():
        return False
    if path.stat().st_size == 1:
        # SQLite would take it for an empty file, and write over it.
        raise StoreError(f"{path}: file is not a database")
    # Closing a writable connection would checkpoint a log, and so change a file that is refused.
    mode = "ro" if beside(path, "wal").exists() else "rw"
    with closing(_connect(path, mode)) as db:
        application, version, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_schema)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
    if (application, version, tables) == (0, 0, 0):
        return False
    if application != APPLICATION_ID:
        raise StoreError(f"{path} is a database, but not a bt-exec store. Name another file.")
    if version > FORMAT:
        raise StoreError(
            f"{path} has format {version}, from a newer release; this one reads up to {FORMAT}. "
            "Upgrade bt-exec."
        )
    return True


def create(path: Path) -> None:
    with closing(_connect(path, "rwc")) as db:
        if db.execute("PRAGMA journal_mode = WAL").fetchone() != ("wal",):
            raise StoreError(f"{path} cannot use a write-ahead log. Put it on a local disk.")
        db.executescript(_TABLES)


def claim(path: Path) -> sqlite3.Connection:
    """Take the lock that one executive holds. It goes when this is closed, or the process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Long enough to outwait another process that is only asking `is_claimed`.
    if lock := _lock(path, 10 * GLANCE_SECONDS):
        return lock
    raise StoreError(f"another executive is using {path}. Stop it first.")


def is_claimed(path: Path) -> bool:
    if not beside(path, "lock").exists():
        return False
    if lock := _lock(path, GLANCE_SECONDS):
        lock.close()
    return lock is None


def beside(path: Path, ending: str) -> Path:
    return Path(f"{path.resolve()}-{ending}")


def _lock(path: Path, patience: float) -> sqlite3.Connection | None:
    lock = sqlite3.connect(
        beside(path, "lock"), timeout=patience, isolation_level=None, check_same_thread=False
    )
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        # A reserved lock, which only one can hold, and which two that race cannot both miss.
        lock.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        lock.close()
        if error.sqlite_errorname.startswith("SQLITE_BUSY"):
            return None
        raise
    return lock


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.resolve().as_uri()}?mode={mode}"
    db = sqlite3.connect(
        uri, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )
    try:
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA fullfsync = ON")
    except sqlite3.Error:
        db.close()
        raise
    return db
