"""A unit that talks, as plain data: with callers of a gateway, with users, or with a sender."""

from dataclasses import dataclass

from tests.soak.spec import Tool

PROMPTS = ("serve", "serve summary")
OFFERED = ("read", "hold", "pay", "wire")
CUSTOMERS = ("c1", "c2")
CONTEXT = 600
"""Of a chat, in tokens of three bytes."""
COSTS = (1, 1, 3)
FILTH = " Filth."
"""The provider turns away each request that holds it."""
YES = ("yes", "Yes!")
WRAPPERS = ("saga", "subsume", "simplex", "deadline", "retry", "hold_off")
REWINDING = (("saga", "hold_off"), ("deadline", "saga", "retry"))
"""Nests in which the work is undone and then goes on."""


@dataclass(frozen=True)
class Terms:
    theme: str
    tools: dict[str, Tool]
    around: tuple[str, ...]
    """What is around the gateway, the chat or the waits, from the inside out."""
    is_in_a_job: bool
    """Its tree starts on a signal of its own, and the gateway or the chat is a node of that."""
    again: bool
    idle: int
    joins_for: int
    slots: int
    cap: int
    confirms: bool
    answers_once: bool
    apologises: bool
    purse: int
    """The limit of the budget for requests, in each `window` of seconds."""
    window: int
    most: int | None
    """What one request is declared to cost at most."""
    allowance: int | None
    """What the requests of one chat may cost."""
    lateness: float = 0.25

    @classmethod
    def drawn(cls, random, theme):
        pick = random.choice

        def tool(name, effect, **more):
            resend = pick(["same-key", "same-key", "never", *["idempotent"] * 3 * (name == "free")])
            reconciles = effect != "none" and random.random() < 0.4
            return Tool(name, effect, resend, pick([1, 2, 4]), reconciles=reconciles, **more)

        tools = [
            tool("read", "none"),
            tool("hold", "reversible", undo="free"),
            tool("free", "reversible"),
            tool("pay", "irreversible"),
            tool("wire", "irreversible", repeats=random.random() < 0.3),
            tool("say", "irreversible"),
            *(Tool(name, "none", "idempotent", 2) for name in PROMPTS),
        ]
        wrappers = [*WRAPPERS, *["repeat"] * (theme == "gateways")]
        around = tuple(random.sample(wrappers, pick([0, 1, 1, 2, 3])))
        around = around if random.random() < 0.85 else pick(REWINDING)
        may_idle_long = theme == "gateways" and "hold_off" not in around
        return cls(
            theme,
            {each.name: each for each in tools},
            around=around,
            is_in_a_job=theme != "letters" and random.random() < 0.25,
            again=theme != "letters" or random.random() < 0.7,
            idle=pick([6, 20, 60, *[400, 400] * may_idle_long]),
            joins_for=pick([8, 40, 1000]),
            slots=pick([1, 4, 32]),
            cap=pick([25, 1000]),
            confirms=random.random() < 0.7,
            answers_once=random.random() < 0.2,
            apologises=random.random() < 0.7,
            purse=pick([8, 8, 1000, 1000, 1000]),
            window=pick([15, 60]),
            most=pick([None, None, max(COSTS)]),
            allowance=pick([None, None, None, 10]),
        )

    @property
    def is_polled(self):
        """A long wait then costs a step for each second of it."""
        return "hold_off" in self.around

    @property
    def offered(self):
        """A caller may take a `hold` back itself, where nothing above would."""
        may_undo = self.theme == "gateways" and not {"saga", "simplex"} & {*self.around}
        return (*OFFERED, *["free"] * may_undo)

    def is_harmless(self, name):
        """To make it anew does no harm."""
        return name == "read" or self.tools[name].resend == "idempotent"

    def is_final(self, name):
        """A caller's repeat of it is not meant as another call."""
        return self.tools[name].effect == "irreversible" and not self.tools[name].repeats

    def outline(self):
        plain = {name: value for name, value in vars(self).items() if name != "tools"}
        return [str(plain), *map(str, self.tools.values())]
