"""The simulator's arguments as people give them: lengths as text, seeds out of a data frame."""

from numbers import Integral, Real

from bt_exec.model.clock import Duration, span
from bt_exec.model.errors import DefinitionError, brief


def microseconds(length: Duration, what: str) -> int:
    if not isinstance(length, str):
        return span(length, what)
    # Scenarios are built on the simulator, so this cannot be imported before it.
    from bt_exec.drivers.scenario.values import length_of

    try:
        return span(length_of(length), what)
    except ValueError as error:
        raise DefinitionError(f"{what}: {error}.") from None


def whole_seed(seed: object) -> int:
    """A row of a data frame turns 5 into 5.0, which must still have the luck of 5."""
    if isinstance(seed, Real) and not isinstance(seed, bool) and float(seed % 1) == 0:
        return int(seed) if isinstance(seed, Integral) else int(float(seed))
    raise DefinitionError(f"seed is {brief(repr(seed), 80)}. Give a whole number.")
