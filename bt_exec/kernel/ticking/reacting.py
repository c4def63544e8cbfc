"""Has an alternative of a Selector act again once its condition has turned (law 9).

It has turned when an earlier alternative has succeeded or acted, or its own guard has failed.
The alternative begins anew before the Selector's next tick, or as soon as its calls have settled.
"""

from itertools import takewhile

from py_trees.composites import Composite

from bt_exec.kernel.build.site import Alternative, Site
from bt_exec.kernel.ticking.layout import Layout
from bt_exec.kernel.ticking.run_calls import RunCalls
from bt_exec.kernel.ticking.run_subtrees import RunSubtrees
from bt_exec.sdk.node import FAILURE, INVALID, SUCCESS, is_node, stop


def before_choosing(layout: Layout, subtrees: RunSubtrees, selector: Site) -> None:
    overtaken = layout.run.overtaken
    for _, alternative in _begun(layout, selector):
        top = alternative.site
        if overtaken and _is_a_rival(selector, overtaken[0]) and not top.contains(overtaken[0]):
            # What it did has been overwritten by an older call.
            layout.run.alternatives[top.path] |= top.is_harmless_to_repeat
        if layout.run.alternatives[top.path] and subtrees.is_calm(top.node):
            stop(top.node)
            if subtrees.is_calm(top.node):
                del layout.run.alternatives[top.path]
                _begin_anew(layout, subtrees, alternative)


def after_choosing(layout: Layout, calls: RunCalls, selector: Site) -> None:
    node, noted = selector.node, layout.run.alternatives
    assert isinstance(node, Composite) and node.current_child
    reached = selector.adapter.position_of(node.current_child)
    for position, alternative in _begun(layout, selector):
        top = alternative.site
        if position > reached:
            # After a mere pause it goes on where it was, unless the stop has aborted it.
            is_aborted = any(map(top.contains, (*layout.run.unwinding, *layout.run.cut_short)))
            has_turned = node.status is SUCCESS or is_aborted or _acts(layout, selector, reached)
        else:
            has_turned = top.node.status is FAILURE and not _is_past_its_guards(layout, alternative)
        noted[top.path] |= has_turned
        for part in alternative.parts if has_turned and layout.run.calls else ():
            # Sent again, it would overrule what has taken its place.
            calls.let_go_of_the_stopped(part)
    for position, alternative in selector.alternatives.items():
        if position > reached:
            break
        if alternative.site.path not in noted and _is_past_its_guards(layout, alternative):
            noted[alternative.site.path] = False


def _is_a_rival(selector: Site, path: str) -> bool:
    commands = (command for above in selector.ancestors() for command in above.commands)
    return selector.contains(path) or any(command.step.contains(path) for command in commands)


def _begun(layout: Layout, selector: Site) -> list[tuple[int, Alternative]]:
    sites = map(layout.site_at, layout.run.alternatives)
    own = (selector.adapter.position_of(s.node) for s in sites if s and s.parent is selector)
    return [(at, selector.alternatives[at]) for at in own if at in selector.alternatives]


def _acts(layout: Layout, selector: Site, position: int) -> bool:
    guarded = selector.alternatives.get(position)
    has_effects = any(tool.effect != "none" for tool in selector.children[position].each_tool())
    return has_effects and (guarded is None or _is_past_its_guards(layout, guarded))


def _is_past_its_guards(layout: Layout, alternative: Alternative) -> bool:
    reached = (
        h for h in alternative.heads if h.path in layout.touched or h.path in layout.run.nodes
    )
    return any(_was_ticked(head, alternative.site) for head in reached)


def _was_ticked(head: Site, top: Site) -> bool:
    """A stop does not reach beneath a finished node, so the statuses there may be old."""
    above = takewhile(lambda site: top.contains(site.path), head.ancestors())
    return all(site.node.status is not INVALID for site in (head, *above))


def _begin_anew(layout: Layout, subtrees: RunSubtrees, alternative: Alternative) -> None:
    for part in alternative.parts:
        subtrees.reactivate(part.node)
        for above in part.ancestors():
            if not alternative.site.contains(above.path):
                break
            if is_node(above.node) and above.node.has_succeeded:
                layout.touch(above)
                above.node.rewind()
