"""Parallel: parts of a case, or several opinions on it, at once."""

from collections.abc import Sequence

import bt_exec as bt
from bt_exec.strategies._terms import require_count


def parallel(
    *branches: bt.Behaviour,
    combine: bt.Behaviour,
    at_least: int | None = None,
    name: str = "parallel",
) -> bt.Behaviour:
    """Run the branches together until each has ended, and then `combine`.

    It fails as soon as fewer than `at_least` of them, by default all, can succeed.
    """
    needed = len(branches) if at_least is None else at_least
    require_count(name, "the number of branches needed", needed)
    if needed > len(branches):
        raise bt.DefinitionError(f"{name}: {needed} of {len(branches)} branches can never succeed.")
    return bt.Steps(Quorum(branches, needed), combine, name=name)


class Quorum(bt.Node):
    is_concurrent = True

    def __init__(self, branches: Sequence[bt.Behaviour], needed: int) -> None:
        super().__init__("branches", branches)
        self._needed = needed

    def diagram_facts(self) -> dict[str, str]:
        return {
            "family": "parallel",
            "note": f"{self._needed} of {len(self.children)} must succeed",
        }

    def update(self) -> bt.Status:
        failures = 0
        for child in self.children:
            has_succeeded = self.status is bt.Status.RUNNING and child.status is bt.Status.SUCCESS
            if not has_succeeded and self.run(child) is bt.Status.FAILURE:
                failures += 1
                if len(self.children) - failures < self._needed:
                    return self.fail(
                        f"fewer than {self._needed} branches can succeed: {self.context.why}"
                    )
        is_over = all(child.status is not bt.Status.RUNNING for child in self.children)
        return bt.Status.SUCCESS if is_over else bt.Status.RUNNING
