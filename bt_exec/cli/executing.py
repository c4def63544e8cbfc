"""Prepares the process for a command that executes a unit: `run`, `serve` or `worker`."""

import gc

from bt_exec.cli.alerts import show_alerts
from bt_exec.cli.interrupts import Interrupts


def take_over_the_process() -> Interrupts:
    show_alerts()
    # A step makes many small objects that die without a collection.
    gc.freeze()
    gc.set_threshold(20_000)
    return Interrupts()
