"""`bt-exec check`."""

import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Annotated

import typer

import bt_exec as bt
from bt_exec.analysis.checks import snapshot
from bt_exec.analysis.checks.authority import unauthorised
from bt_exec.analysis.checks.deploy import STORE, upgrade
from bt_exec.analysis.checks.drift import drift
from bt_exec.analysis.checks.finding import Finding
from bt_exec.analysis.checks.leaks import leaks
from bt_exec.analysis.checks.secrets import exposed
from bt_exec.analysis.checks.undo import never_undone
from bt_exec.cli.exits import FINDING, WrongCall
from bt_exec.cli.loading import Application, load_application
from bt_exec.cli.options import App, Json, OptionalDb
from bt_exec.cli.output import command_line, keeping_stdout_clean, print_json, say
from bt_exec.cli.stores import open_store
from bt_exec.kernel.build.program import Program, program_of
from bt_exec.views.text import counted

_SNAPSHOT = typer.Option(
    "--snapshot", metavar="FILE", help=f"By default {snapshot.FILE_NAME}, beside APP's module."
)
_UPDATE = typer.Option("--update", help="Write the contracts to the snapshot as they are now.")


def check(
    app: App,
    given: Annotated[Path | None, _SNAPSHOT] = None,
    update: Annotated[bool, _UPDATE] = False,
    db: OptionalDb = None,
    as_json: Json = False,
) -> None:
    """Check an application, for CI.

    It looks for definition errors (exit 2), and for irreversible tools that nothing authorises,
    contracts that differ from their snapshot, and I/O outside tools and reasoners (exit 1).
    With a store, it also says which live runs this code would park, and why.
    """
    sys.dont_write_bytecode = True
    unit, module, _ = _loaded(app, as_json)
    program = program_of(unit)
    path = given or _folder_of(module) / snapshot.FILE_NAME
    to_update = command_line("check", app, *(["--snapshot", given] if given else []), "--update")
    findings = [*unauthorised(program), *never_undone(program), *exposed(program)]
    findings += leaks(program, module)
    if update:
        findings += _updated(program, path)
    elif given or path.exists():
        findings += _compared(program, path, to_update)
    else:
        advice = f"there is none, so drift is not checked. Write one with: {to_update}"
        findings.append(Finding("snapshot", str(path), advice, "note"))
    if db is not None:
        findings += upgrade(program, open_store(db))
    errors = [finding for finding in findings if finding.level == "error"]
    if as_json:
        print_json(findings)
    else:
        for finding in findings:
            label = finding.check if finding.level == "error" else "note"
            text = f"{label}: {finding.where}: {finding.message}"
            for line in text.split("\n") if finding.where == STORE else [text]:
                say(line)
        if any(error.check == "drift" for error in errors):
            say(f"If the drift is meant, accept it with: {to_update}")
        say(f"{_size_of(program)}: {counted(len(errors), 'finding') if errors else 'no findings'}.")
    if errors:
        raise typer.Exit(FINDING)


def _loaded(app: str, as_json: bool) -> Application:
    try:
        with keeping_stdout_clean(as_json):
            return load_application(app)
    except bt.DefinitionError as error:
        if as_json:
            print_json([Finding("definition", app, str(error))])
        raise


def _compared(program: Program, path: Path, to_update: str) -> list[Finding]:
    try:
        units = snapshot.read(path)
    except bt.Error as error:
        return [Finding("snapshot", str(path), str(error))]
    if (name := program.unit.name) not in units:
        problem = f"it has no contracts of the unit '{name}'. Write them with: {to_update}"
        return [Finding("snapshot", str(path), problem)]
    return [*drift(units[name], snapshot.contracts_of(program))]


def _updated(program: Program, path: Path) -> list[Finding]:
    name, now = program.unit.name, snapshot.contracts_of(program)
    try:
        units = snapshot.read(path)
        snapshot.write(path, units | {name: now})
    except bt.Error as error:
        raise WrongCall(f"{path}: {error}") from None
    accepted = [replace(finding, level="note") for finding in drift(units.get(name, now), now)]
    return [*accepted, Finding("snapshot", str(path), "written. Commit it.", "note")]


def _folder_of(module: ModuleType) -> Path:
    folder = Path(module.__file__ or "").parent
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder


def _size_of(program: Program) -> str:
    prompts = sum(bool(tool.prompt) for tool in program.unit.tools.values())
    sizes = {
        "tree": len(program.trees),
        "tool": len(program.unit.tools) - prompts,
        "prompt": prompts,
    }
    return f"{program.unit.name} ({', '.join(counted(n, noun) for noun, n in sizes.items())})"
