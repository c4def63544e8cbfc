"""What a recorded call lacks for having no run: a state, a signal, a node, and a user to ask."""

from collections import defaultdict

from bt_exec.kernel.build.program import Program
from bt_exec.model.authority import THE_USER
from bt_exec.nodes.agents.agent import Agent
from bt_exec.nodes.agents.gateway import Gateway


class Gaps:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._roles: defaultdict[str, set[str]] = defaultdict(set)
        self._bound: defaultdict[str, set[str]] = defaultdict(set)
        for site in (site for tree in program.trees.values() for site in tree.sites.values()):
            for tool, role in site.approvers.items():
                self._roles[tool].add(role)
            if isinstance(node := site.node, Agent | Gateway):
                for each in site.tools:
                    self._bound[each.name].update(node.toolbox.bound.fields_of(each))

    def asked_by_nodes(self, tool: str) -> list[str]:
        """The roles whose approval some node asks for it."""
        return sorted(self._roles[tool])

    def of(self, tool: str) -> list[str]:
        """The checks that its calls meet in a run, and cannot meet in an audit."""
        contract = self.program.contracts[tool]
        checks = [f"rule {name}" if name else f"grant of {tool}" for name in contract.run_reads]
        checks += [f"bound {name}" for name in sorted(self._bound[tool])]
        own = contract.tool.approval if contract.tool.grant is not True else None
        if THE_USER in self._roles[tool] or (own and own.role == THE_USER):
            checks.append("confirmation")
        return checks
