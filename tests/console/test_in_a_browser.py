"""The console in headless Chromium. Any script error or breach of its policy fails a test."""

import threading
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bt_exec.model.errors import Error
from bt_exec.server.console import runs
from tests.cli import plant
from tests.console import survey
from tests.console.person import (
    buttons,
    card,
    confirm,
    forgive,
    give_token,
    happen,
    open_run,
    press,
    see,
    sign_in,
    visit,
)
from tests.executive.parts import PATIENCE, entries
from tests.refund_desk.embedded import SETTINGS
from tests.refund_desk.servers import HANG_UP, Bank
from tests.refund_desk.signals import compromised, event, requested
from tests.server.office import HUGE, PASSWORD, job, login, office
from tests.server.rig import served, token_of
from trees.refund_desk import unit

MARKUP = "<img src=x onerror=alert(1)></svg><script>alert(2)</script><b>bold</b>"


@pytest.fixture
def bank(monkeypatch):
    """It loses its answer to the notice of the order LOST, and pays only while `is_open`."""

    def meddle(post, land):
        if post.name == "pay":
            bank.is_open.wait(PATIENCE)
        answer = land()
        return HANG_UP if (post.name, post.order) == ("notify", "LOST") else answer

    with Bank(meddle) as bank:
        bank.is_open = threading.Event()
        bank.is_open.set()
        for name in SETTINGS:
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("BANK_URL", bank.url)
        yield bank
        bank.is_open.set()


@pytest.fixture
def desk(bank, serve):
    return serve(unit, BT_EXEC_READERS="sam", BT_EXEC_OPERATORS="fiona")


def by(api, kind):
    return [data["by"] for data in entries(api.executive, kind)]


def test_a_person_approves_a_payment_watches_it_finish_and_settles_a_doubt(page, desk, bank):
    happen(desk, requested("BIG", "1250.00", "cracked screen"), requested("LOST"))
    sign_in(page, desk, "fiona")
    approval = card(page, "Approve pay for BIG")
    for why in ("cracked screen", "Refunds over 500 need finance", "nothing speaks against it"):
        see(approval, why)
    assert approval.locator(".exact dd").all_inner_texts() == ["BIG", "1250.00"]

    approval.get_by_role("link", name="BIG").click()
    see(page.locator(".picture .node.running"), "finance approves")
    press(page, "Approve…")
    page.keyboard.press("Enter")
    assert not by(desk, "answer.given"), "Enter alone approved it"
    bank.is_open.clear()
    press(page, "Approve…")
    assert page.locator("dialog dd").all_inner_texts() == ["BIG", "1250.00"]
    confirm(page, "Approve")
    see(page.locator(".story .now"), "waiting for the outcome of pay")
    see(page.locator(".picture .node.running"), "pay")
    bank.is_open.set()
    see(page.locator("h1"), "Succeeded")
    see(page.locator(".picture .node.succeeded"), "notify")
    page.locator(".picture .node.running").first.wait_for(state="detached")
    assert (bank.booked("BIG"), by(desk, "request.approved")) == ("reserve pay notify", ["fiona"])

    page.get_by_role("link", name="Replay").click()
    press(page, "Last step")
    see(page.locator(".bt-viewer .now"), "The run has succeeded")

    visit(page, "Inbox")
    press(card(page, "Did notify happen for LOST?"), "It happened…")
    page.get_by_role("dialog").get_by_label("Id").fill("notice-7")
    confirm(page, "Record as done")
    see(page, "Nothing is waiting for a person.")
    [*_, done] = desk.executive.ledger(run="LOST", kind="call.done")
    assert (done.data["by"], done.data["result"]) == ("fiona", {"id": "notice-7"})
    assert bank.booked("LOST") == "reserve pay notify"

    visit(page, "Activity")
    see(page, "fiona says that notify happened.")
    see(page, "fiona approves pay(order=BIG, amount=1250.00).")


