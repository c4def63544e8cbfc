"""The wrapper: an action is a proposal to a unit, and the environment gets the unit's command."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy, deepcopy
from operator import attrgetter
from typing import Any, Self, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import RecordConstructorArgs
from pydantic import ValidationError

from bt_exec.adapters.gymnasium.episode import Decision, Episode
from bt_exec.adapters.gymnasium.shortcut import Shortcut
from bt_exec.adapters.gymnasium.spaces import NotWhole, layout_of
from bt_exec.drivers.simulator.simulator import Simulator
from bt_exec.kernel.build.program import program_of
from bt_exec.model.clock import SECOND, Duration, positive_span
from bt_exec.model.errors import DefinitionError, Error, brief, describe, require
from bt_exec.model.signal import Signal
from bt_exec.model.tool import Tool
from bt_exec.model.unit import Unit

Env = gymnasium.Env[Any, Any]
ToSignal = Callable[[Any, Any], Signal | Sequence[Signal]]
ToAction = Callable[[Any], Any]

HOLD = "hold"


class Shield(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Runs `unit` on the simulator, a `period` for each step, and reports in `info["shield"]`.

    At each step the unit gets `signal(observation, action)`: by default, its signal that has
    fields of those names. `commands` maps each tool that drives the environment to a function
    from its arguments to an action: by default, the tools that take an `action`.

    A step with no command raises, unless `idle` is an action to apply then, or "hold" to apply
    the last one again.
    """

    def __init__(
        self,
        env: Env,
        unit: Unit | Callable[[], Unit],
        *,
        period: Duration | None = None,
        signal: ToSignal | None = None,
        commands: Mapping[Tool | str, ToAction] | None = None,
        idle: Any = None,
    ) -> None:
        require_env(env, "Shield")
        gymnasium.Wrapper.__init__(self, env)
        built = unit() if callable(unit) else unit
        require(isinstance(built, Unit), "Shield", "unit", built, "Give a bt.Unit.")
        is_right = signal is None or (callable(signal) and not isinstance(signal, type))
        advice = "Give a function of an observation and an action."
        require(is_right, "Shield", "signal", signal, advice)
        self.unit: Unit = built
        self._is_as_usual = signal is None and commands is None
        self.signal: ToSignal = signal or _usual_signal(built)
        self._commands = _commands_of(built, commands)
        self._period = period_of(env, period)
        self._actions = layout_of(env.action_space)
        self._holds = isinstance(idle, str) and idle == HOLD
        self._idle = None if idle is None or self._holds else self._in_the_space(idle, "idle")
        self._seed: int | None = None
        self._episode: Episode | None = None
        self._shortcut: Shortcut | None = None
        self._unrecorded: list[tuple[Any, Any, Any, str]] = []
        """Of each step by the shortcut: the observation, both actions and who had control."""
        self._observation: Any = None
        self._applied: Any = None
        # Each wrapper above makes a deep copy of the spec, which leaves only a function as it is.
        RecordConstructorArgs.__init__(
            self, unit=lambda: built, period=period, signal=signal,
            commands=commands and self._commands, idle=idle, _disable_deepcopy=True,
        )  # fmt: skip

    @property
    def simulator(self) -> Simulator:
        """That of the latest episode, until the next `reset`."""
        return self._recorded().simulator

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._seed, self._episode, self._unrecorded = seed or 0, None, []
        self._shortcut = Shortcut.of(self.unit, self._period) if self._is_as_usual else None
        self._observation, self._applied = _copy(observation), None
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        proposed = self._proposal(action)
        quick = self._shortcut and self._shortcut.decide(self._observation, proposed)
        decision = quick or self._recorded().decide(self._signals(self._observation, proposed))
        self._applied = applied = self._action_for(decision)
        if quick:
            self._unrecorded.append((self._observation, _copy(proposed), applied, quick.control))
        observation, reward, terminated, truncated, info = self.env.step(_copy(applied))
        self._observation = _copy(observation)
        report = {
            "intervened": decision.control != "advanced" or not self._is_as(proposed, applied),
            "control": decision.control,
            "switched": decision.has_switched,
            "monitor": decision.objection.monitor,
            "reason": decision.objection.reason,
            "applied": _copy(applied),
        }
        if proposed is not None:
            report["proposed"] = proposed
        return observation, reward, terminated, truncated, {**info, "shield": report}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The copy shares the unit, which holds nothing of any episode."""
        twin = memo[id(self)] = object.__new__(type(self))
        shared = (self.unit, self._saved_kwargs, self._commands)
        memo |= {id(part): part for part in shared}
        memo[id(self._shortcut)] = copy(self._shortcut)
        if self._episode:
            memo[id(self._episode.simulator)] = self._episode.simulator.fork()
        vars(twin).update(deepcopy(vars(self), memo))
        return twin

    def _recorded(self) -> Episode:
        """The kernel catches up, and decides the rest of the episode."""
        if self._seed is None:
            raise ResetNeeded("the shield has no episode yet. Call reset() first.")
        if self._episode is None:
            self._episode = Episode(self.unit, self._commands, self._period, self._seed)
            steps, shortcut = self._unrecorded, self._shortcut
            self._unrecorded, self._shortcut = [], None
            for number, (observation, proposed, applied, control) in enumerate(steps):
                assert shortcut
                with shortcut.as_it_was(applied):
                    again = self._episode.decide(self._signals(observation, proposed))
                if again.control != control or not self._is_as(applied, self._action_for(again)):
                    self._seed = None
                    raise Error(
                        f"step {number} came out otherwise when it was recorded. Make the "
                        "functions of the look-ahead and the dwell pure, and call reset()."
                    )
        return self._episode

    def _proposal(self, action: Any) -> Any:
        """In the space's own types, so that the monitors judge what would be applied."""
        try:
            return self._actions.take(action)
        except NotWhole:
            return None
        except ValueError as error:
            raise Error(
                f"the action {brief(repr(action), 80)} does not fit {self.action_space}: {error}."
            ) from None

    def _is_as(self, proposed: Any, applied: Any) -> bool:
        as_json = self._actions.as_json
        return proposed is not None and bool(as_json(proposed) == as_json(applied))

    def _signals(self, observation: Any, proposed: Any) -> Sequence[Signal]:
        try:
            made = self.signal(observation, _copy(proposed))
        except ValidationError as error:
            raise Error(f"this step does not fit {error.title}: {describe(error)}.") from None
        signals: Sequence[Any] = made if isinstance(made, list | tuple) else [made]
        if not (signals and all(isinstance(each, Signal) for each in signals)):
            raise DefinitionError(
                f"Shield: signal returned {brief(repr(made), 80)}. Return one bt.Signal or several."
            )
        return signals

    def _action_for(self, decision: Decision) -> Any:
        if decision.command:
            tool, arguments = decision.command
            return self._in_the_space(self._commands[tool](arguments), f"the command of {tool}")
        if (action := self._applied if self._holds else self._idle) is not None:
            return action
        advice = "There is none to hold." if self._holds else "To go on at such times, give idle=."
        raise Error(
            f"the unit '{self.unit.name}' sent no command, so the environment has not moved. "
            f"{decision.objection.reason} {advice}"
        )

    def _in_the_space(self, action: Any, what: str) -> Any:
        try:
            if self._actions.contains(taken := self._actions.take(action)):
                return taken
            cause = ""
        except ValueError as error:
            cause = f": {error}"
        raise Error(f"{what} is {brief(repr(action), 80)}, not in {self.action_space}{cause}.")


