"""A condition that can say why it does not hold."""

import bt_exec as bt
from bt_exec.strategies._terms import Function


class Check(bt.Node):
    """Like a rule, `accept` returns True, or else False or a reason. Its answer then stands."""

    def __init__(self, accept: Function, unnamed: str = "check") -> None:
        name = getattr(accept, "__name__", "<lambda>")
        super().__init__(unnamed if name == "<lambda>" else name)
        self._function = accept

    def prepare(self, site: bt.Site) -> None:
        self._accept = site.bind(self._function)

    def diagram_facts(self) -> dict[str, str]:
        return {"family": "condition"}

    def objection(self) -> str | None:
        answer = self._accept(self.context)
        if not isinstance(answer, bool | str):
            raise bt.Error(f"{self.name} returned {answer!r}. Return True, False or a reason.")
        return None if answer is True else answer or f"{self.name} does not hold"

    def update(self) -> bt.Status:
        objection = self.objection()
        return self.fail(objection) if objection else bt.Status.SUCCESS
