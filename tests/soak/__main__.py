"""Lives one random day after another, for as long as asked. Exits 1 at the first that fails."""

import argparse
import gc
import itertools
import random
import sys
import time

from tests.soak import report
from tests.soak.days import day_of

REPORT_EVERY = 30


def main(words=None):
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--seconds", type=float, default=60, help="how long to go on (60)")
    length.add_argument("--steps", type=int, help="go on for this many kernel steps instead")
    length.add_argument("--replay", type=int, metavar="SEED", help="print that seed's day")
    parser.add_argument("--run", help="with --replay, print only what bears on this run")
    parser.add_argument("--seed", type=int, help="the first seed (a random one)")
    parser.add_argument(
        "--law-19-every",
        type=int,
        choices=range(1, 101),
        default=1,
        metavar="N",
        help="replay the ledger of only one day in N, which saves up to 40%% of the time (1)",
    )
    given = parser.parse_args(words)
    if given.replay is not None:
        return replay(given.replay, given.run)
    first = random.randrange(10**9) if given.seed is None else given.seed
    return soak(first, given.seconds, given.steps, given.law_19_every)


def replay(seed, run):
    day = day_of(seed)
    violations = day.violations()
    print(report.story(day, run))
    print(report.failure(seed, violations) if violations else f"seed {seed} passes")
    return int(bool(violations))


def soak(first, seconds, most_steps, replay_every):
    print(f"starting at seed {first}", flush=True)
    began, steps, reports = time.monotonic(), 0, 1
    for seed in itertools.count(first):
        try:
            day = day_of(seed)
            violations = day.violations(replay=seed % replay_every == 0)
        except BaseException:
            print(f"stopped in seed {seed}", flush=True)
            raise
        if violations:
            print(report.failure(seed, violations))
            return 1
        steps, elapsed = steps + day.driver.steps, time.monotonic() - began
        is_over = elapsed >= seconds if most_steps is None else steps >= most_steps
        if is_over or elapsed >= reports * REPORT_EVERY:
            reports += 1
            cpu = time.process_time()
            print(f"seeds {first} to {seed} pass: {steps:,} steps, {cpu:.0f} s of CPU", flush=True)
        if is_over:
            break
    return 0


if __name__ == "__main__":
    gc.freeze()
    gc.set_threshold(50_000)
    sys.exit(main())
