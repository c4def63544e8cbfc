"""Simplex: an advanced side that is not trusted, and a fallback that is (law 17).

The switch says which side has control; it may be shared by the whole unit. The node's memory says
which side this run is following, and each tick first brings it into line with the switch.
"""

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.composites import Composite, Selector

from bt_exec.model.errors import describe, require
from bt_exec.model.exposure import cleared
from bt_exec.model.tool import Tool
from bt_exec.nodes.control.every import Every
from bt_exec.nodes.control.repeat import Repeat
from bt_exec.nodes.control.saga import Saga
from bt_exec.sdk import (
    FAILURE,
    RUNNING,
    SUCCESS,
    Breach,
    Crowded,
    Duty,
    Dwell,
    Facts,
    Monitor,
    Node,
    Offer,
    Proposal,
    Rearm,
    Retried,
    Scope,
    Site,
    SwitchView,
    is_doomed,
    stop,
)
from bt_exec.sdk.monitor import overrides

ADVANCED_SIDE = "advanced side"


class Simplex(Node):
    """The fallback takes over when a monitor objects, or the advanced side fails or raises.

    The advanced side is undone first, unless the fallback is `immediate`. With `scope="unit"`
    the switch holds for every run, in each Simplex of this name. Control comes `back` only by
    the rule given. Functions in the fallback get the cause as `why`.

    If the fallback finishes, the node fails, because its job is not done; unless it `recovers`.
    With `shadow`, all its monitors only record.
    """

    @dataclass
    class Memory:
        why: str | None = None
        """Set while this run follows the fallback."""
        by_monitor: bool = False
        onset: int = 0
        first_calls: list[str] | None = None
        """Those that the fallback made on its first tick."""
        has_escalated: bool = False
        has_handed_over: bool = False
        """The fallback gave the job to a person before a retry, and must not do so again."""
        is_handing_back: bool = False
        last_active: int | None = None
        last_tried: int | None = None
        """When a loop that was losing its turns last sent a call. It counts if that turn ends."""
        shadow_breaches: list[str] = field(default_factory=list)
        shadow_checked: int = 0

    def __init__(
        self,
        *,
        advanced: Behaviour,
        fallback: Behaviour,
        monitors: Iterable[Monitor] = (),
        scope: Scope = "run",
        back: Rearm | Dwell | None = None,
        immediate: bool = False,
        recovers: bool = False,
        shadow: bool = False,
        name: str = "simplex",
        version: int = 0,
    ) -> None:
        self.advanced = Saga(advanced, name="advanced")
        self.fallback = Saga(fallback, name="fallback")
        super().__init__(name, [self.advanced, self.fallback], version=version)
        require(isinstance(monitors, Iterable), name, "monitors", monitors, "Give a list.")
        self.monitors = [copy.copy(monitor) for monitor in monitors]
        self.scope, self.back = scope, back
        self.immediate, self.recovers, self.shadow = immediate, recovers, shadow

    def prepare(self, site: Site) -> None:
        self._id = site.switch(self.scope, self.back)
        # A control loop stays up, to take control back when its rule says so.
        self._loops = [node for node in self.advanced.iterate() if isinstance(node, Every)]
        is_endless = bool(self._loops)
        for loop in _last_resorts(self.fallback):
            loop.is_a_last_resort = True
        self._outlasts_its_fallback = is_endless and site.is_standing and not site.turns
        is_endless |= any(
            isinstance(n, Repeat) and n.times is None for n in self.advanced.iterate()
        )
        # A job is handed over once, but a loop must be made safe as often as it goes wrong.
        self._is_one_job = not (is_endless or site.is_standing or self.immediate)
        for monitor in self.monitors:
            if not isinstance(monitor, Monitor):
                raise site.error(
                    f"{type(monitor).__name__} is not a monitor. Wrap a check in bt.Invariant, "
                    "and a formula in bt.Holds."
                )
            if not (overrides(monitor, "check") or overrides(monitor, "judge")):
                raise site.error(f"{monitor.name} would never object. Define check() or judge().")
            if [other.name for other in self.monitors].count(monitor.name) > 1:
                raise site.error(f"two monitors are named '{monitor.name}'. Rename one.")
            site.note_settings(monitor)
            monitor.prepare(site)
        self._checking = [monitor for monitor in self.monitors if overrides(monitor, "check")]

    def enclose(self, child: Site) -> None:
        if child.node is self.fallback:
            child.no_reasoner = "a Simplex fallback"
            child.immediate |= self.immediate
            child.offer(Offer("why", None, lambda _: self.memory.why))
            if self.recovers and not self.immediate:
                child.submit_calls()
        else:
            # A new onset makes only the fallback new: what the advanced side did stays done.
            child.ignore_turns()
            if self.monitors or self.immediate:
                child.submit_calls(self._is_its_concern)

    def activation(self) -> int:
        onset: int = self.memory.onset
        return onset

    def diagram_facts(self) -> Facts:
        monitors = {
            monitor.name: monitor.in_words() + (", shadow" if self._is_shadow(monitor) else "")
            for monitor in self.monitors
            if isinstance(monitor, Monitor)
        }
        fallback = ["at once" if self.immediate else "after the undo"]
        fallback += ["recovers"] if self.recovers else []
        notes = ["unit-wide"] if self.scope == "unit" else []
        notes += [self.back.in_words()] if isinstance(self.back, Rearm | Dwell) else []
        sides = {"advanced": "not trusted", "fallback": ", ".join(fallback)}
        return {"family": "simplex", "note": ", ".join(notes), "monitors": monitors, "sides": sides}

    def wrapped_children(self) -> list[Behaviour]:
        return [self.advanced] if self.memory.why is None else []

    def update(self) -> Status:
        switch = self.context.watch.switch(self._id)
        if switch.is_engaged or self.memory.why is not None:
            is_on_a_side = self._follow(switch)
            self.context.watch.follow(self._id, self.memory.why)
            if not is_on_a_side:
                return RUNNING
        if self.memory.why is None and (status := self._run_advanced(switch)) is not None:
            return status
        if (status := self._run_fallback()) is not RUNNING:
            self.context.watch.follow(self._id, None)
        return status

    def judge(self, proposal: Proposal) -> tuple[str, str] | None:
        """After a switch, the advanced side has only clean-ups and resends. They are judged too."""
        if not self.advanced.site.contains(proposal.path):
            return self._judge_recovery(proposal)
        has_control, acts = self.memory.why is None, proposal.tool.effect != "none"
        if proposal.refusal:
            if has_control:
                why = f"what it offered instead is refused ({proposal.refusal})"
                self._switch(proposal.offers_of(self)[-1], Breach(why), proposal.summary())
            return None
        if not has_control and self.immediate and acts and proposal.may_have_happened:
            return self.name, "a resend must not overrule the fallback"
        duty = self._duty(self.context.watch.switch(self._id))
        for monitor in self.monitors:
            is_its_concern = monitor.judges(proposal.tool)
            if is_its_concern and (breach := _consult(monitor.name, monitor.judge, duty, proposal)):
                if not self._is_shadow(monitor):
                    if has_control:
                        self._repair_or_switch(monitor.name, breach, proposal)
                    return monitor.name, breach.reason
                self._record("simplex.shadowed", monitor.name, breach, proposal.summary())
        if acts and proposal.goes_out and not proposal.is_resend:
            if any(
                loop.is_losing_turns and loop.site.contains(proposal.path) for loop in self._loops
            ):
                self.memory.last_tried = self.context.instant
            else:
                self.memory.last_active, self.memory.last_tried = self.context.instant, None
        return None

    def halt(self) -> None:
        super().halt()
        self.memory.last_active = self.memory.last_tried = None
        self.context.watch.follow(self._id, None)

    def reopen(self) -> None:
        super().reopen()
        self.memory.last_active = self.memory.last_tried = None
        self.memory.has_escalated = False
        if self.memory.why is not None and (retried := self.context.watch.retried):
            self._follow_a_retry(retried)

    def _is_its_concern(self, tool: Tool) -> bool:
        return tool.effect != "none" or any(monitor.judges(tool) for monitor in self.monitors)

    def _follow_a_retry(self, retried: Retried) -> None:
        """Control goes back if it may, unless the fallback has yet to finish what stands."""
        watch, memory = self.context.watch, self.memory
        is_over = memory.has_handed_over or (self.fallback.has_succeeded and not self.recovers)
        questions = filter(None, map(self.context.questions.of, self.fallback.iterate()))
        has_asked = any(not question.is_rejected for question in questions)
        stands = memory.has_handed_over or self.fallback.is_committed or has_asked
        if is_over or not stands or (retried.not_acted and not self.recovers):
            objection = retried.release(self._id, by_monitor=memory.by_monitor)
            if objection and is_over:
                retried.refuse(*objection)
        if stands and not watch.switch(self._id).is_engaged:
            memory.has_handed_over = self._is_one_job
            if not retried.not_acted:
                retried.refuse(
                    "handed_over",
                    f"the fallback of '{self.name}' has asked a person or done something "
                    "irreversible, so the job may be done. Retry only if they have not acted, and "
                    "state that: --not-acted, or not_acted=True",
                )

    def _judge_recovery(self, proposal: Proposal) -> tuple[str, str] | None:
        """A fallback that does the job another way must not do for good what is done already."""
        if proposal.tool.effect == "irreversible" and self.advanced.is_committed:
            return self.name, "the advanced side has already done something irreversible"
        return None

    def _may_hand_back(self) -> bool:
        """The fallback keeps control until the advanced side can take it, and a brake is out."""
        context, first_calls = self.context, self.memory.first_calls
        is_braking = first_calls is None or any(
            call in first_calls for call in context.calls.unsettled(self.fallback)
        )
        return context.subtrees.is_calm(self.advanced) and not (self.immediate and is_braking)

    def _follow(self, switch: SwitchView) -> bool:
        """False while the run is between the sides."""
        context, memory = self.context, self.memory
        is_released = memory.why is not None and not switch.is_engaged
        if is_released and not memory.is_handing_back and self._may_hand_back():
            memory.is_handing_back = True
            stop(self.fallback)
        if memory.is_handing_back:
            if not context.subtrees.is_calm(self.fallback):
                return False
            context.subtrees.forget(self.fallback)
            context.subtrees.renew(self.fallback)
            context.subtrees.reopen(self.advanced)
            context.record(self, "simplex.returned", switch=self.name)
            memory = self.memory = self.Memory(
                onset=memory.onset, has_handed_over=memory.has_handed_over
            )
        if switch.is_engaged and memory.why is None:
            memory.by_monitor = switch.by_monitor
            self._leave_advanced(switch.why)
            context.record(self, "simplex.followed", switch=self.name, reason=switch.why)
        return True

    def _run_advanced(self, switch: SwitchView) -> Status | None:
        """None if control has passed to the fallback."""
        context, memory = self.context, self.memory
        if memory.last_active is None:
            memory.last_active = context.instant
        if self._checking and self._monitors_object(self._duty(switch)):
            return None
        try:
            status = self.run(self.advanced)
        except Exception as error:
            self._switch("", Breach(context.subtrees.contain(error, self.advanced)))
            return None
        if memory.last_tried and not any(loop.is_losing_turns for loop in self._loops):
            memory.last_active, memory.last_tried = memory.last_tried, None
            context.again()
        if self.immediate and (doubted := context.calls.in_doubt(self.advanced)):
            self._switch("", Breach(f"{doubted.tool} is in doubt"), doubted.summary())
            return None
        # Where it is urgent, do not wait for a saga inside to unwind before its failure shows.
        is_urgent = self.immediate or self.scope == "unit"
        if not (self.advanced.is_aborted or (is_urgent and is_doomed(self.advanced))):
            return status
        refused = context.calls.refusal(self.advanced)
        self._switch("", Breach(context.why), refused.summary() if refused else None)
        return None

    def _monitors_object(self, duty: Duty) -> bool:
        breached = []
        # Nothing re-arms a shadow monitor, so it looks only at what is new.
        since = max(duty.armed_at, self.memory.shadow_checked)
        for monitor in self._checking:
            is_shadow = self._is_shadow(monitor)
            told = duty._replace(armed_at=since) if is_shadow else duty
            if breach := _consult(monitor.name, monitor.check, told):
                if not is_shadow:
                    self._switch(monitor.name, breach)
                    return True
                breached.append(monitor.name)
                if monitor.name not in self.memory.shadow_breaches:
                    self._record("simplex.shadowed", monitor.name, breach, None)
        self.memory.shadow_breaches = breached
        if breached:
            self.memory.shadow_checked = self.context.position
        return False

    def _run_fallback(self) -> Status:
        context, why = self.context, self.memory.why
        if not (self.immediate or context.subtrees.is_calm(self.advanced)):
            return RUNNING
        if self.memory.has_handed_over:
            return self.fail(why)
        status = self.run(self.fallback)
        if self.immediate and self.memory.first_calls is None:
            self.memory.first_calls = [*context.calls.unsettled(self.fallback)]
            if not context.watch.switch(self._id).is_engaged:
                context.again()
        if status is FAILURE and not self.memory.has_escalated:
            self.memory.has_escalated = True
            context.undo.escalate(self, f"{why}; then the fallback failed: {context.why}")
        if self._outlasts_its_fallback:
            return RUNNING
        if status is SUCCESS and not self.recovers:
            if self.scope == "run":
                context.watch.finish(self._id)
            return self.fail(why)
        return status

    def _repair_or_switch(self, cause: str, breach: Breach, proposal: Proposal) -> None:
        try:
            instead = (
                None if breach.instead is None else proposal.offer(self, cause, breach.instead)
            )
        except Exception as error:
            problem = f"what it offered instead does not fit: {describe(error)}"
            self.context.watch.note_error(cause, problem)
            instead, breach = None, replace(breach, reason=f"{breach.reason}, and {problem}")
        if instead is None:
            self._switch(cause, breach, proposal.summary())
        else:
            self._record("simplex.repaired", cause, breach, proposal.summary(), instead=instead)

    def _switch(self, cause: str, breach: Breach, proposal: dict[str, Any] | None = None) -> None:
        """`cause` names the monitor. With none, the advanced side has failed."""
        why = f"{cause}: {breach.reason}" if cause else breach.reason
        self._record("simplex.switched", cause, Breach(why, breach.evidence), proposal)
        self.memory.by_monitor = bool(cause)
        self.context.watch.engage(self._id, why, by_monitor=self.memory.by_monitor)
        self._leave_advanced(why)

    def _leave_advanced(self, why: str) -> None:
        self.memory.why = why
        self.memory.onset += 1
        if self.advanced.status is RUNNING:
            self.advanced.abort(why)
            stop(self.advanced)

    def _record(
        self, kind: str, cause: str, breach: Breach, proposal: object, **more: object
    ) -> None:
        about: dict[str, object] = {
            "switch": self.name,
            "scope": self.scope,
            "property": cause or ADVANCED_SIDE,
        }
        about |= more
        about |= {"by_monitor": bool(cause)} if kind == "simplex.switched" else {}
        self.context.record(
            self, kind, **about, reason=breach.reason, evidence=breach.evidence, proposal=proposal
        )

    def _duty(self, switch: SwitchView) -> Duty:
        context, last_active = self.context, self.memory.last_active
        return Duty(
            context, switch.armed_at, context.instant if last_active is None else last_active
        )

    def _is_shadow(self, monitor: Monitor) -> bool:
        return self.shadow or monitor.shadow


def _last_resorts(node: Behaviour) -> Iterator[Every]:
    """The loops in it whose failure nothing in it would answer."""
    if isinstance(node, Every):
        yield node
    elif isinstance(node, Selector):
        yield from chain.from_iterable(map(_last_resorts, node.children[-1:]))
    elif isinstance(node, Saga | Composite) or getattr(node, "fails_with_its_child", False):
        yield from chain.from_iterable(map(_last_resorts, node.children))


def _consult(
    name: str, look: Callable[..., Breach | None], duty: Duty, *given: object
) -> Breach | None:
    try:
        breach = look(duty, *given)
    except Crowded:
        raise
    except Exception as error:
        problem = f"it could not be checked: {describe(error)}"
    else:
        if breach is None:
            return None
        if isinstance(breach, Breach):
            return replace(breach, reason=cleared(str(breach.reason)))
        problem = f"it returned {cleared(repr(breach))}, not a bt.Breach or None"
    duty.context.watch.note_error(name, problem)
    return Breach(problem)
