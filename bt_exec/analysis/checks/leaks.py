"""Boundary leaks: I/O in the modules that hold trees or prompt contracts.

A tree is replayed, simulated and verified, so it must decide from what it is given. This reads the
source of each such module, apart from the bodies of tools and reasoners, and follows its functions
into the application's other modules. Rules, reducers and the like are read wherever they are.
It finds slips, not code that is written to hide.
"""

import ast
import inspect
import os
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from types import FunctionType, ModuleType

from py_trees.behaviour import Behaviour

from bt_exec.analysis.checks import outside
from bt_exec.analysis.checks.bodies import Bodies
from bt_exec.analysis.checks.deciders import deciders
from bt_exec.analysis.checks.finding import Finding
from bt_exec.analysis.checks.sources import Definition, Source, application, first_line, names_in
from bt_exec.kernel.build.program import Program

WAIVER = "# bt-exec: allow"

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


def leaks(program: Program, app: ModuleType) -> Iterator[Finding]:
    unit = program.unit
    builders = [tree.build for tree in unit.trees.values()]
    sources = application(app, builders)
    homes = {getattr(builder, "__module__", "") for builder in builders}
    search = _Search(sources, Bodies(unit))
    holders = [s for name, s in sources.items() if name in homes or _holds_trees_or_prompts(s)]
    for source in holders:
        search.module(source)
    for function, where in deciders(program).items():
        if (home := sources.get(function.__globals__.get("__name__", ""))) and home not in holders:
            search.function(home, function, where)
    search.follow()
    return (finding for _, finding in sorted(search.found.items()))


def _holds_trees_or_prompts(source: Source) -> bool:
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Call) and any(k.arg == "instructions" for k in node.keywords):
            if names_in(node.func)[-1:] == ["prompt"]:
                return True
        elif isinstance(node, ast.Call | ast.ClassDef):
            for made in [node.func] if isinstance(node, ast.Call) else node.bases:
                kind = source.value(names) if (names := names_in(made)) else None
                if isinstance(kind, type) and issubclass(kind, Behaviour):
                    return True
    return False


