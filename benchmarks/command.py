"""What the benchmarks share: their options, and the real command with its input."""

import argparse
import json
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--dir", type=Path, default=ROOT, help="a folder on the disk to measure")
    return parser


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("give 1 or more")
    return number


def run_command(app: str, signals: Path | str, db: Path) -> list[str]:
    """`bt-exec run`, to be started in `ROOT`."""
    words = ["run", app, "--signals", str(signals), "--db", str(db)]
    return [sys.executable, "-m", "bt_exec", *words]


def line(id: str, source: str, type: str, **data: object) -> bytes:
    event = {"specversion": "1.0", "id": id, "source": source, "type": type, "data": data}
    return f"{json.dumps(event)}\n".encode()
