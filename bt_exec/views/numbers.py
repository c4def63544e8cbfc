"""Numbers as people read them: 3.03, where the ledger has 3.0300000000000002."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

DIGITS, LEAST_PLACES = 6, 2
# The ledger has a Fraction or a Decimal of the world as text. A short one may be an id.
_LONG_NUMBER = re.compile(r"-?(?:[1-9]\d{8,299}/[1-9]\d{8,299}|\d{1,15}\.\d{9,999})", re.ASCII)


def rounded(data: Any) -> Any:
    """JSON data with its numbers to six digits. A large one keeps two places, as money must."""
    if isinstance(data, dict):
        return {name: rounded(part) for name, part in data.items()}
    if isinstance(data, list):
        return [*map(rounded, data)]
    if isinstance(data, str) and _LONG_NUMBER.fullmatch(data):
        return rounded(float(Fraction(data)))
    if not (isinstance(data, float) and math.isfinite(data)):
        return data
    return round(data, max(DIGITS - 1 - Decimal(data).adjusted(), LEAST_PLACES))
