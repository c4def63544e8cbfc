"""A gateway's tool as a plain function, from whose signature any framework can make a tool."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, PydanticUserError
from pydantic.fields import FieldInfo
from pydantic_core import CoreSchema, core_schema

from bt_exec.model.tool import Tool
from bt_exec.model.values.codec import adapter_of

_LEFT_OUT = object()
_RUNS_CODE = re.compile(r"'type': '(function-|model'|dataclass'|typed-dict'|default')")


def callable_of(
    tool: Tool,
    hidden: Collection[str],
    attempt: Callable[[str, Mapping[str, Any]], Any],
    otherwise: type,
) -> Callable[..., Any]:
    """It is async if `attempt` is. It returns the tool's result, or an `otherwise`."""
    fields = tool.arguments_type.model_fields
    shown = sorted(
        (n for n in fields if n not in hidden), key=lambda n: not fields[n].is_required()
    )
    parameters = [_parameter(tool, name, fields[name]) for name in shown]
    is_data = tool.shows or tool.result.is_shown_otherwise
    returns = Any if is_data or tool.result_type is Any else tool.result_type | otherwise
    signature = inspect.Signature(parameters, return_annotation=returns)

    def given(values: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
        """What is unknown or missing is for the gate to refuse, with a reason for the model."""
        everything = dict(signature.bind_partial(*values).arguments) | named
        defaults = {p.name: p.default for p in parameters}
        return {
            name: value
            for name, value in everything.items()
            if value is not _LEFT_OUT and value is not defaults.get(name, _LEFT_OUT)
        }

    def call(*values: Any, **named: Any) -> Any:
        return attempt(tool.name, given(values, named))

    async def call_async(*values: Any, **named: Any) -> Any:
        return await attempt(tool.name, given(values, named))

    function: Any = call_async if inspect.iscoroutinefunction(attempt) else call
    function.__name__ = function.__qualname__ = re.sub(r"[^A-Za-z0-9_]", "_", tool.name)
    function.__doc__ = tool.spec.description or tool.name
    function.__signature__ = signature
    function.__annotations__ = {p.name: p.annotation for p in parameters} | {"return": returns}
    return function  # type: ignore[no-any-return]


class _AsWritten:
    """A framework shows its model the type's schema, but hands on what the model wrote.

    If it validated that, a factory or a validator could make each repeat look new.
    """

    def __init__(self, **keywords: Any) -> None:
        self._keywords = keywords

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: Any) -> dict[str, Any]:
        return {**handler(schema), **self._keywords}

    def __get_pydantic_core_schema__(self, kind: Any, handler: Any) -> CoreSchema:
        return core_schema.no_info_wrap_validator_function(
            lambda written, _: written,
            handler(kind),
            serialization=core_schema.plain_serializer_function_ser_schema(lambda it: it),
        )


def _parameter(tool: Tool, name: str, field: FieldInfo) -> inspect.Parameter:
    kind: Any = Annotated[field.annotation, *field.metadata] if field.metadata else field.annotation
    key = field.validation_alias if isinstance(field.validation_alias, str) else name
    stated = tool.arguments.schema.get("properties", {}).get(key)
    stated = stated if isinstance(stated, dict) else {}
    notes: list[object] = [_AsWritten()] if _runs_code(kind) else []
    if field.is_required():
        default: Any = inspect.Parameter.empty
    elif tool.arguments.is_a_frame and not field.default_factory:
        default = field.default
    elif (field.default_factory or field.default is None) and not _takes_null(stated):
        # In a strict schema every parameter is required, so null is the way to leave one out.
        kind, default = kind | None, None
    else:
        # A framework fills in defaults, after which nobody could tell what the model gave.
        default = Field(default_factory=lambda: _LEFT_OUT)
        notes = [_AsWritten(default=stated["default"]) if "default" in stated else _AsWritten()]
    notes += [Field(description=field.description)] if field.description else []
    annotation = Annotated[kind, *notes] if notes else kind
    return inspect.Parameter(
        name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default, annotation=annotation
    )


def _runs_code(kind: Any) -> bool:
    """Whether to validate it may call a validator or a factory, or fill in a default."""
    with suppress(PydanticUserError):
        return bool(_RUNS_CODE.search(repr(adapter_of(kind).core_schema)))
    return False


def _takes_null(schema: dict[str, Any]) -> bool:
    if options := schema.get("anyOf"):
        return any(isinstance(option, dict) and _takes_null(option) for option in options)
    return "null" in schema.get("type", "" if schema.keys() & {"$ref", "enum", "oneOf"} else "null")
