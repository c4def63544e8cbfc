"""Where signals come from. Their clocks differ, their mail is slow, and they may send it twice."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from tests.soak.spec import SECOND, SECRET, SKEW

FAR_AHEAD = [45, 86_400, 10 * 365 * 86_400]
DELAYS = [0, 0, 0, 0.5, 0.5, 2, 2, 6, 14, 24]


@dataclass(frozen=True)
class Letter:
    """A signal, with the truth about it: when it was `made`, and the `error` of its clock."""

    id: str
    source: str
    type: str
    data: dict = field(compare=False)
    made: int
    error: int | None
    """None if it states no time."""

    @property
    def text(self):
        event = {"specversion": "1.0", "id": self.id, "source": self.source, "type": self.type}
        if self.error is not None:
            stated = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=self.made + self.error)
            event["time"] = stated.isoformat()
        return json.dumps(event | {"data": self.data})


class Senders:
    def __init__(self, random):
        self._random, self._written = random, 0
        slowest = -random.choice([0, SKEW // 2, SKEW])
        self._errors = {
            source: slowest + random.choice([0, 1, SKEW // 2, SKEW])
            for source in ("north", "south")
        }
        self._errors["desk"] = None
        if random.random() < 0.4:
            self._errors["wild"] = random.choice(FAR_AHEAD)

    def letter(self, type, data, now, source="desk"):
        self._written += 1
        error = self._errors[source]
        return Letter(f"s{self._written}", source, type, data, now, error and error * SECOND)

    def report(self, type, now):
        """A breach or an all-clear from any sender, with how long it will be on its way."""
        source = self._random.choice([*self._errors])
        return self.letter(type, {"site": 1}, now, source), self._random.choice(DELAYS)

    def order(self, number, now):
        """Now and then its secret's field is misspelt, which makes it invalid."""
        name = "card" if self._random.random() < 0.95 else self._random.choice(["crad", "Card"])
        data = {"order": number, "amount": self._random.randint(1, 10), name: SECRET}
        return self.letter("go", data, now)
