"""Reads a function through `functools.partial`, whose arguments are bound for good.

`inspect` shows a bound keyword as a default, which a caller could replace, and forgets all that is
bound once `update_wrapper` has been used.
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from bt_exec.model.errors import DefinitionError


def underlying(function: Any) -> Any:
    """The function inside any partials."""
    partials = _partials_in(function)
    return partials[-1].func if partials else function


def described(function: Any, attribute: str) -> Any:
    """Its `__name__` or `__doc__`. A partial has that of its function, unless it was given one."""
    while isinstance(function, partial) and attribute not in vars(function):
        function = function.func
    if attribute == "__doc__":
        return inspect.getdoc(function)
    return getattr(function, attribute, None)


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """Without the parameters that are bound."""
    if not (partials := _partials_in(function)[::-1]):
        return inspect.signature(function)
    inner = partials[0].func
    args = [value for each in partials for value in each.args]
    keywords = {name: value for each in partials for name, value in each.keywords.items()}
    whole = inspect.signature(inner)
    try:
        whole.bind_partial(*args, **keywords)
    except TypeError as error:
        name = described(inner, "__name__") or type(inner).__name__
        raise DefinitionError(
            f"a partial of {name} does not fit it: {error}. Bind only parameters that it has."
        ) from None
    left = inspect.signature(partial(inner, *args, **keywords))
    return left.replace(parameters=[p for p in left.parameters.values() if p.name not in keywords])


def _partials_in(function: Any) -> list[partial[Any]]:
    """Outermost first, through any decorators between them."""
    found = []
    while callable(function):
        function = inspect.unwrap(function, stop=_has_its_own_signature)
        if not isinstance(function, partial):
            break
        found.append(function)
        function = function.func
    return found


def _has_its_own_signature(function: object) -> bool:
    is_bound = isinstance(function, partial) or inspect.ismethod(function)
    return is_bound or hasattr(function, "__signature__")
