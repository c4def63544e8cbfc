"""Subtree: a part of a tree with a state of its own, and typed inputs and outputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from pydantic import BaseModel, ValidationError

from bt_exec.model.binding import Function
from bt_exec.model.errors import DefinitionError, Error, describe, require
from bt_exec.sdk import SUCCESS, Context, Facts, Node, Site

Inputs = Function | BaseModel | Mapping[str, Any] | None


class Subtree(Node):
    """Beneath it, `state`, `into=` and the blackboard are its own. It ends as its child does.

    `inputs` are the first values of its state: a model or a dict, or a function that returns one.
    When the child succeeds, `outputs` sets fields of the state around it, each from a field of
    its own state or a function.
    """

    fails_with_its_child = True
    remembers = False

    @dataclass
    class Memory:
        has_inputs: bool = False

    def __init__(
        self,
        child: Behaviour,
        *,
        state: type[BaseModel] | None = None,
        inputs: Inputs = None,
        outputs: Mapping[str, str | Function] | None = None,
        name: str = "subtree",
        version: int = 0,
    ) -> None:
        super().__init__(name, [child], version=version)
        is_a_class = state is None or (isinstance(state, type) and issubclass(state, BaseModel))
        require(is_a_class, name, "state", state, "Give a pydantic model's class.")
        is_given = callable(inputs) or isinstance(inputs, BaseModel | Mapping | None)
        require(is_given, name, "inputs", inputs, "Give a model, a dict or a function.")
        advice = "Map each field of the state around it to a field of its own, or a function."
        require(isinstance(outputs, Mapping | None), name, "outputs", outputs, advice)
        self.child = child
        self._kind, self._given, self._sources = state, inputs, dict(outputs or {})

    def prepare(self, site: Site) -> None:
        given = self._given
        if self._kind is None and given is not None:
            raise site.error("it has inputs, but no state to hold them. Give it a state=.")
        site.keeps(self._kind)
        self._inputs = site.bind(given if callable(given) else lambda: given)
        try:
            if not callable(given):
                self._as_state(given)
        except (ValidationError, Error) as error:
            raise site.error(f"its inputs do not fit its state: {describe(error)}") from None
        for field, source in self._sources.items():
            kind = self._kind_of(source, site)
            try:
                site.state_field(field, kind)
            except DefinitionError as error:
                raise DefinitionError(str(error).replace("into=", "the output ")) from None

    def enclose(self, child: Site) -> None:
        self._outputs: dict[str, Callable[[Context], object]] = {
            field: partial(_field, source) if isinstance(source, str) else child.bind(source)
            for field, source in self._sources.items()
        }

    def diagram_facts(self) -> Facts:
        notes = [f"own {self._kind.__name__}" if self._kind else "no state"]
        notes += [f"gives {', '.join(self._sources)}"] if self._sources else []
        return {"note": ", ".join(notes)}

    def update(self) -> Status:
        context = self.context
        anew, self.memory.has_inputs = not self.memory.has_inputs, True
        context.subtrees.give_inputs(self, lambda: self._as_state(self._inputs(context)), anew=anew)
        with context.subtrees.inside(self):
            status = self.run(self.child)
            sources = self._outputs.items() if status is SUCCESS else ()
            outputs = {field: source(context) for field, source in sources}
        if outputs:
            context.subtrees.give_outputs(self, outputs)
        return status

    def stop(self, new_status: Status = Status.INVALID) -> None:
        """A plain behaviour's `terminate` may use the blackboard."""
        if not self.memory.has_inputs:
            super().stop(new_status)
            return
        with self.context.subtrees.inside(self):
            super().stop(new_status)

    def reopen(self) -> None:
        """An input may be the result of a call that has been undone and made again."""
        super().reopen()
        self.memory.has_inputs = False

    def _as_state(self, given: object) -> BaseModel | None:
        if (kind := self._kind) is None:
            return None
        if isinstance(given, BaseModel):
            # Another model, such as the signal or the item, lends the fields of the same names.
            given = {name: value for name, value in given if name in kind.model_fields}
        elif given is None and callable(self._given):
            raise Error("its inputs are None. Return a model or a dict.")
        for name in given if isinstance(given, Mapping) else ():
            if name not in kind.model_fields:
                raise Error(f"{kind.__name__} has no field {name!r}")
        return kind.model_validate({} if given is None else given, by_name=True)

    def _kind_of(self, source: str | Function, site: Site) -> type | None:
        if not isinstance(source, str):
            return None
        if self._kind is None or source not in self._kind.model_fields:
            raise site.error(f"the output '{source}' is no field of its own state. Add it there.")
        kind = self._kind.model_fields[source].annotation
        # A whole number may widen.
        return kind if isinstance(kind, type) and kind is not int else None


def _field(name: str, context: Context) -> object:
    return getattr(context.state, name)
