"""Each stuck state has an exit over HTTP, recorded with who took it."""

import pytest

from tests.cli import plant
from tests.executive.parts import entries, finish
from tests.refund_desk.signals import event
from tests.server import troubles
from tests.server.office import HUGE, PASSWORD, job, login, office
from tests.server.rig import served

STAFF = {"BT_EXEC_ADMINS": "root", "BT_EXEC_OPERATORS": "olga", "BT_EXEC_READERS": "sam"}


@pytest.fixture
def mended():
    return set()


@pytest.fixture
def api(tmp_path, mended):
    with served(office(mended), tmp_path, **STAFF) as client:
        yield client


def start(api, *signals):
    for signal in signals:
        assert api.send(signal).status == 202
    finish(api.executive)


def act(api, path, name, value=None):
    answer = api.post(path, name, value)
    finish(api.executive)
    return answer.status


def status(api, key):
    return api.read(f"/runs/{key}", "sam")["status"]


def request_of(api, key, kind="approvals"):
    [id] = [each["id"] for each in api.read(f"/{kind}", "sam")["items"] if each["key"] == key]
    return f"/{kind}/{id}"


def by(api, kind):
    return [data["by"] for data in entries(api.executive, kind)]


def test_only_the_role_answers_an_approval_and_only_once(api):
    start(api, job("a"), job("b"))
    yes, no = f"{request_of(api, 'a')}/approve", f"{request_of(api, 'b')}/reject"
    assert [act(api, yes, name) for name in ("sam", "olga", "root", "test")] == [403] * 4
    assert [act(api, path, "bea") for path in (yes, yes, no)] == [200, 409, 200]
    assert (status(api, "a"), status(api, "b")) == ("succeeded", "failed")
    assert by(api, "request.approved") == by(api, "request.rejected") == ["bea"]
    assert act(api, "/approvals/nope/approve", "bea") == 404


def test_a_suspended_run_sends_nothing_until_it_is_resumed(api):
    start(api, job("a"))
    assert [act(api, "/runs/a/suspend", "olga") for _ in "12"] == [200, 409]
    assert act(api, f"{request_of(api, 'a')}/approve", "bea") == 200
    assert (status(api, "a"), len(entries(api.executive, "call.sent"))) == ("suspended", 1)
    assert act(api, "/runs/a/resume", "root") == 200
    assert status(api, "a") == "succeeded"
    assert (by(api, "suspend.asked")[0], by(api, "resume.asked")) == ("olga", ["root"])


def test_a_run_is_cancelled(api):
    start(api, job("a"))
    assert [act(api, f"/runs/{key}/cancel", "olga") for key in "aab"] == [200, 409, 404]
    assert (status(api, "a"), by(api, "run.cancelling")) == ("cancelled", ["olga"])


def test_a_failed_run_is_retried(api, mended):
    start(api, job("refused"))
    mended.add("refused")
    assert [act(api, "/runs/refused/retry", "olga") for _ in "12"] == [200, 409]
    assert (status(api, "refused"), by(api, "run.retried")) == ("waiting", ["olga"])


def test_a_call_in_doubt_is_settled_with_a_result_that_fits(api):
    start(api, job("lost 1"), job("lost 2"))
    second, first = api.read("/in-doubt", "sam")["items"]
    assert (first["tool"], first["arguments"]) == ("begin", {"name": "lost 1"})
    assert first["result_schema"]["required"] == ["number"]
    one, two = (f"/runs/{call['run']}/calls/{call['key']}/settle" for call in (first, second))
    for wrong in ({}, {"happened": "yes"}, {"happened": True}, {"happened": False, "by": "bea"}):
        assert act(api, one, "olga", wrong) == 422
    assert act(api, one, "olga", {"happened": False, "result": {"number": 7}}) == 422
    assert act(api, one, "olga", {"happened": True, "result": {"number": 7}}) == 200
    assert [act(api, two, "olga", {"happened": False}) for _ in "12"] == [200, 404]
    assert [run.status for run in api.executive.runs()] == ["waiting", "failed"]
    assert by(api, "call.done") == ["olga"]


