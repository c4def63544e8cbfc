"""`python -m tests.docs.typist BLOCK`: types a block's commands in one process, to start once."""

import re
import shlex
import sys

from typer.testing import CliRunner

from bt_exec.cli.app import app

request = "ID"
for line in sys.argv[1].splitlines():
    words = [request if word == "ID" else word for word in shlex.split(line, comments=True)[1:]]
    ended = CliRunner().invoke(app, words, catch_exceptions=False)
    # The audit's sample has calls to refuse.
    if ended.exit_code != (words[0] == "audit") or not ended.output:
        sys.exit(f"$ {line}\n{ended.output}\nexit {ended.exit_code}")
    request = next(iter(re.findall(r"\b[0-9a-f]{10}\b", ended.output)), request)
