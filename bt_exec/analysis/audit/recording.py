"""The form of a recording. Logs hold more than an audit needs, so other fields are ignored."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import (
    AwareDatetime,
    BaseModel,
    Field,
    StrictInt,
    StrictStr,
    field_validator,
    model_validator,
)
from pydantic_core import to_json

from bt_exec.analysis.audit.report import Outcome
from bt_exec.files.json_files import parsed
from bt_exec.model.errors import Error
from bt_exec.model.values.codec import Codec

FAILURES = ("Error", "Unknown")
"""How a text result begins when the receiver did not carry the call out."""


class Episode(BaseModel, extra="allow"):
    id: StrictStr | StrictInt | None = None
    time: AwareDatetime | None = None
    calls: list[Any] | None = None
    messages: Any = None
    """A chat log, which is judged only where there are no `calls`."""
    choices: Any = None
    """The model's reply to `messages`."""

    @model_validator(mode="after")
    def _has_a_list(self) -> Self:
        is_a_chat = any(isinstance(part, list | tuple) for part in (self.messages, self.choices))
        if self.calls is None and not is_a_chat:
            raise ValueError("give a list of calls in 'calls', or a chat's list in 'messages'")
        return self


class Recorded(BaseModel):
    """One item of an episode's `calls`: a call, or a signal that came between two."""

    tool: str = ""
    arguments: Any = Field(default_factory=dict)
    result: Any = None
    outcome: Outcome | None = None
    approved_by: str | list[str] | None = None
    time: AwareDatetime | None = None
    signal: dict[str, Any] | None = None

    @field_validator("arguments")
    @classmethod
    def _none_if_blank(cls, given: object) -> object:
        """Providers write a call with no arguments as "" or null."""
        return {} if given is None or (isinstance(given, str) and not given.strip()) else given

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if bool(self.tool) == (self.signal is not None):
            raise ValueError("give either a tool's name in 'tool', or a CloudEvent in 'signal'")
        return self

    @property
    def ending(self) -> Outcome:
        if self.outcome:
            return self.outcome
        if "result" not in self.model_fields_set:
            return "unknown"
        has_failed = isinstance(self.result, str) and self.result.startswith(FAILURES)
        return "refused" if has_failed else "done"


def an_object(value: object, what: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise Error(f"{what} is not a JSON object")
    return value


def stored(codec: Codec, value: object) -> str:
    """A recorded value as the kernel keeps it. Model vendors log objects as JSON in a string."""
    try:
        return codec.dump(codec.load(as_json(value)))
    except ValueError:
        if not (isinstance(value, str) and _may_be_json(value)):
            raise
    return codec.dump(codec.load(as_json(parsed(value))))


def _may_be_json(text: str) -> bool:
    """If so, a complaint about what is in the text says more than one that it is text."""
    try:
        parsed(text)
    except Error:
        return text.lstrip().startswith(("{", "["))
    return True


def as_json(value: object) -> str:
    return to_json(value, by_alias=False, inf_nan_mode="constants").decode()
