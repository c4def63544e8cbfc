"""The nodes through which a model, or whoever talks to it, chooses the calls."""

from collections.abc import Iterator

from bt_exec.kernel.build.program import Program
from bt_exec.kernel.build.site import Site
from bt_exec.nodes.agents.agent import Agent
from bt_exec.nodes.agents.chat import Chat
from bt_exec.nodes.agents.gateway import Gateway


def agents(program: Program) -> Iterator[tuple[Site, Agent | Gateway]]:
    for tree in program.trees.values():
        for site in tree.sites.values():
            if isinstance(site.node, Agent | Gateway):
                yield site, site.node


def open_to_outsiders(program: Program) -> Iterator[tuple[Site, Agent | Gateway]]:
    """Chats, and gateways that take sessions."""
    return (
        (site, node) for site, node in agents(program) if site.service or isinstance(node, Chat)
    )
