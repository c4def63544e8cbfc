"""The list of commands. To add one, write a function in its own file and name it here."""

from typing import Annotated

import typer

from bt_exec.cli.answers import answer, approve, reject
from bt_exec.cli.approvals import approvals
from bt_exec.cli.exits import without_tracebacks
from bt_exec.cli.explain import explain
from bt_exec.cli.ledger import ledger
from bt_exec.cli.questions import questions
from bt_exec.cli.run import run
from bt_exec.cli.runs import runs
from bt_exec.cli.simulate import simulate
from bt_exec.cli.switches import rearm, switches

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


_TO_WORK = (run, simulate)
_TO_LOOK = (runs, explain, ledger)
_TO_DECIDE = (approvals, approve, reject, questions, answer, switches, rearm)

for command in (*_TO_WORK, *_TO_LOOK, *_TO_DECIDE):
    app.command()(without_tracebacks(command))
