"""The commands, with their arguments, flags and defaults."""

import typer

from bt_exec.cli.app import app


def facts():
    group = typer.main.get_command(app)
    yield from _of("bt-exec", group)
    for name in sorted(group.list_commands(None)):
        yield from _of(f"bt-exec {name}", group.get_command(None, name))


def _of(name, command):
    yield name
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    options = [each for each in command.params if each not in arguments and not each.hidden]
    for number, argument in enumerate(arguments, 1):
        yield from _details(f"{name}  argument {number}", argument)
    for option in sorted(options, key=lambda option: max(option.opts, key=len)):
        first, *others = sorted(option.opts, key=len, reverse=True)
        yield from _details(f"{name}  {first}", option)
        yield from (f"{name}  {first} is also {other}" for other in others)
        yield from (f"{name}  {first} is undone by {other}" for other in option.secondary_opts)


def _details(place, parameter):
    is_option = parameter.param_type_name == "option"
    value = " VALUE" if is_option and not parameter.is_flag else ""
    default = parameter.default
    shown = f" = {default!r}" if type(default) in (int, float, str) or default is True else ""
    yield f"{place}{value}{shown}{', required' * parameter.required}"
    if parameter.multiple or parameter.nargs == -1:
        yield f"{place} may be repeated"
    if parameter.envvar:
        yield f"{place} may come from {parameter.envvar}"
