"""Finds what acts again in "a condition, or else act" when the condition turns (law 9).

An alternative whose every call may be repeated begins anew whole. In any other, only the steps
that may be repeated do, each with the waits that follow it. So a payment is never among them, and
nor is a step that writes to the state, which may be the payment's amount or its bookkeeping.
"""

from collections.abc import Iterator
from itertools import pairwise, takewhile

from py_trees.common import ParallelPolicy
from py_trees.composites import Parallel, Selector, Sequence

from bt_exec.kernel.build import commands
from bt_exec.kernel.build.site import Alternative, Site
from bt_exec.model.tool import Tool
from bt_exec.sdk.node import Node


def find(top: Site) -> None:
    """Note the alternatives of each Selector at or beneath it."""
    covered: set[str] = set()
    for site in top.each():
        if isinstance(site.node, Selector) and not site.is_a_clean_up:
            for position, child in enumerate(site.children):
                heads = [*_heads(child)]
                if (position or heads != [child]) and (parts := _parts(child)):
                    site.alternatives[position] = Alternative(child, parts, heads)
                    covered.update(each.path for part in parts for each in part.each())
            _note_what_skips(site)
            _note_what_reacts(site)
        if site.may_repeat and site.path not in covered:
            raise site.error(
                "again=True would do nothing here. Put it after a condition in a bt.Fallback, "
                "and in no loop, race or choice beside a call that cannot be repeated."
            )


def _note_what_skips(selector: Site) -> None:
    """A composite with memory goes on at its running child. The run must watch the others too."""
    heads = (head for each in selector.alternatives.values() for head in each.heads)
    for site in {above for head in heads for above in head.ancestors()}:
        if isinstance(site.node, Sequence | Selector) and site.node.memory:
            site.skips_conditions = any(map(_ticks_finished_children, site.ancestors()))


def _note_what_reacts(selector: Site) -> None:
    if not selector.alternatives:
        return
    for site in takewhile(lambda site: not site.is_reactive, (selector, *selector.ancestors())):
        if not _may_repeat(site):
            break
        site.is_reactive = True
    for step, above in pairwise((selector, *selector.ancestors())):
        if isinstance(above.node, Sequence) and not (above.node.memory or above.commands):
            above.commands = commands.after(above, step)


def _ticks_finished_children(site: Site) -> bool:
    node = site.node
    if isinstance(node, Node):
        return not type(node).__module__.startswith("bt_exec.")
    return not (isinstance(node, Selector) or (isinstance(node, Sequence) and node.memory))


def _parts(site: Site) -> list[Site]:
    if _may_repeat(site):
        return [site] if _calls(site) else []
    return _parts_beneath(site)


def _parts_beneath(site: Site) -> list[Site]:
    found, is_following, children = [], False, site.children
    if not _runs_each_child_once(site):
        # To try a harmless way first does no job a second way.
        children = [*takewhile(_may_repeat, children)] if isinstance(site.node, Selector) else []
    for child in children:
        if not _may_repeat(child) or _writes(child):
            found += _parts_beneath(child)
            is_following &= _may_repeat(child)
        elif is_following or _acts(child):
            found.append(child)
            is_following = isinstance(site.node, Sequence)
    return found


def _may_repeat(top: Site) -> bool:
    return not any(
        site.answer
        or site.grafts_anything
        or not all(_may_call_again(site, tool) for tool in (site.tool, *site.tools) if tool)
        for site in top.each()
    )


def _may_call_again(site: Site, tool: Tool) -> bool:
    """A body that runs again gets a new clean-up, as under a Retry."""
    is_mild = not tool.is_costly if site.is_a_clean_up else tool.is_harmless_to_repeat
    return site.may_repeat or is_mild


def _runs_each_child_once(site: Site) -> bool:
    """Ticked again, it neither takes new turns nor does its job a second way."""
    node = site.node
    if isinstance(node, Node):
        if site.tool or site.tools or site.answer or type(node).activation is not Node.activation:
            return False
        needs_all = node.is_concurrent and not node.is_a_race
    elif isinstance(node, Parallel):
        needs_all = isinstance(node.policy, ParallelPolicy.SuccessOnAll)
    else:
        needs_all = isinstance(node, Sequence)
    return needs_all or sum(map(_calls, site.children)) <= 1


def _heads(site: Site) -> Iterator[Site]:
    node = site.node
    keeps_a_failure = isinstance(node, Node) and node.remembers and node.remembers_failure
    if site.tool or site.tools or site.answer or keeps_a_failure:
        yield site
    else:
        yield from (head for child in site.children if _calls(child) for head in _heads(child))


def _calls(top: Site) -> bool:
    return any(site.tool or site.tools or site.answer for site in top.each())


def _writes(top: Site) -> bool:
    return any(site.fields_set and not site.may_repeat for site in top.each())


def _acts(top: Site) -> bool:
    is_asked_for = any(site.may_repeat for site in top.each())
    return is_asked_for or any(tool.effect != "none" for tool in top.each_tool())
