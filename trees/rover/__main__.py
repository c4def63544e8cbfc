"""`python -m trees.rover`: the reckless planner, with the look-ahead and without it."""

import argparse
import tempfile
from datetime import timedelta
from fractions import Fraction
from itertools import count
from pathlib import Path

import bt_exec as bt
from trees.rover.episode import Episode, simulated, sleep_until
from trees.rover.spec import Spec
from trees.rover.tree import build
from trees.rover.vehicle import Vehicle

TEXTBOOK = Spec(slack=timedelta(0), delay=timedelta(0))
SHORT_TRACK = Spec(fence=Fraction(10), period=timedelta(seconds=0.1))
TRACK_WIDTH = 40
TICKS_A_LINE = 4


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m trees.rover", description=__doc__)
    parser.add_argument("--live", action="store_true", help="on the executive, in real time")
    if parser.parse_args().live:
        live(SHORT_TRACK)
        return
    for look_ahead in (True, False):
        print("With the look-ahead" if look_ahead else "\nWithout it")
        episode, simulator, _ = simulated(TEXTBOOK, look_ahead=look_ahead)
        show(TEXTBOOK, episode, simulator)


def live(spec: Spec) -> None:
    vehicle = Vehicle(spec.acceleration)
    with (
        tempfile.TemporaryDirectory() as folder,
        bt.Executive(build(spec, vehicle.receive), Path(folder, "rover.db")) as executive,
    ):
        show(spec, Episode(spec, vehicle, executive, sleep_until), executive)


def show(spec: Spec, episode: Episode, driver: bt.Simulator | bt.Executive) -> None:
    print("tick  metres    m/s")
    is_braking = False
    for tick in count():
        truth = episode.tick()
        news = [] if is_braking else [switch.reason for switch in driver.switches()]
        has_stopped = is_braking and truth.speed == 0
        if news or has_stopped or tick % TICKS_A_LINE == 0:
            numbers = f"{tick:4} {float(truth.position):7.2f} {float(truth.speed):6.2f}"
            print(numbers, track(truth.position / spec.fence))
        if news:
            print(f"     The brake takes over. {news[0]}")
            is_braking = True
        if has_stopped:
            side = "inside" if truth.position <= spec.fence else "BEYOND"
            print(f"Stopped at {float(truth.position):g} m, {side} the fence at {spec.fence} m.")
            return


def track(share: Fraction) -> str:
    place = int(share * TRACK_WIDTH)
    if share <= 1:
        return "." * place + "o" + " " * (TRACK_WIDTH - place) + "|"
    return "." * (TRACK_WIDTH + 1) + "|" + "." * (place - TRACK_WIDTH) + "o"


if __name__ == "__main__":
    main()
