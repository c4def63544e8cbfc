"""`context.questions`: how a node asks a person."""

import json
from collections.abc import Callable
from typing import Any

from bt_exec.kernel.calls import lifecycle, requests
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RequestRecord, RunRecord
from bt_exec.kernel.ticking.run_calls import activation_id
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger import facts
from bt_exec.model.errors import brief
from bt_exec.sdk.node import Node

LONGEST_QUESTION = 10_000


class RunQuestions:
    def __init__(self, txn: Transaction, run: RunRecord) -> None:
        self._txn = txn
        self._run = run

    def ask(self, node: Node, role: str, within: int, text: Callable[[], str]) -> RequestRecord:
        """The node's question, as it now stands. One that was withdrawn is asked anew."""
        request = self._of(node)
        if request and request.status != "withdrawn" and not request.reopened:
            return request
        txn, run, site = self._txn, self._run, node.site
        assert site.answer is not None, "declare the question with site.asks() in prepare()"
        question = brief(str(text()), LONGEST_QUESTION)
        request = requests.new_request(txn, run.id, site.path, role, within, site.path)
        request.question, request.schema = question, json.dumps(site.answer.schema)
        requests.publish(txn, request, None, node=site.path, question=question)
        txn.view.put(self._key(node), request.id)
        run.questions.append(request.id)
        return request

    def answer(self, node: Node, request: RequestRecord) -> Any:
        assert node.site.answer is not None
        return node.site.answer.load(request.answer)

    def was_put(self, node: Node) -> bool:
        """Whether a person has had the node's question, and has not declined it."""
        request = self._of(node) if node.site.answer else None
        return request is not None and request.status != "rejected"

    def withdraw(self, node: Node) -> None:
        if request := self._of(node):
            lifecycle.close_request(self._txn, facts.RequestWithdrawn(request.id))

    def reopen(self, node: Node) -> None:
        """If the question was rejected or expired, let the node's next tick ask again."""
        if (request := self._of(node)) and request.status in ("rejected", "expired"):
            request.reopened = True

    def _key(self, node: Node) -> str:
        activation = activation_id(self._run, node.site)
        return keys.stash(self._run.id, node.site.path, activation, keys.QUESTION_MARK)

    def _of(self, node: Node) -> RequestRecord | None:
        request_id = self._txn.view.get(self._key(node))
        return self._txn.load(RequestRecord, keys.request(request_id)) if request_id else None
