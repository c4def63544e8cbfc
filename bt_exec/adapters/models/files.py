"""Finds the files in a case or a tool's result, and leaves a mention of each in its JSON."""

from base64 import b64decode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from pydantic_ai.messages import BinaryContent, FileUrl, UploadedFile
from pydantic_core import to_json

from bt_exec.model.file import File
from bt_exec.model.values.equality import parts

Content = BinaryContent | FileUrl | UploadedFile

_THEIR_FIELDS = {"data", "media_type", "vendor_metadata", "kind", "identifier"}


@dataclass(frozen=True)
class Attachment:
    content: Content
    name: str = ""
    is_declared: bool = True
    """Whether it was of a file's type, and not just of its shape."""

    @property
    def media_type(self) -> str:
        try:
            return self.content.media_type
        except ValueError:
            return ""  # A URL need not show it.

    def __str__(self) -> str:
        url = self.content.url if isinstance(self.content, FileUrl) else ""
        return ", ".join(filter(None, [self.name, url, self.media_type])) or "a file"


def attachment(file: File | Content) -> Attachment:
    if isinstance(file, File):
        return Attachment(_binary(file.data, file.media_type), file.name)
    return Attachment(file)


def of_case(case: BaseModel) -> tuple[str, list[Attachment]]:
    """Its JSON, which is empty if it has no fields, and its files."""
    text = case.model_dump_json(by_alias=True)
    declared = {_identity(each.content): each for each in map(attachment, _files_in(case))}
    if not (declared or "media_type" in text):
        return "" if text == "{}" else text, []
    found: list[Attachment] = []
    data = _lifted(case.model_dump(mode="json", by_alias=True), declared, found)
    return to_json(data, inf_nan_mode="null").decode(), found


def of_result(result: Any) -> tuple[Any, list[Attachment]]:
    """A result has lost its types. A URL in it may be anyone's, so it stays text."""
    found: list[Attachment] = []
    return _lifted(result, {}, found), found


def _files_in(value: object) -> Iterator[File | Content]:
    if isinstance(value, File | Content):
        yield value
    else:
        inner = value if isinstance(value, set | frozenset) else (parts(value) or {}).values()
        for part in inner:
            yield from _files_in(part)


def _identity(content: Content) -> bytes | str:
    if isinstance(content, BinaryContent):
        return content.data
    return content.url if isinstance(content, FileUrl) else content.file_id


def _lifted(data: Any, declared: Mapping[Any, Attachment], found: list[Attachment]) -> Any:
    if isinstance(data, list):
        return [_lifted(each, declared, found) for each in data]
    if not isinstance(data, dict):
        return data
    if file := _file_that_is(data, declared):
        found.append(file)
        own = {name: each for name, each in data.items() if name not in _THEIR_FIELDS}
        own.pop("force_download", None)
        data = {"file": len(found), "media_type": file.media_type} | own
    return {name: _lifted(each, declared, found) for name, each in data.items()}


def _file_that_is(data: dict[str, Any], declared: Mapping[Any, Attachment]) -> Attachment | None:
    if "kind" in data and isinstance(place := data.get("url") or data.get("file_id"), str):
        known = declared.get(place)
        return known if known and vars(known.content).get("kind") == data["kind"] else None
    encoded, media_type = data.get("data"), data.get("media_type")
    if not (isinstance(encoded, str) and isinstance(media_type, str)):
        return None
    try:
        raw = b64decode(encoded.replace("-", "+").replace("_", "/"), validate=True)
    except ValueError:
        return None
    if raw not in declared and data.keys() not in (File.model_fields.keys(), _THEIR_FIELDS):
        return None
    content = _binary(raw, media_type)
    if raw in declared:
        content.vendor_metadata = declared[raw].content.vendor_metadata
    return Attachment(content, str(data.get("name", "")), raw in declared)


def _binary(data: bytes, media_type: str) -> BinaryContent:
    bare = media_type.partition(";")[0].strip().lower()
    return BinaryContent(data, media_type="image/jpeg" if bare == "image/jpg" else bare)
