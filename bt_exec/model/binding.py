"""Matches the parameters of a user's function to the values on offer where it is used.

A parameter gets the offer of its name, or else the one offer of its annotated type. Some
places have an obvious subject, such as a grant's arguments: a lone parameter that is still
unmatched and has no annotation gets that, unless its name asks for something else. The match is
made once, when the unit is built.
"""

import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Annotated, Any, get_args, get_origin

from bt_exec.model.errors import DefinitionError, Error
from bt_exec.model.partials import described, signature_of, underlying

Function = Callable[..., Any]
UNNAMED = "<lambda>"
UNANNOTATED = inspect.Parameter.empty
_OFFERED_ELSEWHERE = ("signal", "world", "state", "arguments", "result")


@dataclass(frozen=True, slots=True)
class Offer:
    """A value that functions may ask for. `get` takes it from what they are called with."""

    name: str
    kind: type | None = None
    get: Callable[[Any], Any] | None = None
    by_name_only: bool = False


class Bound:
    """A user's function, ready to be called with whatever holds the offered values."""

    def __init__(self, function: Function, offers: list[tuple[inspect.Parameter, Offer]]) -> None:
        self.function = function
        self.name = name_of(function)
        self.takes = frozenset(offer.name for _, offer in offers)
        getters = [(p, offer.get or attrgetter(offer.name)) for p, offer in offers]
        self._positional = [get for p, get in getters if p.kind is not p.KEYWORD_ONLY]
        self._named = {p.name: get for p, get in getters if p.kind is p.KEYWORD_ONLY}

    def __call__(self, source: object) -> Any:
        named = {name: get(source) for name, get in self._named.items()} if self._named else {}
        try:
            return self.function(*[get(source) for get in self._positional], **named)
        except SystemExit:
            raise Error(f"{self.name} raised SystemExit") from None


def name_of(function: object, otherwise: str = UNNAMED) -> str:
    name = getattr(function, "__name__", None) or type(function).__name__
    return otherwise if name == UNNAMED else name


def title_of(function: object) -> str:
    """Like `name_of`, but sees through a partial. Not for a name that is part of a call's key."""
    return described(function, "__name__") or name_of(underlying(function))


def resolve(annotation: Any, function: Function) -> Any:
    """Evaluate a postponed annotation. One that names a local class stays a string."""
    if not isinstance(annotation, str):
        return annotation
    function = underlying(function)
    module = sys.modules.get(getattr(function, "__module__", ""))
    scope = getattr(inspect.unwrap(function), "__globals__", vars(module) if module else {})
    try:
        return eval(annotation, scope)
    except Exception:
        return annotation


def required_parameters(function: Function) -> list[inspect.Parameter]:
    return [
        parameter.replace(annotation=resolve(parameter.annotation, function))
        for parameter in signature_of(function).parameters.values()
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]


def bind(
    function: Function,
    offers: Sequence[Offer],
    where: str,
    subject: str | None = None,
    *,
    may_await: bool = False,
) -> Bound:
    if not callable(function):
        raise DefinitionError(
            f"{where}: expected a function, got {function!r}. Pass the function without calling it."
        )
    if hasattr(underlying(function), "arguments_type"):
        raise DefinitionError(
            f"{where}: {underlying(function)!r} would run here with no gate. Call it with bt.Act, "
            "and use its result from the state."
        )
    where = f"{where}: {title_of(function)}"
    if inspect.isgeneratorfunction(function) or (
        inspect.iscoroutinefunction(function) and not may_await
    ):
        raise DefinitionError(f"{where} must be a plain function. Put waiting and I/O in a tool.")
    by_name = {offer.name: offer for offer in offers}
    try:
        parameters = required_parameters(function)
    except ValueError:
        raise DefinitionError(f"{where} has no signature to read. Wrap it in a lambda.") from None
    matched = {p.name: _match(p, by_name, where) for p in parameters}
    unmatched = [p for p in parameters if matched[p.name] is None]
    if (
        subject is not None
        and [p.annotation for p in unmatched] == [UNANNOTATED]
        and by_name[subject] not in matched.values()
    ):
        name = unmatched[0].name
        # `lambda env: env != "prod"` would be true of any model, and so grant every call.
        if name in getattr(by_name[subject].kind, "model_fields", ()):
            raise DefinitionError(
                f"{where} has a parameter '{name}', which would get the whole {subject} and not "
                f"that field. Name it '{subject}', and read {subject}.{name}."
            )
        if name not in _OFFERED_ELSEWHERE:
            matched[unmatched.pop().name] = by_name[subject]
    if unmatched:
        choices = ", ".join(
            f"{o.name}: {o.kind.__name__}" if o.kind else o.name for o in by_name.values()
        )
        raise DefinitionError(
            f"{where} has a parameter '{unmatched[0].name}' that matches nothing here. "
            f"Give it the name or the type of one of: {choices}."
        )
    return Bound(function, [(p, offer) for p in parameters if (offer := matched[p.name])])


def _match(parameter: inspect.Parameter, offers: dict[str, Offer], where: str) -> Offer | None:
    annotation = parameter.annotation
    if get_origin(annotation) is Annotated:
        annotation = get_args(annotation)[0]
    named = offers.get(parameter.name)
    is_class = isinstance(annotation, type) and annotation not in (UNANNOTATED, Any)
    if named and (not is_class or named.kind is None or _fits(named, annotation)):
        return named
    fitting = [o for o in offers.values() if not o.by_name_only and _fits(o, annotation)]
    if len(fitting) > 1:
        names = " or ".join(f"'{offer.name}'" for offer in fitting)
        raise DefinitionError(
            f"{where} has an ambiguous parameter '{parameter.name}'. Name it {names}."
        )
    return fitting[0] if fitting else None


def _fits(offer: Offer, annotation: Any) -> bool:
    if offer.kind is None:
        return False
    if isinstance(annotation, str):
        return annotation.rpartition(".")[2] == offer.kind.__name__
    try:
        return issubclass(offer.kind, annotation)
    except TypeError:
        return False
