"""An exception in a node is recorded, changes nothing, and stops no other run (law 6)."""

from bt_exec.kernel.build.site import Site
from bt_exec.kernel.ticking.layout import Layout
from bt_exec.kernel.ticking.run_state import RunState
from bt_exec.ledger import facts
from bt_exec.model.errors import brief, describe
from bt_exec.model.exposure import cleared
from bt_exec.sdk.node import INVALID, RUNNING


class Faults:
    def __init__(self, layout: Layout, state: RunState) -> None:
        self._layout = layout
        self._state = state

    def contain(self, error: Exception, top: Site, culprit: Site | None = None) -> str:
        """Record an error raised beneath `top`, take back what it half did, and stop `top`."""
        layout = self._layout
        if isinstance(error.__cause__, StopIteration):
            # Python replaces it on its way out of a tick, which is a generator.
            error = error.__cause__
        culprit = culprit or layout.culprit(error, top)
        self._state.model = None
        layout.blackboard.revert()
        if culprit.adapter.is_foreign:
            layout.revert(culprit)
        # The error skipped the end of these nodes' ticks, and a stop passes by idle nodes.
        for site in (culprit, *culprit.ancestors()):
            if top.contains(site.path):
                layout.touch(site)
                site.node.status = RUNNING
        self._record(culprit.path, error)
        top.node.stop(INVALID)
        layout.run.why = brief(cleared(f"{culprit.path}: {describe(error)}"))
        return layout.run.why

    def failed_to_stop(self, path: str, error: Exception) -> None:
        """A stop must reach every node, so an error on the way is only recorded."""
        run = self._layout.run
        run.not_cleaned_up[path] = self._record(path, error)
        run.reason = f"{path}: {describe(error)}"
        run.why = brief(cleared(run.reason))

    def _record(self, path: str, error: Exception) -> int:
        txn = self._layout.txn
        txn.note_error(path, describe(error))
        return txn.record(facts.NodeFailed(node=path, error=describe(error)), self._layout.run.id)
