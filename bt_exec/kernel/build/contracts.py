"""A tool's contract with its functions bound: what the gate and the life cycle consult."""

from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel

from bt_exec.kernel.build.binder import Binder
from bt_exec.kernel.build.run_reads import RunRead, run_reads
from bt_exec.kernel.build.trackers import Tracker
from bt_exec.kernel.state.records import CallRecord, RunRecord
from bt_exec.model.authority import Asker
from bt_exec.model.binding import Bound, Function, Offer
from bt_exec.model.budget import Budget
from bt_exec.model.errors import DefinitionError
from bt_exec.model.tool import Tool
from bt_exec.model.values.unset import lent


class Contract:
    def __init__(self, binder: Binder, tool: Tool) -> None:
        self.tool = tool
        self._binder = binder
        unit, where = binder.unit, tool.where
        self._arguments = Offer("arguments", tool.arguments_type)
        result = Offer("result", tool.result_type if isinstance(tool.result_type, type) else None)
        world = binder.world_offer

        self.run_reads: dict[str, list[RunRead]] = {}
        """What each rule reads of the calling run, by its name, and the grant under no name."""
        self.grant = None
        if callable(tool.grant):
            self.grant = self._bind(tool.grant, world, Offer("now"), *self._of_runs("", tool.grant))
        self.changes = tool.changes and self._bind(tool.changes, world)
        self.verify = tool.verify and self._bind(tool.verify, result, world, subject="result")
        self._undo_with = tool.undo_with and self._bind(tool.undo_with, result)
        self.reconcile = tool.reconcile and tool.helper(tool.reconcile)
        stand_in = tool.simulate and tool.helper(tool.simulate)
        self.simulate = tool.prompt.stand_in() if tool.prompt else stand_in
        self.shows = tool.shows and self._bind(tool.shows, result, subject="result")
        self.spends = {
            self._own(budget): self._bind(cost if callable(cost) else lambda cost=cost: cost)
            for budget, cost in tool.spends.items()
        }
        self.pays_from = {
            self._own(b): most for b, most in (tool.prompt.budgets if tool.prompt else ())
        }
        self.closed_by = [name for name, r in unit.reflexes.items() if tool.scope in r.closes]
        offers = [self._arguments, world, Offer("before", unit.world, by_name_only=True)]
        self.rules: dict[str, Bound] = {}
        for rule in (rule for rule in unit.rules.values() if tool in rule.tools):
            own = [*offers, Offer("now"), *self._of_runs(rule.name, rule.function)]
            self.rules[rule.name] = binder.bind(rule.function, own, "rule", "arguments")

        self.properties: list[Tracker] = []

        if self.pays_from:
            require_prices(tool, where)
        self._askers: dict[Asker, Bound] = {}
        if tool.approval:
            binder.require_approval(tool.approval, where)
            for function in tool.approval.askers:
                self.asker(function)
        if tool.undo:
            binder.require_own(tool.undo, where)
            self._check_undo(tool.undo)

    def closed_for(self, run: RunRecord, call: CallRecord) -> list[str]:
        """The reflexes that can hold this call (law 12)."""
        if self.tool.strict or not (run.is_response or call.undoes):
            return self.closed_by
        reflexes = self._binder.unit.reflexes
        return [] if run.is_response else [n for n in self.closed_by if reflexes[n].strict]

    def asker(self, function: Asker) -> Bound:
        """An approval's `asked_by`, for calls of this tool."""
        if function not in self._askers:
            of_runs = (read.offer for read in run_reads(function, self.tool, self._binder.unit))
            self._askers[function] = self._bind(function, self._binder.world_offer, *of_runs)
        return self._askers[function]

    def undo_arguments(self, arguments: BaseModel, result: Any) -> Any:
        """From `undo_with`, or else from fields of the same names in the arguments and result."""
        assert self.tool.undo is not None
        if self._undo_with:
            return self._undo_with(SimpleNamespace(arguments=arguments, result=result))
        known = (dict(result) if isinstance(result, BaseModel) else {}) | dict(arguments)
        kind = self.tool.undo.arguments_type
        left_out = vars(arguments).keys() - lent(arguments, kind)
        return {n: known[n] for n in kind.model_fields if n in known and n not in left_out}

    def _bind(self, function: Function, *offers: Offer, subject: str = "arguments") -> Bound:
        return self._binder.bind(function, [self._arguments, *offers], self.tool.where, subject)

    def _of_runs(self, name: str, function: Function) -> list[Offer]:
        if reads := run_reads(function, self.tool, self._binder.unit):
            self.run_reads[name] = reads
        return [read.offer for read in reads]

    def _own(self, budget: Budget) -> Budget:
        if self._binder.unit.budgets.get(getattr(budget, "name", "")) is not budget:
            raise DefinitionError(f"{self.tool.where}: spends= takes budgets from unit.budget().")
        return budget

    def _check_undo(self, undo: Tool) -> None:
        known = {*self.tool.arguments_type.model_fields}
        known |= {*getattr(self.tool.result_type, "model_fields", ())}
        for name, info in () if self._undo_with else undo.arguments_type.model_fields.items():
            if info.is_required() and name not in known:
                raise DefinitionError(
                    f"{self.tool.where}: its undo {undo.name} needs '{name}', which is in neither "
                    "the arguments nor the result. Give undo_with=."
                )


def require_prices(tool: Tool, where: str) -> None:
    """A limit in money would never be reached by a model that has no price."""
    for reasoner in tool.prompt.answered_by().reasoners if tool.prompt else ():
        if getattr(reasoner, "is_priced", True) is False:
            raise DefinitionError(
                f"{where}: its cost is limited, but {reasoner!r} has no known price. "
                "Give that reasoner prices=."
            )
