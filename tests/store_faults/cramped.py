"""Trades in a new store under each of many limits on the size of files, and then without one.

It is a process of its own, because the limit holds for every file that the process writes.
"""

import json
import resource
import sys
from pathlib import Path

import bt_exec as bt
from bt_exec.drivers.store import tail
from tests.store_faults.till import require_nothing_lost, require_recovered, till, trade

LIMITS = [0, 1000, 4096, 30_000, *range(33_000, 200_000, 13_001)]

if __name__ == "__main__":
    usual, paid = resource.getrlimit(resource.RLIMIT_FSIZE), []
    unit = till(paid)
    # So that the disk also fills while commits are packed.
    tail.MOST_COMMITS = 2
    for limit in LIMITS:
        path, acknowledged, error = Path(sys.argv[1], f"{limit}.db"), [], None
        paid.clear()
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))
        try:
            trade(unit, path, acknowledged)
        except bt.StoreError as refusal:
            error = str(refusal)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        print(json.dumps({"path": str(path), "error": error, "paid": len(paid)}))
        require_nothing_lost(path, paid, acknowledged)
        trade(unit, path, [])
        require_recovered(path, paid)
        assert bt.check_replay(unit, bt.Store(path)).difference is None
