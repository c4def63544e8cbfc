"""Prepares the process for a command that executes a unit: `run`, `serve` or `worker`."""

import gc
import sys

from bt_exec.cli.alerts import show_alerts
from bt_exec.cli.interrupts import Interrupts

SWITCH_SECONDS = 0.001


def take_over_the_process() -> Interrupts:
    show_alerts()
    # What is loaded by now lives as long as the process, so no collection need look at it.
    gc.freeze()
    # A busy engine seldom lets go of Python's lock, which whoever brings an alarm must wait for.
    sys.setswitchinterval(SWITCH_SECONDS)
    return Interrupts()
