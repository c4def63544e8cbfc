"""What the unit can ask of the infrastructure. In the simulator the primary stays down."""

from pydantic import BaseModel

import bt_exec as bt
from trees.incident_response import infrastructure
from trees.incident_response.service import Service, Site, unit


class Route(BaseModel):
    to: Site


def moves_the_traffic(service: Service, route: Route) -> None:
    service.serving = route.to


def still_down() -> None:
    raise bt.Refused("the primary does not answer")


@unit.tool(effect="reversible", resend="same-key", tries=5, changes=moves_the_traffic)
def route(route: Route, call: bt.Call) -> None:
    infrastructure.do(f"route to {route.to}", call.key)


@unit.tool(effect="none", tries=1, simulate=still_down)
def ping() -> None:
    if not infrastructure.is_healthy():
        still_down()


@unit.tool(effect="none", simulate=lambda: infrastructure.BROKEN)
def read_logs() -> list[str]:
    return infrastructure.logs()


# The remedies need no approval, because the tree reaches them only by a person's answer.
@unit.tool(effect="irreversible", grant=True, resend="same-key")
def restart(call: bt.Call) -> None:
    infrastructure.do("restart", call.key)


@unit.tool(effect="irreversible", grant=True, resend="same-key")
def roll_back(call: bt.Call) -> None:
    infrastructure.do("roll back", call.key)


@unit.tool(effect="irreversible", grant=True, resend="same-key", tries=5)
def page_manager(why: str, call: bt.Call) -> None:
    infrastructure.do(f"page the manager: {why}", call.key)
