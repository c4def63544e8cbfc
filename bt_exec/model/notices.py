"""The signals by which a unit learns that it needs a person, so that a tree can tell one."""

from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from bt_exec.model.signal import Signal


class Notice(Signal):
    """Only the kernel sends these. `key` is that of the `run` that it is about, if there is one."""

    run: str | None = None
    key: str | None = None
    reason: str = ""

    @property
    def text(self) -> str:
        """One sentence for a person. It has no argument of a call, and no question."""
        raise NotImplementedError

    @property
    def link(self) -> str:
        """Where the console shows it, relative to the server's address."""
        return f"console/#run?{urlencode({'name': self.run})}"

    def _saying(self, news: str) -> str:
        about = f"{self.key or self.run}: " if self.run else ""
        return f"{about}{news}{f' ({self.reason})' if self.reason else ''}."


class OfARequest(Notice):
    """An approval has a `tool` and masked `arguments`. `people` are those who can answer now."""

    request: str
    role: str
    people: list[str]
    expires: datetime
    tool: str | None = None
    arguments: Any = None
    question: str | None = None
    edited_by: str | None = None

    @property
    def link(self) -> str:
        return f"console/#inbox?{urlencode({'request': self.request})}"

    @property
    def _task(self) -> str:
        task = f"approve {self.tool}" if self.tool else "answer a question"
        task += f", as {self.edited_by} has changed it," if self.edited_by else ""
        return f"{task} by {self.expires:%Y-%m-%d %H:%M} UTC"


class RequestOpened(OfARequest, type="bt-exec.request.opened"):
    """An approval or a question is put to a `role`, or passes to one."""

    @property
    def text(self) -> str:
        return self._saying(f"{self.role} is asked to {self._task}")


class RequestExpiring(OfARequest, type="bt-exec.request.expiring"):
    """A request is still open with a quarter of its time left. Each of its roles gets one."""

    @property
    def text(self) -> str:
        return self._saying(f"time is running out for {self.role} to {self._task}")


class CallInDoubt(Notice, type="bt-exec.call.in_doubt"):
    """Only a person can now say whether the call with the key `call` happened."""

    call: str
    tool: str
    arguments: Any = None

    @property
    def text(self) -> str:
        return self._saying(f"nobody knows whether {self.tool} happened")


class RunEscalated(Notice, type="bt-exec.run.escalated"):
    """An undo or a clean-up has failed, or a reflex's response or a standing tree has."""

    node: str

    @property
    def text(self) -> str:
        return self._saying(f"a person must clean up after {self.node}")


class RunFailure(Notice, type="bt-exec.run.failed"):
    """A run has failed with nothing escalated."""

    tree: str

    @property
    def text(self) -> str:
        return self._saying(f"the run of {self.tree} has failed")


class Switched(Notice, type="bt-exec.switched"):
    """A fallback has taken over, a property's history has failed, or a tool is set aside."""

    switch: str

    @property
    def text(self) -> str:
        return self._saying(f"'{self.switch}' has tripped")

    @property
    def link(self) -> str:
        return super().link if self.run else "console/#safeguards"
