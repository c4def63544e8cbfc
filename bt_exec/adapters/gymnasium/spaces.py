"""The values of a Gymnasium space as a pydantic type, with plain numbers and lists as its JSON.

JSON has no NaN or infinity, and a monitor must see both. So NaN is null, and infinity is a word.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from gymnasium import Space, spaces
from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

from bt_exec.model.errors import DefinitionError, brief

_SPELT = {None: math.nan, "Infinity": math.inf, "-Infinity": -math.inf}


class NotWhole(ValueError):
    """It has the right shape, but the space's integers cannot hold it."""


class Layout(ABC):
    """How the values of one space are made up."""

    @abstractmethod
    def take(self, value: Any) -> Any:
        """A copy with the space's own types, from a value or its JSON. Raises ValueError."""

    @abstractmethod
    def as_json(self, value: Any) -> Any: ...

    @abstractmethod
    def contains(self, value: Any) -> bool:
        """Whether what `take` has given is finite, and within the bounds."""

    @abstractmethod
    def zero(self) -> Any: ...

    @abstractmethod
    def schema(self) -> dict[str, Any]: ...


class _Numbers(Layout):
    def __init__(self, space: Space[Any], low: Any, high: Any) -> None:
        self._shape, self._dtype = space.shape or (), np.dtype(space.dtype)
        self._is_float = self._dtype.kind == "f"
        self._largest = float(np.finfo(self._dtype).max) if self._is_float else 0
        self._low = np.maximum(low, -self._largest) if self._is_float else low
        self._high = np.minimum(high, self._largest) if self._is_float else high

    def take(self, value: Any) -> Any:
        if type(value) is list and self._is_plain(value):
            return np.array(value, self._dtype)
        given = np.asarray(value)
        if given.dtype.kind not in "biuf":
            given = np.asarray(_read(value))
        if given.shape != self._shape:
            raise ValueError(f"its shape is {given.shape}, not {self._shape}")
        if given.dtype == self._dtype:
            return given.copy()
        with np.errstate(all="ignore"):
            taken = given.astype(self._dtype)
        if not self._is_float and (taken != given).any():
            raise NotWhole(f"it does not fit {self._dtype}")
        return taken

    def as_json(self, value: Any) -> Any:
        array = np.asarray(value)
        items = array.tolist()
        if not self._is_float or (array.ndim == 1 and math.isfinite(sum(items))):
            return items
        return items if np.isfinite(array).all() else _spelt(items)

    def contains(self, value: Any) -> bool:
        return bool(((self._low <= value) & (value <= self._high)).all())

    def zero(self) -> Any:
        return self.take(np.zeros(self._shape, self._dtype))

    def schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": "number" if self._is_float else "integer"}
        for size in reversed(self._shape):
            schema = {"type": "array", "items": schema, "minItems": size, "maxItems": size}
        return schema

    def _is_plain(self, items: list[Any]) -> bool:
        """Whether it is the usual JSON, which a step reads several times: one row of floats."""
        is_a_row = (len(items),) == self._shape and {*map(type, items)} == {float}
        return is_a_row and math.hypot(*items) < self._largest


class _Choice(_Numbers):
    """A Discrete's value is a scalar, and not an array with no axes."""

    def __init__(self, space: "spaces.Discrete[Any]") -> None:
        first = int(space.start)
        super().__init__(space, first, first + int(space.n) - 1)

    def take(self, value: Any) -> Any:
        if type(value) in (int, self._dtype.type) and self._low <= value <= self._high:
            return self._dtype.type(value)
        return super().take(value)[()]

    def as_json(self, value: Any) -> Any:
        return int(value)

    def contains(self, value: Any) -> bool:
        return bool(self._low <= value <= self._high)


class _Parts(Layout):
    """Of a Dict, or of a Tuple, whose parts are named by their places."""

    def __init__(self, space: "spaces.Dict | spaces.Tuple[Any]") -> None:
        self._is_dict = isinstance(space, spaces.Dict)
        named = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        self._parts: dict[Any, Layout] = {name: layout_of(part) for name, part in named}

    def take(self, value: Any) -> Any:
        if self._is_dict and not (isinstance(value, Mapping) and {*value} == {*self._parts}):
            raise ValueError(f"it is not a dict of {', '.join(map(str, self._parts))}")
        is_a_row = isinstance(value, tuple | list) or np.ndim(value) > 0
        if not self._is_dict and not (is_a_row and len(value) == len(self._parts)):
            raise ValueError(f"it is not a tuple of {len(self._parts)}")
        taken = {}
        for name, part in self._parts.items():
            try:
                taken[name] = part.take(value[name])
            except ValueError as error:
                raise type(error)(f"[{name!r}]: {error}") from None
        return self._whole(taken)

    def as_json(self, value: Any) -> Any:
        parts = {name: part.as_json(value[name]) for name, part in self._parts.items()}
        return parts if self._is_dict else [*parts.values()]

    def contains(self, value: Any) -> bool:
        return all(part.contains(value[name]) for name, part in self._parts.items())

    def zero(self) -> Any:
        return self._whole({name: part.zero() for name, part in self._parts.items()})

    def schema(self) -> dict[str, Any]:
        parts = {name: part.schema() for name, part in self._parts.items()}
        if self._is_dict:
            return {"type": "object", "properties": parts, "required": [*parts]}
        return {"type": "array", "prefixItems": [*parts.values()]}

    def _whole(self, parts: dict[Any, Any]) -> Any:
        return parts if self._is_dict else tuple(parts.values())


def layout_of(space: Space[Any]) -> Layout:
    match space:
        case spaces.Box():
            return _Numbers(space, space.low, space.high)
        case spaces.Discrete():
            return _Choice(space)
        case spaces.MultiDiscrete():
            return _Numbers(space, space.start, space.start + (space.nvec - 1))
        case spaces.MultiBinary():
            return _Numbers(space, 0, 1)
        case spaces.Tuple():
            return _Parts(space)
        case spaces.Dict() if all(type(name) is str for name in space.spaces):
            return _Parts(space)
    raise DefinitionError(
        f"the space {brief(repr(space), 80)} is not a Box, Discrete, MultiDiscrete or MultiBinary, "
        "or a Tuple of those, or a Dict of those with names as keys. Wrap the environment so that "
        "it has such a space."
    )


def field_for(space: Space[Any], *, bounded: bool = False) -> Any:
    """The type of a field or a tool's parameter that holds values of `space`, with its dtypes.

    It takes NaN, so that monitors can see it. If `bounded`, it takes only what is in the space.
    """
    layout = layout_of(space)

    def within_bounds(value: Any) -> Any:
        if not layout.contains(taken := layout.take(value)):
            shown = brief(str(layout.as_json(taken)).replace("None", "NaN"), 80)
            raise ValueError(f"{shown} is not in {brief(repr(space), 120)}")
        return taken

    return Annotated[
        Any,
        PlainValidator(within_bounds if bounded else layout.take),
        PlainSerializer(layout.as_json, when_used="json"),
        WithJsonSchema(layout.schema()),
    ]


def _spelt(numbers: Any) -> Any:
    if type(numbers) is list:
        return [*map(_spelt, numbers)]
    if math.isinf(numbers):
        return "Infinity" if numbers > 0 else "-Infinity"
    return None if math.isnan(numbers) else numbers


def _read(data: Any) -> Any:
    if isinstance(data, list | tuple):
        return [*map(_read, data)]
    try:
        return _SPELT[data] if isinstance(data, str | None) else float(data)
    except (KeyError, TypeError, OverflowError):
        raise ValueError(f"it holds a {type(data).__name__} where a number belongs") from None
