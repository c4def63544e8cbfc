"""The watchdog reads another thread's stack, which must never harm the process."""

import subprocess
import sys

# Each collection lets the watched thread run, as a finalizer that does I/O would.
PROGRAM = """
import gc, threading, time
import bt_exec as bt
from bt_exec.drivers.watchdog import Watchdog

def narrow(depth):
    return narrow(depth - 1) if depth else time.sleep(0)

def wide(depth, a=1, b=2, c=3, d=4):
    return wide(depth - 1) if depth else time.sleep(0)

def work():
    while True:
        narrow(40), wide(30)

worker = threading.Thread(target=work, daemon=True)
worker.start()
watchdog = Watchdog(bt.Unit("watched"))
watchdog._thread = worker.ident
gc.callbacks.append(lambda *_: threading.current_thread() is worker or time.sleep(0.0002))
gc.set_threshold(10, 10**6, 10**6)
for _ in range(500):
    time.sleep(0.0002)
    watchdog._look()
print(gc.isenabled())
"""


def test_a_collection_during_a_look_reads_no_freed_frame():
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], capture_output=True, text=True, timeout=60, check=False
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "True\n", "")
