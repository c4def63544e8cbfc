"""The values that scenarios are made of: times, plain data, and how an attempt ends."""

import re
from datetime import datetime, timedelta
from decimal import Decimal
from numbers import Integral
from random import Random
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    model_serializer,
    model_validator,
)
from pydantic_core import from_json

from bt_exec.drivers.simulator.script import USUAL, After, Unknown
from bt_exec.model.call import Busy, Refused, Stopped
from bt_exec.model.clock import LONGEST_DURATION, SECOND, UNITS, seconds_in
from bt_exec.model.errors import brief
from bt_exec.model.reasoner import Answer, Use
from bt_exec.model.tool import Tool
from bt_exec.model.values.codec import as_json
from bt_exec.model.values.exact import untagged, with_its_tags

MICROSECOND = timedelta(microseconds=1)
LAST_YEAR = 7999
"""Beyond it, a deadline might not be a date."""


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


def length_of(value: object) -> timedelta:
    seconds = None
    if isinstance(value, timedelta):
        seconds = Decimal(value // MICROSECOND) / SECOND
    elif isinstance(value, Integral | float) and not isinstance(value, bool):
        seconds = Decimal(str(value))
    elif isinstance(value, str):
        seconds = seconds_in(value)
    if seconds is None or seconds.is_nan() or not 0 <= seconds <= LONGEST_DURATION.total_seconds():
        raise ValueError(
            f"{brief(repr(value), 40)} is not a length of time from 0 to 1,000 years. "
            "Give seconds, or text such as '90s', '1h30m' or '2d'"
        )
    return round(seconds * SECOND) * MICROSECOND


def length_in_words(length: timedelta) -> str:
    rest, parts = Decimal(length // MICROSECOND) / SECOND, []
    for unit, size in UNITS.items():
        count, rest = (rest, rest) if unit == "s" else divmod(rest, size)
        parts += [f"{count.normalize():f}{unit}"] if count else []
    return "".join(parts) or "0s"


def _moment(value: object) -> datetime:
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
        if moment.utcoffset() is not None and 1 < moment.year <= LAST_YEAR:
            return moment
    except ValueError:
        pass
    raise ValueError(
        f"{brief(str(value), 40)!r} is not a time with a zone, before the year {LAST_YEAR + 1}. "
        "Write it as 2026-03-02T09:00:00Z"
    )


def _when(value: object) -> datetime | timedelta:
    is_a_date = isinstance(value, datetime) or re.match(r"\d{4}-", str(value))
    return _moment(value) if is_a_date else length_of(value)


def _in_words(value: datetime | timedelta) -> str:
    if isinstance(value, timedelta):
        return length_in_words(value)
    return value.isoformat().replace("+00:00", "Z")


def _range(value: object) -> tuple[timedelta, timedelta]:
    ends = [length_of(end) for end in (value if isinstance(value, list | tuple) else [value] * 2)]
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError("give one length of time, or the shortest and then the longest")
    return ends[0], ends[1]


def _range_in_words(ends: tuple[timedelta, timedelta]) -> str | list[str]:
    return length_in_words(ends[0]) if ends[0] == ends[1] else [*map(length_in_words, ends)]


def drawn_from(ends: tuple[timedelta, timedelta], random: Random) -> timedelta:
    return ends[0] + (ends[1] - ends[0]) * random.random()


def _plain(value: object) -> Any:
    """As it would come back from a file, so that Python and the file cannot differ."""
    return value if value is USUAL else from_json(as_json(with_its_tags(value)))


Length = Annotated[timedelta, PlainValidator(length_of), PlainSerializer(_in_words)]
Moment = Annotated[datetime, PlainValidator(_moment), PlainSerializer(_in_words)]
When = Annotated[datetime | timedelta, PlainValidator(_when), PlainSerializer(_in_words)]
Range = Annotated[
    tuple[timedelta, timedelta], PlainValidator(_range), PlainSerializer(_range_in_words)
]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]
Plain = Annotated[Any, BeforeValidator(_plain)]
Result = Annotated[Plain, Field(default_factory=lambda: USUAL)]
"""Left out, it is the tool's usual result."""
ToolName = Annotated[str, BeforeValidator(lambda t: t.name if isinstance(t, Tool) else t)]

Ends = Literal["done", "refused", "busy", "stopped", "unknown-landed", "unknown-lost"]
_REFUSALS: dict[Ends, type[Refused]] = {"busy": Busy, "stopped": Stopped, "refused": Refused}


class Proposed(Part):
    """A call that an agent's reasoner asks for, as `bt.Use` does."""

    tool: ToolName
    arguments: Plain = Field(default_factory=dict)


class Ending(Part):
    """How an attempt ends. It is also made from one of the words, or from a script's outcome."""

    ends: Ends = "done"
    result: Result
    uses: tuple[Proposed, ...] = ()
    reason: str = ""
    retry_after: Length = timedelta(0)
    after: Length | None = None
    cost: Decimal | None = Field(default=None, ge=0, allow_inf_nan=False)
    """Of a reasoner's reply."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_word(cls, value: Any) -> Any:
        return {"ends": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.result is not USUAL and self.ends not in ("done", "unknown-landed"):
            raise ValueError(f"an attempt that ends {self.ends} has no result")
        if self.uses and (self.ends != "done" or self.result is not USUAL):
            raise ValueError("only an attempt that ends done, with no result, has uses")
        if self.cost is not None and self.ends != "done":
            raise ValueError("only an attempt that ends done has a cost")
        if self.cost is not None and self.result is USUAL and not self.uses:
            raise ValueError("a cost goes with a reasoner's result or uses. Give one")
        if self.retry_after and self.ends != "busy":
            raise ValueError("only an attempt that ends busy has retry_after")
        return self

    @model_serializer(mode="wrap")
    def _as_a_word(self, fields_of: Any) -> Any:
        fields = fields_of(self)
        return fields if fields.keys() - {"ends"} else self.ends

    @classmethod
    def of(cls, outcome: Any) -> "Ending":
        """From a script's outcome. Text is a result, unless it is one of the words."""
        return outcome if isinstance(outcome, Ending) else cls.model_validate(_fields_of(outcome))

    def scripted(self) -> Any:
        """As an outcome in a script."""
        outcome = [Use(use.tool, untagged(use.arguments)) for use in self.uses] or untagged(
            self.result
        )
        if self.cost is not None:
            outcome = Answer(outcome, cost=self.cost)
        elif self.ends == "busy":
            outcome = Busy(self.reason or "busy", self.retry_after)
        elif self.ends in _REFUSALS:
            outcome = _REFUSALS[self.ends](self.reason)
        elif self.ends != "done":
            outcome = Unknown(landed=self.ends == "unknown-landed", result=untagged(self.result))
        return outcome if self.after is None else After(self.after, outcome)

    def __str__(self) -> str:
        words = self.ends.replace("-landed", ", but it landed").replace("-lost", ", and is lost")
        if self.uses:
            calls = (f"{use.tool} {brief(as_json(use.arguments), 120)}" for use in self.uses)
            return f"{words}, asking for {' and '.join(calls)}"
        return words if self.result is USUAL else f"{words}: {brief(as_json(self.result), 120)}"


def _fields_of(outcome: Any) -> dict[str, Any]:
    if isinstance(outcome, type) and issubclass(outcome, BaseException | Unknown):
        outcome = outcome()
    if isinstance(outcome, After):
        inner = _fields_of(outcome.outcome)
        return inner | {"after": length_of(outcome.delay) + inner.get("after", timedelta(0))}
    if isinstance(outcome, Answer):
        is_text = isinstance(outcome.value, str)
        inner = {"result": outcome.value} if is_text else _fields_of(outcome.value)
        return inner if outcome.cost is None else inner | {"cost": str(outcome.cost)}
    if isinstance(outcome, Unknown):
        ends = "unknown-landed" if outcome.landed else "unknown-lost"
        return {"ends": ends, "result": outcome.result}
    if isinstance(outcome, Refused):
        ends = next(word for word, kind in _REFUSALS.items() if isinstance(outcome, kind))
        pause = getattr(outcome, "retry_after", 0)
        return {"ends": ends, "reason": str(outcome), "retry_after": pause}
    if isinstance(outcome, BaseException):
        return {"ends": "unknown-lost"}
    uses = outcome if isinstance(outcome, list | tuple) else [outcome]
    if uses and all(isinstance(use, Use) for use in uses):
        return {"uses": [{"tool": use.tool, "arguments": use.arguments} for use in uses]}
    if callable(outcome):
        raise ValueError("a scenario is data, so it holds no function. Use Simulator.script")
    is_a_word = isinstance(outcome, str) and outcome in get_args(Ends)
    return {"ends": outcome} if is_a_word else {"result": outcome}
