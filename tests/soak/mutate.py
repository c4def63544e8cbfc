"""Breaks each law on purpose, and prints which checks catch it, as a table.

Exits 1 if a mutation no longer applies, or if no check of its own law catches it.
"""

import argparse
import sys

from tests.soak.day import short_days
from tests.soak.days import day_of
from tests.soak.mutations import MUTATIONS, Stale

MOST_DAYS = 2_000


def catch(mutation, most_days=MOST_DAYS):
    """The first seed on which checks of the broken law fail, and their names."""
    with mutation.applied():
        for seed in short_days(most_days, mutation.theme, on_a_store=mutation.needs_a_store):
            found = day_of(seed).violations(replay=False)
            if checks := [each.check for each in found if each.law == mutation.law]:
                break
        else:
            return None
    assert not day_of(seed).violations(replay=False), f"seed {seed} fails with no mutation"
    return seed, checks


def main(words=None):
    parser = argparse.ArgumentParser(prog="python -m tests.soak.mutate", description=__doc__)
    parser.add_argument("laws", nargs="*", type=int, help="only these laws")
    laws = parser.parse_args(words).laws
    if not (mutations := [each for each in MUTATIONS if each.law in laws or not laws]):
        parser.error(f"there are mutations for the laws {sorted({m.law for m in MUTATIONS})}")
    try:
        for mutation in mutations:
            mutation.compiled()
    except Stale as error:
        print(f"error: {error}. Mend it in tests/soak/mutations.py.", file=sys.stderr)
        return 1
    print("| Law | The product is changed so that | Caught by | Seed |\n|---|---|---|---|")
    missed = 0
    for mutation in mutations:
        seed, checks = catch(mutation) or ("", [])
        caught_by = ", ".join(f"`{check}`" for check in checks) or f"NOTHING in {MOST_DAYS} days"
        print(f"| {mutation.law} | {mutation.fault} | {caught_by} | {seed} |", flush=True)
        missed += not checks
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
