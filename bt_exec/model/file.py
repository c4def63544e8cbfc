"""A picture or a document, for a model to see."""

from base64 import b64decode, b64encode
from typing import Annotated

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