class _Search:
    def __init__(self, sources: dict[str, Source], bodies: Bodies) -> None:
        self.found: dict[tuple[PurePath, int], Finding] = {}
        self._sources, self._bodies = sources, bodies
        self._pending: list[tuple[Source, Definition, str]] = []
        self._seen: set[Definition] = set()

    def module(self, source: Source) -> None:
        helpers = self._helpers_of_bodies(source)
        self._seen |= {d for name, d in source.definitions.items() if name not in helpers}
        for statement in source.tree.body:
            if not (isinstance(statement, Definition) and statement.name in helpers):
                self._scan(source, statement, "")

    def function(self, source: Source, function: FunctionType, via: str) -> None:
        """It is known by its line, which a lambda may share with a body, such as `simulate`."""
        line = function.__code__.co_firstlineno
        stack: list[ast.AST] = [source.tree]
        while stack:
            node = stack.pop()
            if isinstance(node, Function) and first_line(node) == line:
                self._scan(source, node, via)
            else:
                skipped = self._bodies.inside(source, node)
                stack += [child for child in ast.iter_child_nodes(node) if child not in skipped]

    def follow(self) -> None:
        while self._pending:
            source, definition, via = self._pending.pop()
            if definition not in self._seen:
                self._seen.add(definition)
                self._scan(source, definition, via)

    def _helpers_of_bodies(self, source: Source) -> set[str]:
        """They are looked into only if other code uses them too."""
        nodes = [p for node in ast.walk(source.tree) for p in self._bodies.inside(source, node)]
        helpers: set[str] = set()
        while nodes:
            for name in _names_under([nodes.pop()]) & source.definitions.keys() - helpers:
                definition = source.definitions[name]
                if not _is_declared(definition):
                    helpers.add(name)
                    nodes.append(definition)
        return helpers

    def _scan(self, source: Source, top: ast.AST, via: str) -> None:
        """`hidden` holds the local names of the functions around a node; None outside any."""
        stack: list[tuple[ast.AST, frozenset[str] | None]] = [(top, None)]
        while stack:
            node, hidden = stack.pop()
            if isinstance(node, Function):
                hidden = (hidden or frozenset()) | _locals_of(node)
            self._imports(source, node, via)
            if isinstance(node, ast.Attribute) and _touches_a_path(source, node):
                self._report(source, node.lineno, f"{node.attr}()", outside.FILES, via)
            if names := names_in(node):
                assert isinstance(node, ast.Name | ast.Attribute)
                if isinstance(node.ctx, ast.Load) and names[0] not in (hidden or ()):
                    self._use(source, node, names, via, is_in_a_function=hidden is not None)
                continue
            skipped = [*self._bodies.inside(source, node), *_annotations_of(node)]
            stack += [(n, hidden) for n in ast.iter_child_nodes(node) if n not in skipped]

    def _imports(self, source: Source, node: ast.AST, via: str) -> None:
        """Any other library may be imported at the top for a tool's sake."""
        for alias, dotted in source.imported_by(node):
            kind = outside.reached_by(dotted)
            bound = alias.asname or alias.name.partition(".")[0]
            if kind == outside.VENDOR or (
                kind == outside.NETWORK and bound not in _names_under([source.tree])
            ):
                self._report(source, alias.lineno, f"the import of {dotted}", kind, via)

    def _use(
        self, source: Source, node: ast.expr, names: list[str], via: str, *, is_in_a_function: bool
    ) -> None:
        value, dotted = source.value(names), source.dotted(names)
        if isinstance(value, type) and issubclass(value, BaseException):
            return
        # The second is for a client that was made elsewhere.
        if kind := outside.reached_by(dotted) or outside.reached_by(type(value).__module__):
            self._report(source, node.lineno, ".".join(names), kind, via)
        elif inspect.isfunction(value) or inspect.isclass(value):
            home = self._sources.get(value.__module__)
            definition = home and home.definitions.get(value.__name__)
            # Another module's factory, called once at import, is how reasoners are made.
            if home and definition and (home is source or is_in_a_function):
                origin = via or ("" if home is source else _place(source, node.lineno))
                self._pending.append((home, definition, origin))

    def _report(self, source: Source, line: int, what: str, kind: str, via: str) -> None:
        if WAIVER in source.lines[line - 1]:
            return
        place = f"code that {via} uses" if via else "a module that holds trees or prompts"
        message = f"{what} reaches {kind} from {place}. Move it into a tool or a reasoner."
        self.found.setdefault((source.path, line), Finding("leak", _place(source, line), message))


def _is_declared(definition: Definition) -> bool:
    """A tree, rule or reducer is run by the kernel even if only a tool's body names it."""
    methods = (names_in(getattr(each, "func", each))[-1:] for each in definition.decorator_list)
    return any(m in (["tree"], ["standing"], ["rule"], ["invariant"], ["reducer"]) for m in methods)


def _touches_a_path(source: Source, node: ast.Attribute) -> bool:
    if node.attr not in outside.ALSO_OF_PATHS:
        return node.attr in outside.ONLY_OF_PATHS
    values = (source.value(names) for part in ast.walk(node.value) if (names := names_in(part)))
    kinds = (value if isinstance(value, type) else type(value) for value in values)
    return any(issubclass(kind, PurePath) for kind in kinds)


def _locals_of(function: Function) -> set[str]:
    parts = list(ast.walk(function))
    stored = {p.id for p in parts if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store)}
    return stored | {part.arg for part in ast.walk(function.args) if isinstance(part, ast.arg)}


def _annotations_of(node: ast.AST) -> list[ast.AST | None]:
    return [getattr(node, "annotation", None), getattr(node, "returns", None)]


def _names_under(nodes: Iterable[ast.AST]) -> set[str]:
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}


def _place(source: Source, line: int) -> str:
    return f"{str(source.path).removeprefix(os.getcwd() + os.sep)}:{line}"
