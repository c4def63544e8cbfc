"""How far something that follows the ledger has come, in a small file beside the store."""

from contextlib import suppress
from pathlib import Path

from bt_exec.drivers.store import files


class Bookmark:
    """It is only a help: if it is lost, so is what lay between it and the ledger's end."""

    def __init__(self, store: Path | None, name: str) -> None:
        """A store that has no file does not outlive its follower, so it gets none."""
        self._path = store and files.beside(store, name)

    def read(self, end: int) -> int:
        """One that is missing, spoilt or past the end, as after a restore, is at the `end`."""
        if self._path is None:
            return end
        try:
            return min(max(int(self._path.read_text(encoding="ascii")), 0), end)
        except (OSError, ValueError):
            return end

    def write(self, seq: int) -> None:
        if self._path is None:
            return
        draft = Path(f"{self._path}-new")
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            files.make(draft)
            draft.write_text(f"{seq}\n", encoding="ascii")
            draft.replace(self._path)
