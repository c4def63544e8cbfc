"""Lets an object show itself as the last line of a notebook's cell."""

from importlib import import_module
from typing import Any


class Displayed:
    __slots__ = ()

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> Any:
        # The one reference upward. Only a notebook calls it, and it changes nothing.
        return import_module("bt_exec.views.notebook").bundle_of(self)
