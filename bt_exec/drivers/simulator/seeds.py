"""Seeds as people give them."""

from numbers import Integral, Real

from bt_exec.model.errors import DefinitionError, brief


def whole_seed(seed: object) -> int:
    """A row of a data frame turns 5 into 5.0, which must still have the luck of 5."""
    if isinstance(seed, Real) and not isinstance(seed, bool) and float(seed % 1) == 0:
        return int(seed) if isinstance(seed, Integral) else int(float(seed))
    raise DefinitionError(f"seed is {brief(repr(seed), 80)}. Give a whole number.")
