"""Reading a unit a page at a time, so that no request's cost grows with the store."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from bt_exec.kernel.state.records import RunRecord, RunStatus
from bt_exec.query.records import Records, is_listed
from bt_exec.query.rows import Entry, Run

T = TypeVar("T")
Order = Literal["oldest", "newest"]

MOST_SEARCHED = 5_000


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    """While `next` is not null there may be more, even after a short page. Give it as `after`."""

    items: list[T]
    next: int | None


@dataclass(frozen=True, slots=True)
class RunFilter:
    status: RunStatus | None = None
    tree: str | None = None
    mode: str | None = None
    key: str | None = None
    responses: bool = False
    text: str = ""
    """A part of its key, or its whole id, in any case."""

    def admits(self, run: RunRecord) -> bool:
        pairs = ((self.tree, run.tree), (self.mode, run.mode), (self.key, run.key))
        is_match = all(wanted in (None, found) for wanted, found in pairs)
        if self.text:
            is_match &= is_like(self.text, run.id, run.key)
        return is_match and (self.responses or is_listed(run))


def is_like(text: str, run_id: str, key: str | None) -> bool:
    """A part of its key, or its whole id, in any case."""
    return text.casefold() == run_id or text.casefold() in (key or "").casefold()


class Paged(Records):
    @abstractmethod
    def runs_page(self, wanted: RunFilter, after: int | None, limit: int) -> Page[Run]:
        """Newest first."""

    @abstractmethod
    def run_counts(self) -> dict[RunStatus, int]:
        """Reflexes' responses included."""

    @abstractmethod
    def ledger_page(
        self,
        after: int | None,
        limit: int,
        *,
        run: str | None = None,
        kind: str | None = None,
        order: Order = "oldest",
    ) -> Page[Entry]:
        """`run` is an id."""

    @abstractmethod
    def position(self) -> int:
        """The `seq` of the ledger's latest entry."""
