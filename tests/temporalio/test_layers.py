"""Whatever is written between hand-overs, the next run reads the same state."""

import asyncio
import random

import pytest

from bt_exec.drivers.temporalio import blobs, replica
from bt_exec.drivers.temporalio.limits import LIMITS


class Shelves(dict):
    async def start_workflow(self, _, *, args, id, task_queue):
        self[id] = args[0]

    async def first_input(self, _, shelf):
        return self[shelf]


@pytest.mark.parametrize("seed", range(5))
def test_layers_give_back_the_state_and_do_not_pile_up(seed, monkeypatch):
    chance, shelves = random.Random(seed), Shelves()
    monkeypatch.setattr(blobs, "first_input", shelves.first_input)
    monkeypatch.setattr(blobs, "LARGEST_SHELF", 200)
    monkeypatch.setattr(replica, "INLINE_STATE", 300)
    post = blobs.Blobs(shelves, "unit", LIMITS)

    async def live():
        held, truth, depths = replica.Replica(post, ""), {}, []
        for turn in range(200):
            for _ in range(chance.randint(0, 20)):
                key = f"{chance.choice(['row/', replica.OWN])}{chance.randrange(40)}"
                truth[key] = chance.choice([None, "", chance.randbytes(12).hex()])
                held.write({key: truth[key]})
            held.tip = str(turn)
            start, reader = await held.hand_over(0), replica.Replica(post, "")
            await reader.begin(start)
            rows = {key: value for key, value in truth.items() if value is not None}
            assert reader.state.writes | reader.own.writes == rows
            assert reader.size == held.size == sum(len(k) + len(v) for k, v in rows.items())
            depths.append(len(start.layers))
            # The workflow may drop a hand-over, and another worker may take the next run.
            if (fate := chance.choice(["dropped", "same worker", "another"])) != "dropped":
                held = reader if fate == "another" else held
                await held.begin(start)
        return depths

    assert 2 < max(asyncio.run(live())) < 10
