"""An approver's changes to a call: the form that takes them, and what they would come to."""

from dataclasses import dataclass, field

from bt_exec.commands.declaring import Body
from bt_exec.model.values.secrets import MASK
from bt_exec.query.people import request_if_kept
from bt_exec.query.prospects import edited, why_an_edit_fails
from bt_exec.query.unit import one_moment
from bt_exec.server.access import Reader
from bt_exec.server.console.data import Change, Field, changes_between, data_router, fields_of
from bt_exec.server.console.forms import Complaint, complaints_in
from bt_exec.server.console.inbox import ShownSpending, shown_spending
from bt_exec.server.problems import Refusal
from bt_exec.server.service import Served

router = data_router()


class Edit(Body):
    """`text` is the JSON of the arguments that change."""

    request: str
    text: str


@dataclass(frozen=True, slots=True)
class Preview:
    """With `complaints`, it has nothing else. `fields` are all the arguments, as they would be."""

    complaints: list[Complaint] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    fields: list[Field] = field(default_factory=list)
    spending: list[ShownSpending] = field(default_factory=list)
    is_as_typed: bool = True
    """If not, a validator has made something else of it, and it carries no yes."""


@router.post("/edit")
def preview(edit: Edit, caller: Reader, service: Served) -> Preview:
    """It changes nothing. It is a POST because the text may hold a secret."""
    executive, program, now = service.executive, service.program, service.executive._instant()
    with one_moment(executive):
        request = request_if_kept(executive, edit.request)
        if request is None or not request.edits:
            raise Refusal(404, "there is no such request whose arguments can be changed")
        if {*request.roles}.isdisjoint(caller.roles):
            raise Refusal(403, f"{caller.name} does not hold the role {' or '.join(request.roles)}")
        try:
            new = edited(executive, program, request.id, edit.text, now)
        except Exception as error:
            return Preview(complaints_in(error) or [Complaint([], why_an_edit_fails(error))])
        spending = shown_spending(service, request, new.stored)
    changes = changes_between(request.arguments, new.shown)
    changes += [
        (name, MASK, "as you typed it") for name in new.names if MASK in repr(new.shown.get(name))
    ]
    return Preview([], changes, fields_of(new.shown), spending, new.is_as_typed)
