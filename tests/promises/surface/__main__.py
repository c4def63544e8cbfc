"""Rewrite the snapshot. A break is written only with --break, which no release may need."""

import sys

from tests.promises.surface import SNAPSHOT, current
from tests.promises.surface.comparison import compare

now = current()
changes = compare(SNAPSHOT.read_text(encoding="utf-8"), now)
print(changes or "Nothing has changed.")
if changes.breaks and sys.argv[1:] != ["--break"]:
    sys.exit("Not written. If no release has had what is broken, say --break.")
SNAPSHOT.write_text(now, encoding="utf-8")
