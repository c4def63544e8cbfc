"""What a knowledge provider is. It knows nothing of trees, prompts or stores."""

from collections.abc import Awaitable, Sequence
from typing import Protocol

from pydantic import BaseModel


class Passage(BaseModel, frozen=True):
    """A piece of a document. `source` says which document."""

    source: str
    text: str


class Knowledge(Protocol):
    def search(self, query: str, limit: int) -> Sequence[Passage] | Awaitable[Sequence[Passage]]:
        """At most `limit` passages, the best first. `query` is anybody's text. Sync or async."""
