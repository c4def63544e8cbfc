"""How long a replay of many steps takes to write, to open, and to answer its slider."""

import argparse
import json
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import bt_exec as bt
from benchmarks.command import positive
from benchmarks.machine import print_hardware
from trees.rover.episode import simulated
from trees.rover.spec import Spec

JUMPS = 200
LEAST_STEPS_A_SAMPLE = 5
# The time of each jump includes the style and layout that it forces, but not the painting.
_JUMP_ABOUT = """async (jumps) => {
    const slider = document.querySelector("[type=range]");
    const times = [];
    for (let jump = 1; jump <= jumps; jump++) {
        await new Promise(requestAnimationFrame);
        const began = performance.now();
        slider.value = (jump * 7919) % slider.max;
        slider.dispatchEvent(new Event("input"));
        document.body.getBoundingClientRect();
        times.push(performance.now() - began);
        const count = document.querySelector(".count").textContent.replaceAll(",", "");
        if (parseInt(count) !== slider.valueAsNumber + 1) throw Error("the viewer did not follow");
    }
    return times;
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=positive, default=10_000, help="at least this many")
    steps = parser.parse_args().steps
    if (chromium := shutil.which("chromium")) is None:
        raise SystemExit("There is no chromium on PATH.")
    episode, simulator, _ = simulated(Spec())
    for _ in range(steps // LEAST_STEPS_A_SAMPLE + 1):
        episode.tick()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        store, file = Path(folder, "rover.db"), Path(folder, "replay.html")
        simulator.save(store)
        began = time.perf_counter()
        (viewer := bt.replay(bt.Store(store))).save(file)
        writing = time.perf_counter() - began
        print(f"Viewer: a rover's run of {len(json.loads(viewer.json())['steps']):,} steps")
        print_hardware(Path(folder))
        print(f"  written from a store in {writing:.2f} s, {file.stat().st_size / 1e6:.1f} MB")

        flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        page = driver.chromium.launch(executable_path=chromium, args=flags).new_page()
        began = time.perf_counter()
        page.goto(file.as_uri())
        print(f"  opened in {time.perf_counter() - began:.2f} s")
        times = page.evaluate(_JUMP_ABOUT, JUMPS)
        print(f"  a jump takes {statistics.median(times):.1f} ms, at worst {max(times):.1f} ms")


if __name__ == "__main__":
    main()
