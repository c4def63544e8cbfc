"""The application's modules as source: what each name in them stands for."""

import ast
import inspect
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import decode_source, resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_LIBRARIES = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib"))


class Source:
    def __init__(self, module: ModuleType) -> None:
        self.module = module
        self.path = Path(str(module.__file__))
        text = decode_source(self.path.read_bytes())
        self.lines = text.split("\n")
        self.tree = ast.parse(text)
        self.definitions = {n.name: n for n in self.tree.body if isinstance(n, Definition)}
        self.imports = dict(pair for node in ast.walk(self.tree) for pair in self.bound_by(node))

    def bound_by(self, node: ast.AST) -> Iterator[tuple[str, str]]:
        """Each name that an import binds, with the dotted name that it stands for."""
        for alias, dotted in self.imported_by(node):
            is_bare = isinstance(node, ast.Import) and not alias.asname
            top = dotted.partition(".")[0]
            yield (top, top) if is_bare else (alias.asname or alias.name, dotted)
            if alias.name == "*":
                origin = dotted.removesuffix(".*")
                offered = vars(sys.modules.get(origin, object))
                for name in offered.get("__all__", offered):
                    if name[0] != "_" and not inspect.ismodule(offered.get(name)):
                        yield name, f"{origin}.{name}"

    def imported_by(self, node: ast.AST) -> Iterator[tuple[ast.alias, str]]:
        if isinstance(node, ast.Import):
            yield from ((alias, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                relative = "." * node.level + (node.module or "")
                origin = resolve_name(relative, self.module.__package__)
                yield from ((alias, f"{origin}.{alias.name}") for alias in node.names)

    def dotted(self, names: list[str]) -> str:
        """The full name of `a.b.c`, as far as imports tell."""
        first, *rest = names
        home = self.module.__name__ if first in vars(self.module) else "builtins"
        return ".".join([self.imports.get(first, f"{home}.{first}"), *rest])

    def value(self, names: list[str]) -> Any:
        """What `a.b.c` is now, through modules only, so that none of the user's code runs."""
        value: Any = self.module
        is_local_import = names[0] in self.imports and names[0] not in vars(self.module)
        if is_local_import:
            top, *names = self.dotted(names).split(".")
            value = sys.modules.get(top)
        for name in names:
            if not isinstance(value, ModuleType):
                break
            is_lazy = value.__name__.partition(".")[0] == "bt_exec"
            value = getattr(value, name, None) if is_lazy else vars(value).get(name)
        return value


def names_in(node: ast.AST) -> list[str]:
    """["a", "b", "c"] for `a.b.c`, and nothing for any other expression."""
    if isinstance(node, ast.Attribute):
        return [*names, node.attr] if (names := names_in(node.value)) else []
    return [node.id] if isinstance(node, ast.Name) else []


def first_line(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> int:
    """As its code object counts: from its first decorator."""
    return min(part.lineno for part in (function, *getattr(function, "decorator_list", ())))


def application(app: ModuleType, declared: Iterable[object]) -> dict[str, Source]:
    """The modules that APP and the `declared` functions import, without the installed libraries."""
    own_package = app.__name__.partition(".")[0]
    sources: dict[str, Source] = {}
    pending = [app, *filter(None, map(inspect.getmodule, declared))]
    while pending:
        module = pending.pop()
        name, file = module.__name__, getattr(module, "__file__", None) or ""
        package = name.partition(".")[0]
        is_library = package == "bt_exec" or (
            package != own_package and file.startswith(_LIBRARIES)
        )
        if name in sources or is_library or not (file.endswith(".py") and os.path.isfile(file)):
            continue
        source = sources[name] = Source(module)
        imported = [d for node in ast.walk(source.tree) for _, d in source.imported_by(node)]
        for dotted in (name, *imported):
            parts = dotted.split(".")
            above = (".".join(parts[:length]) for length in range(1, len(parts) + 1))
            pending += [sys.modules[each] for each in above if sys.modules.get(each)]
    return sources