def test_someone_without_the_role_cannot_act(page, desk, bank):
    happen(desk, requested("BIG", "600"), requested("LOST"))
    page.goto(desk.url)
    for token, refusal in {
        "guess": "not known",
        "é": "not known",
        token_of("shop"): "no role",
    }.items():
        give_token(page, token)
        see(page.get_by_role("alert"), refusal)
    give_token(page, token_of("sam"))
    see(card(page, "Approve pay"), "Only someone in the role finance can answer.")
    assert buttons(page.get_by_role("main")) == []
    open_run(page, "BIG")
    see(page.locator("h1"), "Waiting")
    assert buttons(page.get_by_role("main")) == []

    # The role goes while the dialog is open, so only the server can say no.
    desk.executive.assign("finance", "sam", by="root")
    press(page, "Approve…")
    desk.executive.unassign("finance", "sam", by="root")
    press(page.get_by_role("dialog"), "Approve")
    see(page.get_by_role("dialog"), "sam does not hold the role finance")
    press(page, "Go back")
    visit(page, "Activity")
    see(page.get_by_role("row").filter(has_text="sam approves"), "Refused")
    assert (bank.booked("BIG"), len(desk.executive.approvals())) == ("reserve", 1)

    press(page, "Sign out")
    page.reload()
    see(page, "Sign in to bt-exec")
    assert page.evaluate("[sessionStorage.length, localStorage.length, document.cookie]") == [
        0,
        0,
        "",
    ]
    forgive(page, "401", "403")


@pytest.mark.parametrize(
    ("operators", "advice"), [("", "names them in BT_EXEC_OPERATORS"), ("olga", "ask olga.")]
)
def test_a_roles_holder_is_told_who_can_operate(page, serve, operators, advice):
    api = serve(office(), BT_EXEC_OPERATORS=operators)
    happen(api, job("lost"), job("poison"))
    sign_in(page, api, "bea")
    for title in ("Did begin happen", "could not be applied"):
        see(card(page, title), advice)
    assert buttons(page.get_by_role("main")) == []
    open_run(page, "lost")
    see(page.locator(".heading"), advice)
    assert buttons(page.get_by_role("main")) == []


def test_no_page_is_asked_for_before_a_token_is_accepted_or_after_signing_out(page, serve):
    def hold(pattern, cause):
        held = []
        page.route(pattern, lambda route: held.append(route), times=1)
        cause()
        while not held:
            page.wait_for_timeout(10)
        return held[0]

    def wake():
        page.evaluate("window.dispatchEvent(new Event('acted'))")

    api, tokens = serve(office()), set()
    page.on(
        "request", lambda sent: "/data/" in sent.url and tokens.add(sent.headers["authorization"])
    )
    page.goto(api.url)
    check = hold("**/me", lambda: give_token(page, "guess"))
    wake()
    check.continue_()
    see(page.get_by_role("alert"), "That token is not known.")
    give_token(page, token_of("bea"))
    see(page, "Nothing is waiting for a person.")
    look = hold("**/data/position", wake)
    press(page, "Sign out")
    with page.expect_event("requestfinished", lambda sent: sent.url.endswith("/position")):
        look.continue_()
    give_token(page, token_of("bea"))
    see(page, "Nothing is waiting for a person.")
    assert tokens == {f"Bearer {token_of('bea')}"}
    forgive(page, "401")


def test_markup_stays_text_and_cannot_turn_text_round(page, desk):
    order = f"{MARKUP}/?#&\u202e"
    happen(desk, requested(order, "600", MARKUP))
    sign_in(page, desk, "fiona")

    def check(place):
        see(page.locator(place), MARKUP[:20])
        assert page.locator(":is(main, dialog) :is(img, script, b)").count() == 0
        assert "\u202e" not in page.locator("body").text_content()

    check(".facts")
    assert page.locator(".facts dd").nth(2).inner_text() == MARKUP
    assert page.locator(".exact dd").first.inner_text() == f"{MARKUP}/?#&\\u202e"
    press(page, "Reject…")
    check("dialog")
    confirm(page, "Reject")
    for tab in ("Activity", "Runs"):
        visit(page, tab)
        check("tbody")
    open_run(page, order)
    check(".picture")
    check(".story")
    page.get_by_role("link", name="Replay").click()
    check(".bt-viewer")


