"""The inbox lists, foresees and follows the same on Temporal."""

from bt_exec.server.on_temporal import ServedOnTemporal
from tests.console.till import Till, bill
from tests.executive.parts import until
from tests.server.rig import serving


def test_budgets_edits_outcomes_and_dismissals(connection, called):
    till = Till(called, edits=["amount"])
    with (
        ServedOnTemporal(till.unit, connection, "", 4) as backend,
        serving(backend, BT_EXEC_OPERATORS="bea") as api,
    ):

        def cards(name):
            parts = api.read("/console/data/inbox", "bea")["parts"]
            return next(part["cards"] for part in parts if part["name"] == name)

        def outcome():
            return api.read(f"/console/data/outcomes?of=request/{asked['id']}", "bea")[0]

        backend.release()
        api.send(bill("a", 60))
        [asked] = until(lambda: cards("mine"))
        assert [(each["amount"], each["left"]) for each in asked["spending"]] == [("60", "100")]
        edit = {"request": asked["id"], "text": '{"amount": "30"}'}
        assert api.post("/console/data/edit", "bea", edit).body["changes"] == [
            ["amount", "60", "30"]
        ]

        till.refuses |= {"pay", "release"}
        api.post(f"/approvals/{asked['id']}/approve", "bea")
        until(lambda: backend.run("a").status == "failed")
        assert (outcome()["label"], "will not release" in outcome()["trouble"]) == (
            "Not done",
            True,
        )
        assert [card["failure"]["run_key"] for card in cards("escalations")] == ["a"]
        assert api.post("/runs/a/dismiss", "bea", {"reason": "released by hand"}).status == 200
        assert (cards("escalations"), outcome()["is_over"]) == ([], True)
