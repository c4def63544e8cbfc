"""Steps, Fallback and Parallel: py_trees' own composites, with shorter constructors."""

from typing import Literal

from py_trees import composites
from py_trees.behaviour import Behaviour
from py_trees.common import ParallelPolicy

from bt_exec.kernel.node import adopt
from bt_exec.model.errors import DefinitionError


class Steps(composites.Sequence):
    """Runs its children in order until one fails. It goes on at the child that is running."""

    def __init__(self, *children: Behaviour, name: str = "steps", version: int = 0) -> None:
        super().__init__(name, memory=True)
        self.children = adopt(self, children)
        self.version = version


class Fallback(composites.Selector):
    """Tries its children in order until one succeeds. An earlier child preempts a later one."""

    def __init__(self, *children: Behaviour, name: str = "fallback", version: int = 0) -> None:
        super().__init__(name, memory=False)
        self.children = adopt(self, children)
        self.version = version


class Parallel(composites.Parallel):
    """Runs its children together `until` all, or any, have succeeded. A failure stops the rest."""

    def __init__(
        self,
        *children: Behaviour,
        until: Literal["all", "any"] = "all",
        name: str = "parallel",
        version: int = 0,
    ) -> None:
        policies = {"all": ParallelPolicy.SuccessOnAll, "any": ParallelPolicy.SuccessOnOne}
        if until not in policies:
            raise DefinitionError(f"{name}: until is {until!r}. Use 'all' or 'any'.")
        super().__init__(name, policies[until]())
        self.children = adopt(self, children)
        self.version = version
