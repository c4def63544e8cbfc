"""Whether the state has room for what a node gives. Found out later, the work is lost."""

from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from bt_exec.kernel.build.site import Site


def room_for(kind: type, into: str | None, site: Site) -> Any:
    """The declared type of the state's field `into`. An error if it can never hold a `kind`."""
    site.state_field(into)
    if into is None or (state := site.tree.declaration.state) is None:
        return Any
    declared = state.model_fields[into].annotation
    if not _may_hold(declared, kind):
        raise site.error(
            f"into='{into}' gets a {kind.__name__}, which {state.__name__}.{into} cannot hold. "
            f"Declare it as {kind.__name__} | None."
        )
    return declared


def _may_hold(declared: Any, kind: type) -> bool:
    outer = get_origin(declared) or declared
    if outer in (Union, UnionType):
        return any(_may_hold(option, kind) for option in get_args(declared))
    try:
        return outer in (Any, Annotated) or issubclass(kind, outer)
    except TypeError:
        return True  # Not a plain class, so only a value can tell.
