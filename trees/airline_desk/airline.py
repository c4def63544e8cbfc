"""A stand-in for the airline, kept in a file. It enforces no policy: it does as it is told."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel

import bt_exec as bt

SAMPLE = Path(__file__).with_name("sample_world.json")

Row = dict[str, Any]


def sample(table: str, name: str) -> Row:
    return _row(json.loads(SAMPLE.read_bytes()), table, name)


def read(table: str, name: str) -> Row:
    with _records() as records:
        return _row(records, table, name)


def new_reservation(call: bt.Call) -> Row:
    return {"reservation_id": call.key[:6].upper()}


def new_certificate(call: bt.Call) -> str:
    return f"Certificate certificate_{call.key[:7]} was issued."


# Ids come from the call's key, and a change sets values, so a resend does nothing more.


def book(booking: BaseModel, call: bt.Call) -> Row:
    row = booking.model_dump(mode="json") | new_reservation(call)
    with _records() as records:
        if (number := row["reservation_id"]) not in records["reservations"]:
            _row(records, "users", row["user_id"])["reservations"].append(number)
            records["reservations"][number] = row | {"created_at": records["today"]}
    return new_reservation(call)


def amend(change: BaseModel, **more: str) -> None:
    fields = change.model_dump(mode="json", exclude={"payment_id"}) | more
    with _records() as records:
        _row(records, "reservations", fields["reservation_id"]).update(fields)


def issue(certificate: BaseModel, call: bt.Call) -> str:
    fields, answer = certificate.model_dump(mode="json"), new_certificate(call)
    with _records() as records:
        methods = _row(records, "users", fields["user_id"])["payment_methods"]
        methods[answer.split()[1]] = {"source": "certificate", "amount": fields["amount"]}
    return answer


def post(user_id: str, text: str, call: bt.Call) -> None:
    with _records() as records:
        records.setdefault("answers", {})[call.key] = {"user_id": user_id, "text": text}


def _row(records: Row, table: str, name: str) -> Row:
    if name not in records[table]:
        raise bt.Refused(f"{name} is not among the airline's {table}")
    row: Row = records[table][name]
    return row


@contextmanager
def _records() -> Iterator[Row]:
    path = os.environ.get("AIRLINE_FILE", "airline.db")
    with closing(sqlite3.connect(path, timeout=10)) as file, file:
        file.execute("BEGIN IMMEDIATE")
        file.execute("CREATE TABLE IF NOT EXISTS records (id INTEGER PRIMARY KEY, json TEXT)")
        kept = file.execute("SELECT json FROM records").fetchone()
        records = json.loads(kept[0] if kept else SAMPLE.read_bytes())
        yield records
        file.execute("REPLACE INTO records VALUES (1, ?)", (json.dumps(records),))
