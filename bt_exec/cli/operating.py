"""Makes a subcommand of each command in `bt_exec.commands`."""

from collections.abc import Callable, Mapping
from functools import cached_property
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, TypeVar, get_args, get_origin

import typer

import bt_exec as bt
from bt_exec.cli.exits import WrongCall
from bt_exec.cli.options import By, Db, Json, Place
from bt_exec.cli.output import say, warn
from bt_exec.cli.stores import open_store
from bt_exec.cli.values import changes_in, value_of
from bt_exec.cli.verdicts import tell
from bt_exec.commands.declaring import Argument, Command, Option, Runs
from bt_exec.drivers.store.any_store import AnyStore
from bt_exec.views.text import as_written
from bt_exec.views.wording import whole_call_text

M = TypeVar("M")

# Fewer than the inbox holds, so that other operators are not kept out.
_MOST_AT_ONCE = 500
_RUNS = Argument("RUN", "Each by its id or its key.")


class _Shell:
    def __init__(self, db: Place, by: str, as_json: bool) -> None:
        self._db, self.by, self.as_json = db, by, as_json

    @cached_property
    def store(self) -> AnyStore:
        return open_store(self._db)

    @property
    def driver(self) -> AnyStore:
        return self.store

    def tell(self, asked: Mapping[str, bt.Posted]) -> bool:
        return tell(self.store, dict(asked), self.as_json)

    def warn(self, words: str) -> None:
        warn(f"warning: {words}")

    def wrong_call(self, words: str) -> bt.Error:
        return WrongCall(words)

    def value_of(self, text: str, schema: Mapping[str, Any]) -> object:
        return value_of(text, schema)

    def changes_in(self, sets: list[str], schema: Mapping[str, Any]) -> dict[str, object]:
        return changes_in(sets, schema)

    def subject_of(self, request: bt.Request) -> str:
        if request.tool:
            return whole_call_text(request.tool, request.arguments)
        return request.question or ""

    def as_written(self, value: object) -> str:
        return as_written(value)


def subcommand(command: Command) -> Callable[..., None]:
    function = command.subcommand or command.method
    _, *own = (each for each in signature(function).parameters.values() if each.name != "by")
    runs = next(filter(None, (_marker(each, Runs) for each in own if each.name == "run")), None)

    def carry_out(db: Place, by: str, as_json: bool, **given: Any) -> None:
        shell = _Shell(db, by, as_json)
        if command.subcommand:
            command.subcommand(shell, **given)
        elif runs:
            chosen = _chosen(shell, runs, given.pop("run"), given.pop("every", False))
            _ask(shell, command, [{"run": run, **given} for run in chosen], own)
        else:
            _ask(shell, command, [given], own)

    parameters = [made for each in own for made in _parameters_for(each)]
    parameters += [_parameter("by", By), _parameter("db", Db), _parameter("as_json", Json, False)]
    carry_out.__doc__, carry_out.__name__ = function.__doc__, command.method.__name__
    vars(carry_out)["__signature__"] = Signature(parameters)
    return carry_out


def _chosen(shell: _Shell, runs: Runs, names: list[str] | None, every: bool) -> list[str]:
    if every == bool(names):
        raise WrongCall("which runs? Name them, or give --all.")
    if every and runs.all:
        found = [*filter(runs.all.chooses, shell.store.each_run())]
        if not (found or shell.as_json):
            say(runs.all.if_none)
    else:
        found = [shell.store.run(name) for name in names or ()]
        if objection := next(filter(None, map(runs.objection, found)), None):
            raise bt.Error(objection)
    return [*dict.fromkeys(run.id for run in found)]


def _ask(shell: _Shell, command: Command, each: list[dict[str, Any]], own: list[Parameter]) -> None:
    store, asked = shell.store, {}
    arguments = [f"{{{p.name}}}" for p in own if p.kind is not Parameter.KEYWORD_ONLY]
    words = command.words or " ".join([command.method.__name__.replace("_", " "), *arguments])
    for count, given in enumerate(each, 1):
        if command.check:
            command.check(store, **given)
        asked[words.format_map(given)] = posted = command.method(store, **given, by=shell.by)
        if count % _MOST_AT_ONCE == 0 and store.has_executive():
            store.reply(posted, wait=60)
    shell.tell(asked)


def _parameters_for(declared: Parameter) -> list[Parameter]:
    name, kind = declared.name, declared.annotation
    kind = get_args(kind)[0] if get_origin(kind) is Annotated else kind
    if (runs := _marker(declared, Runs)) is None:
        is_an_option = declared.kind is Parameter.KEYWORD_ONLY
        plain = (
            Option(f"--{name.replace('_', '-')}", "")
            if is_an_option
            else Argument(name.upper(), "")
        )
        said = _marker(declared, Argument) or _marker(declared, Option) or plain
        return [_parameter(name, _for_typer(kind, said), declared.default)]
    if runs.all is None:
        return [_parameter(name, _for_typer(list[str], _RUNS))]
    every = _parameter("every", _for_typer(bool, Option("--all", runs.all.help)), False)
    return [_parameter(name, _for_typer(list[str] | None, _RUNS), None), every]


def _marker(parameter: Parameter, kind: type[M]) -> M | None:
    return next((each for each in get_args(parameter.annotation) if isinstance(each, kind)), None)


def _for_typer(kind: object, said: Argument | Option) -> object:
    if isinstance(said, Argument):
        return Annotated[kind, typer.Argument(metavar=said.metavar, help=said.help)]
    return Annotated[kind, typer.Option(said.flag, metavar=said.metavar, help=said.help)]


def _parameter(name: str, annotation: object, default: object = Parameter.empty) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
