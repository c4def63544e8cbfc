from itertools import combinations, pairwise

import pytest
from py_trees.behaviours import Success

import bt_exec as bt
from benchmarks.drawing import factory
from bt_exec.views.diagram import Family, Layer, placement
from bt_exec.views.diagram.columns import columns_of
from bt_exec.views.diagram.looks import LOOKS, MARKS
from tests.diagrams.reading import all_text, groups, lines_of
from tests.diagrams.subjects import agent, unit_of
from trees import incident_response, refund_desk, rover

UNITS = [refund_desk.unit, incident_response.unit, rover.unit, factory(200)]
each_unit = pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.name)


def boxes(diagram):
    return [box for figure in diagram.figures for box in figure.root.walk()]


def overlap(a, b):
    return a.left < b.right and b.left < a.right and a.top < b.bottom and b.top < a.bottom


@each_unit
def test_boxes_keep_their_order_never_overlap_and_fit_a_page(unit):
    page = placement.place(bt.draw(unit).figures)
    rects = {placed.box.path: placed.rect for placed in page.boxes}
    assert not [pair for pair in combinations(rects, 2) if overlap(*map(rects.get, pair))]
    for placed in page.boxes:
        assert all(
            rects[a.path].bottom < rects[b.path].top for a, b in pairwise(placed.box.children)
        )
    assert page.width < 900


@each_unit
def test_in_a_browser_every_text_is_within_its_box(unit, page):
    diagram = bt.draw(unit)
    for svg in (diagram.svg(), diagram.overview.svg()):
        page.set_content(svg)
        counted, spilled = page.evaluate("""() => {
            const texts = [...document.querySelectorAll(".node > text")];
            const spills = (text) => {
                const shape = text.parentNode.querySelector("path, polygon, ellipse");
                if (!shape) return false;
                const [inner, outer] = [text.getBBox(), shape.getBBox()];
                return inner.x < outer.x || inner.x + inner.width > outer.x + outer.width;
            };
            return [texts.length, texts.filter(spills).map((text) => text.textContent)];
        }""")
        assert counted > 5 and spilled == []


def test_no_two_meanings_differ_by_colour_alone():
    of_trees = [
        look for family, look in LOOKS.items() if family not in (Family.SIGNAL, Family.TREE)
    ]
    forms = [(look.shape, look.style, look.sign) for look in of_trees if look.meaning]
    assert len(set(forms)) == len(forms)
    assert len({mark.sign for mark in MARKS.values()}) == len(MARKS)


def test_the_desk_shows_its_layers():
    diagram = bt.draw(refund_desk.unit, "refund")
    layers = [box.layer for box in boxes(diagram) if box.layer]
    assert layers == [
        *(Layer.ADVANCED, Layer.NONE, Layer.DETERMINISTIC, Layer.AGENT, Layer.HYBRID),
        *(Layer.HUMAN, Layer.FALLBACK, Layer.REFLEX),
    ]
    shown = groups(diagram.svg())
    pay = "refund/simplex/advanced/modes/hybrid/steps/decide/settle/pay"
    assert lines_of(shown[pay])[-2:] == ["pay", "irreversible"]
    assert [lines_of(g) for path, g in shown.items() if "%approval" in path] == [
        ["finance approves", "within 48 h"]
    ]


def test_monitors_stand_between_the_two_sides():
    [pilot] = [box for box in boxes(bt.draw(rover.unit)) if box.family is Family.SIMPLEX]
    names = [box.name for box in pilot.children]
    assert names == ["advanced", "geofence", "fresh input", "planner on time", "fallback"]


def test_the_legend_explains_what_is_there_and_no_more():
    tree = bt.Steps(bt.Wait(1, name="rest"))
    assert {"in order", "wait"} <= set(all_text(bt.draw(tree).svg()))
    assert "reasoner" not in all_text(bt.draw(tree).svg())
    assert "in order" not in all_text(bt.draw(tree, legend=False).svg())


def test_an_agent_says_what_it_may_call():
    top, _ = boxes(bt.draw(unit_of(agent)))
    assert top.family is Family.AGENT
    assert {"may call wipe, look", "1 irreversible tool", "permission: ask"} <= set(top.notes)


def test_the_overview_links_signals_reflexes_trees_and_tools():
    text = str(bt.draw(refund_desk.unit).overview)
    assert "refund.requested  (signal from shop)\n    changes Desk\n    starts refund" in text
    assert "    suspends refund" in text and "    calls revoke" in text
    assert "daily cap: 5,000 in 24 h" in text


def test_folding_by_name_counts_what_it_hides():
    whole, folded = (boxes(bt.draw(refund_desk.unit, fold=fold)) for fold in ((), "settle"))
    assert [box.folded for box in folded if box.name == "settle"] == [4, 4, 5]
    assert len(whole) - len(folded) == 13


def test_folding_by_depth():
    assert str(bt.draw(factory(46), depth=1)).splitlines()[1:] == [
        "➔ line",
        "└─ ➔ cell 1  (+ 44 folded)",
    ]


def test_a_huge_tree_folds_to_fit_unless_asked_not_to():
    fitted = bt.draw(unit := factory(1000))
    assert len(boxes(fitted)) <= 300
    assert sum(1 + box.folded for box in boxes(fitted)) == 1000
    assert "of 1,000 boxes" in fitted.figures[0].caption
    assert len(boxes(bt.draw(unit, fold=()))) == 1000


def test_a_tall_tree_is_broken_into_columns_that_lose_nothing():
    [whole] = bt.draw(factory(200)).figures
    columns = columns_of(whole)
    paths = [box.path for column in columns for box in column.root.walk()]
    assert [path for path in paths if "%continued" not in path] == [
        box.path for box in whole.root.walk()
    ]
    assert len(set(paths)) == len(paths)
    page = placement.place_rows([columns])
    assert 1 < page.width / page.height < 2
    assert not any(overlap(a.rect, b.rect) for a, b in combinations(page.boxes, 2))


def test_a_subtree_in_no_unit_may_have_twins():
    assert len(groups(bt.draw(bt.Steps(Success("a"), Success("a"))).svg())) == 3


@pytest.mark.parametrize("fact", ["tools", "modes", "approval", "after", "monitors", "family"])
@pytest.mark.parametrize("value", [1, {"count": 1}, [None]], ids=str)
def test_a_users_node_may_say_anything_of_itself(fact, value):
    node = Success("mine")
    node.diagram_facts = lambda: {fact: value, "speed": 3}
    assert "speed: 3" in str(bt.draw(node))


@pytest.mark.parametrize(
    ("subject", "name", "options", "complaint"),
    [
        (refund_desk.unit, "refnd", {}, "has no tree 'refnd'. It has: refund, leaked key"),
        (refund_desk.unit, None, {"fold": "setle"}, "Did you mean 'settle'"),
        (refund_desk.unit, None, {"fold": 3}, "Give names or paths"),
        (refund_desk.unit, None, {"depth": -1}, "Give 0 or more"),
        (refund_desk.unit, None, {"at": 3}, "Only a run has a ledger"),
        (agent, None, {}, "Call it, and draw the tree"),
        ("refund", None, {}, "Give a unit, a node or a run"),
    ],
)
def test_a_wrong_call_says_what_to_change(subject, name, options, complaint):
    with pytest.raises(bt.DefinitionError, match=complaint):
        bt.draw(subject, name, **options)
