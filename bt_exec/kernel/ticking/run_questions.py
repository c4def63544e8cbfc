"""`context.questions`: how a node asks a person."""

import json
from collections.abc import Callable

from py_trees.behaviour import Behaviour

from bt_exec.kernel.build.site import Site
from bt_exec.kernel.calls import approvals, lifecycle, requests
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RequestRecord
from bt_exec.kernel.ticking.activation import stash_key
from bt_exec.kernel.ticking.layout import Layout
from bt_exec.kernel.ticking.views import SeenCall, SeenQuestion
from bt_exec.ledger import facts
from bt_exec.model.authority import THE_USER
from bt_exec.model.errors import Error, brief
from bt_exec.sdk.node import ACTIVE, FAILURE
from bt_exec.sdk.questions import ToConfirm

LONGEST_QUESTION = 10_000


class RunQuestions:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._txn, self._run = layout.txn, layout.run

    def ask(self, node: Behaviour, text: str | Callable[[], object]) -> SeenQuestion:
        txn, run, site = self._txn, self._run, self._layout.site_of(node)
        if site.answer is None:
            raise Error(f"{node.name} has declared no question. Call site.asks() in prepare().")
        if site.adapter.node.stage != ACTIVE:
            raise Error(f"{node.name} can ask only in its own update()")
        request = self._of(site)
        if request is None or request.status == "withdrawn" or request.reopened:
            question = brief(str(text() if callable(text) else text), LONGEST_QUESTION)
            within = site.answer_within
            request = requests.new_request(
                txn, run.id, site.path, site.role, within, site.path, question
            )
            request.question, request.schema = question, json.dumps(site.answer.schema)
            requests.publish(txn, request, None, node=site.path, question=question)
            txn.view.put(stash_key(run, site, keys.QUESTION_MARK), request.id)
            run.questions.append(request.id)
        if (seen := SeenQuestion(request, site.answer)).status is FAILURE:
            run.why = brief(seen.reason)
        return seen

    def of(self, node: Behaviour) -> SeenQuestion | None:
        site = self._layout.site_of(node)
        if site.answer and (request := self._of(site)):
            return SeenQuestion(request, site.answer)
        return None

    def to_confirm(self, node: Behaviour) -> ToConfirm | None:
        if (request := self._put_to_the_user(node)) is None:
            return None
        call = self._txn.call(request.run, request.call)
        return ToConfirm(request.id, SeenCall(self._txn, call))

    def confirm(self, node: Behaviour, refusal: str | None = None) -> None:
        if (request := self._put_to_the_user(node)) is None:
            raise Error(f"no call beneath {node.name} waits for the user")
        if refusal is None:
            approvals.approve(self._txn, request, THE_USER, THE_USER, self._txn.now)
        else:
            lifecycle.close_request(self._txn, facts.RequestRejected(request.id, by=THE_USER))
            requests.turn_down(self._txn, request, brief(refusal))

    def withdraw(self, site: Site) -> None:
        if request := self._of(site):
            lifecycle.close_request(self._txn, facts.RequestWithdrawn(request.id))

    def reopen(self, site: Site) -> None:
        """If the question was rejected or expired, let the node's next tick ask again."""
        if (request := self._of(site)) and request.status in ("rejected", "expired"):
            request.reopened = True

    def _put_to_the_user(self, node: Behaviour) -> RequestRecord | None:
        """One that is due to expire is as good as gone, though its timer has yet to fire."""
        txn, site = self._txn, self._layout.site_of(node)
        for call_id, call in self._run.calls.items() if site.has_a_user else ():
            if call.phase == "approval" and site.contains(call.path):
                key = keys.request(txn.call(self._run.id, call_id).request)
                request = txn.load(RequestRecord, key)
                if request and request.role == THE_USER and txn.now < request.expires:
                    return request
        return None

    def _of(self, site: Site) -> RequestRecord | None:
        request_id = self._txn.view.get(stash_key(self._run, site, keys.QUESTION_MARK))
        return self._txn.load(RequestRecord, keys.request(request_id)) if request_id else None
