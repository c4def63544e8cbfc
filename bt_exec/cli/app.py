"""The list of commands. To add one, write a function in its own file and name it here."""

from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

from bt_exec.cli.exits import without_tracebacks
from bt_exec.cli.stores import on_any_store

app = typer.Typer(
    help="Run a durable behaviour tree, see what it did, and answer what it asks.",
    epilog="Exit 0 is success, 1 a finding or a refusal, 2 a wrong call or definition.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"bt-exec {version('bt-exec')}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_show_version, help="Print the version and exit.")


@app.callback()
def _options(version: Annotated[bool, _VERSION] = False) -> None:
    pass


_COMMANDS = """
run.run serve.serve simulate.simulate check.check verify.verify audit.audit
runs.runs explain.explain ledger.ledger draw.draw replay.replay report.report
approvals.approvals answers.approve answers.reject questions.questions answers.answer
switches.switches switches.rearm send.send recovery.cancel recovery.suspend recovery.resume
recovery.settle recovery.retry recovery.migrate redrive.kept redrive.redrive
roles.roles roles.assign roles.unassign upkeep.backup upkeep.prune
worker.worker partitions.partitions
"""

for place in _COMMANDS.split():
    module, name = f"bt_exec.cli.{place}".rsplit(".", 1)
    if find_spec(module):
        app.command()(without_tracebacks(on_any_store(getattr(import_module(module), name))))
