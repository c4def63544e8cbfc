"""Every command, found by importing each file of this folder, and every kind of input."""

import pkgutil
from importlib import import_module

from bt_exec import commands
from bt_exec.commands.declaring import DECLARED
from bt_exec.kernel.work.asked import Asked
from bt_exec.ledger.events import Event

for _file in pkgutil.iter_modules(commands.__path__):
    import_module(f"{commands.__name__}.{_file.name}")

COMMANDS = DECLARED
ASKED: dict[str, type[Asked]] = {kind.KIND: kind for kind in Asked.__subclasses__()}
EVENTS: dict[str, type[Event]] = {
    k.KIND: k for k in Event.__subclasses__() if k is not Asked
} | ASKED
