"""The world and the roles, worked out from the inputs alone."""

from collections import Counter, defaultdict

from tests.soak.checker.facts.things import Report
from tests.soak.spec import HIGHEST_PRICE, ROLES


class OfTheWorld:
    def __init__(self):
        super().__init__()
        self.world = defaultdict(bool, level=0, measured=None, epoch=0)
        self.roles = {role: set(people) for role, people in ROLES.items()}
        self.calm_since, self.onsets, self.fired = None, Counter(), Counter()
        self.seen, self.durable, self.unread_breaches = set(), {}, {}
        self.price, self.job_endings = 5, {}
        self.samples, self.newest_sample, self.alarms = {}, 0, 0
        """The place of each sample by its number, the latest, and how often the alarm changed."""
        self.reports, self.standing_breaches = [], []
        """Those that were taken, and the breaches among them since the last all-clear."""

    def holds(self, reflex):
        return self.world[reflex] and not self.release.has(f"reflex {reflex}", "drop")

    def closing(self, tool):
        """The reflexes that close its scope now."""
        is_scoped = tool.scope and not self.release.has(f"scope of {tool.name}", "drop")
        reflexes = self.spec.reflexes.values() if is_scoped else ()
        return [each for each in reflexes if each.closes == tool.scope and self.holds(each.name)]

    def report_of(self, letter):
        durable = self.durable[letter.id]
        true_time = durable if letter.error is None else letter.made
        return Report(letter.type == "breach", true_time, durable, letter.error)

    def _signal_durable(self, event):
        letter = event.data["letter"]
        self.durable.setdefault(letter.id, event.time)
        if letter.type == "breach" and letter.id not in self.seen:
            self.unread_breaches.setdefault(letter.id, self.place)

    def _signal_received(self, event):
        letter, reply = event.data["letter"], event.data["reply"]
        self.unread_breaches.pop(letter.id, None)
        if letter.id in self.seen or reply == "invalid":
            return
        self.seen.add(letter.id)
        if letter.type == "sample":
            self.samples[letter.data["number"]] = self.newest_sample = self.place
            self.world.update(
                level=letter.data["level"], measured=event.data.get("at") or event.time
            )
        elif letter.type == "ended":
            self.job_endings[letter.data["job"]] = letter.data["is_good"]
        elif letter.type == "set":
            if (price := letter.data["values"].get("price", self.price)) <= HIGHEST_PRICE:
                self.price = price
            self._change_world(letter.data["values"])
        elif letter.type in ("breach", "clear") and reply != "stale":
            self.reports.append(report := self.report_of(letter))
            self.standing_breaches = [*self.standing_breaches, report] if report.is_breach else []
            self._change_world({"breached": report.is_breach})

    def _change_world(self, values):
        world, before = self.world, self.world.copy()
        world.update(
            {n: v for n, v in values.items() if not self.release.has(f"field {n}", "drop")}
        )
        for name, reflex in self.spec.reflexes.items():
            has_new_key = reflex.has_onset_key and world["epoch"] != before["epoch"]
            self.onsets[name] += self.holds(name) and (not before[name] or has_new_key)
        self.alarms += world["alarm"] != before["alarm"]
        is_calm = not (world["hot"] or world["alarm"])
        self.calm_since = (self.calm_since or self.now) if is_calm else None

    def _role_asked(self, event):
        holders = self.roles[event.data["role"]]
        (holders.add if event.data["holds"] else holders.discard)(event.data["person"])

    def _reflex_fired(self, event):
        self.fired[event.data["reflex"]] += 1
        self.note_an_incident()
