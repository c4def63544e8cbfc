"""Two answers to the planner's prompt. A model, or any other reasoner, can take their place."""

from collections.abc import Callable

import bt_exec as bt
from trees.rover.messages import FULL_BRAKE, FULL_THROTTLE, Motion, Plan
from trees.rover.model import predict, stopping_point
from trees.rover.spec import Spec

Planner = Callable[[bt.Prompt[Motion]], object]


def reckless(prompt: bt.Prompt[Motion]) -> Plan:
    return Plan(throttle=FULL_THROTTLE)


def careful(spec: Spec) -> Planner:
    """Speeds up only while there is room for that, and for its own braking to be allowed later."""
    # The monitor assumes full throttle while it is blind, for this command and for the next.
    blind = spec.oldest_input + spec.delay
    margin = blind + spec.longest_gap + blind

    def plan(prompt: bt.Prompt[Motion]) -> Plan:
        worst = predict(spec, prompt.case, FULL_THROTTLE, margin)
        has_room = stopping_point(spec, worst) <= spec.fence
        return Plan(throttle=FULL_THROTTLE if has_room else FULL_BRAKE)

    return plan
