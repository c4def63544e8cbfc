"""The store's tables, and how a file is opened, recognised and claimed."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from msgspec import DecodeError

from bt_exec.drivers.store import files, leaves, locks
from bt_exec.drivers.store.checksums import Damaged
from bt_exec.drivers.store.files import beside
from bt_exec.drivers.store.inbox import IS_COMMAND
from bt_exec.model.errors import StoreError

APPLICATION_ID = int.from_bytes(b"btex")
FORMAT = 2
BUSY_SECONDS = 30
PAGES_IN_THE_LOG = 200
GLANCE_SECONDS = 0.02
READER_SECONDS = 2
"""How long a checkpoint waits for readers. One that stays longer makes it, as it closes."""

# A `body` begins with its own checksum. No statement may have a semicolon within it.
_TABLES = f"""
CREATE TABLE tail (id INTEGER PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE state (
    id INTEGER PRIMARY KEY, low TEXT NOT NULL, size INTEGER NOT NULL, body BLOB NOT NULL
);
CREATE UNIQUE INDEX state_by_key ON state (low);
INSERT INTO state VALUES (1, '', 0, x'{leaves.EMPTY.hex()}');
CREATE TABLE large (key TEXT PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE runs (number INTEGER PRIMARY KEY, status TEXT NOT NULL);
CREATE INDEX runs_by_status ON runs (status);
CREATE TABLE ledger (last INTEGER PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE ledger_index (term TEXT, chunk INTEGER, PRIMARY KEY (term, chunk)) WITHOUT ROWID;
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL,
    kind TEXT NOT NULL, data TEXT NOT NULL, checksum INTEGER NOT NULL
);
CREATE INDEX inbox_commands ON inbox (id) WHERE {IS_COMMAND};
CREATE TABLE replies (id INTEGER PRIMARY KEY, reply TEXT NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE notes (
    key TEXT PRIMARY KEY, value TEXT NOT NULL, checksum INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE custody (opening INTEGER, is_open INTEGER, origin INTEGER, checksum INTEGER NOT NULL);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT}
"""

SIMULATION = "this store holds a simulation, so it can only be read. Use another."

_RESTORE = "Restore it from a backup, with `bt-exec restore`."
_ADVICE = {
    sqlite3.SQLITE_FULL: "Free some space, and try again.",
    sqlite3.SQLITE_IOERR: "The disk may be full or failing. Mend that, and try again.",
    sqlite3.SQLITE_BUSY: "Another program has a transaction open on it. End that, and try again.",
    sqlite3.SQLITE_CORRUPT: f"It is damaged or cut short. {_RESTORE}",
    sqlite3.SQLITE_NOTADB: "Name another file, or restore this one from a backup.",
}


class NotOurs(StoreError):
    """The file is not a damaged store, but something that this release should leave alone."""


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except Damaged as error:
        raise StoreError(f"{path} has a damaged record ({error}). {_RESTORE}") from error
    except sqlite3.Error as error:
        # The low byte of an extended code is its primary code.
        advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        raise StoreError(f"{path}: {error}. {advice}" if advice else f"{path}: {error}") from error
    except OSError as error:
        raise StoreError(f"{path}: {error.strerror or error}") from error
    except UnicodeDecodeError as error:
        # SQLite's own message quotes a name that is damaged.
        raise StoreError(f"{path} has a damaged record (it is not text). {_RESTORE}") from error
    except DecodeError as error:
        raise StoreError(f"{path} has a damaged record ({error}). {_RESTORE}") from error


def connect(path: Path) -> sqlite3.Connection:
    """Open a store that exists."""
    with explained(path):
        if not is_store(path):
            raise StoreError(f"there is no store at {path}. `bt-exec run` makes one.")
        return _connect(path, "rw")


def look(path: Path) -> sqlite3.Connection:
    """Open a file that may yet be refused. Closing a writable connection would checkpoint a log."""
    return _connect(path, "ro" if beside(path, "wal").exists() else "rw")


def connect_alone(path: Path) -> sqlite3.Connection:
    """Read the one file, as if it had no log. It takes no lock, and makes no file."""
    return _connect(path, "ro&immutable=1")


def is_store(path: Path) -> bool:
    """False if there is nothing there yet. Anything else but a store of ours is refused."""
    if path.is_dir():
        raise NotOurs(f"{path} is a folder. Name a file for the store.")
    if not path.exists():
        return False
    # In this order, because a store that is being made gets its first page before its log.
    has_log, size = files.has_log(path), path.stat().st_size
    if size == 0 and has_log:
        # SQLite would delete the log, and start afresh.
        raise StoreError(f"{path} has been cut short: it is empty, but has a log. {_RESTORE}")
    if size == 1:
        # SQLite would take it for an empty file, and write over it.
        raise StoreError(f"{path}: file is not a database")
    with closing(look(path)) as db:
        application, version, page_size, tables = db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_schema)"
            " FROM pragma_application_id, pragma_user_version, pragma_page_size"
        ).fetchone()
    if (application, version, tables) == (0, 0, 0):
        return False
    if application != APPLICATION_ID:
        raise NotOurs(f"{path} is a database, but not a bt-exec store. Name another file.")
    if version > FORMAT:
        raise NotOurs(
            f"{path} has format {version}, from a newer release; this one reads up to {FORMAT}. "
            "Upgrade bt-exec."
        )
    if version < 1:
        raise StoreError(f"{path} has a damaged record (the number of its format). {_RESTORE}")
    if size % page_size and not has_log:
        # SQLite would read zeros for the rest of the last page.
        raise StoreError(f"{path} has been cut short, in the middle of a page. {_RESTORE}")
    return True


def create(path: Path) -> None:
    files.make(path.resolve())
    files.tighten(path)
    with closing(_connect(path, "rw")) as db:
        use_a_log(db, path)
        db.execute("BEGIN IMMEDIATE")
        make_tables(db)
        db.commit()


def make_tables(db: sqlite3.Connection) -> None:
    # Not as a script, which would end the transaction.
    for statement in _TABLES.split(";"):
        db.execute(statement)


def close_as_a_simulation(db: sqlite3.Connection) -> None:
    """An executive would make real calls for simulated runs. It now fails before its first."""
    for table in ("tail", "ledger", "inbox"):
        db.execute(
            f"CREATE TRIGGER simulated_{table} BEFORE INSERT ON {table}"
            f" BEGIN SELECT RAISE(ABORT, '{SIMULATION}'); END"
        )


def is_simulation(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_schema WHERE name = 'simulated_inbox'").fetchone())


@contextmanager
def waiting(db: sqlite3.Connection, seconds: float) -> Iterator[None]:
    """Within it, the connection waits only so long for a lock."""
    db.execute(f"PRAGMA busy_timeout = {int(min(seconds, BUSY_SECONDS) * 1000)}")
    try:
        yield
    finally:
        db.execute(f"PRAGMA busy_timeout = {int(BUSY_SECONDS * 1000)}")


def use_a_log(db: sqlite3.Connection, path: Path) -> None:
    if db.execute("PRAGMA journal_mode = WAL").fetchone() != ("wal",):
        raise StoreError(f"{path} cannot use a write-ahead log. Put it on a local disk.")


def claim(path: Path) -> locks.Lock:
    """Take the lock that one executive holds. It goes when this is closed, or the process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not files.size_of(path):
        # A lock with no mark, beside an empty file, would look like an old store that was emptied.
        files.make_beside(path, "mark")
    files.make_beside(path, "lock")
    # Long enough to outwait another process that is only asking `is_claimed`.
    if lock := _lock(path, 10 * GLANCE_SECONDS):
        return lock
    raise StoreError(f"another executive is using {path}. Stop it first.")


def is_claimed(path: Path, patience: float = GLANCE_SECONDS) -> bool:
    if not beside(path, "lock").exists():
        return False
    if lock := _lock(path, patience):
        lock.close()
    return lock is None


def _lock(path: Path, patience: float) -> locks.Lock | None:
    with ExitStack() as opened:
        lock = opened.enter_context(closing(locks.Lock(beside(path, "lock"))))
        if not lock.take(patience):
            return None
        opened.pop_all()
    return lock


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.resolve().as_uri()}?mode={mode}"
    with locks.opening:
        db = sqlite3.connect(
            uri, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
    try:
        db.execute("PRAGMA synchronous = FULL")
        db.execute("PRAGMA fullfsync = ON")
        # A log that is written over syncs faster than one that grows.
        db.execute(f"PRAGMA wal_autocheckpoint = {PAGES_IN_THE_LOG}")
        # What is pruned must not stay in free pages. Builds of SQLite differ in their default.
        db.execute("PRAGMA secure_delete = ON")
    except sqlite3.Error:
        db.close()
        raise
    return db
