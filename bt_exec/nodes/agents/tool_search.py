"""How an agent with many tools finds the few that it needs."""

import math
import re
from collections import Counter
from collections.abc import Iterable

from pydantic import BaseModel, Field

from bt_exec.model.reasoner import ToolSpec

MOST_FOUND = 5
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_A-Za-z]+")


class Query(BaseModel, extra="forbid"):
    query: str = Field(max_length=1_000, description="A few words on what the tool should do.")


FIND_TOOLS = ToolSpec(
    "find_tools",
    "There are more tools than you can see. Search them, and those found become yours to call.",
    Query.model_json_schema(),
)


class ToolIndex:
    """Ranks by the words that a query shares with a tool, rare words and names counting most."""

    def __init__(self, specs: Iterable[ToolSpec]) -> None:
        self._tools = [
            (spec, _words(spec.name), _words(f"{spec.name} {spec.description}")) for spec in specs
        ]
        self._frequency = Counter(word for _, _, words in self._tools for word in words)

    def find(self, query: str) -> list[ToolSpec]:
        weights = {
            word: math.log(1 + len(self._tools) / self._frequency[word])
            for word in sorted(_words(query))
            if word in self._frequency
        }
        scored = [
            (sum(w * ((word in words) + (word in name)) for word, w in weights.items()), spec)
            for spec, name, words in self._tools
        ]
        best = sorted(scored, key=lambda pair: (-round(pair[0], 6), pair[1].name))
        return [spec for score, spec in best[:MOST_FOUND] if score]


def _words(text: str) -> set[str]:
    return {word.casefold().removesuffix("s") for word in _WORD.findall(text)} - {""}
