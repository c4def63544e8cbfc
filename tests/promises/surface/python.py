"""The public names and members, with signatures that `ast` can read back."""

import dataclasses
import inspect
import re
from datetime import datetime, timedelta
from inspect import Parameter
from pkgutil import resolve_name
from types import NoneType, UnionType
from typing import Literal, Union, Unpack, get_args, get_origin

from pydantic import BaseModel

import bt_exec as bt
from bt_exec.analysis.scenario.chance import Conditions, Person
from bt_exec.model.tool import Terms
from tests.promises.surface import reference

RESULTS = {
    "draw()": "views.diagram.picture:Diagram",
    "draw(unit)": "views.diagram.drawing:UnitDiagram",
    "replay()": "views.viewer:Viewer",
    "timeline()": "views.timeline:Timeline",
    "check_replay()": "analysis.replay:ReplayCheck",
    "audit()": "analysis.audit.report:Audit",
    "audit().verdicts": "analysis.audit.report:Judgement",
    "audit().problems": "analysis.audit.report:Problem",
    "Simulator.attempts": "drivers.simulator.script:Attempted",
    "Verdict.counterexample": "analysis.verifier.verdict:Counterexample",
    "verify(progress=)": "analysis.verifier.verdict:Progress",
}
"""Where the classes of results are just now. These paths are private, and may change."""

KEYWORD_MODELS = {"conditions": Conditions, "habits": Person}
OPERATORS = "call enter aenter bool invert and or init_subclass"


class Code(str):
    __repr__ = str.__str__


def exported():
    names = set(bt.__all__)
    for module in reference.MODULES:
        names |= {f"{module}.{name}" for name in resolve_name(f"bt_exec.{module}").__all__}
    return names


def facts():
    members, handed = reference.members(), reference.not_constructed()
    values = {name: _value(name) for name in sorted(exported(), key=lambda n: ("." in n, n))}
    classes = {value: name for name, value in reversed(values.items()) if inspect.isclass(value)}
    for name, value in values.items():
        if not inspect.isclass(value):
            yield f"bt.{name}{_signature(value) if inspect.isfunction(value) else ''}"
        elif classes[value] != name:
            yield f"bt.{name} is bt.{classes[value]}"
        elif not _is_ours(value):
            yield f"bt.{name} is {value.__module__}.{value.__name__}"
        else:
            yield f"bt.{name}{'' if name in handed else _constructor(value)}"
            yield from (f"bt.{name} extends {base}" for base in _bases(value, classes))
            listed = members.get(name, [])
            operators = _operators(value)
            yield from (_member(f"bt.{name}", value, each) for each in sorted(listed) + operators)
    for name, path in RESULTS.items():
        kind, label = resolve_name(f"bt_exec.{path}"), name.replace("(", "[").replace(")", "]")
        yield from (_member(f"from {label}: ", kind, each) for each in sorted(members[name]))


def _value(name):
    module, _, name = f"bt_exec.{name}".rpartition(".")
    return getattr(resolve_name(module), name)


def _is_ours(kind):
    return kind.__module__.startswith("bt_exec.")


def _bases(kind, classes):
    """Only what users rely on: that Ask is built on Act is no promise."""
    promised = (bt.Behaviour, bt.Monitor, bt.Records, bt.Signal, bt.Error, bt.Refused)
    names = {base: f"bt.{classes[base]}" for base in promised}
    names |= {BaseModel: "pydantic.BaseModel", Exception: "Exception"}
    return [name for base, name in names.items() if base is not kind and issubclass(kind, base)]


def _operators(kind):
    names = [f"__{name}__" for name in OPERATORS.split()]
    owners = [base for base in kind.__mro__ if _is_ours(base)]
    return [name for name in names if any(name in vars(owner) for owner in owners)]


def _constructor(kind):
    if issubclass(kind, BaseModel):
        return _written(_fields(kind))
    return _signature(kind.__init__) if inspect.isfunction(kind.__init__) else ""


def _fields(model):
    return [
        Parameter(name, Parameter.KEYWORD_ONLY, default=_field_default(field))
        for name, field in model.model_fields.items()
    ]


def _field_default(field):
    return Parameter.empty if field.is_required() else field.get_default(call_default_factory=True)


def _member(owner, kind, name):
    place = f"{owner}{name}" if owner.endswith(" ") else f"{owner}.{name}"
    found = inspect.getattr_static(kind, name, None)
    if inspect.isfunction(function := getattr(found, "__func__", found)):
        return f"{'async ' * inspect.iscoroutinefunction(function)}{place}{_signature(function)}"
    annotations = {k: v for c in kind.__mro__ for k, v in inspect.get_annotations(c).items()}
    if not (hasattr(kind, name) or name in annotations or _is_set_on_instances(kind, name)):
        return f"{place} is in the reference, but does not exist"
    choices = _choices(annotations.get(name))
    return f"{place}: {choices}" if choices else place


def _is_set_on_instances(kind, name):
    sources = (inspect.getsource(base) for base in kind.__mro__ if _is_ours(base))
    return any(re.search(rf"self\.{name}(: .*)? = ", source) for source in sources)


def _signature(function):
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        if get_origin(parameter.annotation) is Unpack:
            parameters += _keywords(*get_args(parameter.annotation))
        elif parameter.kind is Parameter.VAR_KEYWORD and parameter.name in KEYWORD_MODELS:
            parameters += _fields(KEYWORD_MODELS[parameter.name])
        elif parameter.name not in ("self", "cls"):
            parameters.append(parameter)
    return _written(parameters)


def _keywords(terms):
    """A TypedDict has no defaults. A tool's are those of its fields."""
    fields = dataclasses.fields(bt.Tool) if terms is Terms else ()
    defaults = {f.name: f.default for f in fields if f.default is not dataclasses.MISSING}
    return [
        Parameter(name, Parameter.KEYWORD_ONLY, default=defaults.get(name, ...), annotation=kind)
        for name, kind in terms.__annotations__.items()
    ]


def _written(parameters):
    plain = [
        parameter.replace(
            annotation=Code(_choices(parameter.annotation)) or Parameter.empty,
            default=_default(parameter.default),
        )
        for parameter in parameters
    ]
    return str(inspect.Signature(plain))


def _choices(annotation):
    return " | ".join(map(repr, _literals(annotation) or ()))


def _literals(annotation):
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    if get_origin(annotation) in (Union, UnionType):
        parts = [_literals(part) for part in get_args(annotation) if part is not NoneType]
        return [value for part in parts for value in part or ()]
    return None


def _default(value):
    """`...` stands for one that has no plain form, such as a function."""
    if value is Parameter.empty or isinstance(value, bool | int | float | str | tuple | NoneType):
        return value
    if isinstance(value, timedelta):
        return Code(f"timedelta(seconds={value.total_seconds():.15g})")
    if isinstance(value, datetime):
        return Code(f"datetime({value.isoformat()!r})")
    if isinstance(value, bt.Allowance):
        limits = (f"{name}={limit!r}" for name, limit in vars(value).items() if limit is not None)
        return Code(f"Allowance({', '.join(limits)})")
    return Code("...")
