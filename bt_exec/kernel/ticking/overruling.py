"""Has a command sent again once an earlier step of its Sequence has overruled it (law 9).

In "if blocked, stop; then go, and wait to arrive", nothing else would set the robot going again.
"""

from py_trees.composites import Composite

from bt_exec.kernel.build.site import Command, Site
from bt_exec.kernel.ticking.layout import Layout
from bt_exec.kernel.ticking.run_calls import RunCalls
from bt_exec.kernel.ticking.run_subtrees import RunSubtrees
from bt_exec.sdk.node import ACTIVE, INTERRUPTED, RUNNING, is_node, stop


def before_stepping(layout: Layout, subtrees: RunSubtrees, sequence: Site) -> None:
    overruled, overtaken = layout.run.alternatives, layout.run.overtaken
    is_overtaken = overtaken is not None and sequence.contains(overtaken[0])
    for command in sequence.commands:
        step = command.step
        is_undone = is_overtaken and _is_in_force(layout, command)
        if (is_undone or overruled.get(step.path)) and subtrees.is_calm(step.node):
            overruled.pop(step.path, None)
            subtrees.reactivate(step.node)
            if is_undone:
                # Or steps with a memory would go on past it.
                stop(sequence.children[command.position].node)
        elif is_undone:
            overruled[step.path] = True


def after_stepping(layout: Layout, calls: RunCalls, sequence: Site) -> None:
    node, run = sequence.node, layout.run
    assert isinstance(node, Composite) and node.current_child
    in_hand = calls.unsettled(node.current_child) if node.status is RUNNING else {}
    callers = filter(None, map(layout.site_at, in_hand.values()))
    if any(s.tool and s.tool.effect != "none" and s.node.status is RUNNING for s in callers):
        reached = sequence.adapter.position_of(node.current_child)
        for command in sequence.commands:
            if command.position > reached and _is_in_force(layout, command):
                run.alternatives[command.step.path] = True
                calls.let_go_of_the_stopped(command.step)


def _is_in_force(layout: Layout, command: Command) -> bool:
    is_made = any(is_node(call.node) and call.node.has_succeeded for call in command.calls)
    sites = (*command.calls, *(command.followers if is_made else ()))
    return any(_is_unfinished(layout, site) for site in sites)


def _is_unfinished(layout: Layout, site: Site) -> bool:
    if is_node(site.node):
        return site.node.stage in (ACTIVE, INTERRUPTED)
    # A plain behaviour forgets that it was stopped, so ask what it was before this tick.
    return layout.run.nodes.get(site.path, "I")[0] == "R"
