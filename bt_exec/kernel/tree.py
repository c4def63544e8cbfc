"""A tree, built once and checked. Each run is laid on it for a tick and then lifted off."""

import threading
from typing import TYPE_CHECKING, Any

from py_trees import decorators
from py_trees.behaviour import Behaviour
from py_trees.blackboard import Blackboard

from bt_exec.kernel import keys
from bt_exec.kernel.keepers import keeper_of
from bt_exec.kernel.node import Node
from bt_exec.kernel.site import Site
from bt_exec.kernel.values import pack
from bt_exec.model.binding import Offer
from bt_exec.model.clock import Clock
from bt_exec.model.codec import Codec
from bt_exec.model.declarations import TreeDeclaration
from bt_exec.model.errors import DefinitionError, Error, NotStorable, describe
from bt_exec.model.signal import Envelope

if TYPE_CHECKING:
    from bt_exec.kernel.context import Context
    from bt_exec.kernel.program import Program

DEEPEST_TREE = 100

# py_trees has one blackboard for the whole process, so only one run is laid out at a time.
_ONE_AT_A_TIME = threading.RLock()


class OwnBlackboard:
    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def __enter__(self) -> None:
        _ONE_AT_A_TIME.acquire()
        self._shared, Blackboard.storage = Blackboard.storage, self._values

    def __exit__(self, *exception: object) -> None:
        Blackboard.storage = self._shared
        _ONE_AT_A_TIME.release()


def pack_blackboard(values: dict[str, Any]) -> dict[str, Any]:
    return {name: pack(value, f"the blackboard's '{name}'") for name, value in values.items()}


def clock_offers() -> tuple[Offer, ...]:
    return Offer("clock", Clock), Offer("now", None, lambda given: given.clock.now)


class Tree:
    def __init__(self, program: "Program", declaration: TreeDeclaration) -> None:
        self.program = program
        self.declaration = declaration
        self.name = declaration.name
        self.is_response = declaration.name in program.unit.reflexes
        self.is_standing = declaration.on is None and not self.is_response
        self.context: Context | None = None
        self.sites: dict[str, Site] = {}
        self._by_node: dict[int, Site] = {}

        state = declaration.state
        self.state = Codec(state, state.__name__) if state else None
        self.offers = (Offer("world", program.world.model), *clock_offers(), Offer("why"))
        self.offers += (Offer("switches"),)
        if state:
            self.offers += (Offer("state", state),)
        if declaration.on:
            self.offers += (Offer("signal", declaration.on), Offer("envelope", Envelope))

        blackboard: dict[str, Any] = {}
        with OwnBlackboard(blackboard):
            self.root = self._place(self._build(), keys.part(self.name), None)
            for site in self.sites.values():
                self._set_up(site)
        self.has_foreign = any(site.keeper.is_foreign for site in self.sites.values())
        try:
            self.blackboard = pack_blackboard(blackboard)
        except NotStorable as error:
            raise DefinitionError(f"{self.name}: {error}") from None

    def first_state(self) -> str:
        """The state of a run that no signal started."""
        return self.state.dump(self.state.validate({})) if self.state else "null"

    def current(self) -> "Context":
        if self.context is None:
            raise Error(f"{self.name} ticks only in a run. Use bt.Simulator or bt.Executive.")
        return self.context

    def site_of(self, node: Behaviour) -> Site:
        if (site := self._by_node.get(id(node))) is None:
            raise Error(f"{node.name} was not in the tree when the unit was built")
        return site

    def culprit(self, error: BaseException, otherwise: Site) -> Site:
        """The innermost node on the error's way up."""
        site, trace = otherwise, error.__traceback__
        while trace is not None:
            site = self._by_node.get(id(trace.tb_frame.f_locals.get("self")), site)
            trace = trace.tb_next
        return site

    def _build(self) -> Behaviour:
        try:
            root = self.declaration.build()
        except DefinitionError as error:
            raise DefinitionError(f"{self.name}: {error}") from None
        except Exception as error:
            raise DefinitionError(f"{self.name}: building it raised {describe(error)}") from error
        if not isinstance(root, Behaviour):
            advice = "Return it." if root is None else "Wrap a tool in bt.Act."
            raise DefinitionError(
                f"{self.name}: expected the tree's root node, got {root!r}. {advice}"
            )
        return root

    def _place(self, node: Behaviour, path: str, parent: Site | None) -> Site:
        site = Site(self, node, path, parent)
        self.program.claim(site)
        if path.count("/") >= DEEPEST_TREE:
            raise DefinitionError(
                f"{self.name} is more than {DEEPEST_TREE} nodes deep. Flatten it."
            )
        self.sites[path] = self._by_node[id(node)] = site
        if parent is None:
            authority = self.declaration.authority
            site.authorities = (authority,) if authority else ()
            site.no_reasoner = "a reflex" if self.is_response else ""
        elif isinstance(parent.node, Node):
            parent.node.enclose(site)
        if version := getattr(node, "version", 0):
            site.traits["version"] = str(version)
        if isinstance(node, Node):
            for hook in ("initialise", "terminate"):
                if getattr(type(node), hook) is not getattr(Behaviour, hook):
                    raise site.error(
                        f"a bt.Node's {hook}() is never called. Use memory and halt()."
                    )
            node.site = site
            try:
                node.prepare(site)
            except DefinitionError:
                raise
            except Exception as error:
                raise site.error(f"preparing it raised {describe(error)}") from error
            if node.remembers:
                site.refuse_stock_loops("a node that remembers its result", decorators.Timeout)
        site.traits["children"] = names = _names_of_children(site)
        for child, name in zip(node.children, names, strict=True):
            self._place(child, f"{path}/{name}", site)
        return site

    def _set_up(self, site: Site) -> None:
        try:
            site.node.setup()
            site.keeper = keeper_of(site)
            if isinstance(site.node, Node):
                self.program.note_settings(site.node)
        except Exception as error:
            raise site.error(f"setting it up raised {describe(error)}") from error


def _names_of_children(site: Site) -> list[str]:
    """py_trees' idioms repeat the names of stock composites, so those are numbered."""
    names: dict[str, None] = {}
    for position, child in enumerate(site.node.children, 1):
        name = keys.part(child.name)
        if not name:
            raise site.error("one of its children has an empty name. Give it one.")
        if name in names:
            if not (child.children and type(child).__module__.startswith("py_trees.")):
                raise site.error(f"two children are named '{child.name}'. Give one another name=.")
            name += f"%{position}"
        names[name] = None
    return list(names)
