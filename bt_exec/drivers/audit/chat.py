"""Finds the calls in a chat log in OpenAI's message format, and gives each its result."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from bt_exec.drivers.audit.recording import an_object
from bt_exec.drivers.json_files import parsed
from bt_exec.model.errors import Error, brief, describe

_ADDED_BY_USERS = ("outcome", "approved_by", "time")
_OTHER_FORMATS_CALLS = ("tool_use", "tool-call", "tool_call", "function_call")


class _Message(BaseModel):
    role: str
    content: Any = None
    name: str | None = None
    tool_calls: list[Any] | None = None
    function_call: Any = None
    tool_call_id: str | int | None = None


class _Waiting(NamedTuple):
    message: int
    call: dict[str, Any]


class Chat:
    """`calls` are in the order in which the model gave them, in the form of an episode's."""

    def __init__(self, messages: Iterable[object]) -> None:
        self.calls: list[dict[str, Any]] = []
        self.problems: list[str] = []
        self._waiting: dict[str, list[_Waiting]] = defaultdict(list)
        early: list[tuple[int, _Message]] = []
        for number, given in enumerate(messages):
            try:
                message = _Message.model_validate(_fields(given, "it"))
            except (Error, ValidationError) as error:
                self._problem(number, describe(error))
                continue
            if message.role not in ("tool", "function"):
                self._take_calls(number, message)
            elif not self._take_result(message):
                early.append((number, message))
        for number, message in early:
            # Only an id can tie a result to a call that was logged after it.
            if not (_id(message.tool_call_id) and self._take_result(message)):
                which = brief(_id(message.tool_call_id) or message.name or "", 80)
                self._problem(number, f"no call '{which}' awaits this result. Give the whole chat.")

    def _take_calls(self, number: int, message: _Message) -> None:
        # Some gateways repeat the first of the tool_calls as the older function_call.
        older = [{"function": message.function_call}] if message.function_call else []
        for given in message.tool_calls or older:
            try:
                fields = _fields(given, "a tool call")
                call = _call_in(fields)
            except Error as error:
                self._problem(number, describe(error))
                continue
            self.calls.append(call)
            self._waiting[_id(fields.get("id"))].append(_Waiting(number, call))
        parts = message.content if isinstance(message.content, list) else []
        if not message.tool_calls and any(_type_of(part) in _OTHER_FORMATS_CALLS for part in parts):
            self._problem(number, "a call in its content is not judged. Give it in 'tool_calls'.")

    def _take_result(self, message: _Message) -> bool:
        """Some providers give no ids, or the same ones in each turn. The latest turn is meant."""
        id = _id(message.tool_call_id)
        if not id and not self._waiting[id]:
            id = self._only_id_waiting(message.name)
        waiting = self._waiting[id]
        named = [each for each in waiting if each.call["tool"] == message.name]
        candidates = named or (waiting if id or not message.name else [])
        if not candidates:
            return False
        answered = max(candidates, key=lambda each: each.message)
        answered.call["result"] = _result_in(message.content)
        waiting[:] = [each for each in waiting if each is not answered]
        return True

    def _only_id_waiting(self, tool: str | None) -> str:
        waiting = ((id, each.call) for id, calls in self._waiting.items() for each in calls)
        ids = [id for id, call in waiting if not tool or call["tool"] == tool]
        return ids[0] if len(ids) == 1 else ""

    def _problem(self, number: int, detail: str) -> None:
        self.problems.append(f"message {number}: {detail}")


def _call_in(fields: Mapping[str, Any]) -> dict[str, Any]:
    asked = _fields(fields.get("function") or fields.get("custom") or {}, "a call's function")
    if not (isinstance(name := asked.get("name"), str) and name):
        raise Error("a tool call has no tool's name in 'function.name'")
    added = {key: fields[key] for key in _ADDED_BY_USERS if key in fields}
    return {"tool": name, "arguments": asked.get("arguments", asked.get("input")), **added}


def _result_in(content: object) -> object:
    if isinstance(content, list) and any(_type_of(part) == "text" for part in content):
        content = "".join(str(part.get("text", "")) for part in content if _type_of(part) == "text")
    if isinstance(content, str) and content.startswith('"'):
        # Programs pass every result through json.dumps, even one that is text already.
        with suppress(Error):
            return parsed(content)
    return content


def _fields(given: object, what: str) -> Mapping[str, Any]:
    """A list of messages in Python holds the SDK's own objects among its dicts."""
    return dict(given) if isinstance(given, BaseModel) else an_object(given, what)


def _type_of(part: object) -> object:
    return part.get("type") if isinstance(part, Mapping) else None


def _id(given: object) -> str:
    return "" if given is None else str(given)
