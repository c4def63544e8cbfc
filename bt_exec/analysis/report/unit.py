"""The pass over the ledger: it counts what belongs to no run, and sets runs' facts aside."""

from bt_exec.analysis.report.figures import TOKENS, Tallies
from bt_exec.analysis.report.scratch import RunFact
from bt_exec.ledger.events import Entry
from bt_exec.model.authority import THE_USER
from bt_exec.query.facts import CLOSES_A_REQUEST, refusal_code

# For each kind that a run's story needs, the fields that are a fact's subject, name and detail.
_FACTS = {
    "run.started": ("", "tree", ""),
    "run.ended": ("", "status", ""),
    "mode.chosen": ("", "mode", ""),
    "request.opened": ("request", "role", ""),
    "reasoner.replied": ("", "tool", "model"),
    **dict.fromkeys(["run.retried", "run.escalated", "run.parked", "run.unparked"], ("", "", "")),
    **dict.fromkeys(CLOSES_A_REQUEST, ("request", "", "")),
    **{
        f"call.{how}": ("key", "tool", "by")
        for how in (
            *("proposed", "resumed", "stop_asked", "unknown", "in_doubt", "reconciled"),
            *("done", "refused", "resend_refused", "withdrawn"),
        )
    },
}
_DECISIONS = (
    "request.signed",
    "request.approved",
    "request.edited",
    "request.rejected",
    "request.answered",
)
_ASKED = (
    "cancel",
    "settle",
    "redrive",
    "rearm",
    "suspend",
    "resume",
    "retry",
    "migrate",
    "dismiss",
)
_INTERVENTIONS = frozenset(f"{verb}.asked" for verb in _ASKED)
_REFUSALS = frozenset(f"{verb}.refused" for verb in (*_ASKED, "answer"))


class UnitStory:
    def __init__(self, tallies: Tallies, begin: int | None) -> None:
        self._tallies, self._begin = tallies, begin
        self.first: int | None = None
        self.last: int | None = None
        self._previous = ""
        self._answered_at = 0
        self._troubles: dict[str, int] = {}

    def take(self, entry: Entry) -> None:
        if entry.kind == "answer.given":
            # An answer that waited for an executive was given before it was judged.
            self._answered_at = min(entry.data["at"], entry.instant)
        elif entry.run and entry.kind in _FACTS:
            self._tallies.scratch.add_fact(entry.run, self._fact(entry))
        if self._begin is None or entry.instant >= self._begin:
            self.first = entry.instant if self.first is None else self.first
            self.last = entry.instant
            self._count(entry)
        self._previous = entry.kind

    def end(self) -> None:
        for trouble in self._troubles:
            self._tallies.troubles[trouble]["open"] += 1

    def _fact(self, entry: Entry) -> RunFact:
        kind, data = entry.kind, entry.data
        subject, name, detail = (str(data.get(field) or "") for field in _FACTS[kind])
        if kind == "reasoner.replied":
            subject = " ".join([*(str(data.get(n, 0)) for n in TOKENS), data.get("cost") or ""])
        time = self._answered_at if _is_a_persons_decision(entry) else entry.instant
        code = refusal_code(data) if kind in ("call.refused", "call.resend_refused") else ""
        return RunFact(time, kind, subject, name, detail, code)

    def _count(self, entry: Entry) -> None:
        tallies, data = self._tallies, entry.data
        match entry.kind:
            case "signal.received":
                tallies.signals += 1
            case "signal.ignored" if data["reason"] == "unauthorised":
                tallies.authority.signals += 1
            case "signal.ignored" if data["reason"] == "duplicate":
                is_of_the_id = self._previous == "signal.received"
                tallies.duplicates.signal_ids += is_of_the_id
                tallies.duplicates.run_keys += not is_of_the_id
            case "reflex.fired":
                self._troubles.setdefault(f"reflex {data['reflex']}", entry.instant)
            case "reflex.cleared":
                self._recover(f"reflex {data['reflex']}", entry)
            case "simplex.switched" if data.get("scope") == "unit":
                self._troubles.setdefault(f"switch {data.get('switch')}", entry.instant)
            case "switch.released" if not entry.run:
                self._recover(f"switch {data['switch']}", entry)
            case "session.joined":
                tallies.duplicates.calls += 1
            case "session.refused":
                tallies.authority.calls += data["reason"] == "unauthorised"
            case _ if _is_a_persons_decision(entry):
                tallies.people[data["by"]]["decisions"] += 1
            case kind if kind in _INTERVENTIONS:
                tallies.people[data["by"]]["interventions"] += 1
            case kind if kind in _REFUSALS:
                tallies.authority.people += data["reason"] == "unauthorised"
                tallies.duplicates.answers += (kind, data["reason"]) == (
                    "answer.refused",
                    "resolved",
                )

    def _recover(self, trouble: str, entry: Entry) -> None:
        if trouble in self._troubles:
            self._tallies.recovered(trouble, entry.instant - self._troubles.pop(trouble))


def _is_a_persons_decision(entry: Entry) -> bool:
    """A chat's user is none of the unit's people, and decides by a message, not by an answer."""
    return entry.kind in _DECISIONS and entry.data["by"] != THE_USER
