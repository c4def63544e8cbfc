"""How an outage of the primary is handled."""

import os
from datetime import timedelta

from py_trees.decorators import FailureIsSuccess
from pydantic import BaseModel

import bt_exec as bt
from reflexes import circuit_breaker
from trees.incident_response.investigator import Diagnosis, investigate
from trees.incident_response.service import CheckFailed, CheckPassed, Remedy, Service, unit
from trees.incident_response.tools import page_manager, ping, read_logs, restart, roll_back, route


class Decision(BaseModel):
    remedy: Remedy


class Incident(BaseModel):
    symptom: str
    logs: list[str] = []
    diagnosis: Diagnosis | None = None
    decision: Decision | None = None


# The traffic moves, and moves back, without waiting for an agent or a person.
outage = circuit_breaker(
    unit,
    "failover",
    failures=[CheckFailed],
    successes=[CheckPassed],
    threshold=3,
    fail_over=bt.Act(route, {"to": "standby"}),
    cool_down=float(os.environ.get("COOL_DOWN_SECONDS", 120)),
    probe=bt.Act(ping),
    fail_back=bt.Act(route, {"to": "primary"}),
)


def is_over(service: Service) -> bool:
    return service.circuit(outage.name).state == "closed"


def has_just_begun(before: Service, world: Service) -> bool:
    return is_over(before) and not is_over(world)


@unit.tree(on=CheckFailed, when=has_just_begun, key=lambda envelope: envelope.id, state=Incident)
def incident() -> bt.Behaviour:
    # Whichever of the first three steps fails, the person is still asked.
    respond = bt.Steps(
        FailureIsSuccess("await the failover", bt.Deadline(30, bt.WaitUntil(is_on_the_standby))),
        FailureIsSuccess("gather evidence", bt.Act(read_logs, into="logs")),
        FailureIsSuccess("investigate", bt.Ask(investigate, into="diagnosis")),
        bt.AskPerson(
            "on-call", question, answer=Decision, into="decision", within=timedelta(minutes=30)
        ),
        if_chosen("restart", bt.Act(restart)),
        if_chosen("roll back", bt.Act(roll_back)),
    )
    policy = bt.Modes(
        none=bt.Mode(when=is_over, reason="the primary has recovered"),
        hybrid=bt.Mode(do=respond),
    )
    return bt.Simplex(advanced=policy, fallback=bt.Act(page_manager, lambda why: {"why": why}))


def if_chosen(remedy: Remedy, do: bt.Behaviour) -> bt.Behaviour:
    def is_not_chosen(incident: Incident) -> bool:
        return incident.decision != Decision(remedy=remedy)

    return bt.Fallback(bt.Condition(is_not_chosen), do, name=remedy)


def is_on_the_standby(service: Service) -> bool:
    return service.serving == "standby"


def question(incident: Incident, service: Service) -> str:
    found = incident.diagnosis
    advice = f"proposes '{found.remedy}': {found.cause}" if found else "has no proposal"
    return (
        f"The primary is down ({incident.symptom}) and traffic goes to the {service.serving}. "
        f"The investigator {advice}. What should be done?"
    )
