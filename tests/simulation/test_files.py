import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bt_exec as bt
from bt_exec.analysis.scenario.values import length_in_words, length_of
from tests.cli.commands import ROOT
from tests.simulation.desk import request
from trees.refund_desk import unit
from trees.refund_desk.tools import pay

SAMPLE = ROOT / "trees/refund_desk/bad_day.json"
NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


def test_every_kind_of_step_comes_back_from_its_file(tmp_path):
    scenario = (
        bt.Scenario(description='say "开始"\n', start=NOON, seed=0, slots=2, manual=[pay])
        .tool(pay, latency=(0.25, "1m"), busy=0.5)
        .person("fiona", after="1d", rejects=0.1, tool=pay, answers={"a": [1]})
        .send(request(), id="e1", time=NOON, at=NOON)
        .advance(timedelta(days=1, microseconds=1))
        .approve("A", tool=pay, nth=2, by="fiona", optional=True)
        .reject(by="fiona", at=90)
        .answer("A", None, by="olga")
        .end("A", None)
        .end("A", bt.Unknown(landed=True, result={"id": "x"}))
        .time_out("A")
        .crash(downtime="5m", landed=[{"run": "A", "tool": pay, "result": None}])
        .cancel("A", by="olga")
        .settle("A", happened=False, by="olga")
        .rearm("simplex", run="A", by="olga")
        .script(pay, ..., "a result", bt.After(2, bt.Busy("slow", 3)), bt.Stopped, then="refused")
        .outage(pay, "notify", lasts="1h", outcome=bt.After(99, TimeoutError()))
    )
    scenario.save(tmp_path / "s.json")
    assert bt.Scenario.load(tmp_path / "s.json") == scenario
    assert bt.Scenario.load(tmp_path / "s.json") != scenario.advance(1)


def test_the_sample_is_written_back_with_nothing_added(tmp_path):
    bt.Scenario.load(SAMPLE).save(tmp_path / "s.json")
    assert json.loads((tmp_path / "s.json").read_text()) == json.loads(SAMPLE.read_text())


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.timedeltas(timedelta(0), timedelta(days=365_000)))
def test_a_length_of_time_is_written_exactly(length):
    assert length_of(length_in_words(length)) == length


def test_no_digit_of_a_number_is_lost(tmp_path):
    step = '{"do": "send", "type": "t", "data": [19.90, 12345678901234567.89]}'
    (tmp_path / "s.json").write_text(f'{{"steps": [{step}]}}')
    assert bt.Scenario.load(tmp_path / "s.json").steps[0].data == [19.9, "12345678901234567.89"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_is_read_as_windows_saves_it(encoding, tmp_path):
    (tmp_path / "s.json").write_text(SAMPLE.read_text(), encoding, newline="\r\n")
    assert bt.Scenario.load(tmp_path / "s.json") == bt.Scenario.load(SAMPLE)


def second(**step):
    return json.dumps({"start": "2026-01-01T00:00:00Z", "steps": [{"do": "crash"}, step]})


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "not JSON: Expecting value at column 1"),
        ('{\n "seed" 1\n}', "not JSON: Expecting ':' delimiter at line 2, column 9"),
        ("{}\n{}", "not JSON: Extra data at line 2"),
        ("[]", "expected an object"),
        ("[" * 100_000, "nested too deep"),
        ('{"format": 2, "new": 1}', "format 2, from a newer release; this one reads up to 1"),
        ('{"format": true}', "its format is True, which is no number of a format"),
        ('{"seed": 1, "seed": 2}', "'seed' is given twice"),
        ('{"step": []}', "step: there is no such field"),
        ('{"manual": "pay"}', "manual: give true, false or a list of tools"),
        ('{"start": "2026-01-01"}', "start: '2026-01-01' is not a time with a zone"),
        ('{"tools": {"pay": {"busy": 5}}}', "tools.pay.busy: Input should be less than or equal"),
        ('{"tools": {"pay": {"busy": 0.6, "refused": 0.6}}}', "tools.pay: the shares add up"),
        ('{"tools": {"pay": {"latency": [3, 1]}}}', "tools.pay.latency: give one length"),
        ('{"tools": {"pya": {}}}', "tools: the unit has no tool 'pya'. Its tools are: "),
        ('{"people": {"fionna": {}}}', "people: fionna holds no role"),
        (second(), "step 2: 'do' is missing"),
        (second(do="aprove"), "step 2: 'do' is 'aprove', not one of 'send'"),
        (second(do="approve"), "step 2 (approve): by: it is missing"),
        (second(do="approve", by="x", tool="pya"), "step 2 (approve): the unit has no tool 'pya'"),
        (second(do="advance", by="5 minutes"), "step 2 (advance): by: '5 minutes' is not a length"),
        (second(do="advance", by=-1), "by: -1 is not a length"),
        (second(do="advance", by=float("nan")), "by: nan is not a length"),
        (second(do="crash", at="2020-01-01T00:00:00Z"), "step 2 (crash): at is before the start"),
        (second(do="crash", at="7999-01-01T00:00:00Z", downtime="900d"), "beyond the year 7999"),
        (second(do="script", tool="pay", outcomes=["done", "fail"]), "outcomes.2.ends: Input"),
        (second(do="end", outcome={"ends": "busy", "result": 1}), "ends busy has no result"),
        (second(do="send", type="refund"), "step 2 (send): the unit takes no signal 'refund'"),
        (second(do="send", type="order.closed", data={}), "(send): data: order: Field required"),
        (second(do="send", type="order.closed", data="\ud800"), "step 2 (send): data: "),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_reported_with_its_place(text, complaint, tmp_path):
    (tmp_path / "s.json").write_text(text)
    with pytest.raises(bt.DefinitionError) as caught:
        bt.Scenario.load(tmp_path / "s.json").prepare(unit)
    assert str(caught.value).startswith(f"{tmp_path / 's.json'}: ")
    assert complaint in str(caught.value)


@pytest.mark.parametrize(
    ("add", "complaint"),
    [
        (lambda s: s.script(pay, lambda: 1), "step 1: a scenario is data"),
        (lambda s: s.script(pay, object()), "step 1: result: "),
        (lambda s: s.send(request(), at=datetime(2026, 1, 1)), "step 1: at: .* with a zone"),
        (lambda s: s.send(request), "step 1: .* is not a signal"),
        (lambda s: s.end("A", bt.After(1)), "Put an advance before it"),
        (lambda s: s.tool(pay, latnecy=1), "tools.pay: latnecy: there is no such field"),
    ],
)
def test_python_gets_the_same_checks(add, complaint):
    with pytest.raises(bt.DefinitionError, match=complaint):
        add(bt.Scenario())
