"""Whether an undo can leave a tree's state wrong for the redo. Only then are its writes logged."""

from collections.abc import Collection, Iterable
from itertools import pairwise

from py_trees.composites import Sequence

from bt_exec.kernel.build.adapters import UsersNodeAdapter
from bt_exec.kernel.build.site import Site
from bt_exec.model.field_use import fields_named


def may_derive(sites: Collection[Site]) -> bool:
    """An Update or a Subtree may work something out from the result of a call that is undone."""
    has_results = any(site.fields_set and may_be_undone(site) for site in sites)
    return has_results and any((site.change or site.own_state) and site.undoable for site in sites)


def may_overwrite(sites: Collection[Site]) -> bool:
    return _may_write_twice(sites) or _may_write_after_a_call(sites)


def _may_write_twice(sites: Collection[Site]) -> bool:
    """To one field in successive steps, beside a call that may be undone."""
    in_sagas = [site for site in sites if site.undoable]
    if not any(map(may_be_undone, in_sagas)):
        return False
    first_step: dict[tuple[str, str], Site] = {}
    for site in in_sagas:
        if isinstance(site.adapter, UsersNodeAdapter):
            return True  # It may write anything.
        for step, above in pairwise([site, *site.ancestors()]):
            for name in site.fields_set if isinstance(above.node, Sequence) else ():
                if first_step.setdefault((above.path, name), step) is not step:
                    return True
    return False


def _may_write_after_a_call(sites: Iterable[Site]) -> bool:
    """To a field that the arguments of that call, which may be undone, could have come from."""
    named: set[str] = set()
    for site in (site for site in sites if site.undoable):
        if site.tool and site.tool.undo and site.state:
            named.update(() if site.functions else site.tool.arguments_type.model_fields)
            for function in site.functions:
                fields = fields_named(function, site.state, {"state"})
                named.update(site.state.model_fields if fields is None else fields)
        if named & site.fields_set:
            return True
    return False


def may_be_undone(site: Site) -> bool:
    return site.grafts_anything or any(tool and tool.undo for tool in (site.tool, *site.tools))
