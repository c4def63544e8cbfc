"""Timely: a deadline on the advanced side."""

from bt_exec.model.clock import SECOND, Duration, positive_span, to_text
from bt_exec.sdk import Breach, Duty, Monitor, in_words


class Timely(Monitor):
    """The advanced side must act or finish `within` this long of gaining control or last acting.

    To act is to send a call that has an effect, so asking a reasoner, or a resend, does not
    count. The instant of the deadline is already too late.
    """

    def __init__(self, name: str, *, within: Duration, shadow: bool = False) -> None:
        super().__init__(name, shadow=shadow)
        self._within = positive_span(within, f"{name}: within")

    def in_words(self) -> str:
        return f"Timely, acts within {in_words(self._within / SECOND)}"

    def check(self, duty: Duty) -> Breach | None:
        if not duty.context.clock.reached(duty.last_active + self._within):
            return None
        limit = self._within / SECOND
        evidence = {"last active": to_text(duty.last_active), "limit": limit}
        return Breach(f"the advanced side has not acted for {limit:g} s", evidence)
