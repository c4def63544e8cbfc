"""Random pydantic types, each with a way to make values of it."""

import math
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass, make_dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import count
from typing import Annotated, Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import (
    AliasChoices,
    AliasPath,
    BaseModel,
    Field,
    PlainSerializer,
    PlainValidator,
    SecretBytes,
    SecretStr,
    create_model,
)
from pydantic.alias_generators import to_camel

BERLIN = ZoneInfo("Europe/Berlin")
Array = Annotated[np.ndarray, PlainValidator(np.asarray), PlainSerializer(np.ndarray.tolist)]


class Colour(Enum):
    RED = "red"


KEYS = {
    int: [0, -7, 2**70],
    str: ["", "a,b", "$bt", 'a\t"b"', "Infinity", "开"],
    bytes: [b"", b"abc", b"\x89PNG\xff\x00"],
    Decimal: [Decimal("1.10"), Decimal("-0." + "123456789" * 3)],
    date: [date(2026, 3, 2)],
    UUID: [UUID(int=7)],
    Colour: [Colour.RED],
    tuple[int, str]: [(1, "a,b"), (2, "")],
    datetime: [
        datetime(2026, 3, 2),
        datetime(2026, 3, 3, tzinfo=UTC),
        datetime(2026, 3, 28, 9, tzinfo=BERLIN),
        datetime(2026, 10, 25, 2, 30, fold=1, tzinfo=BERLIN),
    ],
}
ARRAYS = [np.zeros((0, 2)), np.array([[1, 2], [3, 4]], "uint8"), np.array([0.1, np.inf], "float32")]
LEAVES = KEYS | {
    bool: [True, False],
    float: [0.1, -0.0, 1e300, math.inf, -math.inf],
    time: [time(9, 30), time(9, tzinfo=BERLIN)],
    timedelta: [timedelta(days=-400, microseconds=1)],
    SecretStr: [SecretStr("hunter2")],
    SecretBytes: [SecretBytes(b"hunter2"), SecretBytes(b"hunter2\xff")],
    np.ndarray: [*ARRAYS, np.array([1 + 2j])],
    Array: ARRAYS,
    str | date: ["2026-03-02", date(2026, 3, 2)],
    list[int] | tuple[int, ...]: [[1], (1,)],
    Any: [
        None,
        (1, 2),
        {1: 2},
        {"$bt": {"bytes": ""}},
        Decimal(1),
        b"a",
        math.inf,
        {3, 4},
        *ARRAYS,
    ],
}
NEVER = {Iterable[int]: [[1]], Callable[[], int]: [int], type[int]: [int]}
CONFIGS = [{}, {"extra": "forbid"}, {"strict": True}, {"alias_generator": to_camel}]
_numbers = count()


def a_type(random, depth=3, *, subclasses=True):
    """An annotation, and a function that makes a value of it."""

    def one_of(table):
        kind = random.choice([*table])
        return kind, lambda: random.choice(table[kind])

    def some():
        return range(random.randrange(3))

    if not depth or random.random() < 0.2:
        return one_of(NEVER if random.random() < 0.02 else LEAVES)
    inner, make = a_type(random, depth - 1, subclasses=subclasses)
    key, make_key = one_of(KEYS)
    box = make_dataclass(f"Box{next(_numbers)}", [("inside", inner)])
    return random.choice(
        [
            lambda: (list[inner], lambda: [make() for _ in some()]),
            lambda: (deque[inner], lambda: deque(make() for _ in some())),
            lambda: (tuple[key, inner], lambda: (make_key(), make())),
            lambda: (set[key], lambda: {make_key() for _ in some()}),
            lambda: (dict[key, inner], lambda: {make_key(): make() for _ in some()}),
            lambda: (OrderedDict[key, inner], lambda: OrderedDict({make_key(): make()})),
            lambda: (inner | None, lambda: random.choice([None, make()])),
            lambda: (box, lambda: box(make())),
            *[lambda: a_model(random, {"a_b": (inner, make), "c": one_of(LEAVES)}, subclasses)] * 3,
        ]
    )()


def a_model(random, parts, subclasses):
    def field(name):
        return random.choice(
            [
                Field(),
                Field(alias=name.upper()),
                Field(serialization_alias=name.upper()),
                Field(validation_alias=AliasChoices(f"{name}1", f"{name}2")),
                Field(validation_alias=AliasPath("deep", name)),
            ]
        )

    model = create_model(
        f"Model{next(_numbers)}",
        __config__=random.choice(CONFIGS) | {"arbitrary_types_allowed": True},
        **{name: (kind, field(name)) for name, (kind, _) in parts.items()},
    )
    child = create_model(f"Child{next(_numbers)}", __base__=model, more=(int, 0))

    def make():
        values = {name: make_part() for name, (_, make_part) in parts.items()}
        if subclasses and random.random() < 0.2:
            return child.model_construct(**values, more=5)
        return model.model_construct(**values)

    return model, make


def spelt(value):
    """All that there is to tell about a value, by other means than the store's own proof."""
    kind = type(value)
    if isinstance(value, BaseModel):
        return kind, spelt(dict(sorted(vars(value).items())))
    if is_dataclass(value):
        return kind, [spelt(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, dict):
        return kind, [*map(spelt, value.items())]
    if isinstance(value, list | tuple | deque | set):
        items = [*map(spelt, value)]
        return kind, sorted(items, key=repr) if kind is set else items
    if isinstance(value, datetime | time):
        return value.isoformat(), getattr(value.tzinfo, "key", None)
    if isinstance(value, SecretStr | SecretBytes):
        return kind, value.get_secret_value()
    return kind, repr(value)
