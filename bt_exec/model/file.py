"""A picture or a document, for a model to see."""

from base64 import b64decode, b64encode
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, PlainSerializer, WithJsonSchema

Base64InJson = Annotated[
    bytes,
    BeforeValidator(lambda data: b64decode(data, validate=True) if type(data) is str else data),
    PlainSerializer(lambda data: b64encode(data).decode(), when_used="json"),
    WithJsonSchema({"type": "string", "contentEncoding": "base64"}),
]


class File(BaseModel, frozen=True):
    """In a prompt's case or a chat's message, it reaches the model as a file, and not as text.

    `data` is bytes in Python, and base64 in JSON.
    """

    media_type: str = Field(pattern=r"^[\w.+-]+/[\w.+-]+(;.*)?$")
    data: Base64InJson = Field(repr=False)
    name: str = ""


def apart_from_files(data: Any, files: list[dict[str, Any]]) -> Any:
    """JSON data with a name in the place of each file. The files are added to the list."""
    if isinstance(data, list):
        return [apart_from_files(item, files) for item in data]
    if not isinstance(data, dict):
        return data
    is_ours = data.keys() == File.model_fields.keys()
    if (is_ours or data.get("kind") == "binary") and all(
        isinstance(data.get(name), str) for name in ("data", "media_type")
    ):
        files.append(data)
        return f"(the file {data.get('name') or data['media_type']})"
    return {name: apart_from_files(part, files) for name, part in data.items()}
