"""Each span is made whole when the entry that ends it is read.

A span is known by the `seq` of the entry that opened it, so every process names it alike. None
carries arguments, results, prompts or answers.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from bt_exec.model.errors import brief
from bt_exec.query.facts import CLOSES_A_REQUEST, SETTLES_A_CALL
from bt_exec.query.pages import Paged
from bt_exec.query.rows import Entry
from bt_exec.views.traces.past import Origin, Past, Recent, nanoseconds

Attributes = dict[str, str | int | float]

# What takes no time is a span too, not an event, so it shows while its run is still open.
_MARKS = {
    "mode.chosen": ("mode",),
    "mode.preempted": ("reason",),
    "simplex.switched": ("switch", "property", "reason"),
    "run.suspended": ("by", "person"),
    "run.resumed": ("by", "person"),
    "run.parked": (),
    "run.escalated": ("node", "reason"),
    "node.failed": ("node", "error"),
    "deadline.missed": ("node",),
    "call.held": ("reason",),
    "call.in_doubt": ("reason",),
    "reasoner.rejected": ("reason",),
}
_TROUBLES = frozenset({"run.parked", "run.escalated", "node.failed", "call.in_doubt"})
_SENT = frozenset({"call.sent", "call.reconciling"})
_OF_A_CALL = {"call.proposed", "call.resumed", "call.unknown", "attempt.ended", *_SENT}
_OF_A_CALL |= {"call.held", "call.in_doubt", "reasoner.rejected", *SETTLES_A_CALL}
_TOLD = frozenset({"run.started", "run.ended", *_OF_A_CALL, *CLOSES_A_REQUEST, *_MARKS})


@dataclass(slots=True)
class Span:
    """`parent` is None for a run's own span. Times are in nanoseconds."""

    name: str
    id: int
    parent: int | None
    start: int
    end: int
    attributes: Attributes
    kind: Literal["INTERNAL", "CLIENT", "CONSUMER"] = "INTERNAL"
    error: tuple[str, str] | None = None
    """Its type, of which there are few, and its reason."""


@dataclass(slots=True)
class _Call:
    tool: str
    attributes: Attributes
    id: int
    start: int
    is_open: bool = True
    sends: int = 0
    sent: Entry | None = None


