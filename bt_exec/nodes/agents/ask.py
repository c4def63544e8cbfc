"""Ask: one question to a reasoner, which only proposes (law 18)."""

from bt_exec.model.tool import Tool
from bt_exec.nodes.leaves.act import Act, Arguments
from bt_exec.sdk import Site


class Ask(Act):
    """Puts `case` to a prompt contract, and keeps the validated answer `into` the state.

    An answer outside the contract goes back for repair, and the node fails when the contract's
    tries are used up. A recorded answer is never asked for again.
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
        require_prompt(self.tool, site)
        super().prepare(site)
        site.state_field(self._into, self.tool.result_type)


def require_prompt(tool: object, site: Site) -> None:
    if not (isinstance(tool, Tool) and tool.prompt):
        raise site.error(f"{tool!r} is not a prompt. Declare one with unit.prompt().")
