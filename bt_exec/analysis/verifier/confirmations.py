"""Law 15 for a chat's user, judged by what was delivered and what arrived, in their real order."""

from collections.abc import Iterator

from msgspec import Struct, field

from bt_exec.analysis.scenario import steps
from bt_exec.analysis.verifier import laws
from bt_exec.analysis.verifier.bookkeeping import chats_of
from bt_exec.analysis.verifier.laws import Broken
from bt_exec.analysis.verifier.setting import Setting
from bt_exec.analysis.verifier.truth import Truth, of_run
from bt_exec.kernel.build.site import within
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.live import read
from bt_exec.kernel.state.records import RequestRecord, decode
from bt_exec.ledger.events import Entry, Send
from bt_exec.model.authority import THE_USER
from bt_exec.model.clock import to_instant
from bt_exec.model.signal import Signal
from bt_exec.nodes.agents.chat import Chat

_CLOSING = ("request.approved", "request.rejected", "request.expired", "request.withdrawn")


class Question(Struct, omit_defaults=True):
    """About one call, from when its request opens until that closes."""

    chat: str
    put_by: list[str] = field(default_factory=list)
    """The keys of the messages that the chat has begun since."""
    too_early: list[str] | None = None
    """Once one of them has been delivered, the yeses that had come by then."""
    delivered: int = 0
    has_a_yes: bool = False


class Confirmations:
    def __init__(self, setting: Setting) -> None:
        sites = chats_of(setting.program)
        self._chats = {site.path: site.node for site in sites if isinstance(site.node, Chat)}

    def on_signal(self, truth: Truth, sent: steps.Send, signal: Signal) -> None:
        for path, chat in self._chats.items():
            if isinstance(signal, chat._hearing.signal):
                said = _words(str(getattr(signal, chat._hearing._field)))
                if said in map(_words, chat._confirming.yes):
                    stated = to_instant(sent.time) if sent.time else None
                    yeses = truth.load(_yeses(path), {}) | {sent.id: stated}
                    truth.save(_yeses(path), dict(sorted(yeses.items())))

    def on_delivery(self, truth: Truth, send: Send) -> None:
        for row, question in self._open(truth, send.run):
            if send.key in question.put_by and question.too_early is None:
                question.too_early = [*truth.load(_yeses(question.chat), {})]
                # While the clock stands still, each time that a signal states is before the start.
                setting = truth.setting
                question.delivered = truth.now if setting.clock_runs else setting.calendar_start
                truth.save(row, question)

    def on_entry(self, truth: Truth, entry: Entry) -> Iterator[Broken]:
        kind, data, run = entry.kind, entry.data, entry.run or ""
        if kind == "request.opened" or kind in _CLOSING:
            yield from self._on_request(truth, kind, data["request"])
        elif kind == "call.proposed":
            for row, question in self._open(truth, run):
                if within(data["node"], self._chats[question.chat]._speech.site.path):
                    question.put_by.append(data["key"])
                    truth.save(row, question)
        elif kind == "signal.taken":
            for row, question in self._open(truth, run):
                yeses, early = truth.load(_yeses(question.chat), {}), question.too_early
                if early is not None and data["id"] in yeses.keys() - early:
                    stated = yeses[data["id"]]
                    question.has_a_yes |= stated is None or stated >= question.delivered
                    truth.save(row, question)

    def _on_request(self, truth: Truth, kind: str, id: str) -> Iterator[Broken]:
        request = read(truth.view, RequestRecord, keys.request(id))
        if request is None or request.role != THE_USER:
            return
        row = of_run(request.run, "question", request.call)
        # A node of the application's own that has a user is taken at its word.
        chat = max((path for path in self._chats if within(request.path, path)), default=None)
        if kind == "request.opened":
            truth.save(row, chat and Question(chat))
            return
        text = truth.view.get(row)
        truth.view.delete(row)
        if kind != "request.approved":
            return
        if chat and not (text and decode(Question, text).has_a_yes):
            yield Broken(laws.CONFIRMED, f"{request.tool} counts as confirmed with no such yes")
        yield from laws.on_approval(truth, request, THE_USER)

    def _open(self, truth: Truth, run: str) -> list[tuple[str, Question]]:
        rows = truth.view.scan(of_run(run, "question")) if self._chats else ()
        return [(row, decode(Question, text)) for row, text in rows]


def _yeses(chat: str) -> str:
    return f"outside/yeses/{chat}"


def _words(text: str) -> list[str]:
    return "".join(each if each.isalnum() else " " for each in text.casefold()).split()
