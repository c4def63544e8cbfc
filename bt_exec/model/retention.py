"""How much of its past a unit keeps."""

from dataclasses import KW_ONLY, dataclass

from bt_exec.model.clock import Duration, positive_span, span
from bt_exec.model.errors import require

MOST_INCIDENTS = 1_000


@dataclass(frozen=True)
class Retention:
    """A unit prunes itself of what is older than `keep`, except the time `around` each incident.

    An incident is a switch of a Simplex or an onset of a reflex. The latest `incidents` of them
    stay for `incidents_for` longer than the rest.
    """

    keep: Duration
    _: KW_ONLY
    around: Duration = "10s"
    incidents: int = 20
    incidents_for: Duration = "30d"

    def __post_init__(self) -> None:
        is_a_count = type(self.incidents) is int and 0 <= self.incidents <= MOST_INCIDENTS
        advice = f"Give a whole number from 0 to {MOST_INCIDENTS:,}."
        require(is_a_count, "Retention", "incidents", self.incidents, advice)
        terms_of(self)


def terms_of(given: Retention | Duration | None) -> dict[str, int] | None:
    """As the ledger has them, in microseconds. A length of time stands for its `keep`."""
    if given is None:
        return None
    retention = given if isinstance(given, Retention) else Retention(given)
    return {
        "keep": positive_span(retention.keep, "the retention"),
        "around": span(retention.around, "Retention: around"),
        "incidents": retention.incidents,
        "incidents_for": span(retention.incidents_for, "Retention: incidents_for"),
    }
