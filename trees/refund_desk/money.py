"""Money: an exact Decimal inside, and a string with two decimals on the wire."""

import json
import re
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema

_PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_MAY_BE_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")


def in_cents(given: object) -> Decimal:
    """Nothing is rounded or guessed: "1,200", true and 0.001 are all refused."""
    if isinstance(given, str) and _MAY_BE_THOUSANDS.fullmatch(given):
        raise ValueError(f"{given!r} may mean thousands. Give two decimals at most")
    if isinstance(given, Decimal | float):
        given = format(Decimal(str(given)), "f")
    text = given if isinstance(given, str) else json.dumps(given, default=str)
    if not _PLAIN_NUMBER.fullmatch(text):
        raise ValueError(f"{text[:40]!r} is not a plain number such as 19.90")
    whole, _, fraction = text.partition(".")
    if len(fraction.rstrip("0")) > 2:
        raise ValueError(f"{text[:40]} has more than two decimals")
    return Decimal(f"{whole}.{fraction[:2]:0<2}")


def above_zero(given: object) -> Decimal:
    if (amount := in_cents(given)) <= 0:
        raise ValueError("it must be above 0")
    return amount


_A_NUMBER = WithJsonSchema({"type": "number"})
Money = Annotated[Decimal, BeforeValidator(in_cents), _A_NUMBER]
Amount = Annotated[Decimal, BeforeValidator(above_zero), _A_NUMBER]
