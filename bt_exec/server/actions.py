"""Makes a route of each command. `by` is always the token's name, and the kernel is the judge."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from pydantic import create_model

from bt_exec.commands.declaring import Body, Command, Right
from bt_exec.commands.table import COMMANDS
from bt_exec.ledger.events import Reply
from bt_exec.model.clock import to_datetime
from bt_exec.model.errors import NotStorable, brief
from bt_exec.server.access import Administrator, Name, Operator, Reader, require
from bt_exec.server.identity import Caller
from bt_exec.server.members import refuse_a_query
from bt_exec.server.problems import Refusal, documented
from bt_exec.server.service import Served, Service
from bt_exec.server.turned_away import Attempt

_NAMES = ("role", "person", "switch", "number")
_STATUS = {"": 200, "unauthorised": 403, "unknown": 404, "invalid": 422}
_REFUSALS = {
    403: "The token lacks the right or the role.",
    404: "There is no such thing.",
    409: "It is too late, or it is done already.",
    422: "The value does not fit, or the body has a member that the route does not take.",
    503: "The store has failed, or the executive is stopping.",
}


async def _named_in(request: Request) -> dict[str, str]:
    """Who and what an action is about, briefly. No value is taken, for it may be a secret."""
    given: object = None
    if request.scope["route"].body_field:
        with suppress(ValueError, RecursionError):
            given = await request.json()
    members = (given if isinstance(given, dict) else {}) | request.path_params
    return {name: brief(text, 60) for name in _NAMES if isinstance(text := members.get(name), str)}


def _in_words(verb: str, names: dict[str, str]) -> str:
    with suppress(KeyError):
        if words := COMMANDS[verb].words:
            return words.format_map(names)
    return " ".join([verb, *names.values()])


def _noting_refusals(
    request: Request,
    name: Name,
    service: Served,
    names: Annotated[dict[str, str], Depends(_named_in)],
) -> Iterator[None]:
    """The ledger has those that the kernel makes, but a lack of rights never reaches it."""
    try:
        yield
    except Refusal as refusal:
        if refusal.status_code == 403:
            executive, verb = service.executive, request.scope["route"].name
            run = service.run_if_kept(named) if (named := request.path_params.get("run")) else None
            when, id = (
                (executive.position(), to_datetime(executive._instant())),
                run.id if run else None,
            )
            service.turned_away.note(
                Attempt(*when, name, _in_words(verb, names), id, refusal.detail)
            )
        raise


router = APIRouter(
    tags=["Acting"],
    responses=documented(_REFUSALS),
    dependencies=[Depends(_noting_refusals), Depends(refuse_a_query)],
)
_CALLERS = {"read": Reader, "operate": Operator, "administer": Administrator}


class _Http:
    def __init__(self, service: Service, caller: Caller) -> None:
        self._service, self._caller, self.by = service, caller, caller.name
        self.store = self.driver = service.executive

    def run_id(self, id_or_key: str) -> str:
        return self._service.run(id_or_key).id

    def require(self, right: Right) -> None:
        require(self._caller, right)

    def rearming_roles(self, switch: str, run: str) -> list[str]:
        return self._service.rearming_roles(switch, run)


def _endpoint(command: Command) -> Callable[..., Reply]:
    def endpoint(caller: Caller, service: Service, response: Response, **given: Any) -> Reply:
        http = _Http(service, caller)
        if command.route:
            reply = command.route(http, **given)
        else:
            given |= dict(given.pop("body", None) or {})
            if given.get("run") is not None:
                given["run"] = http.run_id(given["run"])
            try:
                reply = command.method(http.driver, **given, by=http.by)
            except NotStorable as error:
                reply = Reply("invalid", str(error))
        response.status_code = _STATUS.get(reply.reason, 409)
        return reply

    own = [*signature(command.route).parameters.values()][1:] if command.route else _of(command)
    common = {"caller": _CALLERS[command.right], "service": Served, "response": Response}
    parameters = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in own]
    parameters += [Parameter(n, Parameter.KEYWORD_ONLY, annotation=a) for n, a in common.items()]
    vars(endpoint)["__signature__"] = Signature(parameters, return_annotation=Reply)
    endpoint.__doc__ = (command.route and command.route.__doc__) or command.method.__doc__
    return endpoint


def _of(command: Command) -> list[Parameter]:
    """The method's parameters: those in the path, and a body of the others."""
    _, *own = (p for p in signature(command.method).parameters.values() if p.name != "by")
    in_the_path = [p for p in own if f"{{{p.name}}}" in command.paths[0]]
    members: dict[str, Any] = {
        p.name: (p.annotation, ... if p.default is p.empty else p.default)
        for p in own
        if p not in in_the_path
    }
    if not members:
        return in_the_path
    name = command.method.__name__.title().replace("_", "")
    model: Any = create_model(name, __base__=Body, __cls_kwargs__={"strict": True}, **members)
    body = Parameter("body", Parameter.KEYWORD_ONLY, annotation=model)
    is_needed = any(default is ... for _, default in members.values())
    return [
        *in_the_path,
        body if is_needed else body.replace(annotation=model | None, default=None),
    ]


for _name, _command in COMMANDS.items():
    for _path in _command.paths:
        router.post(_path, name=_name)(_endpoint(_command))
