"""Prepares the process for a command that executes a unit: `run`, `serve` or `worker`."""

import gc

from bt_exec.cli.alerts import show_alerts
from bt_exec.cli.interrupts import Interrupts


def take_over_the_process() -> Interrupts:
    show_alerts()
    # What is loaded by now lives as long as the process, so no collection need look at it.
    gc.freeze()
    return Interrupts()
