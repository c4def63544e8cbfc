"""Finds the unit that APP names, and checks its definition before anything else is touched."""

import importlib
import importlib.util
import os
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import bt_exec as bt
from bt_exec.cli.exits import WrongCall
from bt_exec.model.errors import brief, describe

_FORMS = "APP is a module, module:unit or a Python file, found from the current folder."


class Application(NamedTuple):
    unit: bt.Unit
    module: ModuleType
    names_its_unit: bool
    """APP has the form module:unit."""


def load_unit(app: str) -> bt.Unit:
    return load_application(app).unit


def load_application(app: str) -> Application:
    place, _, name = app.rpartition(":")
    if not (place and name.isidentifier()):
        place, name = app, ""
    sys.path.insert(0, os.getcwd())
    with as_a_definition(place):
        module = _module_at(place)
        unit = _unit_in(module, place, name)
        bt.check(unit)
    return Application(unit, module, bool(name))


def load_object(name: str, where: str) -> Any:
    module, _, attribute = name.partition(":")
    if not (module and attribute.isidentifier()):
        raise WrongCall(f"{where} is '{brief(name, 80)}'. Give module:name.")
    sys.path.insert(0, os.getcwd())
    try:
        return getattr(importlib.import_module(module), attribute)
    except Exception as error:
        raise WrongCall(f"{where}: cannot load {name}: {describe(error)}") from None


@contextmanager
def as_a_definition(place: str) -> Iterator[None]:
    """Whatever the user's module raises becomes one line that points into it."""
    try:
        yield
    except WrongCall:
        raise
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, bt.Error) else describe(error)
        raise bt.DefinitionError(f"{_where(error) or place}: {cause}") from error


def _module_at(place: str) -> ModuleType:
    is_dotted = all(part.isidentifier() for part in place.split("."))
    if not is_dotted or place.endswith(".py") or os.path.isfile(place):
        path = Path(place).resolve()
        path = path / "__init__.py" if path.is_dir() else path
        if path.is_file() and path.suffix == ".py":
            return _import_file(path)
        if not is_dotted or path.is_file():
            raise WrongCall(f"'{place}' is not a Python file or package. {_FORMS}")
    try:
        return importlib.import_module(place)
    except ModuleNotFoundError as error:
        if f"{place}.".startswith(f"{error.name}."):
            raise WrongCall(f"cannot find '{place}' from {os.getcwd()}. {_FORMS}") from None
        raise


def _import_file(path: Path) -> ModuleType:
    """Under the name that its package gives it, so that it is not loaded a second time."""
    root, parts = path.parent, [] if path.stem == "__init__" else [path.stem]
    while (root / "__init__.py").is_file() and root != root.parent:
        root, parts = root.parent, [root.name, *parts]
    sys.path.insert(0, str(root))
    if not any("." in part for part in parts):
        module = importlib.import_module(".".join(parts))
        if (file := getattr(module, "__file__", None)) and Path(file).resolve() == path:
            return module
    # Its name is taken, as that of signal.py would be, or is no module name.
    spec = importlib.util.spec_from_file_location("bt_exec_app", path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _unit_in(module: ModuleType, place: str, name: str) -> bt.Unit:
    if isinstance(unit := getattr(module, name or "unit", None), bt.Unit):
        return unit
    units = {key: value for key, value in vars(module).items() if isinstance(value, bt.Unit)}
    if not units:
        raise WrongCall(f"{place} has no bt.Unit. Declare one: unit = bt.Unit(NAME).")
    if not name and len(set(map(id, units.values()))) == 1:
        return next(iter(units.values()))
    problem = f"has no unit named '{name}'" if name else "has several units"
    raise WrongCall(f"{place} {problem}. Give {' or '.join(f'{place}:{key}' for key in units)}.")


def _where(error: BaseException) -> str | None:
    """The last line of the user's own code on the way to the error."""
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    not_theirs = ("<", *(folder + os.sep for folder in [*libraries, *bt.__path__]))
    frames = traceback.extract_tb(error.__traceback__)
    for frame in reversed(frames):
        if not frame.filename.startswith(not_theirs):
            return f"{frame.filename.removeprefix(os.getcwd() + os.sep)}:{frame.lineno}"
    return None
