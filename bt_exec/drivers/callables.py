"""A gateway's tool as a plain function, from whose signature any framework can make a tool."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from typing import Annotated, Any

from pydantic import Field
from pydantic.fields import FieldInfo

from bt_exec.model.tool import Tool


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
    parameters = [_parameter(name, fields[name]) for name in shown]
    is_data = tool.shows or tool.result.is_shown_otherwise
    returns = Any if is_data or tool.result_type is Any else tool.result_type | otherwise
    signature = inspect.Signature(parameters, return_annotation=returns)

    def given(values: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
        """What is unknown or missing is for the gate to refuse, with a reason for the model."""
        everything = dict(signature.bind_partial(*values).arguments) | named
        defaults = {p.name: p.default for p in parameters}
        return {n: v for n, v in everything.items() if not (n in defaults and v is defaults[n])}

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


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    notes = [
        *field.metadata,
        *([Field(description=field.description)] if field.description else []),
    ]
    annotation = Annotated[field.annotation, *notes] if notes else field.annotation
    default = inspect.Parameter.empty
    if not field.is_required():
        default = field.get_default(call_default_factory=True, validated_data={})
    return inspect.Parameter(
        name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default, annotation=annotation
    )
