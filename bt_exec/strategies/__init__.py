"""Ways to put reasoners to work. Each is a function that returns a subtree of public nodes."""

from bt_exec.strategies.chaining import chaining
from bt_exec.strategies.choose import choose
from bt_exec.strategies.direct import direct
from bt_exec.strategies.evaluator_optimiser import evaluator_optimiser
from bt_exec.strategies.host_driven import host_driven
from bt_exec.strategies.orchestrator_workers import orchestrator_workers
from bt_exec.strategies.parallel import parallel
from bt_exec.strategies.plan_execute_reflect import plan_execute_reflect
from bt_exec.strategies.routing import routing
from bt_exec.strategies.workflow import workflow

__all__ = [
    "chaining",
    "choose",
    "direct",
    "evaluator_optimiser",
    "host_driven",
    "orchestrator_workers",
    "parallel",
    "plan_execute_reflect",
    "routing",
    "workflow",
]
