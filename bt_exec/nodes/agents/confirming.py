"""The question that a chat puts to its user about one call, and what counts as a yes (law 15)."""

import json
from collections.abc import Iterable

from bt_exec.model.authority import Confirmation, names
from bt_exec.model.binding import Offer
from bt_exec.model.errors import Error, describe, require
from bt_exec.model.reasoner import Message
from bt_exec.nodes.agents.toolbox import Toolbox
from bt_exec.sdk import Bound, CallView, Context, Node, Site

USUAL_YES = ("yes", "y", "yes please", "confirm", "i confirm", "yes i confirm")


class Confirming:
    def __init__(self, where: str, toolbox: Toolbox, yes: str | Iterable[str]) -> None:
        self._toolbox = toolbox
        self.yes = names(yes, where, "yes")
        self._words = {*map(_plain, self.yes)}
        require(self._words and all(self._words), where, "yes", yes, "Give the words that confirm.")

    def prepare(self, site: Site, chat: Node) -> None:
        def call(context: Context) -> CallView:
            wanted = context.questions.to_confirm(chat)
            assert wanted is not None
            return wanted.call

        self._questions: dict[str, Bound] = {}
        for tool in site.tools:
            asked = (tool.approval, self._toolbox.approval_for(tool))
            given = (each.question for each in asked if isinstance(each, Confirmation))
            if question := next(filter(None, given), None):
                offers = [
                    Offer(
                        "arguments", tool.arguments_type, lambda context: call(context).arguments
                    ),
                    Offer("tool", None, lambda context: call(context).tool),
                ]
                self._questions[tool.name] = site.bind(question, subject="arguments", also=offers)

    def question(self, call: CallView, chat: Node) -> str:
        """If the application's own words fail, the plain ones are still true."""
        if own := self._questions.get(call.tool):
            try:
                if not (isinstance(text := own(chat.context), str) and text.strip()):
                    raise Error("it must return the question as text")
                return text
            except Exception as error:
                problem = f"its question about {call.tool} failed: {describe(error)}"
                chat.context.record(chat, "node.failed", error=problem)
                chat.context.watch.note_error(chat.site.path, problem)
        # As JSON, so that no value of the model's can pass for a line of the question.
        lines = [
            f"{name}: {json.dumps(value, ensure_ascii=False)}"
            for name, value in self._toolbox.shown_arguments(call).items()
        ]
        closing = f'Reply "{self.yes[0]}" to go ahead.'
        return "\n".join([f"Please confirm: {call.tool.replace('_', ' ')}", *lines, closing])

    def is_a_yes(self, message: Message) -> bool:
        """Only a bare one. "Yes, but" is for the model to read."""
        return not message.files and _plain(message.text) in self._words


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace(",", " ").split()).rstrip(".! ")
