"""A request to a reasoner and its reply, between the kernel's JSON and the reasoner's types."""

import logging
from typing import Any

from pydantic import SecretStr, TypeAdapter, ValidationError
from pydantic_core import from_json

from bt_exec.kernel.build.program import Program
from bt_exec.kernel.state.transcript import REPLY, ROWS
from bt_exec.ledger.events import AttemptEnded, Send
from bt_exec.model.budget import amount_of
from bt_exec.model.cut_short import CutShort
from bt_exec.model.errors import brief, describe
from bt_exec.model.exposure import cleared
from bt_exec.model.prompt import Consultation
from bt_exec.model.reasoner import Answer, HistoryRow, Message, PastReply, Rejection, ToolSpec, Use
from bt_exec.model.tool import Tool
from bt_exec.model.values.codec import as_json
from bt_exec.model.values.given import as_given
from bt_exec.model.values.secrets import masked
from bt_exec.model.values.unset import MARK

LONGEST_REPLY = 1 << 20
_KEPT_OF_UNREADABLE = 2_000
_MESSAGE = TypeAdapter(Message)


def consultation(send: Send) -> Consultation:
    reasoner_request = from_json(send.reasoner_request)
    tools: list[ToolSpec] = []
    history: list[HistoryRow] = []
    replies: list[PastReply] = []
    for tag, fields in (pair for row in reasoner_request["rows"] for pair in row.items()):
        if tag == REPLY:
            rejected = _rejections(fields)
            replies.append(PastReply(len(history), _message(fields, len(rejected)), rejected))
        elif ROWS[tag] is Message:
            history.append(_MESSAGE.validate_python(fields))
        elif isinstance(row := ROWS[tag](**fields), ToolSpec):
            tools.append(row)
        else:
            history.append(row)
    about = reasoner_request["about"]
    return Consultation(
        send.key,
        attempt=send.attempt,
        tools=tools,
        history=history,
        rejected=_rejections(about),
        turn=about["turn"],
        wants_fallback=about["wants_fallback"],
        replies=replies,
        run=send.run,
        complain=logging.getLogger("bt_exec.listener").error,
        run_key=about.get("key"),
    )


def _rejections(turn: dict[str, Any]) -> list[Rejection]:
    pairs = enumerate(turn["rejected"])
    return [Rejection(answer, reason, _message(turn, n)) for n, (answer, reason) in pairs]


def _message(turn: dict[str, Any], number: int) -> str:
    message: str = turn.get("messages", {}).get(str(number), "")
    return message


def report(program: Program, send: Send, reply: object, *, is_real: bool) -> AttemptEnded:
    """The kernel judges the reply. A `reason` says that it could not even be read."""
    tool = program.contracts[send.tool].tool
    answer = reply if isinstance(reply, Answer) else Answer(reply)
    value, usage = answer.value, _usage(answer, is_free=not is_real or _is_scripted(tool))
    uses = [value] if isinstance(value, Use) else value
    is_uses = isinstance(uses, list | tuple) and uses and all(isinstance(u, Use) for u in uses)
    message = ""
    try:
        message = _message_text(program, answer.message)
        text = (
            as_json([_as_data(program, use) for use in uses])
            if is_uses
            else _answer_text(tool, value)
        )
        if len(text) > LONGEST_REPLY:
            raise ValueError(f"it is over {LONGEST_REPLY:,} characters")
    except Exception as error:
        start = brief(
            cleared(value if isinstance(value, str) else repr(value)), _KEPT_OF_UNREADABLE
        )
        cause = cleared(str(error), error) if type(error) is ValueError else describe(error)
        reason = brief(f"the answer cannot be read: {cause}")
        text = as_json(start)
        return send.ended("done", result=text, reason=reason, usage=usage, message=message)
    return send.ended("proposed" if is_uses else "done", result=text, usage=usage, message=message)


def _message_text(program: Program, message: object) -> str:
    """It cannot be read here, so it is a secret as a whole wherever it may quote one."""
    if not isinstance(message, str):
        raise ValueError("its message is not text")
    if len(message) > LONGEST_REPLY:
        raise ValueError(f"it is over {LONGEST_REPLY:,} characters")
    if not message:
        return ""
    tools = (contract.tool for contract in program.contracts.values())
    is_secret = program.secret_names or any(tool.arguments.secret_names for tool in tools)
    return as_json(SecretStr(message) if is_secret else message)


def _answer_text(tool: Tool, value: object) -> str:
    codec = tool.result
    if isinstance(value, CutShort):
        raise ValueError(value.cause)
    if tool.result_type is str:
        if not (isinstance(value, str) and value.strip()):
            raise ValueError("it is empty" if isinstance(value, str) else "it is not text")
        return as_json(brief(str(value), LONGEST_REPLY))
    if isinstance(value, str):
        value = _without_marks(value)
        try:
            from_json(value, allow_inf_nan=False)
        except (ValueError, TypeError):
            raise ValueError("it is not JSON") from None
    try:
        return codec.dump(codec.parse(value) if isinstance(value, str) else codec.validate(value))
    except ValidationError as error:
        # The kernel will turn it down. The ledger should still show what came back.
        # Its tabs are only white space, and must not pass for the marks of secrets.
        text = value.strip().replace("\t", " ") if isinstance(value, str) else as_json(value)
        try:
            codec.load(text)
        except ValidationError:
            return text
        # Stored JSON is read more laxly, so there `true` would pass for a number.
        raise ValueError(describe(error)) from None


def _as_data(program: Program, use: Use) -> dict[str, str | SecretStr]:
    """Arguments that may hold a secret are one as a whole, until the tool's type has read them."""
    given = use.arguments
    text = _without_marks(given) if isinstance(given, str) else masked(as_given(given))
    name = str(getattr(use.tool, "name", use.tool))
    meant = [program.contracts[name]] if name in program.contracts else program.contracts.values()
    is_secret = any(contract.tool.arguments.secret_names for contract in meant)
    text = brief(text, LONGEST_REPLY)
    return {"tool": brief(name, 200), "arguments": SecretStr(text) if is_secret else text}


def _without_marks(text: str) -> str:
    """A reasoner's white space must not pass for the mark of an unset field."""
    return text.replace(MARK, ' "')


def _is_scripted(tool: Tool) -> bool:
    return tool.prompt is not None and tool.prompt.is_scripted


def _usage(answer: Answer, *, is_free: bool) -> dict[str, Any]:
    def count(tokens: object) -> int:
        return min(max(tokens, 0), 10**12) if type(tokens) is int else 0

    usage: dict[str, Any] = {
        "model": brief(str(answer.model), 200),
        "input_tokens": count(answer.input_tokens),
        "output_tokens": count(answer.output_tokens),
    }
    if cached := count(answer.cached_tokens):
        usage["cached_tokens"] = cached
    try:
        return usage | {"cost": f"{round(amount_of(answer.cost), 12).normalize():f}"}
    except (ValueError, ArithmeticError):
        return usage if is_free else usage | {"cost": None}
