"""What the world's class says of its own values, made to run on one change at a time.

Pydantic validates a whole instance, and the world is never whole in memory (law 20). So each
field's validators are given a model of their own, and whatever would need the whole is refused.
"""

import inspect
import re
from collections.abc import Callable
from types import SimpleNamespace
from typing import Annotated, Any, cast, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainValidator,
    ValidationInfo,
    WrapValidator,
    create_model,
)

from bt_exec.model.errors import DefinitionError, describe
from bt_exec.model.values.codec import adapter_of

_BY_MODE: dict[str, Any] = {
    "before": BeforeValidator, "after": AfterValidator,
    "wrap": WrapValidator, "plain": PlainValidator,
}  # fmt: skip
_SETTINGS = (
    "allow_inf_nan", "str_max_length", "str_min_length",
    "str_strip_whitespace", "str_to_lower", "str_to_upper",
)  # fmt: skip
_CONSTRAINT = re.compile(
    r"'([gl][et]|m(in|ax)_(length|digits)|multiple_of|decimal_places|pattern)':|'function-"
)


class Check:
    """Takes a value through its validators. `earlier` is what they see as `info.data`."""

    def __init__(self, model: type[BaseModel], name: str, kind: Any, config: ConfigDict) -> None:
        self._name = name
        fields: dict[str, Any] = {name: (kind, ...)}
        # The world's codecs have refused every arbitrary type but numpy's.
        config = config | ConfigDict(arbitrary_types_allowed=True)
        self._model = create_model(model.__name__, __config__=config, **fields)

    def __call__(self, value: object, earlier: object = None) -> Any:
        return getattr(self._model.model_validate({self._name: value}, context=earlier), self._name)


class Validators:
    def __init__(self, model: type[BaseModel], tables: set[str]) -> None:
        _refuse_what_cannot_run(model)
        self.fields: dict[str, Check] = {}
        self.rows: dict[str, Check] = {}
        self.read_others: set[str] = set()
        """The fields whose validators can see the fields before them."""
        self.constrained: set[str] = set()
        """The fields whose types rule out some values, which storing them finds."""
        self.frozen = {name for name, info in model.model_fields.items() if info.frozen}
        self.whole = {
            name: _with_info(each.func)
            for name, each in model.__pydantic_decorators__.model_validators.items()
        }
        config = cast(ConfigDict, {k: v for k, v in model.model_config.items() if k in _SETTINGS})
        for name, info in model.model_fields.items():
            declared = [*self._declared_for(model, name)]
            if name in tables:
                kind = (get_args(info.annotation) or (Any, Any))[1]
                if config:
                    self.rows[name] = Check(model, name, kind, config)
                if more := [*info.metadata, *declared]:
                    self.fields[name] = Check(model, name, _annotated(Any, more), {})
            else:
                kind = _annotated(info.annotation, info.metadata)
                if declared or config:
                    self.fields[name] = Check(model, name, _annotated(kind, declared), config)
            if _CONSTRAINT.search(repr(adapter_of(kind).core_schema)):
                self.constrained.add(name)
        self.exist = bool(self.fields or self.rows or self.whole or self.frozen)

    def _declared_for(self, model: type[BaseModel], name: str) -> list[Any]:
        found = []
        for each in model.__pydantic_decorators__.field_validators.values():
            if {name, "*"}.intersection(each.info.fields):
                is_wrap, function = each.info.mode == "wrap", each.func
                if _required_parameters(function) > 1 + is_wrap:
                    self.read_others.add(name)
                    function = _seeing_earlier_fields(function, is_wrap)
                found.append(_BY_MODE[each.info.mode](function))
        return found


def first_world(model: type[BaseModel]) -> BaseModel:
    try:
        return model()
    except Exception as error:
        raise DefinitionError(
            f"the defaults of {model.__name__} break its validators: {describe(error)}"
        ) from None


def _refuse_what_cannot_run(model: type[BaseModel]) -> None:
    declared = model.__pydantic_decorators__
    whole = [name for name, each in declared.model_validators.items() if each.info.mode != "after"]
    hooks = ("__init__", "__setattr__", "model_post_init")
    own = [hook for hook in hooks if getattr(model, hook) is not getattr(BaseModel, hook)]
    problem = None
    if whole:
        problem = f"{whole[0]} needs the whole world at once. Give it mode='after'."
    elif old := [*declared.validators, *declared.root_validators]:
        problem = f"{old[0]} is a validator of pydantic 1. Use field_validator or model_validator."
    elif private := [*model.__private_attributes__]:
        problem = f"{private[0]} is private, and would not be stored. Make it a field."
    elif own:
        problem = f"{own[0]} would never be called. Use a model_validator(mode='after')."
    elif model.model_config.get("frozen") and model.model_fields:
        problem = "model_config has frozen=True, but reducers change the world in place. Remove it."
    if problem:
        raise DefinitionError(f"{model.__name__}.{problem}")


def _annotated(kind: Any, metadata: list[Any]) -> Any:
    return Annotated[(kind, *metadata)] if metadata else kind


def _required_parameters(function: Callable[..., Any]) -> int:
    """As pydantic counts them, to know whether a validator takes `info`."""
    parameters = [*inspect.signature(function).parameters.values()]
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return sum(p.default is p.empty or p is parameters[0] for p in positional)


def _info(data: object = None, field_name: str | None = None) -> SimpleNamespace:
    return SimpleNamespace(data=data, field_name=field_name, context=None, config={}, mode="python")


def _with_info(function: Callable[..., Any]) -> Callable[[BaseModel], object]:
    if _required_parameters(function) > 1:
        return lambda world: function(world, _info())
    return function


def _seeing_earlier_fields(function: Callable[..., Any], is_wrap: bool) -> Callable[..., Any]:
    def plain(value: Any, info: ValidationInfo) -> Any:
        return function(value, _info(info.context, info.field_name))

    def wrap(value: Any, handler: Any, info: ValidationInfo) -> Any:
        return function(value, handler, _info(info.context, info.field_name))

    return wrap if is_wrap else plain
