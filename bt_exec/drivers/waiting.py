"""What a caller can wait for on a driver that has the unit's code: a session's calls, and a run."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from bt_exec.drivers.controls import Controls
from bt_exec.drivers.sessions import USUAL_WAIT, Line, Session, pauses, sleep
from bt_exec.ledger.events import Reply
from bt_exec.model.clock import Duration, span
from bt_exec.query.records import UnitRecords
from bt_exec.query.results import UNFINISHED, result_of, run_of


class Waiting(UnitRecords, Controls[Reply]):
    def session(
        self,
        *,
        by: str,
        gateway: str | None = None,
        name: str = "",
        state: BaseModel | Mapping[str, Any] | None = None,
        run: str | None = None,
        wait: Duration = USUAL_WAIT,
    ) -> Session:
        """Open the caller's session of this `name`, or go on with it. Each call waits up to `wait`.

        With `run`, it is a session with the `bt.Gateway` in that run's tree.
        """
        line = Line(self, self._submit, by=by, gateway=gateway, run=run, name=name, state=state)
        return Session(line, wait, self._pause)

    def result(self, run: str | Reply, /, *, timeout: Duration | None = None) -> Any:
        """Wait for a run to end, and return the state's field `result=`, or else the whole state.

        `run` is an id, a key, or the reply to the signal that started it. It raises
        `bt.RunFailed` unless the run succeeds, and `TimeoutError` after `timeout`.
        """
        run_id = run_of(self, run)
        left = float("inf") if timeout is None else span(timeout, "timeout") / 1e6
        for pause in pauses():
            if (result := result_of(self, run_id)) is not UNFINISHED:
                break
            if left <= 0:
                raise TimeoutError(f"{run_id} has not ended: it is {self.run(run_id).status}")
            left -= self._pause(min(pause, left), left)
        return result

    def _pause(self, seconds: float, most: float) -> float:
        """Let something happen, and return how long that took. It may take up to `most`."""
        return sleep(seconds)
