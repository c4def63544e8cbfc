"""Arguments that come from the run. A model is not shown them, and cannot set them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from pydantic_core import from_json, to_json

from bt_exec.model.errors import describe, require
from bt_exec.model.reasoner import ToolSpec
from bt_exec.model.tool import Tool
from bt_exec.model.values.given import as_given
from bt_exec.model.values.numbers import with_all_digits
from bt_exec.model.values.secrets import holds_secret
from bt_exec.model.values.unset import data_in, marked
from bt_exec.sdk import Context, JsonText, Misfit, Site


class BoundArguments:
    """Each name stands for that parameter of every tool that has one."""

    def __init__(self, where: str, given: Mapping[str, object] | None) -> None:
        is_right = given is None or (
            isinstance(given, Mapping) and all(isinstance(name, str) for name in given)
        )
        require(is_right, where, "bind", given, "Map parameters' names to functions of the state.")
        self.given = dict(given or {})
        self.values: dict[str, Callable[[Context], object]] = {}

    def prepare(self, site: Site, tools: Iterable[Tool], above: "BoundArguments | None") -> None:
        tools = [*tools]
        for name, given in self.given.items():
            if not any(name in pair for tool in tools for pair in _spellings(tool).items()):
                raise site.error(f"bind names '{name}', but none of its tools has that parameter.")
            state = next((offer.kind for offer in site.offers if offer.name == "state"), None)
            if isinstance(given, str) and given in getattr(state, "model_fields", ()):
                raise site.error(
                    f"'{name}' would be that very text. Give lambda state: state.{given}."
                )
            self.values[name] = site.bind(given) if callable(given) else _constant(given)
        self.values |= above.values if above else {}
        for tool in tools:
            for field in self.fields_of(tool):
                if not isinstance(
                    tool.arguments_type.model_fields[field].validation_alias, str | None
                ):
                    raise site.error(
                        f"'{field}' of {tool.name} has several names, so bind cannot hide it."
                    )

    def fields_of(self, tool: Tool) -> dict[str, str]:
        """Those of its fields that are bound, with the name that each has in JSON."""
        spellings = _spellings(tool).items() if self.values else ()
        return {field: key for field, key in spellings if self.values.keys() & {field, key}}

    def spec_of(self, tool: Tool) -> ToolSpec:
        if not (hidden := {*self.fields_of(tool).values()}):
            return tool.spec
        schema = tool.spec.schema
        shown = {name: part for name, part in schema["properties"].items() if name not in hidden}
        required = [name for name in schema.get("required", ()) if name not in hidden]
        return replace(tool.spec, schema=schema | {"properties": shown, "required": required})

    def added_to(self, tool: Tool, written: str, context: Context) -> JsonText | Misfit:
        """A call that names another value is refused, as the model meant something else by it."""
        if not (fields := self.fields_of(tool)):
            return JsonText(written)
        try:
            given = from_json(written)
        except ValueError as error:
            return Misfit(f"its arguments are not JSON: {error}")
        if not isinstance(given, dict):
            return Misfit("its arguments are not a JSON object")
        members, count = [], len(given)
        for field, key in fields.items():
            text = self._json_of(tool, field, key, context)
            if isinstance(text, Misfit):
                return text
            for name in {field, key} & given.keys():
                if "\t" in text or given.pop(name) != from_json(text):
                    return Misfit(f"'{key}' is set for you, and cannot be changed. Leave it out")
            members.append(f"{to_json(key).decode()}:{text}")
        # As it was written if that can be, since a number may have more digits than a float.
        rest = (written.strip() if len(given) == count else _only(given, written))[1:-1]
        return JsonText(f"{{{','.join([rest, *members] if given else members)}}}")

    def _json_of(self, tool: Tool, field: str, key: str, context: Context) -> str | Misfit:
        """None is no identity, even where the parameter would take it to mean anyone."""
        try:
            value = self.values[field if field in self.values else key](context)
            text = as_given(value)
        except Exception as error:
            return Misfit(f"its '{key}' is not known yet: {describe(error)}")
        if value is None:
            return Misfit(f"its '{key}' is not known yet")
        form = tool.arguments.form.member(field)
        if holds_secret(value) and not (form.is_secret or form.secret_names):
            return Misfit(f"'{key}' is bound to a secret, and would not keep it one")
        return text


def _only(given: dict[str, Any], written: str) -> str:
    """The JSON of what is left of `written`, in which a number of many digits is text."""
    exact = with_all_digits(written) or data_in(written)
    left = {name: part for name, part in exact.items() if name in given}
    return marked(to_json(left).decode(), left)


def _spellings(tool: Tool) -> dict[str, str]:
    fields = tool.arguments_type.model_fields.items()
    aliases: dict[str, Any] = {name: info.validation_alias for name, info in fields}
    return {name: alias if isinstance(alias, str) else name for name, alias in aliases.items()}


def _constant(value: object) -> Callable[[Context], object]:
    return lambda _: value
