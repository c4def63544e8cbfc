"""The verifier: every order, outcome and crash point of some examples, on the real kernel.

examples            what the application declares
search              breadth first over `space`, and then the look for stuck runs
space, moves        what can happen in a state, and which state follows
machine             one move: the kernel's rounds until the unit is at rest
truth, laws, claims what really landed, and the properties that are judged on it
states, cells       states as integers, and moves remembered by what they read
normal_form         with `bookkeeping`, `positions` and `times`: which states are equal
ranges, rewriting   what each row holds, found by its type or else among the `reserved` numbers
replaying           paths as scenarios, held against the simulator
"""

from bt_exec.analysis.verifier.examples import Examples
from bt_exec.analysis.verifier.verification import verify

__all__ = ["Examples", "verify"]
