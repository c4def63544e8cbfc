"""`python -m docs.pictures.make`: draws the manual's pictures again."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import bt_exec as bt
from docs.pictures.catalogue import TREES
from trees import refund_desk, rover

BAD_DAY = Path(refund_desk.__file__).with_name("bad_day.json")


def draw_diagrams(folder: Path) -> None:
    (folder / "nodes").mkdir(exist_ok=True)
    for name, tree in TREES.items():
        bt.draw(tree, legend=False).save(folder / "nodes" / f"{name}.svg")
    bt.draw(rover.unit).save(folder / "rover.svg")
    bt.draw(refund_desk.unit).overview.save(folder / "refund-desk.svg")
    day = bt.Scenario.load(BAD_DAY).run(refund_desk.unit)
    asked = next(day.ledger(run="A-2", kind="request.opened"))
    folded = ["deterministic", "agent", "fallback"]
    bt.draw(day, "A-2", at=asked.seq, fold=folded).save(folder / "run.svg")
    bt.timeline(day).save(folder / "timeline.svg")


def draw_the_readmes_program(file: Path) -> None:
    readme = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")
    draw_the_unit_of(readme.split("```python\n")[1].split("```")[0], file)


def the_tutorials_program() -> str:
    page = (Path(__file__).parents[1] / "tutorial.md").read_text(encoding="utf-8")
    blocks = page.split("\n## 3.")[0].split("```python\n")[1:]
    return "\n\n".join(block.split("```")[0] for block in blocks)


def draw_the_unit_of(program: str, file: Path) -> None:
    program += f"\nbt.draw(unit).save({str(file)!r})"
    subprocess.run([sys.executable, "-c", program], check=True, stdout=subprocess.DEVNULL)


def photograph_the_viewer(file: Path, chromium: str) -> None:
    from playwright.sync_api import sync_playwright

    day = bt.Scenario.load(BAD_DAY).run(refund_desk.unit)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        bt.replay(day, "A-2").save(replay := Path(folder, "replay.html"))
        flags = ["--disable-background-networking", "--disable-component-update"]
        browser = driver.chromium.launch(executable_path=chromium, args=flags)
        page = browser.new_page(viewport={"width": 1200, "height": 680})
        page.goto(replay.as_uri())
        page.locator(".flags .alarm").first.click()
        page.screenshot(path=file)


if __name__ == "__main__":
    draw_diagrams(Path(__file__).parent)
    draw_the_readmes_program(Path(__file__).with_name("readme.svg"))
    draw_the_unit_of(the_tutorials_program(), Path(__file__).with_name("tutorial.svg"))
    if (chromium := shutil.which("chromium")) is None:
        sys.exit("viewer.png is left as it is, because there is no chromium on PATH.")
    photograph_the_viewer(Path(__file__).with_name("viewer.png"), chromium)
