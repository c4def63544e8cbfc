import pytest

from tests.agents.rigs import Crashing, Real, Steady


def _rigs(*kinds):
    @pytest.fixture(params=kinds, ids=lambda kind: kind.__name__.lower())
    def fixture(request, tmp_path):
        made = []

        def make(build, **options):
            made.append(request.param(build, path=tmp_path / f"{len(made)}.db", **options))
            return made[-1]

        yield make
        for rig in made:
            rig.close()

    return fixture


steady = _rigs(Steady)
simulated = _rigs(Steady, Crashing)
anywhere = _rigs(Steady, Crashing, Real)
