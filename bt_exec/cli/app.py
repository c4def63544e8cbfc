"""The list of commands. To add one, write a function in its own file and name it here.

An operator's command needs only its file in `bt_exec.commands`. Its bare name here sets its place.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from bt_exec.cli.exits import without_tracebacks
from bt_exec.cli.output import printable_lines
from bt_exec.cli.stores import on_any_store

_OPERATING = "Move what is stuck"
# Under each heading of --help, its commands as module.function.
_SECTIONS = {
    "Build and test": "init.init draw.draw simulate.simulate check.check verify.verify audit.audit",
    "Run": "run.run serve.serve mcp.mcp worker.worker send.send",
    "See what happened": """
        runs.runs explain.explain replay.replay ledger.ledger report.report
        partitions.partitions""",
    "Answer": """
        requests.approvals approve reject requests.questions answer""",
    _OPERATING: """
        cancel suspend resume settle retry migrate switches.switches rearm kept.kept redrive""",
    "Administer": """
        roles.roles assign unassign backup.backup restore.restore prune""",
}
_MODULES = {
    name: module
    for places in _SECTIONS.values()
    for module, name in (place.split(".") for place in places.split() if "." in place)
}


class _OnDemand(TyperGroup):
    """Imports only the command that is given, so that each starts quickly."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _printable_usage_errors():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _printable_usage_errors():
            return super().invoke(ctx)

    def list_commands(self, ctx: Any) -> list[str]:
        return [name for names in _sections().values() for name in names]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        # A misspelt name is compared with all of them, for a suggestion.
        is_known = cmd_name in _MODULES or cmd_name in _operators_commands()
        for name in [cmd_name] if is_known else self.list_commands(ctx):
            if name not in self.commands:
                self.add_command(_command(name), name)
        return self.commands.get(cmd_name)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for heading, names in _sections().items():
            with formatter.section(heading):
                formatter.write_dl(
                    [
                        (n.ljust(width), self.get_command(ctx, n).get_short_help_str(200))
                        for n in names
                    ]
                )


@contextmanager
def _printable_usage_errors() -> Iterator[None]:
    """They quote the command line. Their class is not in the same place in every typer."""
    try:
        yield
    except Exception as error:
        if isinstance(message := vars(error).get("message"), str):
            vars(error)["message"] = printable_lines(message)
        raise


def _operators_commands() -> dict[str, Any]:
    from bt_exec.commands.table import COMMANDS

    return {name.replace("_", "-"): c for name, c in COMMANDS.items() if c.has_a_subcommand}


def _sections() -> dict[str, list[str]]:
    sections = {
        heading: [place.rpartition(".")[2] for place in places.split()]
        for heading, places in _SECTIONS.items()
    }
    placed = {name for names in sections.values() for name in names}
    sections[_OPERATING] += [name for name in _operators_commands() if name not in placed]
    return sections


def _command(name: str) -> Any:
    if name in _MODULES:
        function = getattr(import_module(f"bt_exec.cli.{_MODULES[name]}"), name)
    else:
        from bt_exec.cli.operating import subcommand

        function = subcommand(_operators_commands()[name])
    alone = typer.Typer(add_completion=False, rich_markup_mode=None)
    alone.command()(without_tracebacks(on_any_store(function)))
    return typer.main.get_command(alone)


app = typer.Typer(
    cls=_OnDemand,
    help="Run a durable behaviour tree, see what it did, and answer what it asks.",
    epilog="Exit 0 is success, 1 a finding or a refusal, 2 a wrong call or definition.",
    no_args_is_help=True,
    add_completion=False,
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
