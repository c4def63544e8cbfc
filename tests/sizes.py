"""Parameters of which `make test` runs the first few, and `make test-long` the rest."""

import pytest


def sizes(small, full):
    return [small, pytest.param(full, marks=pytest.mark.long)]


def seeds(quick, *, of):
    return [*range(quick), *(pytest.param(n, marks=pytest.mark.long) for n in range(quick, of))]