def test_another_sites_page_cannot_act_read_or_frame_the_console(page, desk, tmp_path):
    happen(desk, requested("BIG", "600"))
    sign_in(page, desk, "fiona")
    approve = f"{desk.url}/approvals/{desk.executive.approvals()[0].id}/approve"
    (site := tmp_path / "site").mkdir()
    (site / "index.html").write_text(
        f'<iframe src="{desk.url}/console/"></iframe>'
        f'<form method="post" action="{approve}"><button>Win a prize</button></form>'
    )
    attempts = """([approve, runs, token]) => Promise.all([
        fetch(approve, {method: "POST", mode: "no-cors", credentials: "include"}),
        fetch(approve, {method: "POST", headers: {Authorization: `Bearer ${token}`}}),
        fetch(runs, {credentials: "include"}),
    ].map((asked) => asked.then((answer) => answer.type, () => "blocked")))"""
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, args=[0.01]).start()
        try:
            page.goto(f"http://127.0.0.1:{other.server_port}/")
        finally:
            other.shutdown()
    assert (
        page.evaluate(attempts, [approve, f"{desk.url}/runs", token_of("fiona")]) == ["blocked"] * 3
    )
    assert any("frame-ancestors" in said for said in page.problems)
    with page.expect_response(approve) as posted:
        press(page, "Win a prize")
    assert posted.value.status == 401
    assert not by(desk, "answer.given")
    # The tab was signed in all along.
    page.wait_for_url(approve)
    page.goto(desk.url)
    assert buttons(card(page, "Approve pay")) == ["Reject…", "Approve…"]
    page.problems.clear()


def test_runs_are_filtered_and_paged_and_a_reflex_is_told(page, desk, monkeypatch):
    def listed(*keys):
        cells = "[...document.querySelectorAll('tbody td:first-child')].map(c => c.textContent)"
        for _ in range(PATIENCE * 20):
            if (found := page.evaluate(cells)) == [*keys]:
                return
            page.wait_for_timeout(50)
        pytest.fail(f"the list has {found}")

    monkeypatch.setattr(runs, "RUNS_A_PAGE", 2)
    happen(desk, requested("A"), requested("B", "100"), requested("C", "600"))
    sign_in(page, desk, "sam")
    visit(page, "Runs")
    listed("C", "B")
    page.get_by_role("link", name="Older").click()
    listed("A")
    page.get_by_role("link", name="Succeeded 2").click()
    listed("B", "A")
    page.get_by_label("Mode").select_option("agent")
    listed("B")
    visit(page, "Roles")
    open_run(page, "nope")
    see(page, "No run here matches.")
    visit(page, "Safeguards")
    see(page.get_by_role("row", name="leaked key"), "Quiet")
    happen(desk, compromised())
    see(page, "The reflex “leaked key” is holding work back.")
    see(page.get_by_role("row", name="leaked key"), "Holding")
    forgive(page, "404")


def test_only_its_role_rearms_a_monitor(page, serve):
    api = serve(plant.unit, BT_EXEC_ADMINS="root")
    happen(api, *(event("reading", "test", {"heat": heat}) for heat in (200, 20)))
    happen(api, event("batch", "test", {"name": "b7"}))
    sign_in(page, api, "root")
    see(page, "“too hot” has tripped for the whole unit.")
    visit(page, "Safeguards")
    see(card(page, "too hot"), "Only someone in the role operator can re-arm it.")
    assert (buttons(card(page, "too hot")), buttons(card(page, "mixer"))) == ([], ["Re-arm…"])
    sign_in(page, api, "olga")
    see(page.get_by_role("row", name="mixer"), "1 run on the fallback")
    press(card(page, "too hot"), "Re-arm…")
    confirm(page, "Re-arm")
    see(page.get_by_role("row", name="too hot"), "Armed")
    assert by(api, "switch.released") == ["olga"]
    page.locator(".banner").wait_for(state="detached")


