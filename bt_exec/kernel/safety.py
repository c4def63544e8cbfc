"""How the answer of a safety check is read: only a plain True or False counts (law 6)."""

from bt_exec.kernel.world import World
from bt_exec.model.codec import holds_nan
from bt_exec.model.errors import Error, brief


def truth(answer: object, world: World | None = None, *inputs: object) -> bool:
    """Raises if the answer is anything else, or if NaN went into it: `nan > limit` is False."""
    if answer not in (True, False):
        raise Error(f"it returned {brief(repr(answer), 60)}, not True or False")
    if (world and world.read_nan()) or any(map(holds_nan, inputs)):
        raise Error("it read NaN")
    return bool(answer)
