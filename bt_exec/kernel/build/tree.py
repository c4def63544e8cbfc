"""A tree, built once and checked. Each run is mounted on it for a tick and then lifted off."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from py_trees import decorators
from py_trees.behaviour import Behaviour
from py_trees.blackboard import Blackboard

from bt_exec.kernel.build.adapters import adapter_of
from bt_exec.kernel.build.site import Site
from bt_exec.kernel.state import keys
from bt_exec.model.binding import Offer
from bt_exec.model.clock import Clock
from bt_exec.model.declarations import TreeDeclaration
from bt_exec.model.errors import DefinitionError, Error, NotStorable, describe
from bt_exec.model.signal import Envelope
from bt_exec.model.values.codec import Codec
from bt_exec.model.values.packing import pack
from bt_exec.sdk.node import Node, adopt

if TYPE_CHECKING:
    from bt_exec.kernel.build.program import Program
    from bt_exec.kernel.ticking.context import Context

DEEPEST_TREE = 100
MOST_GRAFTS_KEPT = 512
_RANDOM = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")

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


def pack_blackboard(values: dict[str, Any], stored_as: dict[str, str]) -> dict[str, Any]:
    return {
        stored_as.get(key, key): pack(value, f"the blackboard's '{key}'")
        for key, value in values.items()
    }


def _lasting_keys(sites: dict[str, Site]) -> dict[str, str]:
    """py_trees' ports put a node's id in its keys. That is new in each build; its path is not."""
    return {
        key: key.replace(str(site.node.id), path)
        for path, site in sites.items()
        for client in site.node.blackboards
        for key in client.remappings.values()
        if str(site.node.id) in key
    }


def clock_offers() -> tuple[Offer, ...]:
    return Offer("clock", Clock), Offer("now", None, lambda given: given.clock.now)


@dataclass(frozen=True)
class Graft:
    key: tuple[str, str]
    root: Site
    sites: dict[str, Site]

    @cached_property
    def by_node(self) -> dict[int, Site]:
        return {id(site.node): site for site in self.sites.values()}

    @property
    def outline(self) -> dict[str, dict[str, Any]]:
        return {path: site.traits for path, site in self.sites.items()}


class Tree:
    def __init__(self, program: "Program", declaration: TreeDeclaration) -> None:
        self.program = program
        self.declaration = declaration
        self.name = declaration.name
        self.is_response = declaration.name in program.unit.reflexes
        self.is_standing = declaration.on is None and not self.is_response
        self.context: Context | None = None
        self.sites: dict[str, Site] = {}
        self.jobs = [keys.part(self.name)]
        """The path of the root, and of each subtree whose every turn is a job of its own."""
        self._by_node: dict[int, Site] = {}
        self._grown: dict[tuple[str, str], Graft] = {}
        self._attached: dict[str, Graft] = {}
        self._attached_sites: dict[str, Site] = {}
        self._attached_by_node: dict[int, Site] = {}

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
            self.root = self._place(self._build(), keys.part(self.name), None, self.sites)
            for site in self.sites.values():
                self._set_up(site)
        self.has_foreign = any(site.adapter.is_foreign for site in self.sites.values())
        self.unrepeatable = {
            tool.name: tool
            for site in self.sites.values()
            for tool in site.tools
            if tool.effect == "irreversible" and not tool.repeats
        }
        """The tools that a reasoner may propose here, but not twice with the same arguments."""
        self.stored_as = _lasting_keys(self.sites)
        self.restored_as = {stored: key for key, stored in self.stored_as.items()}
        try:
            self.blackboard = pack_blackboard(blackboard, self.stored_as)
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
        if (site := self._by_node.get(id(node)) or self._attached_by_node.get(id(node))) is None:
            raise Error(f"{node.name} was not in the tree when the unit was built")
        return site

    def site_at(self, path: str) -> Site:
        """In the tree, or in a graft of the run that is mounted on it."""
        return self.sites.get(path) or self._attached_sites[path]

    def grown(self, owner: Site, digest: str, data: Callable[[], Any]) -> Graft:
        with _ONE_AT_A_TIME:
            graft = self._grown.pop((owner.path, digest), None)
            attached = (g for g in self._attached.values() if g.key == (owner.path, digest))
            graft = graft or next(attached, None) or self._grow(owner, digest, data())
            self._grown[graft.key] = graft
            if len(self._grown) > MOST_GRAFTS_KEPT:
                del self._grown[next(iter(self._grown))]
            return graft

    def attach(self, graft: Graft) -> None:
        assert graft.root.parent is not None
        graft.root.parent.node.children.append(graft.root.node)
        self._attached[graft.root.path] = graft
        self._attached_sites |= graft.sites
        self._attached_by_node |= graft.by_node

    def detach(self, root: str) -> Graft:
        graft = self._attached.pop(root)
        assert graft.root.parent is not None
        graft.root.parent.node.children.remove(graft.root.node)
        for path, site in graft.sites.items():
            site.adapter.reset()
            del self._attached_sites[path], self._attached_by_node[id(site.node)]
        return graft

    def detach_all(self) -> None:
        """Their nodes must be as they were built already."""
        for graft in self._attached.values():
            assert graft.root.parent is not None
            graft.root.parent.node.children.remove(graft.root.node)
        self._attached, self._attached_sites, self._attached_by_node = {}, {}, {}

    def culprit(self, error: BaseException, otherwise: Site) -> Site:
        """The innermost node on the error's way up."""
        site, trace = otherwise, error.__traceback__
        while trace is not None:
            node = id(trace.tb_frame.f_locals.get("self"))
            site = self._by_node.get(node) or self._attached_by_node.get(node, site)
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

    def _grow(self, owner: Site, digest: str, data: Any) -> Graft:
        assert isinstance(owner.node, Node)
        if owner.is_grafted:
            raise owner.error("a grafted node cannot graft.")
        [root] = adopt(owner.node, [owner.node.grow(data)])
        if (path := f"{owner.path}/{keys.part(root.name)}") in self.sites or not root.name:
            raise owner.error(f"a graft cannot be named '{root.name}'.")
        sites: dict[str, Site] = {}
        top = self._place(root, path, owner, sites)
        for site in sites.values():
            self._set_up(site)
            if site.adapter.is_foreign:
                raise site.error("only a bt.Node or a stock composite can be grafted.")
        return Graft((owner.path, digest), top, sites)

    def _place(
        self, node: Behaviour, path: str, parent: Site | None, sites: dict[str, Site]
    ) -> Site:
        site = sites[path] = Site(self, node, path, parent)
        site.is_grafted = sites is not self.sites
        if not site.is_grafted:
            self.program.claim(site)
            self._by_node[id(node)] = site
        elif isinstance(node, Node) and hasattr(node, "site"):
            raise site.error(f"this node is also at {node.site.path}. Grow a new one each time.")
        if path.count("/") >= DEEPEST_TREE:
            raise DefinitionError(
                f"{self.name} is more than {DEEPEST_TREE} nodes deep. Flatten it."
            )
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
            self._place(child, f"{path}/{name}", site, sites)
        return site

    def _set_up(self, site: Site) -> None:
        try:
            site.node.setup()
            site.adapter = adapter_of(site)
            if isinstance(site.node, Node):
                self.program.note_settings(site.node)
        except Exception as error:
            if isinstance(error, DefinitionError) and isinstance(site.node, Node):
                raise
            raise site.error(f"setting it up raised {describe(error)}") from error


def _names_of_children(site: Site) -> list[str]:
    """py_trees lets names repeat, so its composites and plain leaves are numbered."""
    names: dict[str, None] = {}
    for position, child in enumerate(site.node.children, 1):
        name = keys.part(child.name)
        if not name:
            raise site.error("one of its children has an empty name. Give it one.")
        # py_trees' XML parser names so the elements that have no name.
        if not (site.is_grafted or isinstance(child, Node)) and _RANDOM.search(name):
            raise site.error(
                f"'{child.name}' is a random name, so no run would outlive a restart. "
                "Give it, and any SubTree around it, a name that lasts."
            )
        if name in names:
            is_stock = type(child).__module__.startswith("py_trees.")
            if isinstance(child, Node) or (child.children and not is_stock):
                raise site.error(f"two children are named '{child.name}'. Give one another name=.")
            name += f"%{position}"
        names[name] = None
    return list(names)
