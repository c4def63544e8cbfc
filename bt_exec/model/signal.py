"""Signals: the typed data of the CloudEvents that a unit accepts."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from bt_exec.model.errors import DefinitionError

KERNEL = "bt-exec"
"""The source of the signals that the unit sends itself."""


class Signal(BaseModel):
    """Subclass it with the event's `type` and the `source`, or sources, that may send it.

    With no `source`, any is accepted. The fields are the event's `data`.
    """

    __signal_type__: ClassVar[str] = ""
    __signal_sources__: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(
        cls, type: str = "", source: str | Iterable[str] | None = None, **kwargs: Any
    ) -> None:
        super().__init_subclass__(**kwargs)
        cls.__signal_type__ = type
        if source is not None:
            cls.__signal_sources__ = (source,) if isinstance(source, str) else tuple(source)
            if not cls.__signal_sources__:
                raise DefinitionError(f"{cls.__name__}: source is empty. Name who may send it.")


class Outcome(Signal):
    """How a call ended. Only the kernel sends it: see `Tool.done` and its siblings."""

    # The tool has vouched for its types, among which may be numpy's.
    model_config = ConfigDict(arbitrary_types_allowed=True)

    key: str
    run: str
    arguments: Any
    result: Any = None
    reason: str = ""
    by: str = ""
    """Who refused it: "receiver", "tries", "approval", or the name of a check or person."""


class SessionOpened(Signal):
    """It starts the run of a gateway's session. Only the kernel sends it."""

    caller: str
    name: str = ""


@dataclass(frozen=True, slots=True)
class Envelope:
    """A signal's CloudEvents attributes. `time` is never ahead of its arrival."""

    id: str
    source: str
    type: str
    time: datetime


def signal_type(signal: object, where: str) -> str:
    if not (isinstance(signal, type) and issubclass(signal, Signal)):
        raise DefinitionError(f"{where}: {signal!r} is not a subclass of bt.Signal.")
    if not signal.__signal_type__:
        raise DefinitionError(
            f"{where}: {signal.__name__} has no type. "
            f'Declare it as class {signal.__name__}(bt.Signal, type="...").'
        )
    return signal.__signal_type__