def test_a_typed_question_is_a_form_that_keeps_what_was_typed(page, serve):
    api = serve(survey.unit)
    happen(api, job("first"))
    sign_in(page, api, "bea")
    form = card(page, "first")
    see(form, "What is to be <ordered>?")
    press(form, "Add an item")
    typed = {"Price": "-1", "Serial": str(HUGE), "Due": "2027-01-02T03:04", "Label": 'a "b"'}
    for label, text in (typed | {"Extras": '{"x": 1}'}).items():
        form.get_by_label(label).fill(text)
    form.get_by_label("Give Spare").check()
    form.get_by_label("Label").last.fill("c")
    for label, choice in {"Urgent": "No", "Colour": "blue", "Delivery": "Pickup"}.items():
        form.get_by_label(label).select_option(label=choice)
    form.get_by_label("Day").fill("2027-05-06")
    happen(api, job("second"))
    card(page, "second").wait_for()
    press(form, "Send the answer")
    see(form.get_by_role("alert"), "It must be above 0.")
    form.get_by_label("Price").fill("0.10000000000000000001")
    press(form, "Send the answer")
    form.wait_for(state="detached")
    assert api.executive.state("first").form == survey.Form(
        price=Decimal("0.10000000000000000001"),
        serial=HUGE,
        urgent=False,
        colour=survey.Colour.BLUE,
        due=datetime(2027, 1, 2, 3, 4).astimezone(),
        note=None,
        parts=[survey.Part(label='a "b"', spare=survey.Part(label="c"))],
        delivery=survey.Pickup(kind="pickup", day=date(2027, 5, 6)),
        extras={"x": 1},
    )
    press(page, "Decline…")
    confirm(page, "Decline")
    assert by(api, "request.answered") == by(api, "request.rejected") == ["bea"]
    forgive(page, "422")


def test_an_admin_clears_each_stuck_state_even_with_no_graphviz(page, serve, tmp_path, monkeypatch):
    def no_picture(_):
        raise Error("install Graphviz")

    def control(verb, status):
        press(page, f"{verb}…")
        confirm(page, f"{verb} the run")
        see(page.locator("h1"), status)

    monkeypatch.setattr(runs.diagram, "inline_svg", no_picture)
    with served(office(), tmp_path) as before:
        happen(before, job("old"))
    api = serve(office(mended := set(), step="end", migrates=True), BT_EXEC_ADMINS="root")
    happen(api, job("refused"), job("poison"), job("lost"), login("ann"))
    mended |= {"refused", "poison"}
    sign_in(page, api, "root")
    see(card(page, "log_in").locator(".exact"), str(HUGE))
    see(card(page, "log_in").locator(".facts"), "**********")
    assert PASSWORD not in page.content()
    press(card(page, "could not be applied"), "Try again…")
    confirm(page, "Try again")
    press(card(page, "Did begin happen"), "It did not happen…")
    confirm(page, "Record as not done")
    card(page, "no longer fits the code").get_by_role("link", name="old").click()
    see(page.locator(".picture"), "install Graphviz")
    see(page.locator(".picture pre"), "before finish")
    control("Migrate", "Waiting")
    control("Suspend", "Suspended")
    control("Resume", "Waiting")
    control("Cancel", "Cancelled")
    open_run(page, "refused")
    control("Retry", "Waiting")
    visit(page, "Roles")
    press(page, "Add someone…")
    page.get_by_label("Name").fill("sam")
    confirm(page, "Add")
    press(page, "Remove bea from boss")
    confirm(page, "Remove")
    assert api.executive.roles() == {"boss": ["sam"]}
    assert [api.executive.run(key).status for key in ("poison", "lost")] == ["waiting", "failed"]
    actions = api.read("/console/data/activity", "root")["items"]
    assert [(action["by"], action["refusal"]) for action in actions] == [("root", "")] * 9


def test_it_says_when_the_server_is_away_and_catches_up(page, serve):
    api = serve(office())
    sign_in(page, api, "bea")
    see(page, "Nothing is waiting for a person.")
    page.context.set_offline(True)
    see(page.get_by_role("alert"), "What you see may be out of date.")
    happen(api, job("new"))
    page.context.set_offline(False)
    card(page, "Approve finish for new").wait_for()
    page.locator(".banner").wait_for(state="detached")
    forgive(page, "ERR_INTERNET_DISCONNECTED")
