"""The bank: over HTTP if BANK_URL is set, and otherwise a small one that keeps books in a file."""

import os
import sqlite3
import threading
from contextlib import closing

import bt_exec as bt
from trees.refund_desk.web import post_json, require_url

TIMEOUT = 10
DEFAULT_BOOKS = "bank.db"

_one_at_a_time = threading.Lock()


def post(name: str, body: dict[str, str], key: str) -> str:
    """Ask the bank for something, and return what it gives as its id, or else the key."""
    if url := os.environ.get("BANK_URL"):
        answer = post_json(f"{url.rstrip('/')}/{name}", body, {"Idempotency-Key": key}, TIMEOUT)
        given = answer.get("id") if isinstance(answer, dict) else None
        return key if given is None else str(given)
    return _book(name, body, None if name == "notify" else key)


def _book(name: str, body: dict[str, str], key: str | None) -> str:
    """A key that has been seen gets its first entry again. Notices have none, so they repeat."""
    path = os.environ.get("BANK_BOOKS", DEFAULT_BOOKS)
    with _one_at_a_time, closing(sqlite3.connect(path, timeout=TIMEOUT)) as books, books:
        books.execute(
            "CREATE TABLE IF NOT EXISTS books (id INTEGER PRIMARY KEY, key TEXT UNIQUE,"
            " name TEXT, order_id TEXT, amount TEXT, why TEXT)"
        )
        added = books.execute(
            "INSERT OR IGNORE INTO books VALUES (NULL, ?, ?, ?, ?, ?)",
            (key, name, body.get("order"), body.get("amount"), body.get("why")),
        )
        if added.rowcount:
            return f"{name}-{added.lastrowid}"
        query = "SELECT id, name, order_id, amount FROM books WHERE key = ?"
        number, *first = books.execute(query, (key,)).fetchone()
    if first != [name, body.get("order"), body.get("amount")]:
        raise bt.Refused(f"{path} has this key for another request. Give the signal a new id.")
    return f"{name}-{number}"


if _url := os.environ.get("BANK_URL"):
    require_url("BANK_URL", _url)
