"""How a model's adapter says that a reply never came whole."""

from typing import Self


class CutShort(str):
    """What there is of the reply. However whole it looks, it is rejected for its `cause`."""

    cause: str

    def __new__(cls, text: str, cause: str = "") -> Self:
        reply = super().__new__(cls, text)
        reply.cause = cause
        return reply
