"""Whether a result counts as a success (law 8)."""

from types import SimpleNamespace

from bt_exec.kernel.state import artifacts
from bt_exec.kernel.state.records import CallRecord
from bt_exec.kernel.state.world import World
from bt_exec.kernel.work.transaction import Transaction
from bt_exec.model.errors import describe
from bt_exec.sdk.truth import truth


def objection_to(txn: Transaction, call: CallRecord, kept: str) -> str | None:
    """A result that breaks the contract does not show that nothing happened: it is unknown."""
    contract = txn.program.contracts[call.tool]
    try:
        result = contract.tool.result.load(artifacts.fetch(txn.view, kept))
    except Exception as error:
        return f"its result breaks the contract: {describe(error)}"
    if contract.verify is None:
        return None
    try:
        world = World(txn.program.world, txn.view).model
        arguments = contract.tool.arguments.load(call.arguments)
        given = SimpleNamespace(arguments=arguments, result=result, world=world)
        return None if truth(contract.verify(given)) else "its result failed verification"
    except Exception as error:
        txn.note_error(call.tool, objection := f"verifying its result raised {describe(error)}")
        return objection
