"""What of a function goes into the definition's version: its code, and the constants it names."""

import dis
import hashlib
from datetime import timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import lru_cache, partial
from operator import attrgetter, itemgetter
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType
from typing import Any

_CONSTANTS = (bool, int, float, str, bytes, Decimal, Fraction, timedelta, Enum, type(None))
_SHOWN_WHOLE = (attrgetter, itemgetter)
_DEEPEST = 4


def fingerprint(value: object, depth: int = 0) -> Any:
    """Whatever may differ between two processes that run the same code is left out."""
    if isinstance(value, _CONSTANTS + _SHOWN_WHOLE):
        return repr(value)
    if isinstance(value, BuiltinFunctionType):
        return value.__name__
    if isinstance(value, MethodType):
        return fingerprint(value.__func__, depth)
    if isinstance(value, partial):
        return fingerprint((value.func, value.args, *value.keywords.items()), depth)
    if isinstance(value, tuple | frozenset):
        parts = [fingerprint(part, depth) for part in value]
        return sorted(parts, key=repr) if isinstance(value, frozenset) else parts
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, fingerprint(value.co_consts, depth)]
    if isinstance(value, FunctionType) and depth < _DEEPEST:
        return [fingerprint(part, depth + 1) for part in (value.__code__, *_named_by(value))]
    return None


def digest(value: object) -> str:
    return hashlib.sha256(repr(fingerprint(value)).encode()).hexdigest()[:12]


def _named_by(function: FunctionType) -> list[object]:
    named: list[object] = [function.__defaults__, tuple((function.__kwdefaults__ or {}).values())]
    for cell in function.__closure__ or ():
        try:
            named.append(cell.cell_contents)
        except ValueError:
            named.append(None)
    found = (function.__globals__.get(name) for name in _globals_in(function.__code__))
    module = function.__module__
    return named + [v for v in found if not callable(v) or getattr(v, "__module__", "") == module]


@lru_cache(maxsize=1024)
def _globals_in(code: CodeType) -> tuple[str, ...]:
    """Not `co_names`, which has attributes too, and lacks what a nested expression names."""
    names = [each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _globals_in(constant)
    return tuple(dict.fromkeys(names))
