"""A program that tries to hold each store named on its input, and says whether it could."""

import sys
from contextlib import ExitStack

import bt_exec as bt
from tests.executive.parts import one_call

if __name__ == "__main__":
    with ExitStack() as held:
        print("ready", flush=True)
        for line in sys.stdin:
            try:
                held.enter_context(bt.Executive(one_call(), line.strip()))
                print("holding", flush=True)
            except bt.StoreError as error:
                print(error, flush=True)
