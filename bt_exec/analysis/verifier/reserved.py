"""The numbers that the search keeps for itself.

Its ledger begins at a large, odd place, and its still clock shows an odd time. So a position or an
instant is known by its value even where no type says what it is, as in a node's memory.
"""

from collections.abc import Iterator

POSITIONS = range(731_100_000_000, 732_000_000_000)
INSTANTS = range(7 * 10**15, 8 * 10**15)


def scalars_in(data: object) -> Iterator[object]:
    """Of decoded JSON, with the names of its members."""
    if isinstance(data, dict | list):
        for part in [*data, *data.values()] if isinstance(data, dict) else data:
            yield from scalars_in(part)
    else:
        yield data
