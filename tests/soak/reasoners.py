"""Reasoners that propose whatever they like: forbidden tools, repeats, cycles and nonsense."""

import json

TOOLS = [
    "pay", "pay", "wire", "wire", "hold", "book", "work", "read", "pump", "steer", "revoke",
    "nothing",
]  # fmt: skip
USAGE = {"model": "random", "input_tokens": 10, "output_tokens": 1}


class Reasoners:
    def __init__(self, random):
        self._random = random
        self._habit = self._new_call()

    def reply(self, attempt):
        """The ending and the details of its report."""
        if "garbled" in attempt.fate:
            ending, value = "done", {"amount": -1}
        elif attempt.tool == "scheme":
            ending, value = "done", {"tasks": self._tasks()}
        elif self._random.random() < 0.25:
            ending, value = "done", {"amount": 1}
        else:
            calls = [self._call() for _ in range(self._random.choice([1, 1, 2, 3]))]
            ending = "proposed"
            value = [call | {"arguments": json.dumps(call["arguments"])} for call in calls]
        return ending, {"result": json.dumps(value), "usage": USAGE}

    def _new_call(self):
        amount = self._random.choice([2, 3, 3, 5, 8, 8, 8, -1])
        return {"tool": self._random.choice(TOOLS), "arguments": {"amount": amount}}

    def _call(self):
        if self._random.random() < 0.6:
            self._habit = self._new_call()
        return self._habit

    def _tasks(self):
        random = self._random
        ids = random.sample("abcdef", random.choice([1, 2, 2, 3]))
        return [
            {"id": id, **self._call(), "after": [e for e in earlier if random.random() < 0.6]}
            for index, id in enumerate(ids)
            for earlier in [ids[:index] if random.random() < 0.95 else ids]
        ]
