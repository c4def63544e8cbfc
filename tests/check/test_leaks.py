"""In each sample, the lines that should be reported end in `# leak`."""

from pathlib import Path

import pytest

from tests.check.apps import SHOP, errors, shop_with

SAMPLES = {
    "a vendor's SDK": """
        import anthropic as vendor  # leak
        from anthropic import Client  # leak
        @unit.tool(grant=True)
        def ask():
            import anthropic
            return vendor, Client
    """,
    "aliases": """
        import urllib.request, urllib.parse, os
        from socket import socket as plug
        from shutil import *
        def guard():
            urllib.parse.quote(os.environ["A"], os.path.join("a"))
            urllib.request.urlopen("x")  # leak
            plug()  # leak
            rmtree("x")  # leak
            import subprocess as sub
            sub.run("x")  # leak
    """,
    "an unused network library": "import smtplib  # leak",
    "files": """
        from pathlib import Path
        HERE = Path(__file__)
        TEXT = HERE.read_text()  # leak
        def guard(door):
            door.open()
            (HERE / "x").exists()  # leak
            return open("x")  # leak
    """,
    "names that only look like it": """
        import sqlite3
        from typing import TYPE_CHECKING
        if TYPE_CHECKING:
            import openai
        def guard(open, requests, book: sqlite3.Connection):
            glob = "open('x')"
            try:
                return open(glob), requests.get(1)
            except sqlite3.Error: ...
    """,
    "bodies and their helpers": """
        import sqlite3
        def only_for_tools():
            return sqlite3.connect("x")
        def shared():
            return open("x")  # leak
        def in_between():
            return only_for_tools(), shared()
        def reason(prompt):
            return open("x")
        class Bank:
            def connect(self):
                return open("x")
            def send(self):
                return self.connect()
        unit.tool(Bank().send, grant=True, reconcile=lambda: open("x"))
        unit.prompt("p", instructions="", takes=Case, answers=Case, reasoner=reason)
        @unit.tool(grant=lambda: bool(open("x")))  # leak
        def store():
            return in_between(), open("x")
        def guard():
            return shared()
    """,
    "a behaviour": """
        class Probe(bt.Behaviour):
            def update(self):
                return open("x")  # leak
    """,
    "a script": """
        def main():
            open("x")
        if __name__ == "__main__":
            main()
    """,
    "a waiver": "open(__file__).close()  # bt-exec: allow",
}


def marked(*files):
    lines = (
        (f, n, line) for f in files for n, line in enumerate(Path(f).read_text().splitlines(), 1)
    )
    return [f"{file}:{number}" for file, number, line in lines if line.endswith("# leak")]


@pytest.mark.parametrize("name", SAMPLES)
def test_io_is_found_outside_bodies_and_only_there(check, name):
    ended = check("shop", "--json", shop=shop_with(SAMPLES[name]) + "\n", anthropic="Client = 1")
    assert [where for _, where, _ in errors(ended)] == marked("shop.py")
    assert ended.exit_code == bool(marked("shop.py"))


def test_leaks_are_followed_across_the_modules_of_an_application(check):
    modules = {
        "pack/__init__": "from . import prompts, shop, subtrees\nunit = shop.unit",
        "pack/shop": SHOP,
        "pack/bank": """
            import http.client
            def balance():
                return http.client.HTTPConnection("x")  # leak
            def send():
                return http.client.HTTPConnection("x")
        """,
        "pack/subtrees": """
            import bt_exec as bt
            from . import bank
            def if_funded():
                return bt.Condition(lambda: bank.balance() > 0)
        """,
        "pack/prompts": """
            from .shop import Case, unit
            from .bank import send
            with open(__file__) as file:  # leak
                unit.prompt("p", instructions=file.name, takes=Case, answers=Case, reasoner=send)
        """,
    }
    found = errors(check("pack", "--json", **modules))
    assert [where for _, where, _ in found] == marked("pack/bank.py", "pack/prompts.py")
    assert "reaches the network from code that pack/subtrees.py:5 uses" in found[0][2]


def test_rules_reducers_and_terms_are_read_in_a_module_with_no_tree(check):
    modules = {
        "pack/__init__": "from . import policy, shop\nunit = shop.unit",
        "pack/shop": SHOP,
        "pack/policy": """
            import sqlite3
            import anthropic
            from .shop import Asked, pay, unit
            open(__file__).close()
            def connect():
                return sqlite3.connect("x")
            def blocked():
                return open("x")  # leak
            @unit.rule(pay)
            def not_blocked(arguments):
                return arguments.order not in blocked()
            def clause(check):
                return unit.rule(pay, name="wrapped")(lambda arguments: check(arguments))
            @clause
            def judged(arguments):
                return anthropic.Client  # leak
            @unit.reducer
            def note(world, signal: Asked):
                open("x")  # leak
            @unit.tool(grant=lambda: True, simulate=lambda: open("x"))
            def send():
                return connect()
            @unit.tool(grant=lambda: bool(open("x")))  # leak
            def store(): ...
        """,
    }
    found = errors(check("pack", "--json", anthropic="Client = 1", **modules))
    assert [where for _, where, _ in found] == marked("pack/policy.py")
    assert "open reaches files from code that rule not_blocked uses" in found[0][2]
