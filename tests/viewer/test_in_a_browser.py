import json

import pytest

import bt_exec as bt
from bt_exec.views import diagram, viewer
from tests.diagrams.reading import statuses
from tests.diagrams.subjects import MARKUP, ODD_NAMES, Go, bad_day, odd, replanned, started

SHOWN = """() => Object.fromEntries([...document.querySelectorAll("[data-path]")]
    .map((box) => [box.dataset.path, box.classList[1]])
    .filter(([, status]) => status !== "idle" && status !== "absent"))"""


@pytest.fixture(scope="module")
def day():
    return bad_day()


@pytest.fixture
def show(page, tmp_path):
    def show(replay):
        replay.save(tmp_path / "replay.html")
        page.goto((tmp_path / "replay.html").as_uri())
        return json.loads(replay.json())["steps"]

    return show


def slide(page, step):
    page.get_by_role("slider").fill(str(step))


def position(page):
    return int(page.get_by_role("slider").input_value())


def find(page, words):
    page.get_by_role("searchbox").fill(words)
    page.keyboard.press("Enter")


def test_a_note_is_shown_as_text(page, show, day):
    show(bt.replay(day, "A-2", note="Breaks <b>it</b>."))
    assert page.locator(".bt-viewer > .note").inner_text() == "Breaks <b>it</b>."


def test_the_slider_highlights_what_a_diagram_of_that_moment_does(page, show, day):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    steps = show(bt.replay(day, "A-2"))
    assert page.evaluate(SHOWN) == {}
    seen = []
    for step in (12, len(steps) - 1, 4, 20):
        slide(page, step)
        seen.append(page.evaluate(SHOWN))
        assert seen[-1] == statuses(bt.draw(day, "A-2", at=steps[step]["entries"][-1][0]))
        assert page.inner_text(".now p") == steps[step]["text"]
    assert all(seen.count(each) == 1 for each in seen)
    assert requests == [page.url]


def test_a_running_box_looks_different_and_is_brought_into_view(page, show, day):
    show(bt.replay(day, "A-2"))
    approval = page.locator("[data-path$=approval]")
    assert not approval.locator(".mark").is_visible()
    find(page, "asks finance")
    assert approval.locator(".mark .if-running").is_visible()
    assert 0 < approval.locator(".shape").first.bounding_box()["y"] < 780
    assert "request.opened" in page.inner_text(".ledger")


def test_buttons_keys_and_clicks_move_through_the_run(page, show, day):
    last = len(show(bt.replay(day, "A-2"))) - 1
    for key, step in [("ArrowLeft", 0), ("ArrowRight", 1), ("End", last), ("Home", 0)]:
        page.keyboard.press(key)
        assert position(page) == step
    for name, step in [("Next", 1), ("Last", last), ("Previous", last - 1), ("First", 0)]:
        page.get_by_role("button", name=f"{name} step").click()
        assert position(page) == step
    page.locator(".row", has_text="is chosen").click()
    assert page.inner_text(".now p").startswith("Mode hybrid")
    page.locator("[data-path$='hybrid/steps/decide/settle/pay'] > text").first.click()
    assert page.inner_text(".now p").startswith("pay(order=A-2")


def test_play_runs_to_the_end_and_pause_holds(page, show, day):
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    last = len(show(bt.replay(day, "A-2"))) - 1
    page.get_by_role("button", name="Play").click()
    page.clock.run_for(1600)
    page.get_by_role("button", name="Pause").click()
    paused = position(page)
    page.clock.run_for(5000)
    assert paused == position(page) == 3
    page.get_by_role("button", name="Play").click()
    page.clock.run_for(60_000)
    assert position(page) == last and page.inner_text(".play") == "Play"


def test_the_world_shows_what_a_step_changed(page, show, day):
    show(bt.replay(day, "A-5"))
    assert page.inner_text(".world .changed") == ""
    find(page, "compromised=false")
    assert page.inner_text(".world .changed").split() == ["compromised", "true", "→", "false"]


def test_a_plan_appears_when_it_is_grafted(page, show):
    show(bt.replay(replanned()))
    task = page.locator("[data-path$='plan 2/ship']")
    assert task.get_attribute("class") == "node absent"
    find(page, "ship(")
    assert task.get_attribute("class") == "node running"


def test_odd_names_stay_text(page, show):
    show(bt.replay(started(odd)))
    texts = page.locator("[data-path] > text").all_text_contents()
    assert [name for name in ODD_NAMES if texts.count(name) != 1] == []


def test_markup_in_signals_and_answers_stays_text(page, show):
    steps = show(bt.replay(replanned(last=MARKUP, note=MARKUP)))
    assert page.title() == f"job for {MARKUP}: replay"
    assert page.inner_text("h1") == f"job for {MARKUP}"
    for _ in steps:
        page.keyboard.press("ArrowRight")
        assert page.locator("img").count() == 0
    assert page.inner_text(".world dd") == MARKUP
    assert MARKUP.replace(" ", "") in "".join(page.text_content("svg").split())


def test_it_works_inline_in_a_notebook(page):
    replay = bt.replay(replanned(note=MARKUP))
    page.set_content(replay._repr_mimebundle_()["text/html"] * 2)
    first, second = (page.frame_locator("iframe").nth(n) for n in (0, 1))
    first.get_by_role("button", name="Last step").click()
    assert first.locator("h1").inner_text() == f"job for {MARKUP}"
    assert first.locator(".node.running").count() == 3
    assert second.locator(".node.running").count() == 0


def test_the_page_does_not_grow_with_ten_thousand_steps(page, show):
    """benchmarks/viewer.py times it."""
    small = bt.replay(started(lambda unit: bt.Wait(1)))
    data = json.loads(small.json())
    data["steps"] = [
        data["steps"][0] | {"text": f"step {n}", "tone": "turn"} for n in range(10_000)
    ]
    [box] = data["boxes"]
    data["boxes"][box] = [[n, ("failed", "running")[n % 2]] for n in range(-1, 10_000)]
    show(viewer.Viewer(data))
    for step, status in [(9_999, "running"), (5_000, "failed")]:
        slide(page, step)
        assert page.evaluate(SHOWN) == {"job": status}
        assert page.inner_text(".row.current").endswith(f"step {step}")
        assert page.locator("*").count() < 700


def test_another_page_can_embed_it_under_a_strict_policy(page):
    sim = started(lambda unit: bt.WaitForSignal(Go, match={"note": lambda: "again"}))
    files = {
        "": "<link rel=stylesheet href=a.css><script defer src=a.js></script><main></main>"
        f"<aside>{diagram.inline_svg(bt.draw(sim))}</aside>",
        "a.css": viewer.STYLESHEET + "main{height:500px}",
        "a.js": viewer.SCRIPT + "fetch('a.json').then((reply) => reply.json())"
        ".then((data) => btViewer(document.querySelector('main'), data).go(Infinity));",
        "a.json": bt.replay(sim).json(),
    }
    kinds = {"": "text/html", "a.css": "text/css", "a.js": "text/javascript"}

    def serve(route):
        name = route.request.url.rpartition("/")[2]
        route.fulfill(
            body=files.get(name, ""),
            content_type=f"{kinds.get(name, 'application/json')}; charset=utf-8",
            headers={"Content-Security-Policy": "default-src 'self'"},
        )

    page.route("**/*", serve)
    page.goto("http://127.0.0.1/")
    for place in ("main", "aside"):
        page.locator(f"{place} .node.running .if-running").wait_for()
        assert not page.locator(f"{place} .node.running .if-failed").is_visible()
