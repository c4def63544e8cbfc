"""The report on chats, gateways and the cost of requests."""

from contextlib import suppress

import bt_exec as bt
from bt_exec.analysis.report import report_on
from tests.chats import desk
from tests.cli.commands import bt_exec, rows
from tests.gateway import bank


def test_costs_add_up_exactly_and_a_reply_with_none_is_not_taken_to_be_free(tmp_path):
    def model(prompt):
        cost = {"a": 0.1, "b": 0.2}.get(prompt.history[-1].text)
        return bt.Answer("ok", model="m", input_tokens=9, cached_tokens=4, cost=cost)

    it = desk.simulated(model)
    it.write("a", "b", "c")
    it.sim.save(tmp_path / "s.db")
    [row] = rows(bt_exec(tmp_path, "report", "--db", "s.db", "--json"))[0]["tokens"]
    assert [*row.values()] == ["serve", "m", 3, 27, 0, 12, 1, "0.3"]
    last = bt_exec(tmp_path, "report", "--db", "s.db").stdout.splitlines()[-1]
    assert last.split() == ["serve", "m", "3", "27", "12", "0", "0.3", "1"]


def test_a_chats_user_is_waited_for_and_is_none_of_the_units_people():
    it = desk.simulated(permission="ask", asks=bt.Confirmation())
    for wait, reply in ((20, "yes"), (40, "no")):
        it.write(f"cancel {wait}")
        it.sim.advance(wait)
        it.write(reply)
    report = report_on(it.sim)
    [role] = report.roles
    assert (role.role, role.approved, role.rejected) == ("the user", 1, 1)
    assert (role.wait.median, role.wait.max, report.people) == (20, 40, [])


def test_a_gateways_joined_repeats_and_unlisted_tools_are_counted():
    it = bank.simulated()
    with it.sim.session(by="bot") as session:
        for _ in range(3):
            session.call("pay", amount=5)
        with suppress(bt.Refused):
            session.call("wipe")
    report = report_on(it.sim)
    assert (report.duplicates.calls, report.authority_refusals.calls) == (2, 1)
    assert [(stage.tool, stage.calls) for stage in report.stages] == [("pay", 1)]
