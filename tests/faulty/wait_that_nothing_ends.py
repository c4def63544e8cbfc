"""A refused pickup is shrugged off, and the run then waits for a parcel that never left.

Mend: put the wait under a `bt.Deadline`, or let the refusal fail the run.
"""

from py_trees.decorators import FailureIsSuccess

import bt_exec as bt


class Packed(bt.Signal, type="parcel.packed"):
    parcel: str


class Delivered(bt.Signal, type="parcel.delivered"):
    parcel: str


unit = bt.Unit("parcels")


@unit.tool(grant=True)
def order_pickup(parcel: str) -> None: ...


@unit.tree(on=Packed, key=lambda packed: packed.parcel)
def delivery():
    return bt.Steps(
        FailureIsSuccess("best effort", bt.Act(order_pickup)),
        bt.WaitForSignal(Delivered, match={"parcel": lambda signal: signal.parcel}),
    )


examples = bt.Examples(unit, signals=[Packed(parcel="P-1")])


@examples.effect(order_pickup)
def the_carrier_delivers(arguments):
    return Delivered(parcel=arguments.parcel)
