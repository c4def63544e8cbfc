"""Chaining: a fixed series of steps, each working on what the last left in the state."""

import bt_exec as bt
from bt_exec.strategies._check import Check
from bt_exec.strategies._terms import Function


def chaining(*links: bt.Behaviour | Function, name: str = "chain") -> bt.Behaviour:
    """A link is a subtree, or a function that returns True or a reason to end the chain."""
    nodes = [
        link if isinstance(link, bt.Behaviour) else Check(link, f"check {position}")
        for position, link in enumerate(links, 1)
    ]
    return bt.Steps(*nodes, name=name)