def require_env(env: object, where: str) -> None:
    advice = "Give a gymnasium.Env. Of a vector environment, wrap each one within it."
    require(isinstance(env, gymnasium.Env), where, "env", env, advice)


def period_of(env: Env, period: Duration | None) -> int:
    """In microseconds. Gymnasium has no one name for the time that a step takes."""
    if period is None:
        stated = (getattr(env.unwrapped, name, None) for name in ("dt", "tau"))
        period = next(
            (float(each) for each in stated if isinstance(each, float | np.floating)), None
        )
    return SECOND if period is None else positive_span(period, "period")


def _usual_signal(unit: Unit) -> ToSignal:
    heard = (route.signal for route in program_of(unit).routes.values())
    kinds = [kind for kind in heard if {"observation", "action"} <= kind.model_fields.keys()]
    if len(kinds) != 1:
        raise DefinitionError(
            f"Shield: the unit '{unit.name}' takes {len(kinds) or 'no'} signals with the fields "
            "observation and action. Declare one, or give signal=, a function of those two."
        )
    kind: Callable[..., Signal] = kinds[0]
    return lambda observation, action: kind(observation=observation, action=action)


def _commands_of(unit: Unit, given: Mapping[Tool | str, ToAction] | None) -> dict[str, ToAction]:
    tools = {name: contract.tool for name, contract in program_of(unit).contracts.items()}
    if given is None:
        acting = (tool for tool in tools.values() if tool.effect != "none")
        given = {
            t: attrgetter("action") for t in acting if "action" in t.arguments_type.model_fields
        }
        if not given:
            raise DefinitionError(
                f"Shield: the unit '{unit.name}' has no tool with an effect that takes an action. "
                "Declare one, or give commands={tool: a function from its arguments to an action}."
            )
    is_right = isinstance(given, Mapping) and given and all(map(callable, given.values()))
    advice = "Map each tool to a function from its arguments to an action."
    require(is_right, "Shield", "commands", given, advice)
    commands = {tool.name if isinstance(tool, Tool) else tool: to for tool, to in given.items()}
    for name in commands:
        advice = f"The tools of '{unit.name}' are: {', '.join(tools)}."
        require(name in tools, "Shield", "a tool in commands", name, advice)
    return commands


def _copy(value: Any) -> Any:
    """Environments and policies both write into arrays that they have handed on."""
    if isinstance(value, np.ndarray):
        return value.copy()
    return value if isinstance(value, np.generic) else deepcopy(value)
