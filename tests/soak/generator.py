"""Draws a random unit. Each draws on a random part of the catalogue, so rare mixes come up."""

from itertools import count

from tests.soak.spec import REASONERS, Approval, Node, Reflex, Spec, Tool

CONTROLS = {
    "steps": 5, "saga": 4, "retry": 3, "simplex": 4, "fallback": 1, "preempt": 2, "hold_off": 1,
    "parallel": 3, "sequence": 1, "selector": 1, "stock_parallel": 1, "inverter": 1, "optional": 2,
    "repeat": 2, "for_each": 1, "every": 1, "deadline": 2, "finally": 2, "modes": 2, "subsume": 2,
    "restrict": 1, "allowance": 1, "time_box": 2, "race": 2, "hand_over": 2,
    "loop": 2, "shield": 1, "react": 2, "subtree": 2,
}  # fmt: skip
LEAVES = {
    "act": 20, "condition": 1, "wait_until": 1, "wait": 2, "wait_for_signal": 1, "ask_person": 1,
    "raises": 1, "agent": 4, "plan": 2, "job": 2,
}  # fmt: skip
CALLED = {
    "pay": 4, "wire": 1, "hold": 5, "book": 4, "work": 1, "read": 1, "pump": 3, "revoke": 1,
    "steer": 2,
}  # fmt: skip


def some_of(random, weights, always, favoured=None):
    share = random.choice([0.3, 0.6, 1])
    some = {name: n for name, n in weights.items() if name in always or random.random() < share}
    return some | {name: n for name, n in (favoured or {}).items() if name in weights}


def one_of(random, weights):
    return random.choices([*weights], [*weights.values()])[0]


