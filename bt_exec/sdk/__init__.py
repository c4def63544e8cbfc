"""What a node or a monitor is written on. Built-in ones use nothing else of the kernel."""

from bt_exec.model.binding import Bound, Offer
from bt_exec.model.formula import Property
from bt_exec.sdk.back import Dwell, Rearm
from bt_exec.sdk.calls import Calls, CallView, JsonText, Misfit, validated
from bt_exec.sdk.context import Context, Heard
from bt_exec.sdk.drawing import Facts, in_words, reflex_facts, signal_name
from bt_exec.sdk.monitor import Breach, Duty, Monitor
from bt_exec.sdk.node import FAILURE, RUNNING, SUCCESS, Node, adopt, is_doomed, stop
from bt_exec.sdk.perishables import Perishables
from bt_exec.sdk.proposal import Crowded, Proposal
from bt_exec.sdk.questions import Questions, QuestionView, ToConfirm
from bt_exec.sdk.session import Service, Session, Wanted
from bt_exec.sdk.site import Mailbox, Scope, Site
from bt_exec.sdk.subtrees import Subtrees
from bt_exec.sdk.transcript import Place, Transcript
from bt_exec.sdk.truth import Look, is_true, truth
from bt_exec.sdk.undo import Undo
from bt_exec.sdk.watch import ReflexView, Retried, SwitchView, Watch

__all__ = [
    "FAILURE",
    "RUNNING",
    "SUCCESS",
    "Bound",
    "Breach",
    "CallView",
    "Calls",
    "Context",
    "Crowded",
    "Duty",
    "Dwell",
    "Facts",
    "Heard",
    "JsonText",
    "Look",
    "Mailbox",
    "Misfit",
    "Monitor",
    "Node",
    "Offer",
    "Perishables",
    "Place",
    "Property",
    "Proposal",
    "QuestionView",
    "Questions",
    "Rearm",
    "ReflexView",
    "Retried",
    "Scope",
    "Service",
    "Session",
    "Site",
    "Subtrees",
    "SwitchView",
    "ToConfirm",
    "Transcript",
    "Undo",
    "Wanted",
    "Watch",
    "adopt",
    "in_words",
    "is_doomed",
    "is_true",
    "reflex_facts",
    "signal_name",
    "stop",
    "truth",
    "validated",
]
