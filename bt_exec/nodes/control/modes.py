"""Modes: chooses the least open-ended way to handle a situation, and holds to it (law 4)."""

from dataclasses import dataclass
from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.common import Status

from bt_exec.model.binding import Function, name_of
from bt_exec.model.errors import DefinitionError, require_words
from bt_exec.nodes.control.saga import Saga
from bt_exec.sdk import FAILURE, RUNNING, SUCCESS, Facts, Node, Site, is_doomed, is_true

_RESOLVED = "resolved"


@dataclass(frozen=True, kw_only=True)
class Mode:
    """One row of a policy. With no `when` it always applies. Mode none has no `do`.

    People are shown its `reason` in place of the names of guards.
    """

    when: Function | None = None
    do: Behaviour | None = None
    reason: str = _RESOLVED

    def __post_init__(self) -> None:
        require_words("Mode", self.reason)


class Modes(Node):
    """Takes the first mode whose guard holds, in the order of its parameters.

    Only `none` can preempt the choice, until an irreversible call is done. The branch is then
    undone and the node succeeds. A failure never falls through to another mode.
    """

    @dataclass
    class Memory:
        chosen: str = ""
        speaks_for_the_run: bool = False
        awaits_an_outcome: bool = False
        preempted: bool = False

    def __init__(
        self,
        *,
        none: Mode | None = None,
        deterministic: Mode | None = None,
        agent: Mode | None = None,
        hybrid: Mode | None = None,
        human: Mode | None = None,
        name: str = "modes",
        version: int = 0,
    ) -> None:
        given = {
            "none": none, "deterministic": deterministic, "agent": agent,
            "hybrid": hybrid, "human": human,
        }  # fmt: skip
        self.modes = {mode: row for mode, row in given.items() if row is not None}
        for mode, row in self.modes.items():
            if not isinstance(row, Mode):
                raise DefinitionError(f"{name}: give {mode} as bt.Mode(when=..., do=...).")
        self._branches = {m: Saga(row.do, name=m) for m, row in self.modes.items() if row.do}
        super().__init__(name, list(self._branches.values()), version=version)

    def prepare(self, site: Site) -> None:
        if not self.modes:
            raise site.error("it has no modes. Give it at least one.")
        always, seen = None, []
        for mode, row in self.modes.items():
            if always:
                raise site.error(f"{mode} can never be reached. Give {always} a when=.")
            if mode == "none" and row.do:
                raise site.error("mode none does nothing. Move its do= to another mode.")
            if mode != "none" and not row.do:
                raise site.error(f"mode {mode} has nothing to do. Give it a do=.")
            if row.when is not None and row.when in seen:
                raise site.error(f"{mode} can never be reached: an earlier mode has its guard.")
            seen.append(row.when)
            always = mode if row.when is None else None
        self._guards = {
            m: site.bind(row.when) for m, row in self.modes.items() if row.when is not None
        }

    def enclose(self, child: Site) -> None:
        if child.node.name == "deterministic":
            child.no_reasoner = "deterministic mode"

    def setup(self, **kwargs: Any) -> None:
        """Only now is every node beneath it prepared."""
        if branch := self._branches.get("hybrid"):
            sites = [node.site for node in branch.iterate() if isinstance(node, Node)]
            if not any(site.may_ask_someone for site in sites):
                raise self.site.error(
                    "nobody is ever asked in its hybrid mode. Give a node there an approval=, "
                    "add a bt.AskPerson, or make it another mode."
                )

    def diagram_facts(self) -> Facts:
        guards = {
            m: row.when and name_of(row.when, "its guard holds") for m, row in self.modes.items()
        }
        return {"family": "modes", "modes": guards}

    def update(self) -> Status:
        context, memory = self.context, self.memory
        if not memory.chosen and not self._choose():
            return self.fail(f"no mode of {self.name} applies")
        if memory.chosen == "none":
            return SUCCESS
        branch = self._branches[memory.chosen]
        # A branch that has been reopened since is no longer preempted.
        memory.preempted &= branch.is_aborted
        # The branch hears first of an outcome that was waited for: a refusal is its failure.
        if not memory.awaits_an_outcome:
            self._preempt_if_needless(branch)
        status = self.run(branch)
        if memory.awaits_an_outcome and status is RUNNING:
            memory.awaits_an_outcome = False
            if self._preempt_if_needless(branch):
                status = self.run(branch)
        if status is FAILURE and memory.preempted and branch.is_clean:
            if memory.speaks_for_the_run:
                context.call_off(branch.memory.why_aborted)
            return SUCCESS
        return status

    def is_doomed(self) -> bool:
        return not self.memory.preempted and any(map(is_doomed, self.children))

    def _choose(self) -> bool:
        context, answers = self.context, []
        for mode, row in self.modes.items():
            guard = self._guards.get(mode)
            holds = guard is None or is_true(guard, context)
            answers.append({"mode": mode, "guard": guard and guard.name, "holds": holds})
            if holds:
                self.memory.chosen = mode
                self.memory.speaks_for_the_run = context.set_mode(mode)
                reason = {"reason": row.reason} if mode == "none" or row.reason != _RESOLVED else {}
                context.record(self, "mode.chosen", mode=mode, guards=answers, **reason)
                return True
        context.record(self, "mode.chosen", mode=None, guards=answers)
        return False

    def _preempt_if_needless(self, branch: Saga) -> bool:
        context, guard = self.context, self._guards.get("none")
        if guard is None or branch.is_aborted or branch.is_committed or not is_true(guard, context):
            return False
        if context.undo.may_have_committed(branch):
            self.memory.awaits_an_outcome = True
            context.subtrees.pause(branch)
            return False
        self.memory.preempted = True
        context.record(self, "mode.preempted", reason=self.modes["none"].reason)
        branch.abort(self.modes["none"].reason)
        return True
