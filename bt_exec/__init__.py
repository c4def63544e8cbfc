"""A durable behaviour-tree executive. docs/reference.md says what is public."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

from bt_exec.model.displayed import Displayed as _Displayed
from bt_exec.model.gateway_node import GatewayNode as _GatewayNode

if TYPE_CHECKING:
    from py_trees.behaviour import Behaviour
    from py_trees.common import Status

    from bt_exec.analysis.audit import audit
    from bt_exec.analysis.monte_carlo import monte_carlo
    from bt_exec.analysis.replay import check_replay
    from bt_exec.analysis.scenario import Scenario
    from bt_exec.analysis.verifier import Examples, verify
    from bt_exec.analysis.verifier.verdict import Verdict
    from bt_exec.drivers.sessions import AsyncSession, NotDone, Session
    from bt_exec.drivers.simulator.flights import Flight
    from bt_exec.drivers.simulator.script import After, Unknown
    from bt_exec.drivers.simulator.simulator import Simulator
    from bt_exec.drivers.sqlite.executive import AsyncExecutive, Executive
    from bt_exec.drivers.store.inbox import Posted
    from bt_exec.drivers.store.store import Store
    from bt_exec.kernel.build.program import check
    from bt_exec.ledger.events import Reply
    from bt_exec.model.allowance import Allowance
    from bt_exec.model.authority import Approval, Authority, Confirmation
    from bt_exec.model.budget import Budget
    from bt_exec.model.call import Busy, Call, Pending, Refused, Stopped
    from bt_exec.model.clock import Clock
    from bt_exec.model.declarations import Reflex
    from bt_exec.model.errors import DefinitionError, Error, RunFailed, StoreError
    from bt_exec.model.file import File
    from bt_exec.model.notices import (
        CallInDoubt,
        Notice,
        RequestExpiring,
        RequestOpened,
        RunEscalated,
        RunFailure,
        Switched,
    )
    from bt_exec.model.reasoner import (
        Answer,
        Chunk,
        Message,
        Note,
        Observation,
        PastReply,
        Prompt,
        Rejection,
        Scripted,
        ToolSpec,
        Use,
    )
    from bt_exec.model.retention import Retention
    from bt_exec.model.signal import Envelope, Outcome, Signal
    from bt_exec.model.table import Table
    from bt_exec.model.task_graph import Task, TaskGraph
    from bt_exec.model.tool import Tool
    from bt_exec.model.unit import Unit
    from bt_exec.nodes.agents.agent import Agent
    from bt_exec.nodes.agents.ask import Ask
    from bt_exec.nodes.agents.chat import Chat
    from bt_exec.nodes.agents.gateway import Gateway
    from bt_exec.nodes.agents.plan import Plan
    from bt_exec.nodes.assurance.fresh import Fresh
    from bt_exec.nodes.assurance.holds import Holds
    from bt_exec.nodes.assurance.invariant import Invariant
    from bt_exec.nodes.assurance.look_ahead import LookAhead
    from bt_exec.nodes.assurance.simplex import Simplex
    from bt_exec.nodes.assurance.subsume import Subsume
    from bt_exec.nodes.assurance.timely import Timely
    from bt_exec.nodes.control.composites import Fallback, Steps
    from bt_exec.nodes.control.deadline import Deadline
    from bt_exec.nodes.control.every import Every
    from bt_exec.nodes.control.finally_ import Finally
    from bt_exec.nodes.control.for_each import ForEach
    from bt_exec.nodes.control.loop import Loop
    from bt_exec.nodes.control.modes import Mode, Modes
    from bt_exec.nodes.control.parallel import Parallel
    from bt_exec.nodes.control.repeat import Repeat
    from bt_exec.nodes.control.restrict import Restrict
    from bt_exec.nodes.control.retry import Retry
    from bt_exec.nodes.control.saga import Saga
    from bt_exec.nodes.control.subtree import Subtree
    from bt_exec.nodes.leaves.act import Act
    from bt_exec.nodes.leaves.ask_person import AskPerson
    from bt_exec.nodes.leaves.condition import Condition
    from bt_exec.nodes.leaves.update import Update
    from bt_exec.nodes.leaves.wait import Wait
    from bt_exec.nodes.leaves.wait_for_job import WaitForJob
    from bt_exec.nodes.leaves.wait_for_signal import WaitForSignal
    from bt_exec.nodes.leaves.wait_until import WaitUntil
    from bt_exec.query.records import Records
    from bt_exec.query.rows import Entry, HeldCall, Kept, Request, Restored, Run, Switch
    from bt_exec.sdk.back import Dwell, Rearm
    from bt_exec.sdk.context import Context
    from bt_exec.sdk.monitor import Breach, Duty, Monitor
    from bt_exec.sdk.node import Node
    from bt_exec.sdk.proposal import Proposal
    from bt_exec.sdk.site import Site
    from bt_exec.views.diagram import draw
    from bt_exec.views.story import explain
    from bt_exec.views.timeline import timeline
    from bt_exec.views.viewer import replay


def _bundle_of(subject: object) -> Any:
    from bt_exec.views.notebook import bundle_of

    return bundle_of(subject)


def _gateway_node(**terms: Any) -> Any:
    return _load("Gateway")(**terms)


def _in_words(record: logging.LogRecord) -> bool:
    from bt_exec.views.logs import in_words

    return in_words(record)


_Displayed._bundle_of = _bundle_of
_GatewayNode.make = _gateway_node
logging.getLogger(__name__).addHandler(logging.NullHandler())
logging.getLogger(__name__).addFilter(_in_words)

# Each is loaded when first used, so that a program starts with only what it needs.
_NAMES = {
    "bt_exec.sdk.back": "Dwell Rearm",
    "bt_exec.nodes.assurance.fresh": "Fresh",
    "bt_exec.nodes.assurance.holds": "Holds",
    "bt_exec.nodes.assurance.invariant": "Invariant",
    "bt_exec.nodes.assurance.look_ahead": "LookAhead",
    "bt_exec.sdk.monitor": "Breach Duty Monitor",
    "bt_exec.nodes.assurance.simplex": "Simplex",
    "bt_exec.nodes.assurance.subsume": "Subsume",
    "bt_exec.nodes.assurance.timely": "Timely",
    "bt_exec.analysis.audit": "audit",
    "bt_exec.drivers.simulator.flights": "Flight",
    "bt_exec.analysis.monte_carlo": "monte_carlo",
    "bt_exec.query.records": "Records",
    "bt_exec.analysis.replay": "check_replay",
    "bt_exec.query.rows": "Entry HeldCall Kept Request Restored Run Switch",
    "bt_exec.analysis.scenario": "Scenario",
    "bt_exec.drivers.simulator.script": "After Unknown",
    "bt_exec.drivers.simulator.simulator": "Simulator",
    "bt_exec.drivers.sqlite.executive": "AsyncExecutive Executive",
    "bt_exec.drivers.store.inbox": "Posted",
    "bt_exec.drivers.store.store": "Store",
    "bt_exec.analysis.verifier": "Examples verify",
    "bt_exec.analysis.verifier.verdict": "Verdict",
    "bt_exec.sdk.context": "Context",
    "bt_exec.ledger.events": "Reply",
    "bt_exec.sdk.node": "Node",
    "bt_exec.kernel.build.program": "check",
    "bt_exec.sdk.proposal": "Proposal",
    "bt_exec.sdk.site": "Site",
    "bt_exec.model.allowance": "Allowance",
    "bt_exec.model.authority": "Approval Authority Confirmation",
    "bt_exec.model.budget": "Budget",
    "bt_exec.model.call": "Busy Call Pending Refused Stopped",
    "bt_exec.model.clock": "Clock",
    "bt_exec.model.declarations": "Reflex",
    "bt_exec.model.errors": "DefinitionError Error RunFailed StoreError",
    "bt_exec.model.reasoner": (
        "Answer Chunk Message Note Observation PastReply Prompt Rejection Scripted ToolSpec Use"
    ),
    "bt_exec.model.file": "File",
    "bt_exec.drivers.sessions": "AsyncSession NotDone Session",
    "bt_exec.nodes.agents.chat": "Chat",
    "bt_exec.nodes.agents.gateway": "Gateway",
    "bt_exec.model.notices": (
        "CallInDoubt Notice RequestExpiring RequestOpened RunEscalated RunFailure Switched"
    ),
    "bt_exec.model.retention": "Retention",
    "bt_exec.model.signal": "Envelope Outcome Signal",
    "bt_exec.model.table": "Table",
    "bt_exec.model.task_graph": "Task TaskGraph",
    "bt_exec.model.tool": "Tool",
    "bt_exec.model.unit": "Unit",
    "bt_exec.nodes.leaves.act": "Act",
    "bt_exec.nodes.agents.agent": "Agent",
    "bt_exec.nodes.agents.ask": "Ask",
    "bt_exec.nodes.leaves.ask_person": "AskPerson",
    "bt_exec.nodes.control.composites": "Fallback Steps",
    "bt_exec.nodes.leaves.condition": "Condition",
    "bt_exec.nodes.control.deadline": "Deadline",
    "bt_exec.nodes.control.every": "Every",
    "bt_exec.nodes.control.finally_": "Finally",
    "bt_exec.nodes.control.for_each": "ForEach",
    "bt_exec.nodes.control.loop": "Loop",
    "bt_exec.nodes.control.modes": "Mode Modes",
    "bt_exec.nodes.control.parallel": "Parallel",
    "bt_exec.nodes.agents.plan": "Plan",
    "bt_exec.nodes.control.repeat": "Repeat",
    "bt_exec.nodes.control.restrict": "Restrict",
    "bt_exec.nodes.control.retry": "Retry",
    "bt_exec.nodes.control.saga": "Saga",
    "bt_exec.nodes.control.subtree": "Subtree",
    "bt_exec.nodes.leaves.update": "Update",
    "bt_exec.nodes.leaves.wait": "Wait",
    "bt_exec.nodes.leaves.wait_for_job": "WaitForJob",
    "bt_exec.nodes.leaves.wait_for_signal": "WaitForSignal",
    "bt_exec.nodes.leaves.wait_until": "WaitUntil",
    "bt_exec.views.diagram": "draw",
    "bt_exec.views.story": "explain",
    "bt_exec.views.timeline": "timeline",
    "bt_exec.views.viewer": "replay",
    "py_trees.behaviour": "Behaviour",
    "py_trees.common": "Status",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}

# What those who know other behaviour-tree libraries try first.
_KNOWN_AS = {
    "Action": "Act",
    "Selector": "Fallback",
    "Sequence": "Steps",
    "Timeout": "Deadline",
    "Timer": "Wait",
}


def _load(name: str) -> Any:
    if name not in _MODULES:
        advice = f". Use bt.{_KNOWN_AS[name]}" if name in _KNOWN_AS else ""
        raise AttributeError(f"module 'bt_exec' has no attribute '{name}'{advice}")
    value = globals()[name] = getattr(import_module(_MODULES[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:
    # Out of a type checker's sight, or it would accept any misspelt name.
    __getattr__ = _load


__all__ = [
    "Act",
    "After",
    "Agent",
    "Allowance",
    "Answer",
    "Approval",
    "Ask",
    "AskPerson",
    "AsyncExecutive",
    "AsyncSession",
    "Authority",
    "Behaviour",
    "Breach",
    "Budget",
    "Busy",
    "Call",
    "CallInDoubt",
    "Chat",
    "Chunk",
    "Clock",
    "Condition",
    "Confirmation",
    "Context",
    "Deadline",
    "DefinitionError",
    "Duty",
    "Dwell",
    "Entry",
    "Envelope",
    "Error",
    "Every",
    "Examples",
    "Executive",
    "Fallback",
    "File",
    "Finally",
    "Flight",
    "ForEach",
    "Fresh",
    "Gateway",
    "HeldCall",
    "Holds",
    "Invariant",
    "Kept",
    "LookAhead",
    "Loop",
    "Message",
    "Mode",
    "Modes",
    "Monitor",
    "Node",
    "NotDone",
    "Note",
    "Notice",
    "Observation",
    "Outcome",
    "Parallel",
    "PastReply",
    "Pending",
    "Plan",
    "Posted",
    "Prompt",
    "Proposal",
    "Rearm",
    "Records",
    "Reflex",
    "Refused",
    "Rejection",
    "Repeat",
    "Reply",
    "Request",
    "RequestExpiring",
    "RequestOpened",
    "Restored",
    "Restrict",
    "Retention",
    "Retry",
    "Run",
    "RunEscalated",
    "RunFailed",
    "RunFailure",
    "Saga",
    "Scenario",
    "Scripted",
    "Session",
    "Signal",
    "Simplex",
    "Simulator",
    "Site",
    "Status",
    "Steps",
    "Stopped",
    "Store",
    "StoreError",
    "Subsume",
    "Subtree",
    "Switch",
    "Switched",
    "Table",
    "Task",
    "TaskGraph",
    "Timely",
    "Tool",
    "ToolSpec",
    "Unit",
    "Unknown",
    "Update",
    "Use",
    "Verdict",
    "Wait",
    "WaitForJob",
    "WaitForSignal",
    "WaitUntil",
    "audit",
    "check",
    "check_replay",
    "draw",
    "explain",
    "monte_carlo",
    "replay",
    "timeline",
    "verify",
]
