"""A tree, built once and checked. Each run is mounted on it for a tick and then unmounted."""

import re
import threading
from collections.abc import Callable
from typing import Any

from py_trees import decorators
from py_trees.behaviour import Behaviour
from py_trees.blackboard import Blackboard

from bt_exec.kernel.build import alternatives, rewrites
from bt_exec.kernel.build.adapters import adapter_of
from bt_exec.kernel.build.mount import TreeSeat
from bt_exec.kernel.build.registry import Registry
from bt_exec.kernel.build.site import Site
from bt_exec.kernel.state import keys
from bt_exec.model.declarations import TreeDeclaration
from bt_exec.model.errors import DefinitionError, NotStorable, describe
from bt_exec.model.signal import SessionOpened
from bt_exec.model.values.codec import Codec
from bt_exec.model.values.packing import pack
from bt_exec.sdk.node import Node, adopt

DEEPEST_TREE = 100
MOST_GRAFTS_KEPT = 512
_RANDOM = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")

# py_trees has one blackboard for the whole process, so only one run is mounted at a time.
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


class Subtree:
    """Built nodes, with their sites by path and by the node's identity."""

    def __init__(self, root: Site, sites: dict[str, Site]) -> None:
        self.root = root
        self.sites = sites
        self.by_node = {id(site.node): site for site in sites.values()}
        self.eager = {path: site for path, site in sites.items() if not site.adapter.is_lazy}
        """Those that must have a run's values put on them before anything looks at them."""

    @property
    def outline(self) -> dict[str, dict[str, Any]]:
        return {path: site.traits for path, site in self.sites.items()}


class Tree(Subtree):
    def __init__(self, registry: Registry, declaration: TreeDeclaration) -> None:
        self._registry = registry
        self._grown: dict[tuple[str, str], Subtree] = {}
        self.declaration = declaration
        self.name = declaration.name
        self.is_response = declaration.name in registry.unit.reflexes
        state = declaration.state
        self.state = Codec(state, state.__name__, is_a_frame=True) if state else None

        blackboard: dict[str, Any] = {}
        sites: dict[str, Site] = {}
        seat = TreeSeat(self.name, is_visited=bool(declaration.visitors))
        with OwnBlackboard(blackboard):
            root = self._place(self._build(), keys.part(self.name), None, sites, is_grafted=False)
            alternatives.find(root)
            for site in sites.values():
                self._set_up(site, seat)
        super().__init__(root, sites)
        self.is_standing = root.is_standing
        self.jobs = [path for path, site in sites.items() if site is root or site.is_a_job]
        """The path of the root, and of each subtree whose every turn is a job of its own."""
        self.keeps_turns = any(site.keeps_turns for site in sites.values())
        self.derives = rewrites.may_derive(sites.values())
        self.logs_writes = (
            self.keeps_turns or self.derives or rewrites.may_overwrite(sites.values())
        )
        """After an undo, its finished nodes may have to give again what they wrote."""
        self.has_perishables = any(
            site.turn_of and (site.perishes or site.tools or site.grafts_anything)
            for site in sites.values()
        )
        self.awaits_its_trigger = any(declaration.on in site.awaited for site in sites.values())
        gateways = [site for site in sites.values() if site.service]
        self.gateway = gateways[0] if gateways else None
        if self.gateway and gateways[1:]:
            raise self.gateway.error("a tree has one gateway. Give the other a tree of its own.")
        self.is_of_sessions = SessionOpened in getattr(declaration.on, "__mro__", ())
        if self.is_of_sessions and not self.gateway:
            raise DefinitionError(
                f"{self.name}: around= must return a tree that has the node in it."
            )
        self.grafts = any(site.tools or site.grafts_anything for site in sites.values())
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

    def grown(self, owner: Site, digest: str, data: Callable[[], Any]) -> Subtree:
        """What the owner grows from the data with this digest. Runs share it, like the tree."""
        with _ONE_AT_A_TIME:
            key = owner.path, digest
            graft = self._grown.pop(key) if key in self._grown else self._grow(owner, data())
            self._grown[key] = graft
            if len(self._grown) > MOST_GRAFTS_KEPT:
                del self._grown[next(iter(self._grown))]
            return graft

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
        if not hasattr(root, "children"):
            raise DefinitionError(f"{type(root).__name__}.__init__ must call super().__init__.")
        return root

    def _grow(self, owner: Site, data: Any) -> Subtree:
        assert isinstance(owner.node, Node)
        if owner.is_grafted:
            raise owner.error("a grafted node cannot graft.")
        [root] = adopt(owner.node, [owner.node.grow(data)])
        if (path := f"{owner.path}/{keys.part(root.name)}") in self.sites or not root.name:
            raise owner.error(f"a graft cannot be named '{root.name}'.")
        sites: dict[str, Site] = {}
        top = self._place(root, path, owner, sites, is_grafted=True)
        alternatives.find(top)
        for site in sites.values():
            self._set_up(site, owner.adapter.seat)
            if site.adapter.is_foreign:
                raise site.error("only a bt.Node or a stock composite can be grafted.")
        return Subtree(top, sites)

    def _place(
        self,
        node: Behaviour,
        path: str,
        parent: Site | None,
        sites: dict[str, Site],
        *,
        is_grafted: bool,
    ) -> Site:
        site = sites[path] = Site(self._registry, self.declaration, node, path, parent)
        if parent and parent.is_grafted == is_grafted:
            parent.children.append(site)
        site.is_grafted, places = is_grafted, self._registry.places
        if not is_grafted:
            if other := places.get(id(node)):
                raise site.error(f"this node is also at {other}. Build a new node for each place.")
            places[id(node)] = path
        elif isinstance(node, Node) and hasattr(node, "site"):
            raise site.error(f"this node is also at {node.site.path}. Grow a new one each time.")
        if path.count("/") >= DEEPEST_TREE:
            raise DefinitionError(
                f"{self.name} is more than {DEEPEST_TREE} nodes deep. Flatten it."
            )
        if parent and isinstance(parent.node, Node):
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
            self._place(child, f"{path}/{name}", site, sites, is_grafted=is_grafted)
        for body in site.bodies if rewrites.may_be_undone(site) else ():
            if body.is_grafted == is_grafted:
                body.keeps_turns = True
        return site

    def _set_up(self, site: Site, seat: TreeSeat) -> None:
        try:
            site.node.setup()
            site.adapter = adapter_of(site, seat, may_ask=bool(site.tool or site.answer))
            if isinstance(site.node, Node):
                site.note_settings(site.node)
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
