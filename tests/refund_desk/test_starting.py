"""What `bt-exec run` does before its first payment."""

import pytest

import bt_exec as bt
from tests.executive.parts import PATIENCE
from tests.refund_desk.children import desk_process, run_to_the_end, write_signals
from tests.refund_desk.servers import Bank
from tests.refund_desk.signals import closed, compromised, requested


@pytest.mark.parametrize(("news", "call"), [(compromised, "revoke"), (closed, "release")])
def test_news_in_the_input_comes_before_a_payment_approved_while_down(tmp_path, news, call):
    with Bank() as bank:
        write_signals(tmp_path, [requested(amount=900)])
        run_to_the_end(tmp_path, bank)
        store = bt.Store(tmp_path / "desk.db")
        store.approve(store.approvals()[0].id, by="fiona")
        write_signals(tmp_path, [news()])
        run_to_the_end(tmp_path, bank)
        assert bank.counts() == {"reserve": 1, call: 1}


@pytest.mark.parametrize("url", ["localhost:1", "http://127.0.0.1:abc"])
def test_a_mistyped_bank_url_uses_up_no_request(tmp_path, url):
    write_signals(tmp_path, [requested()])
    with desk_process(tmp_path, type("Elsewhere", (), {"url": url})) as child:
        assert child.wait(PATIENCE) == 2
    assert "BANK_URL is not a URL" in (tmp_path / "output").read_text()
    assert not (tmp_path / "desk.db").exists()
