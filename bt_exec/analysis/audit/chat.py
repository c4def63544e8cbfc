"""Finds the calls in a chat log in OpenAI's message format, and gives each its result."""

import json
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from bt_exec.analysis.audit.other_forms import holds_another_call
from bt_exec.analysis.audit.recording import Episode, an_object
from bt_exec.files.json_files import parsed
from bt_exec.model.errors import Error, brief, describe

_ADDED_BY_USERS = ("outcome", "approved_by", "time")
_NOT_JUDGED = "a call in another form is not judged. Give it in a message's 'tool_calls'."


class _Message(BaseModel, extra="allow"):
    role: str
    content: Any = None
    name: str | None = None
    tool_calls: list[Any] | None = None
    function_call: Any = None
    tool_call_id: str | int | None = None


class _Waiting(NamedTuple):
    message: int
    call: dict[str, Any]


def calls_of(episode: Episode) -> tuple[list[Any], list[str]]:
    """The calls to judge, and what could not be read."""
    if episode.calls and not (episode.messages or episode.choices):
        return episode.calls, []
    chat = Chat(episode)
    if not episode.calls:
        return chat.calls, chat.problems
    listed = [_asked(call) for call in episode.calls if isinstance(call, Mapping)]
    problems = []
    for call in chat.calls:
        if (asked := _asked(call)) in listed:
            listed.remove(asked)
        else:
            problems.append(
                f"the chat has a call of '{brief(call['tool'], 80)}' that 'calls' lacks, which is "
                "not judged. Add it, or leave out 'calls'."
            )
    return episode.calls, problems


class Chat:
    """`calls` are in the order in which the model gave them, in the form of an episode's."""

    def __init__(self, episode: Episode) -> None:
        self.calls: list[dict[str, Any]] = []
        self.problems: list[str] = []
        self._waiting: dict[str, list[_Waiting]] = defaultdict(list)
        self._read: dict[str, list[object]] = defaultdict(list)
        early: list[tuple[int, _Message]] = []
        messages = _listed(episode.messages)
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
        self._take_reply(len(messages), episode.choices)
        rest = [None if messages else episode.messages, episode.model_extra]
        if holds_another_call([rest, _beside_the_reply(episode.choices)], self._read):
            self.problems.append(f"outside its messages, {_NOT_JUDGED}")
        for number, message in early:
            # Only an id can tie a result to a call that was logged after it.
            if not (_id(message.tool_call_id) and self._take_result(message)):
                which = brief(_id(message.tool_call_id) or message.name or "", 80)
                self._problem(number, f"no call '{which}' awaits this result. Give the whole chat.")

    def _take_reply(self, number: int, choices: object) -> None:
        """The first choice is the chat's next message, unless the chat has gone on to hold it."""
        try:
            reply = _Message.model_validate({"role": "assistant", **_reply_in(choices)})
        except (Error, ValidationError) as error:
            self._problem(number, describe(error))
            return
        with suppress(Error):
            asked = [_fields(given, "") for given in reply.tool_calls or ()]
            known = (_asked(_call_in(c)) in self._read.get(_id(c.get("id")), ()) for c in asked)
            if asked and all(call.get("id") for call in asked) and all(known):
                return
        self._take_calls(number, reply)

    def _take_calls(self, number: int, message: _Message) -> None:
        # Some gateways repeat the first of the tool_calls as the older function_call.
        older = [{"function": message.function_call}] if message.function_call else []
        ids = set()
        for given in message.tool_calls or older:
            try:
                fields = _fields(given, "a tool call")
                call = _call_in(fields)
            except Error as error:
                self._problem(number, describe(error))
                continue
            self.calls.append(call)
            self._waiting[_id(fields.get("id"))].append(_Waiting(number, call))
            self._read[_id(fields.get("id"))].append(_asked(call))
            ids.add(_id(fields.get("id")))
        if holds_another_call([message.content, message.model_extra], ids):
            self._problem(number, _NOT_JUDGED)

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


def _asked(call: Mapping[str, Any]) -> object:
    arguments = call.get("arguments")
    if isinstance(arguments, str):
        with suppress(Error):
            arguments = parsed(arguments.strip() or "{}")
    with suppress(TypeError, ValueError, RecursionError):
        # Floats and a file's exact numbers would not compare as equal.
        arguments = json.loads(json.dumps(arguments, default=float))
    return call.get("tool"), arguments or {}


def _reply_in(choices: object) -> Mapping[str, Any]:
    first = _fields(_listed(choices)[0], "the first choice") if _listed(choices) else {}
    return _fields(first.get("message") or {}, "the first choice's message")


def _beside_the_reply(choices: object) -> object:
    with suppress(Error, ValueError):
        first, *others = _listed(choices)
        return [{**_fields(first, ""), "message": None}, others]
    return choices


def _listed(given: object) -> list[Any]:
    return [*given] if isinstance(given, list | tuple) else []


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
