"""Every setting that a unit declares, as data for the definition's version (law 3)."""

import dataclasses
import inspect
from collections.abc import Mapping
from datetime import date, time
from functools import partial
from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.common import ParallelPolicy
from pydantic import BaseModel

from bt_exec.kernel.build.fingerprint import fingerprint
from bt_exec.model.authority import Authority
from bt_exec.model.optional import unused
from bt_exec.model.signal import Signal
from bt_exec.model.tool import Tool
from bt_exec.model.unit import Unit
from bt_exec.model.values.codec import parts

_DEEPEST = 12
_DO_IO = ("function", "reconcile", "simulate", "prompt")


def of_unit(unit: Unit) -> Any:
    trees = [vars(tree) | {"build": None} for tree in unit.trees.values()]
    tiers = {name: tier.fallback is not None for name, tier in unit.tiers.items()}
    defaults = {name: info.default for name, info in unit.world.model_fields.items()}
    hooks = unit.world.__pydantic_decorators__
    validators = [each.func for each in hooks.field_validators.values()]
    validators += [each.func for each in hooks.model_validators.values()]
    declared = (unit.roles, unit.reducers, unit.rules, unit.properties, unit.budgets, unit.reflexes)
    return _setting(
        [*declared, trees, tiers, defaults, validators, unit.migrations, unit.partitioning]
    )


def of_tool(tool: Tool) -> Any:
    """Of the functions that do its I/O, only whether it has them."""
    terms = {field.name: getattr(tool, field.name) for field in dataclasses.fields(tool)}
    terms |= {name: terms[name] is not None for name in _DO_IO}
    if prompt := tool.prompt:
        tier = prompt.tier if isinstance(prompt.tier, str) else None
        terms["prompt"] = prompt.instructions, tier, *prompt.budgets
    return _setting([terms, tool.arguments.shape, tool.result.shape, tool.spec.description])


def of_part(part: object) -> Any:
    """Of a node or a monitor. A user's may hold anything, so there its arguments alone count."""
    held = {name: value for name, value in vars(part).items() if name != "qualified_name"}
    if not type(part).__module__.startswith(("bt_exec.", "py_trees.")):
        taken = {name for kind in type(part).__mro__ for name in _parameters(kind)}
        held = {name: value for name, value in held.items() if name.lstrip("_") in taken}
    return _setting(held)


def _parameters(kind: type) -> list[str]:
    init = vars(kind).get("__init__")
    return [*inspect.signature(init).parameters] if inspect.isfunction(init) else []


def _setting(value: Any, depth: int = 0) -> Any:
    """Unlike the names that a function reads, a setting counts even if it could be changed."""
    inner = partial(_setting, depth=depth + 1)
    if depth > _DEEPEST:
        return None
    if isinstance(value, Tool | Behaviour):
        return value.name
    if isinstance(value, type) and issubclass(value, Signal):
        return [value.__signal_type__, sorted(value.__signal_sources__)]
    if isinstance(value, Mapping):
        return [[inner(key), inner(part)] for key, part in value.items()]
    if isinstance(value, set | frozenset):
        return sorted(map(inner, value), key=repr)
    if isinstance(value, list | tuple):
        return [*map(inner, value)]
    if isinstance(value, BaseModel):
        return [type(value).__name__, inner(parts(value))]
    if dataclasses.is_dataclass(type(value)):
        left_out, every = unused(value), (parts(value) or {}).items()
        return [type(value).__name__, inner({n: v for n, v in every if n not in left_out})]
    if isinstance(value, Authority | ParallelPolicy.Base):
        return [type(value).__name__, inner(vars(value))]
    return value.isoformat() if isinstance(value, date | time) else fingerprint(value)
