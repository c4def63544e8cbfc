"""The pictures of web pages, taken in Chromium."""

import tempfile
from pathlib import Path
from unittest.mock import patch

from playwright.sync_api import Browser, sync_playwright

import bt_exec as bt
from tests.browser import FLAGS
from tests.console.person import happen, see, sign_in
from tests.server.rig import served
from trees import refund_desk


def photograph(folder: Path, day: bt.Simulator, chromium: str) -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=FLAGS)
        _the_viewer(browser, day, Path(scratch), folder / "viewer.png")
        _the_console(browser, Path(scratch), folder / "console.png")


def _the_viewer(browser: Browser, day: bt.Simulator, scratch: Path, file: Path) -> None:
    bt.replay(day, "A-2").save(replay := scratch / "replay.html")
    page = browser.new_page(viewport={"width": 1200, "height": 680})
    page.goto(replay.as_uri())
    page.locator(".flags .alarm").first.click()
    page.screenshot(path=file)


def _the_console(browser: Browser, scratch: Path, file: Path) -> None:
    with (
        patch("trees.refund_desk.bank.post", _bank_that_loses_notices),
        served(refund_desk.unit, scratch, BT_EXEC_OPERATORS="fiona") as api,
        browser.new_page(viewport={"width": 1040, "height": 950}, timezone_id="UTC") as page,
    ):
        happen(api, _request("A-1003", "1250.00", "cracked screen"), _request("A-1005", "12.00"))
        sign_in(page, api, "fiona")
        see(page, "It did not happen")
        see(page, "Refunds over 500 need finance")
        page.screenshot(path=file)


def _bank_that_loses_notices(name: str, body: dict[str, str], key: str) -> str:
    if name == "notify":
        raise ConnectionResetError("the bank hung up")
    return f"{name}-{body['order']}"


def _request(order: str, amount: str, reason: str = "late") -> dict[str, object]:
    data = {"order": order, "amount": amount, "reason": reason}
    return {"id": order, "source": "shop", "type": "refund.requested", "data": data}