def test_a_kept_signal_is_shown_with_its_error_and_redriven(api, mended):
    assert api.send(job("poison")).body["reason"] == "failed"
    [kept] = api.read("/kept", "sam")["items"]
    assert "no such job" in kept["error"]
    redrive = f"/kept/{kept['number']}/redrive"
    assert act(api, redrive, "olga") == 409
    mended.add("poison")
    assert [act(api, redrive, "olga") for _ in "12"] == [200, 404]
    assert (status(api, "poison"), api.read("/kept", "sam")["items"]) == ("waiting", [])


def test_a_parked_run_shows_its_doubt_and_is_migrated(tmp_path):
    with served(office(), tmp_path, **STAFF) as api:
        start(api, job("a"), job("lost 1"), job("lost 2"))
    with served(office(step="end"), tmp_path, **STAFF) as api:
        start(api, job("lost 3"))
        assert [run.status for run in api.executive.runs()] == [*["parked"] * 3, "in_doubt"]
        assert [c["run"] for c in api.every_page("/in-doubt?limit=1", "sam")] == ["r4", "r3", "r2"]
        refusal = api.post("/runs/a/migrate", "olga")
        assert (refusal.status, "no migration" in refusal.body["detail"]) == (422, True)
    with served(office(step="end", migrates=True), tmp_path, **STAFF) as api:
        assert act(api, "/runs/a/migrate", "olga") == 200
        assert act(api, f"{request_of(api, 'a')}/approve", "bea") == 200
        assert (status(api, "a"), by(api, "run.migrated")) == ("succeeded", ["olga"])
        assert len([*api.executive.ledger(run="a", kind="call.sent")]) == 2


def test_a_change_of_role_takes_effect_at_once(api):
    start(api, job("a"))
    yes = f"{request_of(api, 'a')}/approve"
    assert api.get("/runs", "fiona").status == 403
    assert act(api, "/roles/assign", "root", {"role": "boss", "person": "fiona"}) == 200
    assert act(api, "/roles/unassign", "root", {"role": "boss", "person": "bea"}) == 200
    assert api.read("/roles", "fiona") == {"boss": ["fiona"]}
    assert api.read("/me", "bea") == {"name": "bea", "roles": [], "rights": []}
    assert [act(api, yes, name) for name in ("bea", "fiona")] == [403, 200]
    assert by(api, "role.changed") == ["root", "root"]


@pytest.mark.parametrize(
    ("role", "person", "status"),
    [("king", "sam", 404), ("boss", "bea", 409), ("boss", "", 422), ("boss", "sam\u202e", 422)],
)
def test_a_wrong_change_of_role_is_refused(api, role, person, status):
    assert act(api, "/roles/assign", "root", {"role": role, "person": person}) == status
    assert api.read("/roles", "sam") == {"boss": ["bea"]}


@pytest.mark.parametrize(
    ("body", "kind", "status", "cause"),
    [
        ('{"keep_days": 9}', "application/x-www-form-urlencoded", 415, "application/json"),
        ('{"keep_days": }', "application/json", 400, "not JSON: Expecting value at character 15"),
        ("", "application/json", 422, "body: Field required"),
    ],
)
def test_a_body_that_cannot_be_read_is_told_its_cause(api, body, kind, status, cause):
    answer = api.ask("POST", "/store/prune", "root", body, {"content-type": kind})
    assert (answer.status, cause in answer.body["detail"]) == (status, True), answer.body


