"""Steps and Fallback: py_trees' own composites, with shorter constructors."""

from py_trees import composites
from py_trees.behaviour import Behaviour

from bt_exec.model.displayed import Displayed
from bt_exec.model.errors import DefinitionError
from bt_exec.sdk import adopt


class Steps(composites.Sequence, Displayed):
    """Runs its children in order until one fails. It goes on at the child that is running."""

    def __init__(self, *children: Behaviour, name: str = "steps", version: int = 0) -> None:
        super().__init__(name, memory=True)
        self.children = _some(self, children)
        self.version = version


class Fallback(composites.Selector, Displayed):
    """Tries its children in order until one succeeds. An earlier child preempts a later one."""

    def __init__(self, *children: Behaviour, name: str = "fallback", version: int = 0) -> None:
        super().__init__(name, memory=False)
        self.children = _some(self, children)
        self.version = version


def _some(parent: Behaviour, children: tuple[Behaviour, ...]) -> list[Behaviour]:
    if not children:
        raise DefinitionError(f"{parent.name} has no children. Give it at least one.")
    return adopt(parent, children)
