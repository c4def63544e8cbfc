"""Record a reasoner's replies to a file, and play them back with no model.

A reply is found by what was asked, and not by its place in the file. So runs may come in any
order, and a prompt that has changed is told so, and not given another prompt's reply.
"""

import codecs
import hashlib
import inspect
import json
import os
import threading
from collections.abc import Awaitable
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from bt_exec.files.json_files import require_readable
from bt_exec.model.budget import amount_of
from bt_exec.model.call import Refused
from bt_exec.model.cut_short import CutShort
from bt_exec.model.errors import DefinitionError, Error, brief, describe, require
from bt_exec.model.reasoner import Answer, Observation, Prompt, Reasoner, Use
from bt_exec.model.values.codec import Codec
from bt_exec.model.values.secrets import masked
from bt_exec.model.values.unset import unmarked

_PARTS = ("version", "instructions", "schema", "case", "tools", "history", "repairs")
_FORMAT = 2
_START = b'{"prompt":'


class _Format(BaseModel):
    """A line that names none is of the first."""

    format: int = 1


class _Line(BaseModel, extra="forbid"):
    prompt: str
    format: int = 1
    case: Any
    """For whoever reads the file."""
    answer: str = ""
    uses: list[tuple[str, str]] = []
    cut_short: str = ""
    """Why the reply cannot be acted on, if it did not end well."""
    message: str = ""
    model: str
    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    cost: Decimal = Decimal(0)
    """A reply that was recorded with none is free, as playing it is."""
    context_window: int | None = None
    """The reasoner's, since it decides where a chat is compacted."""
    asked: dict[str, str]
    """A digest of each of the prompt's parts."""


class Recorder:
    """A reasoner that asks `reasoner`, and appends each reply to the file at `path`."""

    gives_summaries = True

    def __init__(self, reasoner: Reasoner, path: str | os.PathLike[str]) -> None:
        require(callable(reasoner), "Recorder", "reasoner", reasoner, "Give a reasoner.")
        self._reasoner, self._path = reasoner, Path(path).absolute()
        self.is_priced = getattr(reasoner, "is_priced", True)
        self.context_window = getattr(reasoner, "context_window", None)
        self._lock = threading.Lock()
        if self._path.exists():
            _read(self._path)
        elif not self._path.parent.is_dir():
            raise DefinitionError(f"Recorder: there is no folder {self._path.parent}. Make it.")

    def __repr__(self) -> str:
        return f"<recorder of {self._reasoner!r}>"

    def __call__(self, prompt: Prompt[Any]) -> Any:
        reply = self._reasoner(prompt)
        if inspect.isawaitable(reply):
            return self._keep_later(prompt, reply)
        return self._keep(prompt, reply)

    async def _keep_later(self, prompt: Prompt[Any], reply: Awaitable[Any]) -> Any:
        return self._keep(prompt, await reply)

    def _keep(self, prompt: Prompt[Any], reply: Any) -> Any:
        line = (
            _line(prompt, reply, self.context_window)
            .model_dump_json(exclude_defaults=True)
            .encode()
        )
        with self._lock, self._path.open("a+b") as file:
            if file.tell():
                file.seek(-1, os.SEEK_END)
                line = line if file.read(1) == b"\n" else b"\n" + line
            file.write(line + b"\n")
        return reply


