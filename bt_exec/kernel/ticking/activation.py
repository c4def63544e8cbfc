"""An activation is one node in one turn of each loop above it, until it is reactivated.

Keys and stashes are made of it.
"""

import hashlib
from functools import lru_cache

from msgspec import json

from bt_exec.kernel.build.site import Site, within
from bt_exec.kernel.state import keys
from bt_exec.kernel.state.records import RunRecord
from bt_exec.kernel.ticking.renaming import first_path


def activation_id(run: RunRecord, site: Site) -> str:
    return _id(run, site, site.path)


def turn_id(run: RunRecord, body: Site) -> str:
    """Of a loop's child. It stays the same when the child begins anew within the turn."""
    return _id(run, body, body.path.rpartition("/")[0])


def _id(run: RunRecord, site: Site, counted_to: str) -> str:
    path = first_path(site.path, run.renamed) if run.renamed else site.path
    path += site.mark
    if run.reactivated:
        above = (item for item in run.reactivated.items() if within(counted_to, item[0]))
        counts = sorted(f"{top.count('/')}:{count}" for top, count in above)
        return digest(run.origin, path, *site.turns, *counts)
    if not site.loops:
        return digest(run.origin, path)
    return digest(run.origin, path, *[loop.activation() for loop in site.loops])


def stash_key(run: RunRecord, site: Site, name: str) -> str:
    return keys.stash(run.id, site.path, activation_id(run, site), name)


@lru_cache(1024)
def digest(*parts: str | int | None) -> str:
    return hashlib.sha256(json.encode(parts)).hexdigest()[:32]
