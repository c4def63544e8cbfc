"""Loops of runs that began in format 1, which kept no turns.

Such a turn is taken again with new nodes. Its calls give their results again, and three kinds of
node have stashed what they must not do twice.
"""

import json
from typing import Any

from bt_exec.kernel.build.site import Site
from bt_exec.kernel.ticking.activation import stash_key
from bt_exec.kernel.ticking.layout import Layout
from bt_exec.kernel.ticking.run_calls import RunCalls
from bt_exec.model.values.packing import unpack
from bt_exec.sdk.node import SUCCEEDED, SUCCESS

_STASHES = {"Update": "done", "Modes": "choice", "Finally": "tries"}


def recall(layout: Layout, calls: RunCalls, top: Site) -> None:
    """Put into the nodes' memory what they stashed in this turn."""
    for site in map(layout.site_of, reversed([*top.node.iterate()])):
        name = _STASHES.get(site.traits["kind"]) if site.bodies and site.adapter.is_lazy else None
        if name and (text := layout.txn.view.get(stash_key(layout.run, site, name))):
            layout.touch(site)
            _recall(calls, site.node, name, unpack(json.loads(text)))


def undone(layout: Layout, calls: RunCalls, body: Site) -> list[str]:
    """The paths of the calls of this turn that may have been undone."""

    def is_of_this_turn(path: str) -> bool:
        site = layout.site_at(path)
        if site is None or site.loops != body.loops:
            return True
        return (call := calls.of(site.node)) is not None and call.is_undone

    paths = {call.path for call in calls.beneath(body) if call.phase == "undone"}
    return sorted(filter(is_of_this_turn, paths))


def _recall(calls: RunCalls, node: Any, name: str, stashed: Any) -> None:
    memory = node.memory
    if name == "done":
        node.stage = SUCCEEDED
    elif name == "choice":
        memory.chosen, memory.speaks_for_the_run = stashed
    elif not memory.body_ended and memory.tries <= stashed:
        # A body that calls again gets a new clean-up.
        made = filter(None, map(calls.of, node.body.iterate()))
        memory.tries = stashed + any(call.status is not SUCCESS for call in made)
