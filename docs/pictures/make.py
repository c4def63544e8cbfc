"""`python -m docs.pictures.make`: draws the manual's pictures again."""

import shutil
import subprocess
import sys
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
    above = readme.partition("docs/pictures/readme.svg")[0]
    draw_the_unit_of(above.rpartition("```python\n")[2].split("```")[0], file)


def the_tutorials_program() -> str:
    page = (Path(__file__).parents[1] / "tutorial.md").read_text(encoding="utf-8")
    blocks = page.split("\n## 3.")[0].split("```python\n")[1:]
    return "\n\n".join(block.split("```")[0] for block in blocks)


def draw_the_unit_of(program: str, file: Path) -> None:
    program += f"\nbt.draw(unit).save({str(file)!r})"
    subprocess.run([sys.executable, "-c", program], check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    draw_diagrams(Path(__file__).parent)
    draw_the_readmes_program(Path(__file__).with_name("readme.svg"))
    draw_the_unit_of(the_tutorials_program(), Path(__file__).with_name("tutorial.svg"))
    if (chromium := shutil.which("chromium")) is None:
        sys.exit("The PNG pictures are left as they are, because there is no chromium on PATH.")
    from docs.pictures.photographs import photograph

    photograph(Path(__file__).parent, bt.Scenario.load(BAD_DAY).run(refund_desk.unit), chromium)
