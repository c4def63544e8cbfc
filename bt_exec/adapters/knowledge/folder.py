"""Knowledge from the text files in a folder, as they are at the time of each search."""

import codecs
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from bt_exec.adapters.knowledge.index import MemoryKnowledge
from bt_exec.adapters.knowledge.provider import Passage
from bt_exec.model.errors import DefinitionError, Error


class FolderKnowledge:
    """Searches the files at any depth under `path` whose names end in one of `suffixes`.

    Hidden files, and links that lead out of the folder, are left out.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, suffixes: Iterable[str] = (".md", ".rst", ".txt")
    ) -> None:
        self._root = Path(path).absolute()
        if not self._root.is_dir():
            raise DefinitionError(f"FolderKnowledge: there is no folder {self._root}.")
        listed = [suffixes] if isinstance(suffixes, str) else suffixes
        self._suffixes = tuple(suffix.lower().lstrip("*") for suffix in listed)
        self._index = MemoryKnowledge()
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._lock = threading.Lock()

    def search(self, query: str, limit: int = 5) -> list[Passage]:
        """The passages that share words with `query`, the best first."""
        with self._lock:
            try:
                self._catch_up()
            except OSError as error:
                raise Error(f"cannot read {error.filename}: {error.strerror}") from None
            return self._index.search(query, limit)

    def _catch_up(self) -> None:
        root = self._root.resolve()
        stamps: dict[str, tuple[int, ...]] = {}
        changed: dict[str, str] = {}
        for path in self._files(root):
            source = path.relative_to(root).as_posix()
            # It may be removed at any moment.
            with suppress(FileNotFoundError):
                status = path.stat()
                stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
                if self._stamps.get(source) != stamp:
                    changed[source] = _decoded(path.read_bytes())
                stamps[source] = stamp
        self._index.update(dict.fromkeys(self._stamps.keys() - stamps.keys()) | changed)
        self._stamps = stamps

    def _files(self, root: Path) -> Iterator[Path]:
        for folder, folders, names in os.walk(root, onerror=_raise):
            folders[:] = [name for name in folders if not name.startswith(".")]
            for name in names:
                if name.lower().endswith(self._suffixes) and not name.startswith("."):
                    path = Path(folder, name)
                    if path.is_file() and _stays_within(root, path):
                        yield path


def _stays_within(root: Path, path: Path) -> bool:
    return not path.is_symlink() or path.resolve().is_relative_to(root)


def _raise(error: OSError) -> None:
    """A folder that cannot be read must not pass for one that has nothing on the matter."""
    raise error


def _decoded(content: bytes) -> str:
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