class Playback:
    """A reasoner that gives the newest reply recorded at `path` for the very same prompt."""

    gives_summaries = True
    """Or else the simulator would put its own in their place, and the history would differ."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._name = Path(path).name
        lines = _read(path)
        self._lines = {(line.prompt, *map(line.asked.get, _PARTS)): line for line in lines}
        self.context_window = lines[-1].context_window if lines else None

    def __call__(self, prompt: Prompt[Any]) -> Answer:
        asked = _asked(prompt)
        if (line := self._lines.get((prompt.name, *asked.values()))) is None:
            raise Refused(self._why_not(prompt.name, asked))
        value = [Use(*use) for use in line.uses] or line.answer
        return Answer(
            CutShort(line.answer, line.cut_short) if line.cut_short else value,
            model=line.model,
            input_tokens=line.input_tokens,
            output_tokens=line.output_tokens,
            cached_tokens=line.cached_tokens,
            cost=line.cost,
            message=line.message,
        )

    def _why_not(self, name: str, asked: dict[str, str]) -> str:
        differences = [
            [part for part in _PARTS if line.asked.get(part) != asked[part]]
            for line in self._lines.values()
            if line.prompt == name
        ]
        nearest = min(differences, key=len, default=None)
        detail = f": the nearest differs in its {', '.join(nearest)}" if nearest else ""
        return f"{self._name} has no reply to this prompt {name}{detail}. Record it again."


def _read(path: str | os.PathLike[str]) -> list[_Line]:
    try:
        texts = Path(path).read_bytes().removeprefix(codecs.BOM_UTF8).split(b"\n")
    except OSError as error:
        raise DefinitionError(f"cannot read the recording {path}: {error.strerror}.") from None
    lines = []
    for number, text in enumerate(texts, 1):
        try:
            require_readable(_Format.model_validate_json(text).format, _FORMAT)
            lines.append(_Line.model_validate_json(text))
        except ValidationError as error:
            # What a killed recorder left of a line is passed over: that reply was never given.
            is_cut = "EOF while parsing" in error.errors()[0]["msg"]
            if text.strip() and not (is_cut and _START.startswith(text[: len(_START)])):
                problem = f"{path}, line {number}, is not a recorded reply: {describe(error)}"
                raise DefinitionError(problem) from None
        except Error as error:
            raise DefinitionError(f"{path}, line {number}: {error}") from None
    return lines


def _line(prompt: Prompt[Any], reply: Any, context_window: int | None) -> _Line:
    answer = reply if isinstance(reply, Answer) else Answer(reply)
    value = [answer.value] if isinstance(answer.value, Use) else answer.value
    is_uses = isinstance(value, list | tuple) and value and all(isinstance(u, Use) for u in value)
    return _Line(
        prompt=prompt.name,
        format=_FORMAT,
        case=json.loads(_case(prompt)),
        answer="" if is_uses else _text(value),
        uses=[(_tool_name(use), _text(use.arguments)) for use in value] if is_uses else [],
        cut_short="" if is_uses else _fault(value, prompt),
        message=_text(answer.message),
        model=_text(str(answer.model)),
        input_tokens=answer.input_tokens if type(answer.input_tokens) is int else 0,
        output_tokens=answer.output_tokens if type(answer.output_tokens) is int else 0,
        cached_tokens=answer.cached_tokens if type(answer.cached_tokens) is int else 0,
        cost=_cost(answer),
        context_window=context_window,
        asked=_asked(prompt),
    )


def _fault(value: object, prompt: Prompt[Any]) -> str:
    """In the file every answer is text, so one that should have been must be marked."""
    if isinstance(value, CutShort):
        return _text(value.cause)
    return "it is not text" if prompt.answers is str and not isinstance(value, str) else ""


def _cost(answer: Answer) -> Decimal:
    try:
        return amount_of(answer.cost)
    except ValueError:
        return Decimal(0)


def _asked(prompt: Prompt[Any]) -> dict[str, str]:
    """Left out are turns, which a failed request uses up, messages, and rejections' wording."""
    history = [
        {**vars(row), "turn": None} if isinstance(row, Observation) else row
        for row in prompt.history
    ]
    schema = _codec(prompt.answers).schema
    parts = (prompt.version, prompt.instructions, schema, _case(prompt), prompt.tools, history)
    repairs = len(prompt.rejected)
    digests = (hashlib.sha256(to_json(part)).hexdigest()[:16] for part in (*parts, repairs))
    return dict(zip(_PARTS, digests, strict=True))


def _case(prompt: Prompt[Any]) -> str:
    model: type = type(prompt.case)
    return masked(unmarked(_codec(model).dump_unchecked(prompt.case)))


@lru_cache(256)
def _codec(model: type) -> Codec:
    return Codec(model, model.__name__)


def _tool_name(use: Use) -> str:
    return _text(str(getattr(use.tool, "name", use.tool)))


def _text(value: object) -> str:
    """A reply outside the contract is kept too, so that its repair is played back."""
    try:
        text = value if isinstance(value, str) else to_json(value, round_trip=True).decode()
    except ValueError:
        text = repr(value)
    return brief(text, len(text))
