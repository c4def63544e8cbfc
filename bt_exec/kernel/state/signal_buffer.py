"""Keeps the signals that nodes wait for, so that one which comes before its wait is not lost."""

import json
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import lru_cache, partial
from typing import Any, cast

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import SignalRecord, decode
from bt_exec.model import cloudevent
from bt_exec.model.errors import DefinitionError
from bt_exec.model.exposure import expose
from bt_exec.model.signal import Outcome, Signal
from bt_exec.model.values.codec import Codec, canonical, loaded
from bt_exec.model.values.exact import TAG, TAG_IN_TEXT, from_outside, untagged
from bt_exec.model.values.form import Form
from bt_exec.model.values.numbers import require_real_numbers
from bt_exec.model.values.unset import unmarked

LONGEST_REMEMBERED = 4096
BY_NAME = "by name"
"""As the tag of a signal's data, it says that the members are fields' names and not aliases."""


class SignalBuffer:
    """Signals of one type, sorted by the values of some of their fields."""

    def __init__(self, signal: type[Signal], fields: tuple[str, ...], where: str) -> None:
        self.signal = signal
        self.type = signal.__signal_type__
        self._codecs: dict[str, Codec] = {}
        for name in fields:
            if name not in signal.model_fields:
                raise DefinitionError(f"{where}: {signal.__name__} has no field '{name}' to match.")
            self._codecs[name] = Codec(signal.model_fields[name].annotation, name)

    def address(self, values: Mapping[str, Any]) -> str:
        """The prefix of the signals with these values. It is also their topic."""
        match = [
            f"{name}={unmarked(codec.dump_unchecked(canonical(codec.validate(values[name]))))}"
            for name, codec in self._codecs.items()
        ]
        return keys.buffer(self.type, " ".join(match))


@lru_cache(1024)
def form_of(signal: type[Signal]) -> Form:
    return Form(cast(dict[str, Any], signal.__pydantic_core_schema__))


def validated(signal: type[Signal], data: object) -> Signal:
    if (form := form_of(signal)).secret_names:
        return form.watch(partial(_validated, signal, data), data)
    return _validated(signal, data)


def _validated(signal: type[Signal], data: object) -> Signal:
    if not (data is None or isinstance(data, dict)):
        raise cloudevent.InvalidSignal("data is not a JSON object")
    text = _as_json(data)
    spelt = text or json.dumps(data, default=str)
    names: dict[str, Any] = {}
    if data and data.get(TAG) == BY_NAME:
        data = {name: part for name, part in data.items() if name != TAG}
        names, text = {"by_name": True, "by_alias": False}, _as_json(data)
        spelt = json.dumps(data, default=str)
    if TAG_IN_TEXT in spelt:
        value: Signal = from_outside(signal.__pydantic_validator__, data, spelt, **names)
    elif text is None:
        value = signal.model_validate(data, **names)
    else:
        value = signal.model_validate_json(text, **names)
    require_real_numbers(spelt, signal.model_validate_json, form_of(signal), **names)
    return value


def opened(signal: type[Signal], record: SignalRecord) -> Signal:
    """A stored signal as its class. It is read as it was on arrival, so it is equal."""
    if issubclass(signal, Outcome):
        load: partial[Signal] = partial(loaded, signal.__pydantic_validator__, record.text)
        return form.watch(load, record.text) if (form := form_of(signal)).secret_names else load()
    return validated(signal, cloudevent.data_of(record.text))


def reopened(signal: type[Signal], stored: str) -> Signal:
    """As `opened`, from the record's text, for a signal that a run may read on every tick."""
    return _opener(signal, stored)() if len(stored) < LONGEST_REMEMBERED else _open(signal, stored)


def for_a_migration(signal: type[Signal] | None, data: Any) -> Any:
    """A stored signal's data. What the new class does not declare may be a secret's old name."""
    if signal and (form := form_of(signal)).secret_names:
        expose(deepcopy(data), form.suspects)
    return untagged(data, is_ours=False)


@lru_cache(1024)
def _opener(signal: type[Signal], stored: str) -> Callable[[], Signal]:
    """Each reader gets a signal of its own, so that none can change another's (law 7)."""
    is_plain = Outcome not in signal.__mro__ and not form_of(signal).secret_names
    data = is_plain and _as_json(cloudevent.data_of(decode(SignalRecord, stored).text))
    if data and TAG_IN_TEXT not in data:
        return partial(signal.__pydantic_validator__.validate_json, data)
    return partial(_open, signal, stored)


def _open(signal: type[Signal], stored: str) -> Signal:
    return opened(signal, decode(SignalRecord, stored))


def _as_json(data: object) -> str | None:
    """None if it holds a number that a float would round: pydantic reads JSON numbers as floats."""
    try:
        return json.dumps(data or {})
    except TypeError:
        return None
