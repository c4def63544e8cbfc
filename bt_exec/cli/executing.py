"""Prepares the process for a command that executes a unit: `run`, `serve` or `worker`."""

import gc

from bt_exec.cli.alerts import show_alerts
from bt_exec.cli.interrupts import Interrupts

YOUNG_OBJECTS = 20_000


def take_over_the_process() -> Interrupts:
    show_alerts()
    # What is loaded by now lives as long as the process, so no collection need look at it.
    gc.freeze()
    # A round makes thousands of objects that its commit frees, and few are in cycles.
    gc.set_threshold(YOUNG_OBJECTS)
    return Interrupts()
