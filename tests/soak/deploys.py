"""A developer who changes the code at random, and reads what the executive says to that."""

import re
from dataclasses import replace
from types import SimpleNamespace

import bt_exec as bt
from tests.soak.builder import build
from tests.soak.spec import Migration, Release, first_name

MOST_REFUSALS = 4
_LINE = re.compile(r"unit\.migration\(.*?[\"}]\)")


class Developer:
    def __init__(self, spec, driver, random):
        self.release = Release()
        self._spec, self._driver, self._random = spec, driver, random

    def start(self, release=None):
        """Start that release with the lines that it takes, or now and then give it up."""
        release = release or self.release
        for _ in range(MOST_REFUSALS):
            try:
                self._start(release)
            except bt.StoreError as refusal:
                self._driver.note("code.refused", text=str(refusal))
                if release.number > self.release.number and self._random.random() < 0.2:
                    self._start(self.release)
                    return
                release = self.with_lines_from(str(refusal), release)
            else:
                return
        raise AssertionError("the lines that the refusals printed are not enough")

    def next_release(self):
        release = replace(self.release, number=self.release.number + 1, latest={})
        for _ in range(self._random.choice([0, 1, 1, 1, 2, 3])):
            thing, how = self._change(release)
            if thing not in release.latest:
                release = release.with_change(thing, how)
        return release

    def with_lines_from(self, text, release):
        """One line for each thing that the text names. It says only what is true."""
        offered = {}
        for line in _LINE.findall(text):
            exec(line, {"unit": SimpleNamespace(migration=_reader(line, offered))})
        for thing, lines in offered.items():
            if any(each in release.migrations for each in lines):
                continue
            how = "rename" if thing == "field note" else release.latest.get(thing)
            may_keep = how in ("rename", "rewrite") or (how == "change" and "reflex" in thing)
            keeps = [line for line in lines if not line.retires and may_keep]
            is_kept = keeps and self._random.random() < 0.8
            chosen = keeps[0] if is_kept else lines[-1]
            release = replace(release, migrations=(*release.migrations, chosen))
        return release

    def _start(self, release):
        driver, running = self._driver, self._driver.unit
        if release is not self.release:
            driver.unit = build(self._spec, release)
        driver.note("code.offered", release=release)
        try:
            driver.start()
        except bt.StoreError:
            driver.unit = running
            raise
        self.release = release

    def _change(self, release):
        spec, pick = self._spec, self._random.choice
        tree = pick(spec.trees).name
        switches = [node for node in spec.nodes.values() if node.kind == "simplex"]
        lasting = [node.name for node in switches if node.outlives_its_run(release)]
        ways = {
            f"tree {tree}": ["drop"] * (tree != "job")
            + ["change", "rewrite"] * (tree != "standing"),
            "budget cap": ["drop", "change", "tighten", "bypass"],
            "order alert": ["drop", "change"],
            "property paced": ["drop", "change", "tighten"],
            "reflex leaked": ["change", "change"],
            "reflex breached": ["drop"],
            "reflex paused": [],
            "field frozen": ["drop"],
            "field audited": ["drop"],
            "field note": [],
            **{f"switch {name}": ["change"] for name in lasting[:2]},
        }
        changes = [(thing, how) for thing in ways for how in ("rename", *ways[thing])]
        changes += [("scope of pay", "drop"), ("scope of hold", "drop")]
        return pick([change for change in changes if release.allows(*change)])


def _reader(line, offered):
    """Takes the place of `unit.migration`, to learn what a line would do."""

    def read(name, *, tree=None, renames=None, retires=None, accepts=None):
        [(subject, new)] = (renames or {retires or accepts: None}).items()
        kind, _, path = subject.rpartition(" ")
        old = first_name(re.split("[./]", path)[-1])
        if new is None or first_name(new).rpartition("/")[2] == old:
            thing = f"{kind} {old}"
            offered.setdefault(thing, []).append(Migration(line, thing, bool(retires), tree))

    return read
