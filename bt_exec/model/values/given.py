"""A caller's Python values as the JSON that a caller from outside would have written."""

from contextlib import suppress
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, RootModel
from pydantic_core import from_json

from bt_exec.model.errors import NotStorable
from bt_exec.model.values.codec import as_json
from bt_exec.model.values.edition import is_the_first_edition
from bt_exec.model.values.equality import difference
from bt_exec.model.values.exact import undeclared, written
from bt_exec.model.values.unset import marked


def as_given(value: object) -> str:
    """Each model in it arrives with its true values, and with the same fields set."""
    if is_the_first_edition() or _is_flat(value):
        return as_json(value, by_alias=True)
    try:
        data = undeclared(under_aliases(value), by_alias=True)
    except NotStorable as error:
        raise ValueError(str(error)) from None
    return marked(written(data), value)


def _is_flat(value: object) -> bool:
    return type(value) is dict and {*map(type, value.values())} <= {str, int, float, bool}


def as_stored(data: object) -> str:
    """What a migration gives. A member that was unset stays so, unless it now has another name."""
    return marked(as_json(data), data)


def under_aliases(value: Any) -> Any:
    """With each model's fields under the aliases that its class reads."""
    if type(value) in (list, tuple):
        return [*map(under_aliases, value)]
    if type(value) is dict:
        return {name: under_aliases(part) for name, part in value.items()}
    if not isinstance(value, BaseModel) or isinstance(value, RootModel):
        return value
    with suppress(Exception):
        # The class's own serialisers are for the data that it takes.
        usual = value.model_dump_json(by_alias=True, round_trip=True, warnings=False)
        if not difference(value, type(value).model_validate_json(usual), ""):
            return from_json(usual)
    given = dict(value.model_extra or {})
    for name, field in type(value).model_fields.items():
        alias = field.validation_alias or name
        alias = alias.choices[0] if isinstance(alias, AliasChoices) else alias
        *above, last = alias.path if isinstance(alias, AliasPath) else [alias]
        place: Any = given
        for step in above:
            place = place.setdefault(step, {})
        place[last] = under_aliases(getattr(value, name))
    return given
