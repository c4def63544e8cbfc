"""Calls and questions as nodes see them. `bt_exec.sdk` describes the members."""

from types import SimpleNamespace
from typing import Any, NoReturn

from py_trees.common import Status
from pydantic_core import from_json, to_jsonable_python

from bt_exec.kernel.calls import restores
from bt_exec.kernel.safety.proposal import summary_of
from bt_exec.kernel.state import artifacts
from bt_exec.kernel.state.records import CallRecord, RequestRecord
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.errors import Error
from bt_exec.model.values import redaction
from bt_exec.model.values.codec import Codec, as_json
from bt_exec.model.values.edition import is_the_first_edition
from bt_exec.model.values.outward import outward
from bt_exec.model.values.unset import data_in
from bt_exec.sdk.node import FAILURE, RUNNING, SUCCESS

_OF_A_CALL = {"done": SUCCESS, "refused": FAILURE, "undone": FAILURE}
_OF_A_QUESTION = {"answered": SUCCESS, "rejected": FAILURE, "expired": FAILURE}


class _ReadOnly:
    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise Error(f"'{name}' cannot be set: a node can only read a call or a question")


class SeenCall(_ReadOnly):
    _txn: Transaction
    _call: CallRecord

    def __init__(self, txn: Transaction, call: CallRecord) -> None:
        held = self.__dict__
        held["_txn"], held["_call"] = txn, call

    @property
    def key(self) -> str:
        return self._call.key

    @property
    def tool(self) -> str:
        return self._call.tool

    @property
    def arguments(self) -> Any:
        return self._txn.program.contracts[self.tool].tool.arguments.load(self._call.arguments)

    @property
    def status(self) -> Status:
        return _OF_A_CALL.get(self._call.phase, RUNNING)

    @property
    def is_undone(self) -> bool:
        return self._call.phase == "undone"

    @property
    def is_to_be_made_anew(self) -> bool:
        return self._call.is_to_be_made_anew

    @property
    def is_in_doubt(self) -> bool:
        return self._call.phase == "in_doubt"

    @property
    def is_repaired(self) -> bool:
        return bool(self._call.offered_by)

    @property
    def proposed(self) -> Any:
        text = self._call.proposed
        return self._txn.program.contracts[self.tool].tool.arguments.load(text) if text else None

    @property
    def note(self) -> str:
        return self._call.note

    @property
    def is_unsent(self) -> bool:
        txn, call = self._txn, self._call
        if call.doubt or call.phase in ("sent", "done", "undone"):
            return False
        return not (txn.meta.restore and restores.may_have_been_made(txn, txn.run(call.run), call))

    @property
    def is_held(self) -> bool:
        return self._call.phase in ("held", "approval") and self.is_unsent

    @property
    def reason(self) -> str:
        return self._call.reason if self._call.phase == "refused" else ""

    @property
    def shown_reason(self) -> str:
        return self._call.shown_reason if self._call.phase == "refused" else ""

    @property
    def rejections(self) -> int:
        return len(self._call.rejected)

    @property
    def refused_by(self) -> str:
        return self._call.refused_by if self._call.phase == "refused" else ""

    @property
    def result(self) -> Any:
        return self._txn.program.contracts[self._call.tool].tool.result.load(self._result_text())

    def data(self, *, masked: bool = True) -> Any:
        return redaction.shown(self._result_text()) if masked else data_in(self._result_text())

    def shown(self, *, filtered: bool = True) -> Any:
        contract = self._txn.program.contracts[self.tool]
        if (shows := contract.shows) is None or not filtered:
            if is_the_first_edition():
                return self.data()
            return outward(contract.tool.result, self._result_text())
        given = SimpleNamespace(arguments=self.arguments, result=self.result)
        data = redaction.shown(as_json(shows(given), by_alias=True))
        return to_jsonable_python(data, inf_nan_mode="strings")

    def uses(self) -> list[dict[str, str]] | None:
        text = self._result_text()
        return from_json(text) if self._call.has_uses else None

    def summary(self) -> dict[str, Any]:
        return summary_of(self._call)

    def _result_text(self) -> str:
        if self._call.phase != "done":
            raise Error(
                f"the call of {self.tool} is not done, so it has no result. "
                "Read that only when its status is SUCCESS."
            )
        return artifacts.fetch(self._txn.view, self._call.result)


class SeenQuestion(_ReadOnly):
    _request: RequestRecord
    _codec: Codec

    def __init__(self, request: RequestRecord, codec: Codec) -> None:
        self.__dict__.update(_request=request, _codec=codec)

    @property
    def status(self) -> Status:
        return _OF_A_QUESTION.get(self._request.status, RUNNING)

    @property
    def is_rejected(self) -> bool:
        return self._request.status == "rejected"

    @property
    def reason(self) -> str:
        return self._request.reason

    @property
    def answer(self) -> Any:
        if self._request.status != "answered":
            raise Error("the question has no answer. Read that only when its status is SUCCESS.")
        return self._codec.load(self._request.answer)
