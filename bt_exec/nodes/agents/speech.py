"""How a chat's words become calls of the tool that delivers them."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from py_trees.common import Status

from bt_exec.model.authority import THE_USER
from bt_exec.model.tool import Tool
from bt_exec.nodes.agents.bound_arguments import BoundArguments
from bt_exec.nodes.leaves.act import Act
from bt_exec.sdk import Context, Facts, Node, Site


class Speech(Node):
    """Each thing that is said is a turn. The model chooses its `text`, and never who gets it."""

    @dataclass
    class Memory:
        said: int = 0
        """A digest of all that it has said, so no key serves two texts, even after a restore."""

    def __init__(self, says: Tool, bound: BoundArguments) -> None:
        self._act = Act(says, lambda: self._arguments())
        super().__init__("say", [self._act])
        self._bound = bound

    def prepare(self, site: Site) -> None:
        tool = self._act.tool
        site.require(tool)
        fields = tool.arguments_type.model_fields
        if "text" not in fields:
            raise site.error(f"{tool.name} is to deliver the words. Give it the parameter 'text'.")
        if tool.approval and tool.approval.role == THE_USER:
            raise site.error(f"{tool.name} asks the questions, so it cannot need a confirmation.")
        for authority in site.authorities:
            if objection := authority.objection(tool.name, tool.scope, tool.effect):
                raise site.error(f"it could say nothing, because {objection}. Allow that tool.")
        self._sources: dict[str, Callable[[Context], object]] = {}
        for name in (name for name in fields if name != "text"):
            if source := self._source_of(name, site):
                self._sources[name] = source
            elif fields[name].is_required():
                raise site.error(
                    f"{tool.name} needs '{name}', which is in neither the state nor the signal. "
                    "Add it to one of them, or to bind=."
                )

    def diagram_facts(self) -> Facts:
        return {"family": "loop", "note": "each message", "is_a_part": True}

    def activation(self) -> int:
        said: int = self.memory.said
        return said

    def begin(self, text: str) -> None:
        """Tick it until it has finished, and only then begin again."""
        context, said = self.context, self.memory.said
        context.subtrees.forget(self)
        context.subtrees.renew(self)
        self.memory.said = int(hashlib.sha256(f"{said} {text}".encode()).hexdigest()[:15], 16)
        context.stash(self, "text", text)

    @property
    def text(self) -> str:
        text: str = self.context.stashed(self, "text")
        return text

    @property
    def is_unsent(self) -> bool:
        call = self.context.calls.of(self._act)
        return call is not None and call.status is Status.RUNNING and call.is_unsent

    @property
    def is_unsure(self) -> bool:
        call = self.context.calls.of(self._act)
        return call is not None and call.is_in_doubt

    def update(self) -> Status:
        """Words in doubt are left for a person to settle, and the chat goes on."""
        status = self.run(self._act)
        return Status.SUCCESS if self.is_unsure else status

    def _source_of(self, name: str, site: Site) -> Callable[[Context], object] | None:
        if name in self._bound.values:
            return self._bound.values[name]
        for holder in ("state", "signal"):
            offer = next((offer for offer in site.offers if offer.name == holder), None)
            if offer and name in getattr(offer.kind, "model_fields", ()):
                return lambda context: getattr(getattr(context, holder), name)
        return None

    def _arguments(self) -> dict[str, Any]:
        context = self.context
        given = {name: source(context) for name, source in self._sources.items()}
        return given | {"text": self.text}
