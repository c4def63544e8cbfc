"""Text fits whichever fonts the writer and the reader have. These come with matplotlib."""

import base64
import io
import shutil
from pathlib import Path

import matplotlib
import pytest
from PIL import Image, ImageChops

import bt_exec as bt
from tests.diagrams.subjects import bad_day, tool, unit_of
from trees import refund_desk, rover

FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
NARROW, WIDE = FONTS / "STIXGeneral.ttf", FONTS / "DejaVuSansMono.ttf"
each_font = pytest.mark.parametrize("font", [NARROW, WIDE], ids=["narrow", "wide"])

MISFITS = """() => [...document.querySelectorAll(".node")].flatMap((box) => {
    const shape = box.querySelector(":scope > :is(path, polygon, ellipse):not(.lit)");
    if (!shape) return [];
    const outer = shape.getBBox(), texts = [...box.querySelectorAll(":scope > text")];
    return Object.values(Object.groupBy(texts, (text) => text.getAttribute("y"))).map((line) => {
        const first = line[0].getBBox(), last = line.at(-1).getBBox();
        const before = first.x - outer.x, after = outer.x + outer.width - last.x - last.width;
        // The tabs of a monitor stand out by 4 on one side.
        const fits = Math.min(before, after) > 2 && Math.abs(before - after) < 7;
        return fits ? null : line.at(-1).textContent;
    });
})"""


@pytest.fixture
def install_only(tmp_path, monkeypatch):
    if not shutil.which("dot"):
        pytest.skip("there is no dot on PATH")

    def install(font):
        (folder := tmp_path / font.stem).mkdir()
        shutil.copy(font, folder)
        config = f"<fontconfig><dir>{folder}</dir><cachedir>{folder}</cachedir></fontconfig>"
        (folder / "fonts.conf").write_text(config)
        monkeypatch.setenv("FONTCONFIG_FILE", str(folder / "fonts.conf"))

    return install


def svgs():
    desk = bt.draw(refund_desk.unit)
    return [desk.overview.svg(), bt.draw(rover.unit).svg(), bt.draw(bad_day(), "A-2").svg()]


def test_an_svg_is_the_same_whichever_fonts_its_writer_has(install_only):
    install_only(NARROW)
    first = svgs()
    install_only(WIDE)
    assert [one == other for one, other in zip(first, svgs(), strict=True)] == [True] * 3


@each_font
def test_text_is_centred_and_inside_in_any_font_of_the_readers(page, each_graphviz, font):
    data = base64.b64encode(font.read_bytes()).decode()
    face = f"@font-face {{font-family: only; src: url(data:font/ttf;base64,{data})}}"
    page.set_content(f"<style>{face} text {{font-family: only}}</style>{''.join(svgs())}")
    assert page.evaluate("async () => (await document.fonts.load('13px only')).length") == 1
    lines = page.evaluate(MISFITS)
    assert len(lines) > 100 and [line for line in lines if line] == []


@each_font
def test_a_pngs_text_is_centred_and_inside_in_any_font_of_the_writers(install_only, font):
    install_only(font)
    call = bt.Act(tool(unit_of(lambda _: bt.Wait(1)), "fill it till it is full, fill it"))
    image = Image.open(io.BytesIO(bt.draw(call, legend=False).png())).convert("RGB")
    red, _, blue = image.split()
    ink = blue.point(lambda level: 255 * (level < 150)).getbbox()
    box = ImageChops.subtract(blue, red).point(lambda level: 255 * (level > 100)).getbbox()
    before, after = ink[0] - box[0], box[2] - ink[2]
    assert min(before, after) > 4 and abs(before - after) < 16
