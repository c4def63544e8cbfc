"""A tool: a typed function, and the contract that says how it may be called."""

import hashlib
import inspect
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from numbers import Number
from types import SimpleNamespace
from typing import Annotated, Any, Literal, Self, TypedDict, get_args

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.fields import FieldInfo

from bt_exec.model.authority import EFFECTS, Approval, Effect
from bt_exec.model.binding import Function, Offer, bind, resolve
from bt_exec.model.budget import Budget
from bt_exec.model.call import Call
from bt_exec.model.clock import Duration, positive_span, span
from bt_exec.model.errors import DefinitionError, Error
from bt_exec.model.partials import described, signature_of
from bt_exec.model.prompt import PromptContract
from bt_exec.model.reasoner import ToolSpec
from bt_exec.model.signal import Outcome
from bt_exec.model.values.codec import Codec
from bt_exec.model.values.edition import is_the_first_edition
from bt_exec.model.values.unset import defaults_given

Resend = Literal["never", "same-key", "idempotent"]


class Terms(TypedDict, total=False):
    """The keywords of `Unit.tool`. `docs/lookup/tools.md` explains each."""

    name: str
    version: int
    scope: str
    effect: Effect
    resend: Resend
    key_lifetime: Duration | None
    timeout: Duration
    tries: int
    backoff: Duration
    max_backoff: Duration
    undo: "Tool"
    undo_with: Function
    grant: Function | bool
    approval: Approval
    strict: bool
    repeats: bool
    spends: Mapping[Budget, Function | int]
    changes: Function
    verify: Function
    reconcile: Function
    simulate: Function
    description: str
    shows: Function


