"""Executes the notebooks and saves them: `python notebooks/refresh.py [NOTEBOOK ...]`.

A notebook that is not trusted shows no SVG and no replay, so each is saved as a PNG of itself.
"""

import argparse
import io
import os
import re
import shutil
import sys
from base64 import b64decode, b64encode
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from PIL import Image
from playwright.sync_api import BrowserContext, sync_playwright

NOTEBOOKS = sorted(Path(__file__).parent.glob("*.ipynb"))
PNG, SVG, HTML = "image/png", "image/svg+xml", "text/html"
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
WIDTH, HEIGHT, SHARPNESS = 1000, 680, 1.5
SECONDS_A_CELL = 600
_PROGRESS = re.compile(r"(\s*\d+/\d+ trials [\d:-]+)*\s*")
_ESCAPE = re.compile(r"\x1b\[[?\d;]*[a-zA-Z]")
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


def executed(path: Path) -> NotebookNode:
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook,
        timeout=SECONDS_A_CELL,
        record_timing=False,
        coalesce_streams=True,
        extra_arguments=["--IPKernelApp.log_level=ERROR"],
        resources={"metadata": {"path": path.parent}},
    ).execute()
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not _is_progress(output)]
    return notebook


def _is_progress(output: NotebookNode) -> bool:
    if output.get("name") != "stderr":
        return False
    return _PROGRESS.fullmatch(_ESCAPE.sub("", output.text)) is not None


def needs_trust(output: NotebookNode) -> bool:
    data = output.get("data", {})
    return SVG in data or "<iframe" in data.get(HTML, "")


def _photograph(output: NotebookNode, browser: BrowserContext) -> None:
    with browser.new_page() as page:
        if SVG in output.data:
            source = f"data:{SVG};base64,{b64encode(output.data[SVG].encode()).decode()}"
            page.set_content(f'<img style="display:block" src="{source}">')
            picture = page.locator("img").screenshot()
        else:
            page.set_content(output.data[HTML])
            page.set_content(page.locator("iframe").get_attribute("srcdoc") or "")
            page.keyboard.press("End")
            picture = page.screenshot(animations="disabled")
    width = round(Image.open(io.BytesIO(picture)).width / SHARPNESS)
    output.data = {PNG: b64encode(picture).decode(), "text/plain": output.data["text/plain"]}
    output.metadata = {PNG: {"width": width}}


def _shrunk(encoded: str) -> str:
    picture = Image.open(io.BytesIO(b64decode(encoded))).convert("RGB")
    file = io.BytesIO()
    picture.quantize(kmeans=1).save(file, "PNG", optimize=True)
    return b64encode(file.getvalue()).decode()


def refresh(path: Path, browser: BrowserContext) -> None:
    notebook = executed(path)
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
        if needs_trust(output):
            _photograph(output, browser)
        if PNG in output.get("data", ()):
            output.data[PNG] = _shrunk(output.data[PNG])
    nbformat.write(notebook, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, help="by default, all of them")
    paths = parser.parse_args().notebooks or NOTEBOOKS
    for missing in (path for path in paths if not path.is_file()):
        parser.error(f"there is no notebook {missing}")
    program = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        sys.exit("There is no Chromium on PATH. Install one, or name it in CHROMIUM.")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program).new_context(
            viewport={"width": WIDTH, "height": HEIGHT}, device_scale_factor=SHARPNESS, offline=True
        )
        for path in paths:
            try:
                refresh(path, browser)
            except CellExecutionError as error:
                sys.exit(f"{path.name} is left as it was.\n{error}")
            print(f"{path.name}: {path.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
