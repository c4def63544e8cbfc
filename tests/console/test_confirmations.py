"""A chat's confirmation in the console."""

import bt_exec as bt
from tests.chats.desk import Wrote, desk
from tests.console.person import buttons, card, see, sign_in
from tests.executive.parts import until


def test_it_is_shown_with_no_button_and_no_offer_to_assign_a_role(page, serve):
    api = serve(desk(permission="ask", asks=bt.Confirmation()).unit, BT_EXEC_ADMINS="root")
    api.executive.send(Wrote(text="cancel 7"))
    until(api.executive.approvals)
    sign_in(page, api, "root")
    see(shown := card(page, "cancel"), "Only the user can answer, in the chat.")
    assert (buttons(shown), "Change who holds it" in shown.inner_text()) == ([], False)
