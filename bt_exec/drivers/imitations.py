"""A user's node may record any kind of entry. What counts entries must not take those for ours."""

from collections.abc import Mapping

_WITH_A_NODE = frozenset(
    {
        "deadline.missed", "mode.chosen", "mode.preempted", "node.failed",
        "run.escalated", "run.resumed", "run.suspended", "simplex.switched",
    }
)  # fmt: skip


def is_imitation(kind: str, data: Mapping[str, object]) -> bool:
    """A node's entries always name it. Of the kinds that telemetry reads, only a few of ours do."""
    if kind == "call.proposed":
        return not data.keys() >= {"key", "tool"}
    return "node" in data and kind not in _WITH_A_NODE
