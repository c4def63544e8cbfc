"""Fresh: a monitor of the age of the input that the advanced side acts on."""

from datetime import datetime

from bt_exec.model.binding import Function
from bt_exec.model.clock import SECOND, Duration, positive_span, to_instant
from bt_exec.sdk import Breach, Duty, Monitor, Site, in_words


class Fresh(Monitor):
    """The time that `measured` gives must be at most `within` ago. None counts as stale."""

    def __init__(
        self, name: str, measured: Function, *, within: Duration, shadow: bool = False
    ) -> None:
        super().__init__(name, shadow=shadow)
        self._function = measured
        self._within = positive_span(within, f"{name}: within")

    def prepare(self, site: Site) -> None:
        self._measured = site.bind(self._function, subject="world")

    def in_words(self) -> str:
        return f"Fresh, at most {in_words(self._within / SECOND)} old"

    def check(self, duty: Duty) -> Breach | None:
        measured: datetime | None = duty.read(self._measured)
        if measured is None:
            return Breach("there is no input yet")
        if not duty.context.clock.reached(to_instant(measured) + self._within + 1):
            return None
        age = (duty.context.instant - to_instant(measured)) / SECOND
        evidence = {"measured": measured, "age": age, "limit": self._within / SECOND}
        return Breach(f"the input is more than {self._within / SECOND:g} s old", evidence)
