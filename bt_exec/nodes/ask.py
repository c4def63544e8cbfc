"""Ask: one question to a reasoner, which only proposes (law 18)."""

from bt_exec.kernel.site import Site
from bt_exec.model.tool import Tool
from bt_exec.nodes.act import Act, Arguments


class Ask(Act):
    """Puts `case` to a prompt contract, and keeps the validated answer `into` the state.

    It fails when the contract's tries are used up. A recorded answer is never asked for again.
    """

    def __init__(
        self,
        prompt: Tool,
        case: Arguments = None,
        *,
        into: str,
        name: str | None = None,
        version: int = 0,
    ) -> None:
        super().__init__(prompt, case, into=into, name=name, version=version)

    def prepare(self, site: Site) -> None:
        if not getattr(self.tool, "is_reasoner", False):
            raise site.error(f"{self.tool!r} is not a prompt. Declare one with unit.prompt().")
        super().prepare(site)
