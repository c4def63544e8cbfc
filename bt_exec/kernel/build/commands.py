"""Finds the commands that a reaction may overrule, and the waits that rest on each (law 9)."""

from collections.abc import Iterator

from py_trees.composites import Sequence

from bt_exec.kernel.build.site import Command, Site
from bt_exec.sdk.node import Node, is_concurrent


def after(sequence: Site, reaction: Site) -> list[Command]:
    """Those in the steps of the Sequence that come after this one."""
    start = sequence.children.index(reaction) + 1
    return [
        Command(position, step, [site for site in step.each() if site.tool], [*_followers(step)])
        for position, child in enumerate(sequence.children[start:], start)
        for step in _actions(child)
    ]


def _actions(top: Site) -> Iterator[Site]:
    if all(map(_is_over_with_its_calls, top.each())):
        if any(map(_has_an_effect, top.each())) and not _closes_a_costly_way(top):
            yield top
    elif not top.is_a_clean_up:
        yield from (action for child in top.children for action in _actions(child))


def _closes_a_costly_way(step: Site) -> bool:
    """Begun anew, it would no longer stand, and the job might be done the other way too."""
    above = step.parent
    assert above is not None
    needs_all = isinstance(above.node, Sequence) or getattr(above.node, "is_a_race", True) is False
    is_a_choice = len(above.children) > 1 and not needs_all
    return is_a_choice and not above.is_harmless_to_repeat


def _is_over_with_its_calls(site: Site) -> bool:
    """To begin such a step anew repeats no wait, update or turn, and nothing that costs."""
    if site.tool:
        return site.perishes and not site.tool.is_reasoner
    if site.tools or site.grafts_anything or site.is_a_clean_up:
        return False
    if site.children:
        takes_turns = isinstance(site.node, Node) and site.node.starts_over
        return not (takes_turns or any(child.is_a_job for child in site.children))
    return not _may_take_time(site)


def _followers(step: Site) -> Iterator[Site]:
    has_waited = False
    for site in (each for later in _later(step) for each in later.each()):
        if has_waited and _has_an_effect(site):
            return
        if site.tool or (not site.children and _may_take_time(site)):
            has_waited |= not site.tool and site.change is None
            yield site
        elif isinstance(site.node, Node) and site.node.starts_over:
            yield site


def _later(site: Site) -> Iterator[Site]:
    """Not past a node that keeps its result, since that would not come back to the command."""
    while (parent := site.parent) and not site.is_a_job:
        if isinstance(parent.node, Sequence):
            yield from parent.children[parent.children.index(site) + 1 :]
        elif is_concurrent(parent.node):
            yield from (child for child in parent.children if child is not site)
        if isinstance(parent.node, Node) and parent.node.remembers:
            return
        site = parent


def _has_an_effect(site: Site) -> bool:
    return site.tool is not None and site.tool.effect != "none"


def _may_take_time(leaf: Site) -> bool:
    return not isinstance(leaf.node, Node) or leaf.node.remembers
