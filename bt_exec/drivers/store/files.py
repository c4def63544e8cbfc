"""A store's files: what may name one, which lie beside it, and who can read them."""

import logging
import os
import re
import stat
import threading
from contextlib import suppress
from pathlib import Path

from bt_exec.model.errors import StoreError

StorePath = str | os.PathLike[str]

MEMORY = ":memory:"
PRIVATE = 0o600
SHARED = 0o660
"""No umask gives an SQLite file this mode, so whoever set it meant to share the store."""
SIDE_FILES = ("wal", "shm", "lock", "mark", "traced")

# `Path` folds "://" to ":/", and may have put a folder in front. One letter is a Windows drive.
_URL = re.compile(r"(?i)^\s*(file|sqlite3?|jdbc):|(?:^|[\s/\\\"'=])([a-z][\w+.-]+):(?:[/\\]|$)")
_making = threading.Lock()


def path_of(given: StorePath) -> Path:
    """Refuses a URL, without quoting it: it may hold a password."""
    if url := _URL.search(os.fspath(given)):
        raise StoreError(
            f"the {url[1] or url[2]}: URL is not a path. A store or a backup is an SQLite file on "
            "a local disk. Name one, such as desk.db."
        )
    if (path := Path(given)).name == MEMORY and not path.exists():
        raise StoreError(
            "a store in :memory: has no file, so only its own executive can reach it. Name a file."
        )
    return path


def means_no_file(given: StorePath) -> bool:
    """Where an executive is given its store. To take a file for memory would lose its work."""
    if (is_memory := os.fspath(given) == MEMORY) and os.path.lexists(given):
        raise StoreError(
            f"{MEMORY} means no file, but a file here has that name. Give its absolute path, or "
            "move it away."
        )
    return is_memory


def beside(path: Path, ending: str) -> Path:
    return Path(f"{path.resolve()}-{ending}")


def size_of(file: Path) -> int:
    try:
        return file.stat().st_size
    except (FileNotFoundError, NotADirectoryError):
        return 0


def has_log(path: Path) -> bool:
    return size_of(beside(path, "wal")) > 0


def require_new(path: Path, purpose: str) -> None:
    for taken in (path, beside(path, "wal")):
        if os.path.lexists(taken):
            raise StoreError(f"{taken} exists already. Name a new file for the {purpose}.")


def mode_of(path: Path) -> int:
    """The mode that the store's files should have."""
    is_shared = path.exists() and stat.S_IMODE(path.stat().st_mode) == SHARED
    return SHARED if is_shared else PRIVATE


def make(file: Path, mode: int = PRIVATE) -> bool:
    """Make it empty. False if it is there already.

    Closing any descriptor of a file drops the process's POSIX locks on it. So a file that exists
    is not opened, and no other thread gets past here to lock a new one until it is closed.
    """
    with _making, suppress(FileExistsError):
        os.close(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))
        _set_mode(file, mode)
        return True
    return False


def make_beside(path: Path, ending: str) -> Path:
    if make(file := beside(path, ending), mode_of(path)):
        hand_over(file, path)
    return file


def hand_over(file: Path, like: Path) -> None:
    """What root makes for a store must not lock the store's owner out. Others cannot do this."""
    if os.name == "posix":
        with suppress(OSError):
            status = like.stat()
            os.chown(file, status.st_uid, status.st_gid, follow_symlinks=False)


def tighten(path: Path) -> None:
    """SQLite gives the store's mode to each -wal and -shm that it makes from now on."""
    mode = mode_of(path)
    for file in (path, *(beside(path, ending) for ending in SIDE_FILES)):
        _set_mode(file, mode)


def sync(path: Path) -> None:
    """Not for a file on which this process may hold a lock."""
    if path.is_dir() and os.name != "posix":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _set_mode(file: Path, mode: int) -> None:
    try:
        if os.name == "posix" and stat.S_IMODE(file.stat().st_mode) != mode:
            file.chmod(mode)
    except FileNotFoundError:
        pass
    except OSError as error:
        logging.getLogger("bt_exec").warning(
            "%s cannot be kept from other users (%s). Have its owner give it the mode %o.",
            file,
            error.strerror,
            mode,
        )
