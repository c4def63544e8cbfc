"""A mapping in the world that is stored and watched row by row."""

from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any, TypeVar, get_args

from pydantic import GetCoreSchemaHandler
from pydantic_core import core_schema

K = TypeVar("K")
V = TypeVar("V")


class Table(MutableMapping[K, V]):
    """Use it like a dict, as a field of the world. The order of its rows is not promised.

    Reading a row costs one row and subscribes to that row. Iterating, or `len`, subscribes
    to all of them.
    """

    def __init__(self, rows: Mapping[K, V] | None = None) -> None:
        self._rows = dict(rows or {})

    def __getitem__(self, key: K) -> V:
        return self._rows[key]

    def __setitem__(self, key: K, value: V) -> None:
        self._rows[key] = value

    def __delitem__(self, key: K) -> None:
        del self._rows[key]

    def __iter__(self) -> Iterator[K]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"Table({dict(self)!r})"

    @classmethod
    def __get_pydantic_core_schema__(
        cls, source: Any, handler: GetCoreSchemaHandler
    ) -> core_schema.CoreSchema:
        key, value = get_args(source) or (Any, Any)
        rows = core_schema.dict_schema(handler.generate_schema(key), handler.generate_schema(value))
        as_dict = core_schema.plain_serializer_function_ser_schema(dict, return_schema=rows)
        return core_schema.no_info_after_validator_function(Table, rows, serialization=as_dict)