def test_pruning_drops_ended_runs_and_a_repeat_still_counts_once(api):
    start(api, ended := job("refused"), job("a"))
    for wrong in (-1, "0", True, float("nan"), 1e300):
        assert act(api, "/store/prune", "root", {"keep_days": wrong}) == 422
    assert act(api, "/store/prune", "root", {"keep_days": 1}) == 200
    assert len(api.read("/runs", "sam")["items"]) == 2
    assert act(api, "/store/prune", "root", {"keep_days": 0}) == 200
    assert [run["key"] for run in api.read("/runs", "sam")["items"]] == ["a"]
    assert api.send(ended).body["reason"] == "duplicate"


def test_no_route_shows_a_secret(api):
    start(api, login("ann"), login("bob"))
    assert act(api, f"{request_of(api, 'ann')}/approve", "bea") == 200
    [call] = api.read("/in-doubt", "sam")["items"]
    assert call["arguments"] == {"user": "ann", "password": "**********", "account": HUGE}
    for path in api.routes("GET"):
        if path != "/events":
            answer = api.get(f"{path.replace('{run}', 'ann')}?name=ann", "root")
            assert answer.status < 400 or "static" in path, path
            assert PASSWORD not in str(answer.body), path


def test_a_question_stays_open_until_the_answer_fits(tmp_path):
    with served(plant.unit, tmp_path, **STAFF) as api:
        start(api, event("doubt", "test", {"about": "verdict"}))
        path = f"{request_of(api, 'verdict', 'questions')}/answer"
        for wrong in ({"action": "burn"}, {"action": "keep", "hours": float("inf")}, "\ud800"):
            assert act(api, path, "olga", {"value": wrong}) == 422
        assert act(api, path, "olga", {"value": {"action": "keep", "hour": 3}}) == 422
        assert act(api, path, "root", {"value": {"action": "keep"}}) == 403
        assert act(api, path, "olga", {"value": {"action": "keep"}}) == 200
        assert api.executive.state("verdict").verdict == plant.Verdict(action="keep")


def test_a_switch_is_rearmed_by_its_role_and_only_as_it_was_seen(tmp_path):
    def overheat():
        start(api, *(event("reading", "test", {"heat": heat}) for heat in (200, 20)))
        [switch] = api.read("/switches", "sam")
        return {"switch": "too hot", "since": switch["since"]}

    with served(plant.unit, tmp_path, **STAFF) as api:
        first = overheat()
        assert [act(api, "/switches/rearm", n, first) for n in ("root", "olga")] == [403, 200]
        second = overheat()
        assert [act(api, "/switches/rearm", "olga", seen) for seen in (first, second)] == [409, 200]
        start(api, event("batch", "test", {"name": "b"}))
        mixer = {"switch": "mixer", "run": "b"}
        assert [act(api, "/switches/rearm", n, mixer) for n in ("sam", "root")] == [403, 200]
        assert by(api, "switch.released") == ["olga", "olga", "root"]


def test_a_tool_that_is_set_aside_is_rearmed_by_an_operator_alone(tmp_path):
    troubles.set_the_tool_aside(tmp_path)
    with served(troubles.unit, tmp_path, **STAFF) as api:
        [switch] = api.read("/switches", "sam")
        tool = {"switch": switch["name"], "since": switch["since"]}
        assert [act(api, "/switches/rearm", n, tool) for n in ("bea", "olga")] == [403, 200]
        assert (status(api, "a"), by(api, "tool.rearmed")) == ("succeeded", ["olga"])


def test_a_retry_after_a_hand_over_is_told_what_to_state(tmp_path):
    with served(troubles.handing_over(calls := []), tmp_path, **STAFF) as api:
        start(api, job("a"))
        refusal = api.post("/runs/a/retry", "olga")
        assert (refusal.status, refusal.body["reason"]) == (409, "handed_over")
        assert '{"not_acted": true}' in refusal.body["detail"]
        stated = [act(api, "/runs/a/retry", "olga", {"not_acted": v}) for v in (False, "yes", True)]
        assert (stated, calls) == ([409, 422, 200], ["work", "hand over", "work"])
