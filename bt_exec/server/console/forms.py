"""What a form needs of the server: its start, its secrets, and the field of each error."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from bt_exec.commands.declaring import Body
from bt_exec.model.errors import brief
from bt_exec.model.exposure import cleared
from bt_exec.model.values.codec import Codec
from bt_exec.model.values.secrets import MASK, WHOLE
from bt_exec.query.people import type_of_answer
from bt_exec.server.access import Reader
from bt_exec.server.console.data import data_router
from bt_exec.server.service import Served, Service
from bt_exec.views.text import as_written

MOST_COMPLAINTS = 50

# By pydantic's codes. Any other keeps pydantic's words, or those of the user's validator.
_WORDS = {
    "missing": "Fill this in.",
    "greater_than": "It must be above {gt}.",
    "greater_than_equal": "It must be at least {ge}.",
    "less_than": "It must be below {lt}.",
    "less_than_equal": "It must be at most {le}.",
    "multiple_of": "It must be a multiple of {multiple_of}.",
    "decimal_max_places": "It can have at most {decimal_places} digits after the point.",
    "decimal_max_digits": "It can have at most {max_digits} digits.",
    "decimal_whole_digits": "It can have at most {whole_digits} digits before the point.",
    "string_too_short": "It is too short: the fewest characters are {min_length}.",
    "string_too_long": "It is too long: the most characters are {max_length}.",
    "string_pattern_mismatch": "It must have the form {pattern}",
    "too_short": "Give at least {min_length}.",
    "too_long": "Give at most {max_length}.",
}

router = data_router()


@dataclass(frozen=True, slots=True)
class Complaint:
    path: list[int | str]
    text: str


@dataclass(frozen=True, slots=True)
class EditForm:
    """`start` has the present arguments, in the form of a draft."""

    schema: Any
    start: Any


class Filled(Body):
    """The JSON `text` of an answer to a `request`, or else of the result of a `tool`."""

    text: str
    request: str = ""
    tool: str = ""


@router.post("/complaints")
def complaints(filled: Filled, _: Reader, service: Served) -> list[Complaint]:
    """It changes nothing. It is a POST because the text may hold a secret."""
    codec = type_of_answer(service.executive, service.program, filled.request)
    if (codec := codec or _type_of_result(service, filled.tool)) is None:
        return []
    try:
        codec.stored(filled.text)
    except Exception as error:
        return complaints_in(error)
    return []


def complaints_in(error: Exception) -> list[Complaint]:
    """None for an error that names no field. The unit's own refusal tells of that."""
    found = []
    for each in error.errors()[:MOST_COMPLAINTS] if isinstance(error, ValidationError) else ():
        try:
            text = _WORDS[each["type"]].format_map(each.get("ctx", {}))
        except KeyError:
            text = each["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, ")
            text = text.replace("Input should", "It must").removesuffix(".") + "."
        found.append(Complaint([*each["loc"]], brief(cleared(text[0].upper() + text[1:], error))))
    return found


def edit_form(
    service: Service, tool: str, arguments: Any, names: Sequence[str], schema: Any = None
) -> EditForm | None:
    """What holds a secret starts empty, and stays as it is if it is left so."""
    if not names or (contract := service.program.contracts.get(tool)) is None:
        return None
    given = {name: arguments.get(name) for name in names}
    known = {name: value for name, value in given.items() if MASK not in repr(value)}
    schema = deepcopy(schema or contract.tool.edit_of(names).schema)
    schema = schema_for_a_form(schema, contract.tool.arguments)
    for name in given.keys() - known.keys():
        schema["properties"][name]["description"] = "Leave it empty to keep it as it is."
    required = [name for name, value in known.items() if value != ""]
    return EditForm(schema | {"required": required}, _as_a_draft(known))


def _as_a_draft(value: Any) -> Any:
    if value is None:
        return None
    draft: dict[str, Any] = {"json": as_written(value)}
    if isinstance(value, dict):
        return draft | {"parts": {name: _as_a_draft(part) for name, part in value.items()}}
    if isinstance(value, list):
        return draft | {"parts": [*map(_as_a_draft, value)]}
    return draft | {"typed": value if isinstance(value, str) else draft["json"]}


def result_form(service: Service, tool: str) -> Any:
    return schema_for_a_form(service.result_schema(tool), _type_of_result(service, tool))


def schema_for_a_form(schema: Any, codec: Codec | None) -> Any:
    """With `writeOnly` on every secret. Pydantic puts it only on those of text."""
    names = codec.secret_names if codec else frozenset()

    def marked(part: Any) -> Any:
        if not isinstance(part, dict):
            return [*map(marked, part)] if isinstance(part, list) else part
        copy = {keyword: marked(each) for keyword, each in part.items()}
        for name, field in (
            fields.items() if isinstance(fields := copy.get("properties"), dict) else ()
        ):
            if name in names and isinstance(field, dict):
                field["writeOnly"] = True
        return copy

    if not names or not isinstance(schema, dict):
        return schema
    return marked(schema) | ({"writeOnly": True} if WHOLE in names else {})


def _type_of_result(service: Service, tool: str) -> Codec | None:
    contract = service.program.contracts.get(tool)
    return contract.tool.result if contract else None
