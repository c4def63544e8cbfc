"""The verifier knows every range of keys and every record, and finds all that they hold."""

import ast
import inspect
import re
from pathlib import Path
from typing import Any, get_args, get_type_hints

import pytest
from msgspec import Struct

import bt_exec as bt
from bt_exec.analysis import verifier
from bt_exec.analysis.verifier import bookkeeping, ranges, reserved
from bt_exec.analysis.verifier.positions import FIRST
from bt_exec.analysis.verifier.rewriting import held_in, rewritten, walk_of
from bt_exec.analysis.verifier.search import Search
from bt_exec.analysis.verifier.times import STILL
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.meanings import Instant, Key, Meaning, Position, RequestId
from bt_exec.kernel.state.records import (
    CallRecord,
    Record,
    ScopeRecord,
    TicketRecord,
    UsedRecord,
    decode,
    encode,
)
from bt_exec.kernel.ticking.turns import KeptTurn
from bt_exec.kernel.ticking.write_log import Write
from tests.verifier import units
from tests.verifier.units import Job
from tests.verifier.unreduced import space_of
from trees.rover import examples as rover

OLD, NEW = FIRST + 5, FIRST + 77


def test_it_knows_every_range():
    assert ranges.KERNELS.keys() == keys.SEGMENTS.keys()
    assert not ranges.TRUTHS.keys() & keys.SEGMENTS.keys()


def test_every_key_that_can_be_made_is_in_a_range():
    examples = {int: 5, str: "r1"}
    not_keys = {"part", "name_in", "number", "instant", "field_in"}
    made = set()
    for name, value in vars(keys).items():
        if name in not_keys or name.startswith("_") or name.upper().endswith(("_TOPIC", "_MARK")):
            continue
        if getattr(value, "__module__", None) == keys.__name__ and not inspect.isclass(value):
            signature = inspect.signature(value)
            needed = [p for p in signature.parameters.values() if p.default is p.empty]
            makes_keys = signature.return_annotation in (str, list[str])
            value = value(*(examples[p.annotation] for p in needed)) if makes_keys else []
        elif not (name.isupper() and isinstance(value, str | tuple)):
            continue
        made |= {value} if isinstance(value, str) else {*value}
    assert {*map(ranges.range_of, made), "takes-secrets"} == keys.SEGMENTS.keys()


def test_it_knows_every_record():
    def within(kind, **options):
        is_a_record = inspect.isclass(kind) and issubclass(kind, Struct)
        parts = get_type_hints(kind, **options).values() if is_a_record else get_args(kind)
        return {kind}.union(*(within(part, **options) for part in parts))

    def below(kind):
        return {kind}.union(*map(below, kind.__subclasses__()))

    known = set().union(*(within(each.holds) for each in ranges.RANGES.values()))
    stored = {kind for kind in below(Record) - {Record} if kind.__module__.startswith("bt_exec.")}
    # A stash is walked as JSON of no type, so these must not hold a key or a request's id.
    stashed = {UsedRecord, ScopeRecord, KeptTurn, Write}
    assert stored - known == stashed | {TicketRecord}
    assert not any(within(kind, include_extras=True) & {Key, RequestId} for kind in stashed)


@pytest.mark.parametrize(
    "make",
    [
        lambda n: keys.undo_entry("r1", n),
        lambda n: keys.queued("ordinary", 0, "r1", n),
        lambda n: keys.buffer("a/b", f"id={OLD}") + keys.number(n),
        lambda n: keys.changing(str(OLD)) + keys.number(n),
    ],
)
def test_a_position_in_a_key_is_renumbered_and_a_name_is_not(make):
    call = CallRecord("r1", "c", "path", "tool", f'{{"order":{OLD}}}', OLD, place=make(OLD))
    [text] = rewritten({keys.call("r1", "c"): encode(call)}, Meaning.POSITION, {OLD: NEW}).values()
    call.cause, call.place = NEW, make(NEW)
    assert decode(CallRecord, text) == call


def test_a_new_field_needs_only_its_annotation():
    class Part(Struct, frozen=True):
        at: Position
        count: int

    class New(Struct):
        parts: dict[Key, list[Part | None]]
        times: tuple[str, Instant]
        more: Any

    def of(position, instant):
        parts = {keys.undo_entry("r1", position): [Part(position, OLD), None]}
        return New(parts, (str(STILL), instant), [{"a": [position, str(OLD)]}, instant])

    new = {(Meaning.POSITION, OLD): NEW, (Meaning.INSTANT, STILL): 3}
    assert walk_of(New)(of(OLD, STILL), lambda *found: new[found]) == of(NEW, 3)


def test_a_transcripts_digest_is_not_taken_for_an_instant(monkeypatch):
    unit = units.shop()
    think = unit.prompt("think", instructions="Go.", takes=Job, answers=Job, reasoner=print)
    units.on_job(unit, bt.Agent(think, tools=[units.tool(unit, "work")], permission="act"))
    simulator = bt.Simulator(unit, manual=True)
    simulator.send(Job(name="a"))
    # A digest falls among the instants only now and then, so here they are all large numbers.
    monkeypatch.setattr(reserved, "INSTANTS", range(10**16, 2**64))
    rows = [*simulator._state.scan(keys.RUNS), *simulator._state.scan(keys.stashes_of("r1"))]
    assert any(re.search(r":[0-9]{17,19}[,}]", text) for _, text in rows)
    assert not any(held_in.__wrapped__(*row).instants for row in rows)


@pytest.mark.parametrize(
    "make",
    [
        units.last_item,
        units.saga_with_a_deadline,
        units.mail_and_a_question,
        units.mail_around_a_saga,
        units.shared_switch,
        units.cap_behind_a_reflex,
        units.one_refund,
        lambda: rover.on_a_grid(rover.SHORT_TRACK, turns=3, bad_day=False),
    ],
)
def test_no_position_or_instant_lacks_its_annotation(make, monkeypatch):
    """Looks for them by their digits, in each row as a step has written it."""
    rows, exact = set(), verifier.normal_form.NormalForm.store

    def store(self, look, writes):
        rows.update(row for row in writes.items() if row[1] is not None)
        exact(self, look, writes)

    monkeypatch.setattr(verifier.normal_form.NormalForm, "store", store)
    search = Search(space_of(make()))
    search.run(lambda: search.space.machine.moves_made < 150)
    digits = re.compile(r"(?<![0-9a-f.])(?:10)?(731[0-9]{9}|7[0-9]{15})(?![0-9a-f])")
    missed = {}
    for key, text in rows:
        held = held_in(key, text)
        seen = digits.findall(f"{key} {text}")
        if unknown := {*map(int, seen)} - {*held.positions, *held.instants}:
            missed[key] = unknown, text
    assert rows and not missed


def test_a_field_that_the_record_has_lost_is_an_error(monkeypatch):
    monkeypatch.setattr(bookkeeping, "OF_ANY_RUN", ("ticked_at",))
    with pytest.raises(KeyError, match="ticked_at"):
        bt.verify(units.last_item())


def test_no_module_of_the_verifier_imports_re():
    for path in Path(verifier.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            names = [each.name for each in node.names] if isinstance(node, ast.Import) else []
            assert "re" not in (*names, getattr(node, "module", None)), path.name
