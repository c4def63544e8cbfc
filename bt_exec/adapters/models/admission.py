"""Which files go to a model. One that stays in a history must not fail every later request."""

import re
from copy import copy
from http import HTTPStatus
from typing import Any

from pydantic_ai.exceptions import ModelHTTPError, UserError
from pydantic_ai.messages import BinaryContent, DocumentUrl, FileUrl, ImageUrl, UploadedFile
from pydantic_ai.models import Model

from bt_exec.adapters.models.files import Attachment
from bt_exec.adapters.models.originals import unwrapped

_MOST_REMEMBERED = 10_000
_TEXT = re.compile(r"text/.*|application/(x-)?(json|xml|yaml|toml)|application/.*\+(json|xml|yaml)")
_USUAL_TYPES = {
    "image": {"image/png", "image/jpeg", "image/gif", "image/webp"},
    "audio": {"audio/mpeg", "audio/wav"},
    "video": {"video/mp4"},
    "document": {"application/pdf"},
}
_ABOUT_A_FILE = re.compile(r"image|audio|video|modal|\bfile|pdf", re.IGNORECASE)
_BAD_CONTENT = (400, 413, 415, 422)

Verdicts = dict[int, bool]
"""Whether the server took a file, for those that it has been sent lately."""


class Admission:
    """The files of one request. A file that it `needs` is sent, or else the request is refused."""

    def __init__(self, model: Model, verdicts: Verdicts) -> None:
        self._model, self._verdicts = model, verdicts
        self._sent: list[int] = []
        self._withheld: list[int] = []

    def parts(self, files: list[Attachment], beside: str, *, needs: bool = False) -> list[Any]:
        """Each file after its label. The text `beside` it tells one sending from another."""
        parts: list[Any] = []
        for number, file in enumerate(files, 1):
            label, part = f"File {number} ({file})", self._as_a_part(file)
            if needs and file.is_declared:
                if part is None:
                    raise UserError(f"it cannot take a file of the case ({file})")
            elif part is not None and not isinstance(part, str):
                key = hash((beside, str(file), getattr(part, "data", None)))
                is_sent = self._verdicts.get(key, True)
                (self._sent if is_sent else self._withheld).append(key)
                part = part if is_sent else None
            if part is None:
                parts.append(f"{label} is not shown, as you cannot take it.")
            else:
                parts += [f"{label}:\n{part}"] if isinstance(part, str) else [f"{label}:", part]
        return parts

    def note_success(self) -> None:
        self._remember(self._sent, is_taken=True)

    def blames_files(self, error: Exception) -> bool:
        """Whether the next try will go without some. Those that never passed are the first."""
        if not _may_be_about_files(error):
            return False
        if not self._sent:
            for key in self._withheld:
                self._verdicts.pop(key, None)  # It fails without them too.
            return False
        untried = [key for key in self._sent if key not in self._verdicts]
        self._remember(untried or self._sent, is_taken=False)
        return True

    def _remember(self, keys: list[int], *, is_taken: bool) -> None:
        self._verdicts.update(dict.fromkeys(keys, is_taken))
        for key in [*self._verdicts][:-_MOST_REMEMBERED] if keys else ():
            self._verdicts.pop(key, None)

    def _as_a_part(self, file: Attachment) -> Any:
        content, media_type = file.content, file.media_type
        if isinstance(content, UploadedFile):
            return content if content.provider_name == self._model.system else None
        if isinstance(content, FileUrl):
            if not self._passes_on(content, media_type):
                return None
            content = copy(content)
            content.force_download = False
            return content
        if _TEXT.fullmatch(media_type):
            return _as_text(content)
        return content if content.data and self._reads(media_type) else None

    def _reads(self, media_type: str) -> bool:
        profile: Any = self._model.profile
        kind = media_type.partition("/")[0]
        kind = kind if kind in _USUAL_TYPES else "document"
        flag = "supports_audio_file_input" if kind == "audio" else f"supports_{kind}_input"
        types = profile.get(f"supported_{kind}_media_types") or _USUAL_TYPES[kind]
        return bool(profile.get(flag, True)) and media_type in types

    def _passes_on(self, link: FileUrl, media_type: str) -> bool:
        """Any other URL pydantic-ai would fetch itself, from inside our network."""
        apis = {kind.__name__ for kind in type(unwrapped(self._model)).__mro__}
        takers = {"OpenAIResponsesModel", "AnthropicModel"}
        if isinstance(link, ImageUrl):
            takers.add("OpenAIChatModel")
            is_read = self._reads(media_type or "image/png")
        else:
            is_pdf = isinstance(link, DocumentUrl) and media_type == "application/pdf"
            is_read = is_pdf and self._reads(media_type)
        is_on_the_web = link.url.lower().startswith(("http://", "https://"))
        return is_on_the_web and is_read and bool(apis & takers)


def _as_text(content: BinaryContent) -> str | None:
    """Every model can read it so."""
    is_wide = content.data.startswith((b"\xff\xfe", b"\xfe\xff"))
    try:
        return content.data.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        return None


def _may_be_about_files(error: Exception) -> bool:
    """llama.cpp answers 500 for an image, if its model has no eyes."""
    if not isinstance(error, ModelHTTPError):
        return isinstance(error, UserError | NotImplementedError)
    if error.status_code in (HTTPStatus.INTERNAL_SERVER_ERROR, HTTPStatus.NOT_FOUND):
        return bool(_ABOUT_A_FILE.search(str(error.body)))
    return error.status_code in _BAD_CONTENT
