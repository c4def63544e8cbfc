"""Evaluator and optimiser: one reasoner drafts and another criticises, until the draft will do."""

import bt_exec as bt
from bt_exec.strategies._check import Check
from bt_exec.strategies._terms import Function, require_count


def evaluator_optimiser(
    draft: bt.Behaviour,
    *,
    evaluate: bt.Behaviour,
    accept: Function,
    rounds: int = 3,
    name: str = "evaluator and optimiser",
) -> bt.Behaviour:
    """Run `draft` and `evaluate` until `accept` returns True, or fail with its last reason.

    Each round makes its calls anew, so the gate refuses any that has an effect.
    """
    require_count(name, "rounds", rounds)
    verdict = Verdict(accept, "accept")
    a_round = bt.Steps(draft, evaluate, verdict, name="round")
    improve = bt.Repeat(rounds, a_round, until=verdict.is_accepted, name="improve")
    work = bt.Steps(improve, Check(verdict.outcome))
    return bt.Restrict(bt.Authority(up_to="none"), work, name=name)


class Verdict(Check):
    """Succeeds either way, and keeps this round's answer for the loop."""

    def update(self) -> bt.Status:
        if self._answer() is None:
            self.context.stash(self, "answer", self.objection() or True)
        return bt.Status.SUCCESS

    def is_accepted(self) -> bool:
        return self._answer() is True

    def outcome(self) -> bool | str:
        return self.is_accepted() or f"no draft was accepted: {self._answer()}"

    def _answer(self) -> object:
        return self.context.stashed(self, "answer")
