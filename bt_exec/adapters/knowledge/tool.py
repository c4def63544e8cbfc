"""A search is a call like any other, so it is gated, recorded, and not made again on a restart."""

import inspect
from collections.abc import Awaitable, Sequence
from itertools import islice
from typing import Any, Unpack

from bt_exec.adapters.knowledge.index import MemoryKnowledge
from bt_exec.adapters.knowledge.provider import Knowledge, Passage
from bt_exec.model.errors import require
from bt_exec.model.tool import Terms, Tool
from bt_exec.model.unit import Unit


def search_tool(
    unit: Unit, provider: Knowledge, /, *, limit: int = 5, **terms: Unpack[Terms]
) -> Tool:
    """Declare a tool with no effect, from a `query` to at most `limit` passages.

    `terms` are those of `Unit.tool`. The name is "search" unless they give another.
    """
    where = f"tool {terms.get('name', 'search')}"
    can_search = callable(getattr(provider, "search", None)) and not isinstance(provider, type)
    require(can_search, where, "the provider", provider, "It needs search(query, limit).")
    require(type(limit) is int and limit > 0, where, "limit", limit, "Give 1 or more.")

    async def when_found(found: Awaitable[Sequence[Passage]]) -> list[Passage]:
        return [*islice(await found, limit)]

    def search(query: str) -> Any:
        """Search the documents by keywords. Gives the best passages first, with their sources."""
        found = provider.search(query, limit)
        return when_found(found) if inspect.isawaitable(found) else [*islice(found, limit)]

    search.__annotations__["return"] = list[Passage]
    usual: Terms = {"effect": "none"}
    if isinstance(provider, MemoryKnowledge):
        usual["simulate"] = search
    return unit.tool(search, **(usual | terms))
