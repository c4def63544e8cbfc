"""Which release is running, and what each deploy has given up."""

from tests.soak.spec import HARMLESS, Release


class OfTheCode:
    def __init__(self):
        super().__init__()
        self.release = self.offered = Release()
        self.deployed, self.retired = {}, set()
        """What the latest start changed, and what its migrations retired."""
        self.may_park = False
        """Some deploy has changed what a run may hold, and no migration has kept it."""

    def changes(self):
        """What the code on offer does to each thing. A tree that goes takes its switches."""
        new = self.offered.changes.items() - self.release.changes.items()
        found = {thing: how for (thing, how), _ in sorted(new)}
        for root in (root for root in self.spec.trees if found.get(f"tree {root.name}") == "drop"):
            switches = (node for node in root.walk() if node.kind == "simplex")
            found |= {f"switch {s.name}": "drop" for s in switches if s.is_unit_wide(self.release)}
        return found

    def new_migrations(self):
        return self.offered.migrations[len(self.release.migrations) :]

    def _code_offered(self, event):
        self.offered = event.data["release"]

    def _deploy(self):
        changes, migrations = self.changes(), self.new_migrations()
        self.retired = {migration.thing for migration in migrations if migration.retires}
        kept = {migration.thing for migration in migrations} - self.retired
        self.release, self.deployed = self.offered, changes
        # A migration of a tree's runs parks them until `migrate` (law 21).
        self.may_park |= any(migration.tree for migration in migrations)
        for thing, how in changes.items():
            if thing in self.retired or not (thing in kept or how in HARMLESS):
                self._begin_afresh(*thing.rsplit(" ", 1), how)

    def _begin_afresh(self, kind, name, how):
        self.may_park |= kind in ("tree", "switch", "reflex") or name == "note"
        if kind == "tree" and how != "rewrite":
            self.orders[name].clear()
            self.standing_run = None if name == "standing" else self.standing_run
        elif kind == "order":
            self.reports, self.standing_breaches = [], []
        elif kind == "reflex":
            self.onsets[name] += self.holds(name)
        elif kind == "field":
            self.world[name] = False
        elif kind == "budget":
            self._uncap_landings()
        for call in self.calls.values():
            call.cap = None if kind == "budget" else call.cap
            call.called_at = min(call.called_at, 1) if kind == "property" else call.called_at
