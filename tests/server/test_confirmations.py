"""What a chat has put to its own user is shown to operators, who are not asked to answer it."""

import bt_exec as bt
from tests.chats.desk import Wrote, desk
from tests.cli.commands import bt_exec
from tests.executive.parts import until
from tests.server.rig import served


def test_neither_the_console_nor_the_command_line_offers_to_answer(tmp_path):
    it = desk(permission="ask", asks=bt.Confirmation())
    with served(it.unit, tmp_path, BT_EXEC_ADMINS="root") as api:
        api.executive.send(Wrote(text="cancel 7"))
        until(api.executive.approvals)
        parts = api.read("/console/data/inbox", "root")["parts"]
        inbox = {part["name"]: part["cards"] for part in parts}
        [card] = inbox["others"]
        assert (inbox["mine"], card["is_the_users"]) == ([], True)
        assert api.read("/console/data/summary", "root")["inbox"] == 0
        refused = api.post(f"/approvals/{card['id']}/approve", "root")
        assert (refused.status, "in the chat" in refused.body["detail"]) == (403, True)
        listed = bt_exec(tmp_path, "approvals", "--db", "db").stdout
    assert ("only in the chat" in listed, "Next:" in listed) == (True, False)