class Generator:
    def __init__(self, random, favoured):
        self.random, self.pick = random, random.choice
        self.controls = some_of(random, CONTROLS, ["steps"], favoured)
        self.leaves = some_of(random, LEAVES, ["act"], favoured)
        self.called = some_of(random, CALLED, ["book"], favoured)
        self._favoured = favoured
        self.tools = {tool.name: tool for tool in self._tools()}
        self.caution = favoured.get("caution") or random.choice([0, 0.1, 0.1, 0.5])
        self._numbers = count(1)
        self._may_reason = self._may_react = True

    def spec(self):
        pick = self.pick
        other = pick(["none", "none", "chore"] + ["standing"] * self._favoured.get("standing", 1))
        names = ["job"] if other == "none" else ["job", other]
        reflexes = [
            Reflex("leaked", "payments", has_onset_key=True, response=self._response("leaked")),
            Reflex("paused"),
            Reflex("halted", aborts=True, response=pick([None, self._response("halted")])),
            Reflex(
                "breached",
                "payments",
                response=pick([None, self._response("breached")]),
                strict=self._chance(0.4),
            ),
        ]
        return Spec(
            self.tools,
            {reflex.name: reflex for reflex in reflexes},
            [self._tree(name) for name in names],
            slots=pick([1, 2, 4, 32]),
            cap=pick([12] * self._favoured.get("low cap", 1) + [25, 60]),
            window=pick([10, 40] + [1000] * self._favoured.get("long window", 1)),
            pool=pick([12, 25] + [80] * self._favoured.get("large pool", 1)),
            lateness=self._favoured.get("lateness", 0.25),
        )

    def _chance(self, probability):
        return self.random.random() < probability

    def _approval(self):
        role = self.pick(["finance", "finance", "safety"])
        other = "safety" if role == "finance" else "finance"
        return Approval(
            self.pick([4, 15, 60]), self.pick([2, 8, 60]), role, people=self.pick([1, 2]),
            edits=self._chance(0.7), passes_to=self.pick([None, other]),
            asked_by=self.pick([None, None, "frank"]),
        )  # fmt: skip

    def _tools(self):
        pick, chance = self.pick, self._chance

        def tool(name, effect="reversible", **terms):
            resend = pick(["same-key", "same-key", "never", "idempotent"])
            if name == "steer" or chance(self._favoured.get("idempotent", 0)):
                resend = "idempotent"
            if name == "launch":
                resend = pick(["same-key", "same-key", "never"])
            lifetime = pick([None, 9, 14]) if resend == "same-key" else None
            doubt = {"key_lifetime": lifetime, "reconciles": effect != "none" and chance(0.4)}
            return Tool(name, effect, resend, pick([1, 2, 3, 4]), **doubt, **terms)

        approval = self._approval() if chance(0.7) else None
        payments = {"scope": "payments", "is_ruled": True}
        return [
            tool("pay", "irreversible", **payments, grant="small", approval=approval, spends=True),
            tool("wire", "irreversible", grant="always", repeats=chance(0.3)),
            tool("revoke", "irreversible", scope="payments", grant="small", strict=chance(0.2)),
            tool("hold", **payments, undo="free", takes=1, spends=chance(0.3)),
            tool("free", scope="payments", takes=-1, strict=chance(0.2)),
            tool("book", undo="unbook"),
            tool("unbook", is_ruled=chance(0.2)),
            tool("work"),
            tool("pump"),
            tool("steer", **payments),
            tool("read", "none"),
            tool("launch"),
            tool("retarget", is_ruled=chance(0.3)),
            tool("abort"),
            *(Tool(name, "none", "idempotent", pick([1, 3])) for name in REASONERS),
        ]

    def _response(self, name):
        tools = [self.pick(["revoke", "work", "book"]) for _ in range(self.pick([1, 2]))]
        acts = [self._node("act", **self._call(tool)) for tool in tools]
        return Node("steps", name, acts)

    def _tree(self, name):
        body = self._subtree(self.pick([1, 2, 2, 3, 3, 4]), is_urgent=False)
        if name == "standing":
            loop = self._node("every", self._node("optional", body), beat=self.pick([3, "sample"]))
            # With no loop the run can end, and the next start begins another.
            job = self.pick([loop, loop, body])
            body = self._simplex(job, 1, is_urgent=False) if self._chance(0.6) else job
        return Node(self.pick(["saga", "steps"]), name, [body])

    def _node(self, kind, *children, **terms):
        return Node(kind, f"n{next(self._numbers)}", [*children], terms)

    def _call(self, tool):
        terms = {"approval": None, "immediate": False, "again": False}
        return {"tool": tool, "amount": "price", **terms}

    def _leaf(self, is_urgent):
        pick, kind = self.pick, one_of(self.random, self.leaves)
        if kind in ("agent", "plan"):
            if self._may_reason:
                return self._reasoner(kind)
        elif kind == "job":
            return self._job()
        elif kind != "act":
            return self._node(kind, **({"time": pick([1, 4])} if kind == "wait" else {}))
        return self._act(is_urgent)

    def _act(self, is_urgent, **given):
        pick, immediate = self.pick, self._chance(0.05)
        # What must act at once may not be in a scope that a reflex closes.
        free = {name: n for name, n in self.called.items() if not self.tools[name].scope}
        terms = self._call(one_of(self.random, free if immediate or is_urgent else self.called))
        terms["amount"] = pick(["price", "price", "asked", 3]) if self._chance(0.98) else "invalid"
        terms["approval"] = self._approval() if self._chance(self.caution) else None
        return self._node("act", **terms | {"immediate": immediate} | given)

    def _job(self):
        update = Node("job_update", "update", terms=self._call("retarget"))
        cancel = Node("job_cancel", "cancel", terms=self._call("abort") | {"immediate": True})
        job = self._node("job", update, cancel, **self._call("launch"))
        return self._node("retry", job, tries=2, pause=0) if self._chance(0.3) else job

    def _command(self, is_urgent):
        """Mostly of a tool that is harmless to repeat."""
        if self._chance(0.15):
            return self._act(is_urgent)
        tools = ["pump", "pump", "work"] + ["steer"] * (0 if is_urgent else 3)
        return self._node("act", **self._call(self.pick(tools)))

    def _loop(self, is_urgent):
        pick, node = self.pick, self._node

        def turn(depth):
            shapes = ["command", "command", "deadline", "sense", "parallel", "or else", "retry"]
            match pick([*shapes, "pay", "any"]) if depth else "command":
                case "deadline":
                    return node("deadline", turn(depth - 1), time=pick([1, 3, 12]))
                case "sense":
                    first = pick([node("act", **self._call("read")), node("wait", time=1)])
                    return node("steps", first, turn(depth - 1))
                case "parallel":
                    return node("parallel", turn(depth - 1), turn(depth - 1), until="all")
                case "or else":
                    return node("fallback", turn(depth - 1), turn(depth - 1))
                case "retry":
                    return node("retry", turn(depth - 1), tries=2, pause=pick([0, 2]))
                case "pay":
                    return node("steps", node("act", **self._call("wire")), turn(depth - 1))
                case "any":
                    return self._subtree(1, is_urgent)
            return self._command(is_urgent)

        if self._chance(0.12):
            body = node("steps", node("act", **self._call("wire")), self._command(is_urgent))
        else:
            body = turn(pick([1, 2, 3]))
            body = node("optional", body) if self._chance(0.4) else body
        return node("every", body, beat=pick([3, "sample", "sample"]))

    def _reaction(self, is_urgent, other):
        """A choice that the alarm turns, where it is ticked again."""
        pick, node = self.pick, self._node

        def step():
            match pick(["harmless", "harmless", "pays", "again", "other"]):
                case "harmless":
                    return self._command(is_urgent)
                case "pays" | "again" as kind:
                    return self._act(is_urgent, again=kind == "again" and self._may_react)
            return other()

        def steps():
            return [step() for _ in range(pick([1, 1, 2, 3]))]

        first = node("condition")
        first = node("steps", first, *steps()) if self._chance(0.4) else first
        second = step() if self._chance(0.5) else node("steps", *steps())
        choice = node(pick(["fallback", "fallback", "selector"]), first, second)
        if self._chance(0.3):
            choice = pick([
                lambda: node("retry", choice, tries=2, pause=0),
                lambda: node("deadline", choice, time=12),
                lambda: node("saga", choice),
            ])()  # fmt: skip
        overruled = [self._command(is_urgent)] if self._chance(0.4) else []
        return node(
            "sequence", choice, *overruled, node("wait", time=pick([4, 30, 30])), reacts=True
        )

    def _own_state(self, child, is_urgent):
        """Its `amount` is an input, or is written by its first step. It may be given out too."""
        node, amount = self._node, self.pick([1, 2, 7, 9])
        body = [self._act(is_urgent, amount="asked"), child]
        self.random.shuffle(body)
        is_written = self._chance(0.5)
        body = node("steps", *[node("write", amount=amount)] * is_written, *body)
        subtree = node("subtree", body, amount=amount, input=5 if is_written else amount)
        if self._chance(0.5):
            return subtree
        return node("steps", subtree, self._act(is_urgent, amount="given"))

    def _reasoner(self, kind):
        permission = self.pick(["act", "act", "act", "ask", "read-only"])
        return self._node(
            kind,
            tools=[name for name in CALLED if name == "read" or self._chance(0.6)],
            permission=permission,
            asks=self._approval() if permission == "ask" else None,
            turns=self.pick([2, 4, 8]),
            calls=self.pick([None, 3]),
        )

    def _without_reasoners(self, depth, is_urgent):
        may_reason, self._may_reason = self._may_reason, False
        subtree = self._subtree(depth, is_urgent)
        self._may_reason = may_reason
        return subtree

    def _subtree(self, depth, is_urgent):
        if depth == 0 or self._chance(0.08):
            return self._leaf(is_urgent)
        pick, node = self.pick, self._node

        def one():
            return self._subtree(depth - 1, is_urgent)

        def some():
            return [one() for _ in range(pick([2, 2, 3]))]

        def often_a_saga():
            return node("saga", node("steps", *some())) if self._chance(0.4) else one()

        match kind := one_of(self.random, self.controls):
            case "steps" | "fallback" | "sequence" | "selector" | "stock_parallel":
                return node(kind, *some())
            case "saga":
                return node(kind, node("steps", *some()) if self._chance(0.5) else one())
            case "inverter" | "optional":
                return node(kind, one())
            case "preempt":
                return node("fallback", node("steps", node("condition"), one()), often_a_saga())
            case "time_box":
                return node("fallback", node("deadline", often_a_saga(), time=pick([1, 3])), one())
            case "race":
                # An alarm holds the first off again, which gives the second another chance.
                racers = [
                    node("fallback", node("while_true", node("condition")), self._leaf(is_urgent)),
                    node("steps", node("wait", time=pick([2, 4])), self._leaf(is_urgent)),
                ]
                race = node("race", *(racers if self._chance(0.7) else some()))
                return node("sequence", race, node("wait", time=pick([1, 30, 30])))
            case "hand_over":
                return self._simplex(one(), 0, is_urgent, hands_over=True)
            case "hold_off":
                return node("fallback", node("while_true", node("condition")), one())
            case "parallel":
                return node(kind, *some(), until=pick(["all", "all", "any"]))
            case "retry":
                return node(kind, often_a_saga(), tries=pick([2, 3]), pause=pick([0, 2]))
            case "repeat" | "for_each":
                return node(kind, one(), turns=pick([2, 2, 3]))
            case "every":
                return node(kind, one(), beat=pick([3, "sample"]))
            case "deadline":
                return node(kind, one(), time=pick([1, 3, 12]))
            case "finally":
                body, may_react, self._may_react = one(), self._may_react, False
                clean_up, self._may_react = one(), may_react
                return node(kind, body, clean_up)
            case "loop":
                return self._loop(is_urgent)
            case "shield":
                return self._simplex(self._loop(is_urgent), 0, is_urgent, is_a_shield=True)
            case "react":
                return self._reaction(is_urgent, one)
            case "subtree":
                twins = [self._own_state(one(), is_urgent) for _ in range(pick([1, 2]))]
                return node("parallel", *twins, until="all") if twins[1:] else twins[0]
            case "modes":
                modes = ["deterministic", "human"]
                branches = {mode: self._without_reasoners(depth - 1, is_urgent) for mode in modes}
                return node(kind, *(Node("saga", mode, [branches[mode]]) for mode in modes))
            case "subsume":
                reflexes = self.random.sample(["leaked", "paused", "halted"], pick([1, 1, 2]))
                return node(kind, one(), reflexes=reflexes)
            case "restrict":
                limit = pick(
                    [{"up_to": "reversible"}, {"tools": ["book", "hold", "pay", *REASONERS]}]
                )
                return node(kind, one(), **limit)
            case "allowance":
                return node(kind, one(), calls=pick([1, 3]), time=pick([None, 8]))
            case _:
                return self._simplex(one(), depth - 1, is_urgent)

    def _simplex(self, advanced, depth, is_urgent, hands_over=False, is_a_shield=False):
        pick, immediate = self.pick, self._chance(0.1 if hands_over else 0.4)
        fallback = self._without_reasoners(depth, is_urgent or immediate)
        if hands_over:
            is_a_question = self._chance(0.25)
            fallback = (
                self._node("ask_person")
                if is_a_question
                else self._node("act", **self._call("wire"))
            )
        if is_a_shield:
            may_reason, self._may_reason = self._may_reason, False
            fallback, self._may_reason = self._loop(is_urgent or immediate), may_reason
        monitors = {
            "cool": True,
            "room": pick([6, 15]),
            "fresh": pick([4, 15]),
            "steady": 2,
            "timely": pick([3, 9]),
            "look_ahead": {"period": pick([1, 2]), "delay": pick([0, 2])},
        }
        odds = {name: self._favoured.get(name, 0.3) for name in monitors}
        return self._node(
            "simplex",
            Node("saga", "advanced", [advanced]),
            Node("saga", "fallback", [fallback]),
            monitors={name: terms for name, terms in monitors.items() if self._chance(odds[name])},
            # With "blindly" a monitor makes an offer without asking if that is safe.
            repairs=pick([None, "blindly", "well", "well"]),
            scope=pick(["run", "run", "unit"]),
            back=pick([None, "rearm", "rearm", "dwell", "dwell"]),
            dwell=pick([2, 6]),
            immediate=immediate,
            recovers=not hands_over and self._chance(0.4),
        )