class Spans:
    """`prompts` has, for each prompt's name, what is known of its model beforehand."""

    def __init__(self, records: Paged, prompts: Mapping[str, Attributes]) -> None:
        self.past = Past(records)
        self._prompts = prompts
        self._calls: Recent[tuple[str | None, str], _Call] = Recent()

    def of(self, page: Sequence[Entry]) -> Iterator[tuple[Origin, Span]]:
        """Pages are given in order, each once."""
        self.past.hold(page)
        for entry in page:
            if entry.kind not in _TOLD or not entry.run:
                continue
            if entry.kind == "run.started":
                self.past.note_start(entry)
            elif origin := self.past.origin(entry.run):
                yield from ((origin, span) for span in self._ended_by(entry, origin))

    def _ended_by(self, entry: Entry, origin: Origin) -> Iterator[Span]:
        if entry.kind == "run.ended":
            yield self._run(entry, origin)
        elif entry.kind in CLOSES_A_REQUEST:
            yield from self._request(entry, origin)
        elif entry.kind in _OF_A_CALL:
            yield from self._of_a_call(entry, origin)
        else:
            yield _mark(entry, origin.seq)

    def _run(self, ended: Entry, origin: Origin) -> Span:
        status = ended.data["status"]
        about = {"tree": origin.tree, "key": origin.key, "status": status, "version": ended.version}
        if chosen := self.past.first(origin.run, "mode.chosen"):
            about["mode"] = chosen.data.get("mode")
        attributes = _ours(about) | {f"cloudevents.event_{n}": v for n, v in origin.signal.items()}
        end = nanoseconds(ended)
        span = Span(f"run {origin.tree}", origin.seq, None, origin.start, end, attributes)
        if retried := next(self.past.before(ended, "run.retried"), None):
            span.name, span.id, span.parent = f"retry {origin.tree}", retried.seq, origin.seq
            span.start = nanoseconds(retried)
        elif origin.signal and not origin.follows:
            span.kind = "CONSUMER"
        if status == "failed":
            span.error = status, ended.data["reason"]
        return span

    def _request(self, closed: Entry, origin: Origin) -> Iterator[Span]:
        request = closed.data["request"]
        earlier = self.past.before(closed, "request.opened")
        if opened := next((each for each in earlier if each.data["request"] == request), None):
            data, outcome = opened.data, closed.kind.removeprefix("request.")
            call = self._call(closed, data["key"], origin) if "key" in data else None
            about = {"request": request, "role": data["role"], "outcome": outcome}
            yield Span(
                f"approval {call.tool}" if call else "question",
                opened.seq,
                call.id if call else origin.seq,
                nanoseconds(opened),
                nanoseconds(closed),
                _ours(about | {"by": closed.data.get("by")}),
            )

    def _of_a_call(self, entry: Entry, origin: Origin) -> Iterator[Span]:
        data = entry.data
        if entry.kind == "call.proposed":
            self._calls[entry.run, data["key"]] = _proposed(entry)
        elif call := self._call(entry, data["key"], origin):
            yield from self._follow(call, entry, origin)

    def _call(self, entry: Entry, key: str, origin: Origin) -> _Call | None:
        """The call as it stood just before this entry."""
        if (entry.run, key) not in self._calls:
            story: list[Entry] = []
            for earlier in self.past.before(entry):
                if earlier.kind not in _OF_A_CALL or earlier.data.get("key") != key:
                    continue
                if earlier.kind == "call.proposed":
                    call = self._calls[entry.run, key] = _proposed(earlier)
                    for each in reversed(story):
                        self._follow(call, each, origin)
                    break
                story.append(earlier)
        return self._calls.get((entry.run, key))

    def _follow(self, call: _Call, entry: Entry, origin: Origin) -> list[Span]:
        kind, data, spans = entry.kind, entry.data, []
        if kind == "call.resumed":
            call.id, call.start, call.is_open = entry.seq, nanoseconds(entry), True
        elif kind in _SENT:
            call.sends, call.sent = call.sends + 1, entry
        elif kind == "attempt.ended" and not (call.sent and data["send"] == call.sends):
            spans.append(_instant("late report", entry, call.id, {"outcome": data["ending"]}))
        elif kind == "attempt.ended":
            spans.append(self._attempt(call, entry, data["ending"]))
        elif kind in _MARKS:
            spans.append(_mark(entry, call.id))
        elif call.sent and self._is_of_a_recovery(entry):
            spans.append(self._attempt(call, entry, "crash"))
        if kind in SETTLES_A_CALL and call.is_open:
            spans.append(self._settled(call, entry, origin))
        return spans

    def _is_of_a_recovery(self, entry: Entry) -> bool:
        cause = self.past.entry(entry.cause)
        return cause is not None and cause.kind == "driver.started"

    def _settled(self, call: _Call, entry: Entry, origin: Origin) -> Span:
        call.is_open, outcome = False, entry.kind.removeprefix("call.")
        attributes = call.attributes | _ours({"outcome": outcome, "by": entry.data.get("by")})
        name = f"{'ask' if call.tool in self._prompts else 'call'} {call.tool}"
        span = Span(name, call.id, origin.seq, call.start, nanoseconds(entry), attributes)
        if outcome == "refused":
            span.error = outcome, entry.data["reason"]
        return span

    def _attempt(self, call: _Call, ended: Entry, ending: str) -> Span:
        sent, call.sent = call.sent, None
        assert sent is not None
        name = f"{'attempt' if sent.kind == 'call.sent' else 'reconcile'} {call.tool}"
        about = {"tool": call.tool, "attempt": sent.data.get("attempt"), "outcome": ending}
        attributes, usage = _ours(about), ended.data.get("usage")
        if usage or call.tool in self._prompts:
            attributes |= _inference(call.tool, self._prompts.get(call.tool, {}), usage or {})
            model = attributes.get("gen_ai.request.model", attributes.get("gen_ai.response.model"))
            name = f"chat {model}" if model else "chat"
        start, end = nanoseconds(sent), nanoseconds(ended)
        span = Span(name, sent.seq, call.id, start, end, attributes, "CLIENT")
        if ending not in ("done", "proposed"):
            span.error = ending, ended.data.get("reason", "")
        return span


def _inference(prompt: str, known: Attributes, usage: Mapping[str, str | int]) -> Attributes:
    """The GenAI conventions' inference span. A reasoner that reports nothing has zeros."""
    reported = {
        "gen_ai.response.model": usage.get("model"),
        "gen_ai.usage.input_tokens": usage.get("input_tokens"),
        "gen_ai.usage.output_tokens": usage.get("output_tokens"),
        "gen_ai.usage.cache_read.input_tokens": usage.get("cached_tokens"),
    }
    # The conventions have no name for it. It is a number, so that a backend can add it up.
    cost = {} if usage.get("cost") is None else {"bt_exec.cost": float(usage["cost"])}
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "unknown",
        "gen_ai.output.type": "json",
        "gen_ai.prompt.name": prompt,
        **known,
        **{name: value for name, value in reported.items() if value},
        **cost,
    }


def _proposed(entry: Entry) -> _Call:
    data = entry.data
    about = {"tool": data["tool"], "node": data["node"], "idempotency_key": data["key"]}
    attributes = _ours(about | {"undoes": data.get("undoes")})
    return _Call(str(data["tool"]), attributes, entry.seq, nanoseconds(entry))


def _mark(entry: Entry, parent: int) -> Span:
    data = entry.data
    span = _instant(entry.kind, entry, parent, {n: data.get(n) for n in _MARKS[entry.kind]})
    if entry.kind in _TROUBLES:
        why = data.get("reason") or data.get("error") or "; ".join(data.get("differences", ()))
        span.error = entry.kind, brief(str(why))
    return span


def _instant(name: str, entry: Entry, parent: int, about: Mapping[str, object]) -> Span:
    return Span(name, entry.seq, parent, nanoseconds(entry), nanoseconds(entry), _ours(about))


def _ours(about: Mapping[str, object]) -> Attributes:
    return {
        f"bt_exec.{name}": value if type(value) is int else brief(str(value))
        for name, value in about.items()
        if value is not None
    }
