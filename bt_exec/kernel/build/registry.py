"""What the nodes of a unit share by name: tools' contracts, properties and switches."""

from bt_exec.kernel.build.binder import Binder
from bt_exec.kernel.build.contracts import Contract
from bt_exec.kernel.build.switch_policy import SwitchPolicy
from bt_exec.kernel.build.trackers import Tracker
from bt_exec.model.errors import DefinitionError
from bt_exec.model.formula import Property
from bt_exec.model.tool import Tool
from bt_exec.model.unit import Unit


class Registry(Binder):
    def __init__(self, unit: Unit) -> None:
        super().__init__(unit)
        self.contracts: dict[str, Contract] = {}
        self.trackers: dict[str, Tracker] = {}
        self.switch_policies: dict[str, SwitchPolicy] = {}
        self.places: dict[int, str] = {}
        """The path of each node, by its identity."""

    def provide(self, tool: Tool, where: str) -> None:
        """Add a tool that a node brings with it."""
        self._refuse_if_built(where)
        if tool.name not in self.contracts:
            self.provided[tool.name] = tool
            self.contracts[tool.name] = Contract(self, tool)
        elif self.contracts[tool.name].tool is not tool:
            raise DefinitionError(f"{where} needs the name '{tool.name}'. Rename that tool.")

    def track(self, declared: Property) -> Tracker:
        """Keep this property's history. Monitors that share a name must share the formula."""
        self._refuse_if_built(declared.name)
        tracker = self.trackers.get(declared.name) or Tracker(self, declared)
        if tracker.declared.formula is not declared.formula or tracker.per != declared.per:
            raise DefinitionError(
                f"two properties are named '{declared.name}'. Rename one, or make it only once."
            )
        return self.trackers.setdefault(declared.name, tracker)
