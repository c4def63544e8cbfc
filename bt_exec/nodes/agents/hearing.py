"""How a chat's signals become the user's messages."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pydantic import BaseModel

from bt_exec.model.binding import Function
from bt_exec.model.errors import DefinitionError, require
from bt_exec.model.file import File
from bt_exec.model.reasoner import Message
from bt_exec.model.signal import Signal
from bt_exec.nodes.agents.toolbox import cut_text
from bt_exec.sdk import Context, Site


class Said(NamedTuple):
    """`position` and `instant` are those of its signal."""

    message: Message
    position: int
    instant: int


class Hearing:
    def __init__(
        self, where: str, signal: type[Signal], field: str, match: Mapping[str, Function] | None
    ) -> None:
        is_a_signal = isinstance(signal, type) and issubclass(signal, Signal)
        require(is_a_signal, where, "hears", signal, "Give a bt.Signal class.")
        advice = f"Name the field of {signal.__name__} that holds the user's words."
        require(field in signal.model_fields, where, "words", field, advice)
        require(
            isinstance(match, Mapping | None), where, "match", match, "Map fields to functions."
        )
        if "Secret" in repr(signal.model_fields[field].annotation):
            raise DefinitionError(
                f"{where}: a model is shown no secret, so cannot read '{field}'. Make it a str."
            )
        self.signal, self._field, self._functions = signal, field, match

    def prepare(self, site: Site) -> None:
        functions = self._functions
        self._mailbox = site.hears(self.signal, None if functions is None else [*functions])
        self._match = {name: site.bind(function) for name, function in (functions or {}).items()}

    @property
    def is_by_key(self) -> bool:
        return self._functions is None

    def next(self, context: Context) -> Said | None:
        values = {name: value(context) for name, value in self._match.items()}
        if (heard := context.hear(self._mailbox, values)) is None:
            return None
        words = getattr(heard.signal, self._field)
        attached = [*_attached_to(heard.signal)]
        links = (each for each in attached if isinstance(each, str))
        text = cut_text("\n".join([*([] if words is None else [str(words)]), *links]))
        files = [each for each in attached if isinstance(each, File)]
        return Said(Message("user", text, files), heard.position, heard.instant)


def _attached_to(value: object) -> Iterator[File | str]:
    """Files, ours or pydantic-ai's. Of its links only the address, since none is fetched."""
    data, media_type = getattr(value, "data", None), getattr(value, "media_type", None)
    if isinstance(value, File):
        yield value
    elif isinstance(data, bytes) and isinstance(media_type, str):
        yield File(media_type=media_type, data=data)
    elif str(getattr(value, "kind", "")).endswith("-url"):
        yield str(getattr(value, "url", ""))
    elif isinstance(value, BaseModel | Mapping | list | tuple):
        parts = vars(value) if isinstance(value, BaseModel) else value
        for part in parts.values() if isinstance(parts, Mapping) else parts:
            yield from _attached_to(part)