@dataclass(eq=False, repr=False)
class Tool:
    """Made by `Unit.tool`. Calling it runs the bare function, with no gate: for tests."""

    function: Function
    name: str
    effect: Effect
    resend: Resend
    version: int = 0
    scope: str | None = None
    key_lifetime: Duration | None = timedelta(hours=24)
    timeout: Duration = 30
    tries: int = 3
    backoff: Duration = 1
    max_backoff: Duration = 300
    undo: "Tool | None" = None
    undo_with: Function | None = None
    grant: Function | bool = False
    approval: Approval | None = None
    strict: bool = False
    repeats: bool = False
    spends: Mapping[Budget, Function | int] = field(default_factory=dict)
    changes: Function | None = None
    verify: Function | None = None
    reconcile: Function | None = None
    simulate: Function | None = None
    description: str = ""
    shows: Function | None = None
    prompt: PromptContract | None = None

    @classmethod
    def declare(cls, function: Function, terms: Terms) -> Self:
        """Fill in the cautious defaults: a tool is irreversible and never resent."""
        name = terms.get("name", described(function, "__name__") or "<lambda>")
        if unknown := sorted(terms.keys() - Terms.__annotations__.keys()):
            known = ", ".join(Terms.__annotations__)
            raise DefinitionError(f"tool {name}: '{unknown[0]}' is not one of: {known}.")
        effect = terms.get("effect", "reversible" if "undo" in terms else "irreversible")
        resend = "idempotent" if effect == "none" else "never"
        complete: dict[str, Any] = {"name": name, "effect": effect, "resend": resend, **terms}
        return cls(function, **complete)

    def __post_init__(self) -> None:
        self.where = f"tool {self.name}"
        self._check_terms()
        self.timeout_span = positive_span(self.timeout, f"{self.where}: timeout")
        self._backoff = span(self.backoff, f"{self.where}: backoff")
        self._max_backoff = span(self.max_backoff, f"{self.where}: max_backoff")
        self.key_span: int | None = None
        if self.resend == "same-key" and self.key_lifetime is not None:
            self.key_span = positive_span(self.key_lifetime, f"{self.where}: key_lifetime")
        self._read_signature()
        self.arguments = Codec(
            self.arguments_type, f"{self.name}.arguments", is_a_frame=self._whole is None
        )
        self._edits: dict[tuple[str, ...], Codec] = {}
        self.result = Codec(self.result_type, f"{self.name}.result")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<tool {self.name}>"

    @cached_property
    def done(self) -> type[Outcome]:
        """The signal that a call of this tool is done, for reducers, triggers and waits."""
        return self._outcome("done", result=(self.result_type, ...))

    @cached_property
    def refused(self) -> type[Outcome]:
        """The signal that the gate or the receiver refused a call for good."""
        return self._outcome("refused")

    @cached_property
    def in_doubt(self) -> type[Outcome]:
        """The signal that only a person can now say whether a call happened."""
        return self._outcome("in_doubt")

    @property
    def is_reasoner(self) -> bool:
        return self.prompt is not None

    @cached_property
    def is_costly(self) -> bool:
        """A call of it leaves something to pay for or take back."""
        return self.effect == "irreversible" or bool(self.undo or self.spends)

    @cached_property
    def is_harmless_to_repeat(self) -> bool:
        """Its calls may be made again, or dropped, with nobody asking for that (laws 9 and 10)."""
        return self.resend == "idempotent" and not self.is_costly

    @cached_property
    def spec(self) -> ToolSpec:
        """What an agent is told of it."""
        written = self.prompt.instructions if self.prompt else described(self.function, "__doc__")
        return ToolSpec(self.name, self.description or written or "", self.arguments.schema)

    @cached_property
    def summariser(self) -> "Tool":
        """Of a prompt: the one that shortens its chats."""
        assert self.prompt is not None
        prompt = self.prompt.for_summaries()
        function = prompt.as_function()
        return replace(self, function=function, name=prompt.name, version=0, prompt=prompt)

    def unless_misspelt(self, given: object) -> object:
        """Raises if a dict has a key that names no field, while a field falls to its default."""
        fields = self.arguments_type.model_fields
        if isinstance(given, Mapping) and (unknown := [key for key in given if key not in fields]):
            with suppress(ValidationError):
                taken = self.arguments.validate(given).model_fields_set
                if len(taken) < len(given) and (left := [n for n in fields if n not in taken]):
                    aliases = {
                        info.validation_alias
                        for info in fields.values()
                        if isinstance(info.validation_alias, str)
                    }
                    stray = next((key for key in unknown if key not in aliases), unknown[0])
                    raise Error(
                        f"{self.name} takes no {stray!r}, and '{left[0]}' would be at its default"
                    )
        return given

    def edit_of(self, names: Sequence[str]) -> Codec:
        """Reads a person's changes to these arguments. No validator runs on them yet."""
        if (wanted := tuple(names)) not in self._edits:
            kind = self.arguments_type
            infos = {name: kind.model_fields[name] for name in wanted}
            fields: dict[str, Any] = {
                name: (_without_validators(info), Field(None, description=info.description))
                for name, info in infos.items()
            }
            config = kind.model_config | {"alias_generator": None, "validate_default": False}
            config |= {"extra": "forbid", "title": None, "json_schema_extra": None}
            model = create_model(f"{self.name}_edit", __config__=config, **fields)
            self._edits[wanted] = Codec(model, f"{self.name}.arguments")
        return self._edits[wanted]

    def variant_of(self, arguments: object) -> str:
        """Tells equal arguments apart by the defaults that were given, as a patch's None may be.

        It is empty if there is no choice in that. To leave out a plain parameter is no choice.
        """
        if not self.arguments.has_models or is_the_first_edition():
            return ""
        given = defaults_given(arguments, but_its_own=self.arguments.is_a_frame)
        return "" if given is None else hashlib.sha256(ascii(given).encode()).hexdigest()[:16]

    def takes_alike(self, one: BaseModel, other: BaseModel) -> bool:
        return one == other and self.variant_of(one) == self.variant_of(other)

    def pause_after(self, attempts: int) -> int:
        return min(self._backoff << min(max(attempts - 1, 0), 64), self._max_backoff)

    def invoke(self, arguments: BaseModel, call: Call) -> Any:
        named = vars(arguments) if self._whole is None else {self._whole: arguments}
        if self._call_parameters:
            named = named | dict.fromkeys(self._call_parameters, call)
        return self.function(**named)

    def helper(self, function: Function) -> Function:
        """`reconcile` or `simulate`, made callable in the same way as `invoke`."""
        offers = [Offer("arguments", self.arguments_type), Offer("call", Call)]
        offers += [
            Offer(name, None, lambda given, name=name: getattr(given.arguments, name))  # type: ignore[misc]
            for name in (self.arguments_type.model_fields if self._whole is None else ())
        ]
        bound = bind(function, offers, self.where, "arguments", may_await=True)
        return lambda arguments, call: bound(SimpleNamespace(arguments=arguments, call=call))

    def _outcome(self, ending: str, **fields: Any) -> type[Outcome]:
        return create_model(
            f"{self.name}.{ending}",
            __base__=Outcome,
            __cls_kwargs__={"type": f"call.{ending}.{self.name}"},
            arguments=(self.arguments_type, ...),
            **fields,
        )

    def _check_terms(self) -> None:
        problem = None
        costs = self.spends.values() if isinstance(self.spends, Mapping) else [None]
        if not callable(self.function):
            problem = f"{self.function!r} is not a function. Give a name as name=."
        elif self.name == "<lambda>":
            problem = "a lambda has no name. Give it name=."
        elif inspect.isgeneratorfunction(self.function) or inspect.isasyncgenfunction(
            self.function
        ):
            problem = "the body of a generator would never run. Return the result instead."
        elif not isinstance(self.description, str):
            problem = f"description is {self.description!r}. Give it as text."
        elif not isinstance(self.scope, str | None):
            problem = f"scope is {self.scope!r}. Give one name."
        elif not (callable(self.grant) or isinstance(self.grant, bool)):
            problem = f"grant is {self.grant!r}. Give True, or a function of the arguments."
        elif not isinstance(self.repeats, bool):
            problem = f"repeats is {self.repeats!r}. Give True or False."
        elif not all(callable(cost) or isinstance(cost, Number) for cost in costs):
            problem = f"spends is {self.spends!r}. Map each budget to a number or a function."
        elif self.effect not in EFFECTS:
            problem = f"effect is {self.effect!r}. Use one of {EFFECTS}."
        elif self.resend not in get_args(Resend):
            problem = f"resend is {self.resend!r}. Use one of {get_args(Resend)}."
        elif not isinstance(self.tries, int) or self.tries < 1:
            problem = f"tries is {self.tries!r}. Give a whole number of 1 or more."
        elif self.undo is not None and not isinstance(self.undo, Tool):
            problem = "its undo is not a tool. Declare that with @unit.tool too."
        elif self.undo is not None and self.effect != "reversible":
            problem = f"it has an undo, so its effect is 'reversible', not '{self.effect}'."
        elif self.undo_with is not None and self.undo is None:
            problem = "it has undo_with but no undo. Name the tool that undoes it."
        elif self.approval is not None and not isinstance(self.approval, Approval):
            problem = f"approval is {self.approval!r}. Give a bt.Approval."
        elif self.effect == "none" and (self.spends or self.changes):
            problem = "it spends or changes something, so its effect cannot be 'none'."
        if problem:
            raise DefinitionError(f"{self.where}: {problem}")

    def _read_signature(self) -> None:
        """One parameter that is a pydantic model is the arguments; any others become one."""
        signature = signature_of(self.function)
        returns = resolve(signature.return_annotation, self.function)
        self.result_type: Any = Any if returns is signature.empty else returns
        self._call_parameters = []
        fields: dict[str, Any] = {}
        for name, parameter in signature.parameters.items():
            annotation = resolve(parameter.annotation, self.function)
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise DefinitionError(f"{self.where}: make '{name}' an ordinary named parameter.")
            if annotation is Call or (annotation is parameter.empty and name == "call"):
                self._call_parameters.append(name)
            elif annotation is parameter.empty or isinstance(annotation, str):
                raise DefinitionError(
                    f"{self.where}: the type of '{name}' is not known. "
                    "Annotate it with a type that is defined at module level."
                )
            else:
                default = ... if parameter.default is parameter.empty else parameter.default
                fields[name] = (annotation, default)
        kinds = [kind for kind, _ in fields.values()]
        is_model = len(kinds) == 1 and type(kinds[0]) is type(BaseModel)
        self._whole = next(iter(fields)) if is_model else None
        config = ConfigDict(extra="forbid")
        if "numpy" in repr(kinds) or "NDArray" in repr(kinds):
            config["arbitrary_types_allowed"] = True
        try:
            self.arguments_type: type[BaseModel] = (
                kinds[0]
                if is_model
                else create_model(f"{self.name}_arguments", __config__=config, **fields)
            )
        except (PydanticUserError, NameError):
            raise DefinitionError(
                f"{self.where}: pydantic cannot store its parameters. Use types that it knows."
            ) from None
        if self.resend == "same-key" and not self._call_parameters:
            raise DefinitionError(
                f"{self.where}: resend='same-key' is safe only if the receiver gets the key. "
                "Add a parameter 'call: bt.Call' and pass call.key on."
            )


def _without_validators(info: FieldInfo) -> Any:
    limits = [each for each in info.metadata if not type(each).__name__.endswith("Validator")]
    return Annotated[info.annotation, *limits] if limits else info.annotation
