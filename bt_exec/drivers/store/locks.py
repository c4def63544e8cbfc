"""Locks that outlast a tool which opens, copies or zips the store's folder.

SQLite's locks belong to the process, which loses them when it closes any descriptor of their file.
These belong to one open file. A fork would share that, so the child closes it at once.
"""

import os
import struct
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bt_exec.drivers.store import files

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

RETRY_SECONDS = 0.001

opening = threading.Lock()
"""Held to open or close a file that may be locked, and over a fork."""


class _Bytes(NamedTuple):
    start: int
    length: int


# The bytes that SQLite locks: to write a file, to have a store open, and to have its -shm open.
_RESERVED = _Bytes(0x40000001, 1)
_SHARED = _Bytes(0x40000002, 510)
_IN_USE = _Bytes(128, 1)

_descriptors: dict[object, int] = {}
_spent_pins: list["Pins"] = []


class Lock:
    """One holder at a time, among threads and processes. It goes when its process dies."""

    def __init__(self, file: Path) -> None:
        with opening:
            _descriptors[self] = os.open(file, os.O_RDWR)

    def take(self, patience: float) -> bool:
        give_up = time.monotonic() + patience
        while True:
            try:
                _set(_descriptors[self], is_held=True)
            except (BlockingIOError, PermissionError):
                if time.monotonic() >= give_up:
                    return False
                time.sleep(RETRY_SECONDS)
            else:
                return True

    def release(self) -> None:
        if (descriptor := _descriptors.get(self)) is not None:
            with suppress(PermissionError):  # Windows says so if it is not held.
                _set(descriptor, is_held=False)

    def close(self) -> None:
        # A child that is just being started may still share the open file.
        self.release()
        with opening:
            _close(self)


class Pins:
    """Doubles the locks by which SQLite says that this process has a store open.

    Without them, another program would delete the -wal as it closed the store, or empty the -shm
    as it opened it. Only Linux has the means.
    """

    def __init__(self, path: Path) -> None:
        self._places = [(path, _SHARED), (files.beside(path, "shm"), _IN_USE)]
        self._file: tuple[int, int] | None = None

    @contextmanager
    def held(self) -> Iterator[None]:
        """Within the life of a connection, since the last to close must find the store free."""
        if sys.platform != "linux" or not _has_open_file_locks():
            yield
            return
        with opening:
            self._file = _identity(self._places[0][0])
            for file, place in self._places:
                _descriptors[self, place] = os.open(file, os.O_RDONLY)
                _set_on_linux(_descriptors[self, place], fcntl.F_RDLCK, place)
        try:
            yield
        finally:
            for _, place in self._places:
                if (descriptor := _descriptors.get((self, place))) is not None:
                    # SQLite gets back what it may have lost.
                    fcntl.lockf(descriptor, fcntl.LOCK_SH, place.length, place.start)
                    _set_on_linux(descriptor, fcntl.F_UNLCK, place)

    def close(self) -> None:
        """It would drop the locks of this process's other connections, so it may be put off."""
        if self._file is None:
            return
        with opening:
            _spent_pins.append(self)
            in_use = _files_open_elsewhere()
            for pins in [each for each in _spent_pins if each._file not in in_use]:
                _spent_pins.remove(pins)
                for _, place in pins._places:
                    _close((pins, place))


def _set(descriptor: int, *, is_held: bool) -> None:
    """Each way also keeps out an older release, which held the lock file through SQLite."""
    if sys.platform == "win32":
        os.lseek(descriptor, _RESERVED.start, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK if is_held else msvcrt.LK_UNLCK, 1)
    elif _has_open_file_locks():
        _set_on_linux(descriptor, fcntl.F_WRLCK if is_held else fcntl.F_UNLCK, _RESERVED)
    else:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB if is_held else fcntl.LOCK_UN)


def _set_on_linux(descriptor: int, kind: int, place: _Bytes) -> None:
    if sys.platform == "linux":
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", kind, 0, *place, 0))


@cache
def _has_open_file_locks() -> bool:
    """Some systems that pass for Linux lack them."""
    if sys.platform != "linux" or not hasattr(fcntl, "F_OFD_SETLK"):
        return False
    with suppress(OSError), open(os.devnull, "rb") as file:
        _set_on_linux(file.fileno(), fcntl.F_UNLCK, _RESERVED)
        return True
    return False


def _files_open_elsewhere() -> set[tuple[int, int]]:
    found, ours = set(), set(_descriptors.values())
    with suppress(OSError):
        for name in os.listdir("/proc/self/fd"):
            with suppress(OSError):
                if int(name) not in ours:
                    found.add(_identity(int(name)))
    return found


def _identity(file: Path | int) -> tuple[int, int]:
    status = os.stat(file)
    return status.st_dev, status.st_ino


def _close(owner: object) -> None:
    if (descriptor := _descriptors.pop(owner, None)) is not None:
        os.close(descriptor)


def _let_go_in_the_child() -> None:
    for owner in [*_descriptors]:
        _close(owner)
    opening.release()


if sys.platform != "win32":
    os.register_at_fork(
        before=opening.acquire, after_in_parent=opening.release, after_in_child=_let_go_in_the_child
    )
