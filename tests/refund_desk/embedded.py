"""The desk on a real executive, in this process."""

import pytest

import bt_exec as bt
from tests.executive.parts import PATIENCE
from trees.refund_desk import unit

SETTINGS = ("BANK_URL", "BANK_BOOKS", "REFUND_MODEL", "OPENAI_BASE_URL", "OPENAI_API_KEY")


def run_desk(folder, *batches, **settings):
    """Take each batch of signals and come to rest, with only these settings in the environment."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for name in SETTINGS:
            patch.delenv(name, raising=False)
        for name, value in settings.items():
            patch.setenv(name, value)
        with bt.Executive(unit, folder / "desk.db") as executive:
            for batch in batches:
                for signal in batch:
                    executive.submit(signal)
                executive.wait_until_idle(timeout=PATIENCE)
    return executive
