"""How a command ends: an expected error is one line on stderr and an exit code."""

import functools
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack

import typer

import bt_exec as bt
from bt_exec.cli.output import warn

FINDING = 1
WRONG_CALL = 2
BY_SIGNAL = 128
"""A shell reports death by a signal as this plus the signal's number."""
BROKEN_PIPE = BY_SIGNAL + 13

connections = ExitStack()
"""Those that the command has opened. They are closed as it ends."""


class WrongCall(bt.Error):
    """The command line names something that is not there."""


def without_tracebacks(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def guarded(**arguments: object) -> None:
        try:
            try:
                with connections:
                    command(**arguments)
            finally:
                sys.stdout.flush()
        except bt.Error as error:
            # Only an error that lays itself out gets several lines. Users' text may not.
            first, *rest = getattr(error, "lines", [error])
            for line in (f"error: {first}", *rest):
                warn(str(line))
            is_wrong = isinstance(error, WrongCall | bt.DefinitionError)
            raise typer.Exit(WRONG_CALL if is_wrong else FINDING) from None
        except OSError as error:
            # Or Python would try to flush again as it exits, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError):
                raise typer.Exit(BROKEN_PIPE) from None
            warn(f"error: {error}")
            raise typer.Exit(FINDING) from None

    return guarded
