"""Scenarios: what the outside world does to a unit, as data that a simulator plays."""

from bt_exec.analysis.scenario.scenario import Scenario

__all__ = ["Scenario"]
