"""How an application's policy picks one strategy for each run."""

from collections.abc import Mapping
from enum import Enum

import bt_exec as bt
from bt_exec.strategies._terms import Function


def choose(
    policy: Function,
    options: Mapping[str, bt.Behaviour],
    *,
    otherwise: bt.Behaviour | None = None,
    name: str = "choose",
) -> bt.Behaviour:
    """Run the option that `policy` names, or `otherwise` if it names none.

    The choice is recorded and then holds: a failure never falls through to another option.
    """
    if not (isinstance(options, Mapping) and options):
        raise bt.DefinitionError(f"{name}: options is {options!r}. Map names to subtrees.")
    branches = {_label(key): bt.Steps(do, name=_label(key)) for key, do in options.items()}
    default = None if otherwise is None else bt.Steps(otherwise, name="otherwise")
    return Choice(name, policy, branches, default)


class Choice(bt.Node):
    fails_with_its_child = True

    def __init__(
        self,
        name: str,
        policy: Function,
        branches: Mapping[str, bt.Behaviour],
        default: bt.Behaviour | None,
    ) -> None:
        super().__init__(name, [*branches.values(), *filter(None, [default])])
        self._function = policy
        self._branches = branches
        self._default = default

    def prepare(self, site: bt.Site) -> None:
        self._policy = site.bind(self._function)

    def diagram_facts(self) -> dict[str, str]:
        name = getattr(self._function, "__name__", "<lambda>")
        return {"note": "one of these" + ("" if name == "<lambda>" else f", by {name}")}

    def update(self) -> bt.Status:
        context = self.context
        if (chosen := context.stashed(self, "chosen")) is None:
            chosen = _label(self._policy(context))
            context.stash(self, "chosen", chosen)
            context.record(self, "strategy.chosen", chosen=chosen)
        if (branch := self._branches.get(chosen, self._default)) is None:
            return self.fail(f"{self.name} has no option '{chosen}'")
        return self.run(branch)


def _label(key: object) -> str:
    return str(key.value if isinstance(key, Enum) else key)
