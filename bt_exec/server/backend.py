"""All that the routes need of a driver. To serve another driver, subclass `Backend`."""

from abc import abstractmethod
from concurrent.futures import Future

from bt_exec.drivers.waiting import Waiting
from bt_exec.kernel.build.program import Program
from bt_exec.ledger.events import Event, Reply
from bt_exec.model.errors import StoreError
from bt_exec.query.pages import Paged
from bt_exec.server.problems import Refusal

STOPPING = "the executive is stopping. Send it again later."


class Backend(Paged, Waiting):
    """Reads and controls may block, so routes call them on threads. A fault is a `StoreError`."""

    @property
    def program(self) -> Program:
        return self._program

    @property
    @abstractmethod
    def stopped(self) -> Future[None]:
        """Done once it takes no more. If a fault stopped it, the result raises that."""

    @abstractmethod
    def take(self, event: Event) -> Future[Reply]:
        """Never blocks. The future is done once the event is durable.

        Signals from one source take effect, and are answered, in the order they were given.
        """

    def take_ahead(self, event: Event) -> Future[Reply]:
        """The same, before all that waits from `take`, if the driver can."""
        return self.take(event)

    def blocked_by(self) -> str | None:
        """Never blocks. The guard, rule, reducer or monitor that holds up the unit, in words."""
        return None

    def _submit(self, event: Event) -> Reply:
        try:
            return self.take(event).result()
        except StoreError:
            raise
        except Exception as error:
            raise Refusal(503, STOPPING) from error
