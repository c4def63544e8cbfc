"""An operator's input. The kernel knows no command by name: each says for itself what it does."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

from pydantic_core import PydanticSerializationError, to_json

from bt_exec.kernel.work.transaction import Transaction
from bt_exec.ledger.events import Event
from bt_exec.model.errors import NotStorable
from bt_exec.model.values.form import NOTHING, Form


class Asked(Event, ABC):
    """Subclass it as a frozen dataclass of JSON values, with a `KIND`."""

    by: str

    VALUE: ClassVar[str] = ""
    """The field, if any, that holds a user's value as JSON text, and so perhaps a secret."""

    KINDS: ClassVar[set[str]] = set()

    def __init_subclass__(cls) -> None:
        Asked.KINDS.add(cls.KIND)

    def __post_init__(self) -> None:
        """What the ledger cannot hold is refused here, since in a step it would stop the driver."""
        try:
            to_json(vars(self))
        except PydanticSerializationError:
            raise NotStorable(f"{self.KIND} holds what JSON cannot carry") from None

    @abstractmethod
    def apply(self, txn: Transaction) -> None:
        """Do it, or say with `txn.decline` why not."""

    def form_of_the_value(self, txn: Transaction) -> Form:
        """Where the secrets in `VALUE` are."""
        return NOTHING

    def secret_names(self, txn: Transaction) -> set[str]:
        """The fields in which `VALUE` may bring a secret."""
        return txn.program.secret_names

    def as_recorded(self, txn: Transaction) -> Self:
        """What the ledger holds and `apply` sees, such as a run's id in place of its key."""
        return self

    def with_the_clock_put_right(self, error: int) -> Self:
        """Its sender's clock was behind by `error`, and gave it any instant that it holds."""
        return self
