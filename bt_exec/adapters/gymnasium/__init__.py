"""Puts a Gymnasium environment, and whatever policy steps it, under a unit's monitors and fallback.

    policy -> Shield.step -> signal -> the unit, simulated -> command -> the environment

It needs the `gymnasium` extra. The names below are public.
"""

from bt_exec.model.errors import needs_extra

with needs_extra("gymnasium"):
    import gymnasium as _gymnasium  # noqa: F401

from bt_exec.adapters.gymnasium.shield import Shield
from bt_exec.adapters.gymnasium.spaces import field_for
from bt_exec.adapters.gymnasium.usual_unit import shielded

__all__ = ["Shield", "field_for", "shielded"]
