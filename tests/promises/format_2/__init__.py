"""A store of format 2 as SQL, and the script that made it with format 1's application.

Once there is a release, `store.sql` may not change: it stands for a user's store.
"""

from pathlib import Path

DUMP = Path(__file__).with_name("store.sql")
