"""The usual unit of a shield: one Simplex, with the policy above a fallback controller."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from py_trees.behaviour import Behaviour
from pydantic import Field, create_model

from bt_exec.adapters.gymnasium.episode import SignalOfSpaces
from bt_exec.adapters.gymnasium.shield import Env, Shield, period_of, require_env
from bt_exec.adapters.gymnasium.shortcut import USUAL, Fallback, Usual
from bt_exec.adapters.gymnasium.spaces import Layout, field_for, layout_of
from bt_exec.kernel.build.program import program_of
from bt_exec.model.call import Refused
from bt_exec.model.clock import SECOND, Duration
from bt_exec.model.errors import DefinitionError, Error, brief, require
from bt_exec.model.signal import Envelope, Signal
from bt_exec.model.tool import Tool
from bt_exec.model.unit import Unit
from bt_exec.nodes.assurance.look_ahead import LookAhead
from bt_exec.nodes.assurance.simplex import Simplex
from bt_exec.nodes.control.composites import Steps
from bt_exec.nodes.control.every import Every
from bt_exec.nodes.leaves.act import Act
from bt_exec.nodes.leaves.wait_until import WaitUntil
from bt_exec.sdk import Dwell, Monitor, Rearm

Controller = Callable[[Any], Any]
Plant = Callable[[Any, Any, float], Any]
Repair = Callable[[Any, Any], Any]
Check = Callable[[Any], Any]


@dataclass(slots=True)
class _Imagined:
    """A command in a roll-out, which has too many to validate each."""

    action: Any

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        yield "action", self.action


def shielded(
    env: Env,
    *,
    fallback: Controller,
    plant: Plant | None = None,
    safe: Check | None = None,
    at_rest: Check | None = None,
    repair: Repair | bool = False,
    monitors: Iterable[Monitor] = (),
    back: Rearm | Dwell | None = None,
    period: Duration | None = None,
    idle: Any = None,
    actuator: Callable[[Any], object] | None = None,
) -> Shield:
    """`env` under a Simplex whose `fallback` is a function from an observation to an action.

    `plant(observation, action, seconds)` and `safe(observation)` make a `bt.LookAhead`, which
    rolls the fallback out until it is `at_rest`, if that is given. With `repair`, an unsafe action
    gives way to the nearest safe one toward the fallback's, or to `repair(observation, action)`.
    Other `monitors`, and the rule that hands control `back`, see a world with the fields
    `observation` and `measured`.

    On an executive, the unit gives each command to `actuator(action)`.
    """
    require_env(env, "shielded")
    require(callable(fallback), "shielded", "fallback", fallback, "Give a function.")
    optional = {"plant": plant, "safe": safe, "at_rest": at_rest}
    for role, given in (optional | {"actuator": actuator}).items():
        require(given is None or callable(given), "shielded", role, given, "Give a function.")
    is_a_repair = callable(repair) or isinstance(repair, bool)
    require(is_a_repair, "shielded", "repair", repair, "Give True, or a function.")
    require(isinstance(monitors, Iterable), "shielded", "monitors", monitors, "Give a list.")
    unit, step, act = _declared(env, actuator, back.role if isinstance(back, Rearm) else None)
    watching = [*monitors]
    if plant and safe:
        actions, seconds = layout_of(env.action_space), period_of(env, period) / SECOND
        watching.append(_look_ahead(act, actions, seconds, fallback, plant, safe, at_rest, repair))
    elif any(optional.values()) or repair or not watching:
        raise DefinitionError(
            "shielded: a look-ahead needs both plant= and safe=. Give those, or only monitors=."
        )

    trusted = Fallback(fallback)

    @unit.standing()
    def control() -> Behaviour:
        proposed = Act(act, lambda sample: {"action": sample.action}, name="policy")
        known_safe = Act(
            act, lambda world: {"action": trusted.act(world.observation)}, name="control"
        )
        simplex = Simplex(
            name="shield",
            advanced=Every(step, proposed),
            fallback=Every(step, known_safe),
            monitors=watching,
            immediate=True,
            back=back,
        )
        return Steps(WaitUntil(is_observed), simplex)

    shield = Shield(env, unit, period=period, idle=idle)
    if plant and len(watching) == 1 and isinstance(look_ahead := watching[0], LookAhead):
        version, observations = program_of(unit).version, layout_of(env.observation_space)
        USUAL[unit] = Usual(version, period_of(env, period), act, look_ahead, trusted, observations)
    return shield


def is_observed(world: Any) -> bool:
    return world.measured is not None


def _declared(
    env: Env, actuator: Callable[[Any], object] | None, role: str | None
) -> tuple[Unit, type[Signal], Tool]:
    """The unit with its world, its one signal and its one tool. Nobody has the `role` yet."""
    observed = field_for(env.observation_space)
    world = create_model(
        "Observed",
        observation=(observed, Field(default_factory=layout_of(env.observation_space).zero)),
        measured=(datetime | None, None),
    )
    step = create_model(
        "Step",
        __base__=SignalOfSpaces,
        __cls_kwargs__={"type": "env.step"},
        observation=(observed, ...),
        action=(field_for(env.action_space) | None, ...),
    )
    command = create_model("Command", action=(field_for(env.action_space, bounded=True), ...))
    name = env.unwrapped.spec.id if env.unwrapped.spec else type(env.unwrapped).__name__
    unit = Unit(re.sub(r"[^\w.-]", "-", name), world=world, roles={role: ()} if role else None)

    @unit.reducer(on=step, order="observation")
    def observe(world: Any, signal: Any, envelope: Envelope) -> None:
        world.observation, world.measured = signal.observation, envelope.time

    def act(arguments: command) -> None:  # type: ignore[valid-type]
        if actuator is None:
            raise Refused("nothing is there to act on. Give shielded() an actuator=")
        actuator(arguments.action)  # type: ignore[attr-defined]

    return unit, step, unit.tool(act, effect="reversible", resend="idempotent")


def _look_ahead(
    act: Tool,
    actions: Layout,
    period: float,
    fallback: Controller,
    plant: Plant,
    safe: Check,
    at_rest: Check | None,
    repair: Repair | bool,
) -> LookAhead:
    def imagined(state: Any) -> _Imagined:
        """A roll-out must not count on a command that the gate would refuse."""
        if not actions.contains(action := actions.take(fallback(state))):
            raise Error(f"the fallback gives {brief(repr(action), 80)}, which is not in the space")
        return _Imagined(action)

    def offer(state: Any, command: Any) -> dict[str, Any] | None:
        action = repair(state, command.action) if callable(repair) else None
        return None if action is None else {"action": action}

    return LookAhead(
        "look-ahead",
        act,
        state=lambda world: world.observation,
        measured=lambda world: world.measured,
        plant=lambda state, command, time: plant(state, command.action, time.total_seconds()),
        safe=safe,
        period=period,
        fallback=imagined,
        at_rest=at_rest or (lambda state: True),
        repair=offer if callable(repair) else repair,
    )
